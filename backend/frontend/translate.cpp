#include "backend/frontend/translate.h"

#include <clang/AST/Attr.h>
#include <clang/AST/Decl.h>
#include <clang/CodeGen/ModuleBuilder.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendAction.h>
#include <clang/Frontend/MultiplexConsumer.h>
#include <clang/Frontend/TextDiagnosticPrinter.h>
#include <clang/Lex/Preprocessor.h>
#include <clang/Lex/PreprocessorOptions.h>
#include <llvm/IR/Module.h>

#include <utility>

#include "abi/compile_error.h"
#include "abi/features.h"
#include "abi/limits.h"
#include "backend/frontend/check_printf.h"
#include "backend/frontend/header_files.h"
#include "backend/frontend/intel_builtins.h"
#include "backend/frontend/kept_builtins.h"
#include "backend/frontend/link.h"
#include "backend/frontend/overloads.h"

namespace cruller::frontend {
namespace {

constexpr const char* kFixedArguments[] = {
    "-triple=spir64-unknown-unknown",
    "-xcl",
    "-cl-std=CL1.2",
    "-cl-kernel-arg-info",
    "-fdeclare-opencl-builtins",
    "-nostdsysteminc",
    "-nobuiltininc",
    "-fno-builtin",
    "-ferror-limit",
    "20",
    "-D__OPENCL_VERSION__=300",
    // Selects the IR that Clang emits; it runs no passes.
    "-O2",
    // Drivers that go through SPIR-V lose type-based alias information, and kernels rely on that.
    "-relaxed-aliasing",
    // check_printf() knows better what is printed.
    "-Wno-format",
    // Warnings in the Clang of Intel's driver, and errors since.
    "-Wno-error=implicit-int",
    "-Wno-error=incompatible-function-pointer-types",
    "-Wno-error=incompatible-pointer-types",
    "-Wno-error=int-conversion",
};

std::vector<std::string> arguments_for(const abi::Source& source, const hw::Platform& platform) {
  std::vector<std::string> arguments(std::begin(kFixedArguments), std::end(kFixedArguments));
  std::string supported = "-cl-ext=-all";
  for (const abi::Feature& feature : abi::language_features(platform)) supported.append(",+").append(feature.name);
  for (const abi::Feature& extension : abi::extensions(platform)) {
    supported.append(",+").append(extension.name);
    arguments.push_back("-D" + std::string(extension.name));  // Clang defines only those that it knows.
  }
  arguments.insert(arguments.end(), {supported, "-fbracket-depth", std::to_string(abi::kMaxBracketDepth), "-include",
                                     kBaseHeader, "-I", kEmbeddedDirectory});
  if (!abi::offers(platform, "__opencl_c_images")) arguments.emplace_back("-U__IMAGE_SUPPORT__");
  arguments.insert(arguments.end(), source.clang_arguments.begin(), source.clang_arguments.end());
  arguments.emplace_back("-I.");
  return arguments;
}

// Sees each function before the code generator does.
class FunctionPreparer : public clang::ASTConsumer {
 public:
  FunctionPreparer(clang::CompilerInstance& compiler, BuiltinOverloads& overloads, KeptBuiltins& kept,
                   bool is_whole_program)
      : compiler_(compiler), overloads_(overloads), kept_(kept), is_whole_program_(is_whole_program) {}

  clang::ASTMutationListener* GetASTMutationListener() override { return &overloads_; }

  bool HandleTopLevelDecl(clang::DeclGroupRef group) override {
    kept_.end_function(compiler_.getSema());
    for (clang::Decl* declaration : group) {
      auto* function = llvm::dyn_cast<clang::FunctionDecl>(declaration);
      if (function && function->doesThisDeclarationHaveABody()) prepare(*function);
    }
    return true;
  }

 private:
  void prepare(clang::FunctionDecl& function) const {
    check_printf(function);
    // With either attribute, Clang would leave an inline function undefined.
    function.dropAttrs<clang::NoInlineAttr, clang::OptimizeNoneAttr>();
    // Clang translates an inline function only once something uses it.
    const bool is_kernel = function.hasAttr<clang::DeviceKernelAttr>();
    if (!is_kernel && !is_whole_program_) return;
    for (clang::FunctionDecl* declaration : function.redecls()) declaration->setInlineSpecified(!is_kernel);
  }

  clang::CompilerInstance& compiler_;
  BuiltinOverloads& overloads_;
  KeptBuiltins& kept_;
  bool is_whole_program_;
};

class Translation : public clang::ASTFrontendAction {
 public:
  Translation(clang::CompilerInstance& compiler, llvm::LLVMContext& context, bool is_whole_program)
      : overloads_(compiler), context_(context), is_whole_program_(is_whole_program) {}

  void see(const clang::Token& token) { kept_.see(getCompilerInstance().getSema(), token); }

  std::unique_ptr<llvm::Module> take_module() {
    for (llvm::Function& function : *generator_->GetModule()) {
      // A C99 inline definition serves its own unit, whether or not another unit has an external one.
      if (function.hasAvailableExternallyLinkage()) function.setLinkage(llvm::GlobalValue::InternalLinkage);
      if (function.isDeclaration() && is_user_declared(function)) function.addFnAttr(kUserDeclaredAttribute);
    }
    return generator_->ReleaseModule();
  }

 private:
  std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance& compiler,
                                                        llvm::StringRef name) override {
    std::unique_ptr<clang::CodeGenerator> generator = clang::CreateLLVMCodeGen(compiler, name, context_);
    generator_ = generator.get();
    std::vector<std::unique_ptr<clang::ASTConsumer>> consumers;
    consumers.push_back(std::make_unique<FunctionPreparer>(compiler, overloads_, kept_, is_whole_program_));
    consumers.push_back(declare_intel_builtins());
    consumers.push_back(std::move(generator));
    return std::make_unique<clang::MultiplexConsumer>(std::move(consumers));
  }

  // A declaration under a built-in's name may only repeat it, so the middle end decides about those.
  bool is_user_declared(const llvm::Function& function) const {
    const auto* declared =
        llvm::dyn_cast_or_null<clang::NamedDecl>(generator_->GetDeclForMangledName(function.getName()));
    if (!declared || function.getName() == "printf") return false;
    const clang::Decl& first = *declared->getCanonicalDecl();
    if (first.isImplicit() || first.getASTContext().getSourceManager().isInSystemHeader(first.getLocation()))
      return false;
    return !declared->hasAttr<clang::OverloadableAttr>() || !overloads_.includes(declared->getName());
  }

  BuiltinOverloads overloads_;
  KeptBuiltins kept_;
  llvm::LLVMContext& context_;
  bool is_whole_program_;
  clang::CodeGenerator* generator_ = nullptr;
};

// Expansions count as tokens, since a macro may expand to none.
class TokenLimit : public clang::PPCallbacks {
 public:
  // The preprocessor has room for one watcher, so this one passes the tokens on.
  static void impose(clang::Preprocessor& preprocessor, Translation& translation) {
    auto limit = std::make_unique<TokenLimit>();
    preprocessor.setTokenWatcher([&limit = *limit, &translation](const clang::Token& token) {
      limit.count();
      translation.see(token);
    });
    preprocessor.addPPCallbacks(std::move(limit));
  }

 private:
  void MacroExpands(const clang::Token&, const clang::MacroDefinition&, clang::SourceRange,
                    const clang::MacroArgs*) override {
    count();
  }

  void count() {
    if (++count_ <= abi::kMaxTokens) return;
    llvm::reportFatalUsageError("the source expands to more than " + llvm::Twine(abi::kMaxTokens) +
                                " tokens and macro calls, which is the limit");
  }

  size_t count_ = 0;
};

// Clang stops after a few errors, but has no limit on warnings.
class LogPrinter : public clang::TextDiagnosticPrinter {
 public:
  LogPrinter(std::string& log, clang::DiagnosticOptions& options)
      : TextDiagnosticPrinter(*new llvm::raw_string_ostream(log), options, /*OwnsOutputStream=*/true), log_(log) {}

  void HandleDiagnostic(clang::DiagnosticsEngine::Level level, const clang::Diagnostic& diagnostic) override {
    if (level >= clang::DiagnosticsEngine::Error || log_.size() < abi::kMaxWarningBytes) {
      TextDiagnosticPrinter::HandleDiagnostic(level, diagnostic);
    } else if (!std::exchange(is_full_, true)) {
      log_ += "note: further warnings are not shown\n";
    }
  }

 private:
  std::string& log_;
  bool is_full_ = false;
};

}  // namespace

std::unique_ptr<llvm::Module> translate(llvm::LLVMContext& context, const abi::Source& source,
                                        const hw::Platform& platform, bool is_whole_program, abi::Response& response) {
  // The process ends with the job, so none of this is torn down.
  auto& compiler = *new clang::CompilerInstance;
  auto& translation = *new Translation(compiler, context, is_whole_program);
  auto& printer = *new LogPrinter(response.log, compiler.getDiagnosticOpts());

  const std::vector<std::string> arguments = arguments_for(source, platform);
  std::vector<const char*> pointers;
  for (const std::string& argument : arguments) pointers.push_back(argument.c_str());
  clang::DiagnosticOptions plain_options;
  clang::DiagnosticsEngine option_diagnostics(clang::DiagnosticIDs::create(), plain_options, &printer, false);
  if (!clang::CompilerInvocation::CreateFromArgs(compiler.getInvocation(), pointers, option_diagnostics)) return {};
  compiler.getPreprocessorOpts().DisablePragmaDebugCrash = true;
  compiler.getCodeGenOpts().DiscardValueNames = context.shouldDiscardValueNames();
  compiler.setVirtualFileSystem(make_file_system(source.headers, response.dependencies));
  compiler.createDiagnostics(&printer, false);

  // ExecuteAction() is avoided: it moves deep recursion to an 8 MiB stack, and the worker's is larger.
  const clang::FrontendInputFile input(llvm::MemoryBufferRef(source.file.text, source.file.name),
                                       clang::InputKind(clang::Language::OpenCL));
  if (!compiler.createTarget() || !translation.BeginSourceFile(compiler, input)) return {};
  TokenLimit::impose(compiler.getPreprocessor(), translation);
  if (llvm::Error error = translation.Execute()) throw abi::CompileError(llvm::toString(std::move(error)));
  response.is_repeatable = !compiler.getPreprocessor().SawDateOrTime();
  return compiler.getDiagnostics().hasErrorOccurred() ? nullptr : translation.take_module();
}

}  // namespace cruller::frontend
