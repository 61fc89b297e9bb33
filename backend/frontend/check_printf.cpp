#include "backend/frontend/check_printf.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/Expr.h>
#include <clang/Basic/Diagnostic.h>

#include "backend/frontend/printf_problems.h"

namespace cruller::frontend {
namespace {

using Kind = abi::PrintfArgument::Kind;

abi::PrintfArgument describe(const clang::ASTContext& ast, clang::QualType type) {
  abi::PrintfArgument argument;
  if (const auto* vector = type->getAs<clang::VectorType>()) {
    argument.lanes = vector->getNumElements();
    type = vector->getElementType();
  }
  if (type->isPointerType()) {
    const bool is_constant = type->getPointeeType().getAddressSpace() == clang::LangAS::opencl_constant;
    argument.kind = is_constant ? Kind::ConstantPointer : Kind::Pointer;
  } else if (type->isIntegerType() || type->isRealFloatingType()) {
    argument.kind = type->isIntegerType() ? Kind::Integer : Kind::Float;
  } else {
    return {};
  }
  argument.element_bytes = ast.getTypeSizeInChars(type).getQuantity();
  return argument;
}

void warn(const clang::ASTContext& ast, clang::SourceLocation location, const llvm::Twine& message) {
  clang::DiagnosticsEngine& diagnostics = ast.getDiagnostics();
  if (diagnostics.getIgnoreAllWarnings()) return;
  const auto level = diagnostics.getWarningsAsErrors() ? diagnostics.Error : diagnostics.Warning;
  diagnostics.Report(location, diagnostics.getCustomDiagID(level, "%0")) << message.str();
}

void check_call(const clang::ASTContext& ast, const clang::CallExpr& call) {
  const auto* literal = llvm::dyn_cast<clang::StringLiteral>(call.getArg(0)->IgnoreParenCasts());
  if (!literal || !literal->isOrdinary()) return;
  std::vector<abi::PrintfArgument> arguments;
  std::vector<std::string> type_names;
  for (const clang::Expr* argument : llvm::drop_begin(call.arguments())) {
    arguments.push_back(describe(ast, argument->getType()));
    type_names.push_back(argument->IgnoreImpCasts()->getType().getUnqualifiedType().getAsString());
  }
  find_printf_problems(literal->getString(), arguments, type_names, [&](size_t offset, const std::string& problem) {
    warn(ast, literal->getLocationOfByte(offset, ast.getSourceManager(), ast.getLangOpts(), ast.getTargetInfo()),
         problem);
  });
}

}  // namespace

void check_printf(const clang::FunctionDecl& function) {
  clang::ASTContext& ast = function.getASTContext();
  const auto* printf =
      ast.getTranslationUnitDecl()->lookup(&ast.Idents.get("printf")).find_first<clang::FunctionDecl>();
  if (!printf || !printf->isUsed() || printf->isDefined()) return;

  llvm::SmallVector<const clang::Stmt*> pending = {function.getBody()};
  while (!pending.empty()) {
    const clang::Stmt* statement = pending.pop_back_val();
    if (!statement) continue;
    const auto* call = llvm::dyn_cast<clang::CallExpr>(statement);
    if (call && call->getNumArgs() > 0 && !call->containsErrors() &&
        declaresSameEntity(call->getCalleeDecl(), printf)) {
      check_call(ast, *call);
    }
    // Reversed, so that warnings come in the order of the source.
    const size_t first = pending.size();
    pending.append(statement->child_begin(), statement->child_end());
    std::reverse(pending.begin() + first, pending.end());
  }
}

}  // namespace cruller::frontend
