#include "backend/frontend/kept_builtins.h"

#include <clang/Lex/Token.h>
#include <clang/Sema/Lookup.h>
#include <clang/Sema/Sema.h>

namespace cruller::frontend {

void KeptBuiltins::see(clang::Sema& sema, const clang::Token& token) {
  if (token.isNot(clang::tok::identifier) || !sema.getCurFunctionDecl()) return;
  const clang::IdentifierInfo* name = token.getIdentifierInfo();
  const bool is_declared = sema.IdResolver.begin(name) != sema.IdResolver.end();
  if (is_declared || name->getBuiltinID() != 0) return;
  const auto [entry, is_first_sight] = overloads_.try_emplace(name);
  if (is_first_sight) return;

  std::optional<std::vector<clang::NamedDecl*>>& overloads = entry->second;
  if (!overloads) {
    clang::LookupResult found(sema, name, token.getLocation(), clang::Sema::LookupOrdinaryName);
    found.suppressDiagnostics();
    sema.LookupBuiltin(found);
    overloads.emplace(found.begin(), found.end());
  }
  for (clang::NamedDecl* overload : *overloads) {
    sema.IdResolver.AddDecl(overload);
    in_scope_.push_back(overload);
  }
}

void KeptBuiltins::end_function(clang::Sema& sema) {
  for (clang::NamedDecl* overload : llvm::reverse(in_scope_)) sema.IdResolver.RemoveDecl(overload);
  in_scope_.clear();
}

}  // namespace cruller::frontend
