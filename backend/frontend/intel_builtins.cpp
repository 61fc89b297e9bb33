#include "backend/frontend/intel_builtins.h"

#include <clang/AST/Attr.h>
#include <clang/Basic/TargetInfo.h>
#include <clang/Sema/ExternalSemaSource.h>
#include <clang/Sema/Lookup.h>
#include <clang/Sema/Sema.h>
#include <clang/Sema/SemaConsumer.h>

namespace cruller::frontend {
namespace {

using clang::QualType;
using llvm::StringRef;
using Types = llvm::SmallVector<QualType, 8>;

// Reads one name, and adds its overloads to the translation unit and to the lookup's result.
class Overloads {
 public:
  Overloads(clang::Sema& sema, clang::LookupResult& result) : sema_(sema), ast_(sema.Context), result_(result) {}

  // `name` is what follows "intel_sub_group_".
  void declare(StringRef name) {
    const QualType index = ast_.UnsignedIntTy;
    if (name == "shuffle" || name == "shuffle_xor") {
      for (const QualType type : shuffled_types()) add(type, {type, index});
    } else if (name == "shuffle_up" || name == "shuffle_down") {
      for (const QualType type : shuffled_types()) add(type, {type, type, index});
    } else if (name == "broadcast") {
      for (const QualType type : with_vectors(narrow_integers())) add(type, {type, index});
    } else if (name.consume_front("reduce_") || name.consume_front("scan_inclusive_") ||
               name.consume_front("scan_exclusive_")) {
      if (name != "add" && name != "min" && name != "max") return;
      for (const QualType type : narrow_integers()) add(type, {type});
    } else {
      declare_block_function(name);
    }
  }

 private:
  void declare_block_function(StringRef name) {
    const bool is_media = name.consume_front("media_");
    const bool reads = name.consume_front("block_read");
    if (!reads && !name.consume_front("block_write")) return;
    const bool has_suffix = name.starts_with('_');
    QualType element = ast_.UnsignedIntTy;
    if (name.consume_front("_uc")) {
      element = ast_.UnsignedCharTy;
    } else if (name.consume_front("_us")) {
      element = ast_.UnsignedShortTy;
    } else if (!is_media && name.consume_front("_ul")) {
      element = ast_.UnsignedLongTy;
    } else if (has_suffix ? !name.consume_front("_ui") : is_media) {
      return;
    }
    if (!llvm::is_contained({"", "2", "4", "8"}, name) && (name != "16" || ast_.getTypeSize(element) > 16)) return;
    unsigned count = 0;
    const QualType data = name.getAsInteger(10, count) ? element : ast_.getExtVectorType(element, count);

    const auto transfer = [&](Types before, const Types& after = {}) {
      if (!reads) before.push_back(data);
      before.append(after);
      add(reads ? data : ast_.VoidTy, before);
    };
    const QualType position = ast_.getExtVectorType(ast_.IntTy, 2);
    for (const QualType image : {reads ? ast_.OCLImage2dROTy : ast_.OCLImage2dWOTy, ast_.OCLImage2dRWTy}) {
      is_media ? transfer({position, ast_.IntTy, ast_.IntTy}, {image}) : transfer({image, position});
    }
    if (is_media) return;
    const QualType target = reads ? element.withConst() : element;
    transfer({ast_.getPointerType(ast_.getAddrSpaceQualType(target, clang::LangAS::opencl_global))});
  }

  Types narrow_integers() const { return {ast_.CharTy, ast_.UnsignedCharTy, ast_.ShortTy, ast_.UnsignedShortTy}; }

  Types with_vectors(const Types& scalars) const {
    Types types = scalars;
    for (const QualType scalar : scalars) {
      for (const unsigned count : {2, 3, 4, 8, 16}) types.push_back(ast_.getExtVectorType(scalar, count));
    }
    return types;
  }

  Types shuffled_types() const {
    Types types = narrow_integers();
    types.append({ast_.IntTy, ast_.UnsignedIntTy, ast_.FloatTy});
    types = with_vectors(types);
    types.append({ast_.LongTy, ast_.UnsignedLongTy});
    if (sema_.getOpenCLOptions().isSupported("cl_khr_fp16", ast_.getLangOpts())) types.push_back(ast_.HalfTy);
    if (sema_.getOpenCLOptions().isSupported("cl_khr_fp64", ast_.getLangOpts())) types.push_back(ast_.DoubleTy);
    return types;
  }

  void add(QualType returned, const Types& parameter_types) {
    const clang::FunctionProtoType::ExtProtoInfo convention(ast_.getTargetInfo().getDefaultCallingConv());
    clang::TranslationUnitDecl* unit = ast_.getTranslationUnitDecl();
    const clang::SourceLocation place = result_.getNameLoc();
    auto* function = clang::FunctionDecl::Create(ast_, unit, place, place, result_.getLookupName(),
                                                 ast_.getFunctionType(returned, parameter_types, convention), nullptr,
                                                 clang::SC_Extern);
    llvm::SmallVector<clang::ParmVarDecl*, 5> parameters;
    for (const QualType type : parameter_types) {
      auto* parameter =
          clang::ParmVarDecl::Create(ast_, function, {}, {}, nullptr, type, nullptr, clang::SC_None, nullptr);
      parameter->setScopeInfo(0, parameters.size());
      parameters.push_back(parameter);
    }
    function->setParams(parameters);
    function->setImplicit();
    function->addAttr(clang::OverloadableAttr::CreateImplicit(ast_));
    unit->addDecl(function);
    sema_.IdResolver.tryAddTopLevelDecl(function, function->getDeclName());
    result_.addDecl(function);
  }

  clang::Sema& sema_;
  clang::ASTContext& ast_;
  clang::LookupResult& result_;
};

// Clang asks this about each name that it cannot find.
class IntelBuiltins : public clang::ExternalSemaSource {
 public:
  bool LookupUnqualified(clang::LookupResult& result, clang::Scope* /*scope*/) override {
    const clang::IdentifierInfo* identifier = result.getLookupName().getAsIdentifierInfo();
    StringRef name = identifier ? identifier->getName() : "";
    if (result.getLookupKind() != clang::Sema::LookupOrdinaryName || !name.consume_front("intel_sub_group_"))
      return false;
    Overloads(result.getSema(), result).declare(name);
    result.resolveKind();
    return !result.empty();
  }
};

class Installer : public clang::SemaConsumer {
 public:
  void InitializeSema(clang::Sema& sema) override {
    sema.addExternalSource(llvm::makeIntrusiveRefCnt<IntelBuiltins>());
  }
};

}  // namespace

std::unique_ptr<clang::ASTConsumer> declare_intel_builtins() { return std::make_unique<Installer>(); }

}  // namespace cruller::frontend
