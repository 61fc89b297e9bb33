// Saves Clang from declaring a built-in again at each call.
//
// It makes every overload anew whenever a lookup finds nothing, which for `min` is over a hundred. So the overloads of
// a name that recurs are kept, and put in scope for the rest of each function that names it. Between functions they are
// out of scope, and the program may declare that name as it likes.
#pragma once

#include <llvm/ADT/DenseMap.h>

#include <optional>
#include <vector>

namespace clang {
class IdentifierInfo;
class NamedDecl;
class Sema;
class Token;
}  // namespace clang

namespace cruller::frontend {

class KeptBuiltins {
 public:
  // For each token, before the parser has it.
  void see(clang::Sema& sema, const clang::Token& token);
  void end_function(clang::Sema& sema);

 private:
  // No value for a name that has been seen once.
  llvm::DenseMap<const clang::IdentifierInfo*, std::optional<std::vector<clang::NamedDecl*>>> overloads_;
  std::vector<clang::NamedDecl*> in_scope_;
};

}  // namespace cruller::frontend
