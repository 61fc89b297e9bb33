#include "backend/frontend/overloads.h"

#include <clang/Frontend/CompilerInstance.h>
#include <clang/Sema/Lookup.h>
#include <clang/Sema/Sema.h>

#include <algorithm>

namespace cruller::frontend {

void BuiltinOverloads::AddedVisibleDecl(const clang::DeclContext*, const clang::Decl* declaration) {
  const auto* own = llvm::dyn_cast<clang::FunctionDecl>(declaration);
  if (!own || own->isImplicit() || !own->getIdentifier() || includes(own->getName())) return;
  clang::Sema& sema = compiler_.getSema();
  clang::LookupResult builtins(sema, own->getDeclName(), own->getLocation(), clang::Sema::LookupOrdinaryName);
  builtins.suppressDiagnostics();
  if (own->getIdentifier()->getBuiltinID() != 0 || !sema.LookupBuiltin(builtins)) return;
  names_.insert(own->getName());

  const auto is_replaced = [&](const clang::NamedDecl* builtin) {
    return std::ranges::equal(own->parameters(), builtin->getAsFunction()->parameters(), [&](auto* ours, auto* theirs) {
      return sema.Context.hasSameType(sema.Context.removeAddrSpaceQualType(ours->getType()).getUnqualifiedType(),
                                      theirs->getType());
    });
  };
  // A plain function with a built-in's signature stands in for it, conversions of its arguments included.
  if (!own->hasAttr<clang::OverloadableAttr>() && llvm::any_of(builtins, is_replaced)) return;
  for (clang::NamedDecl* builtin : builtins) {
    if (!is_replaced(builtin)) sema.IdResolver.tryAddTopLevelDecl(builtin, own->getDeclName());
  }
}

}  // namespace cruller::frontend
