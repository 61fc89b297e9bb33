// Lets a program add overloads to a built-in's name.
//
// Clang declares built-ins only when a lookup finds nothing else, so a program's own `dot` would
// hide them all. Drivers that parse opencl-c.h have no such rule, and programs rely on that.
#pragma once

#include <clang/AST/ASTMutationListener.h>
#include <llvm/ADT/StringSet.h>

namespace clang {
class CompilerInstance;
}

namespace cruller::frontend {

class BuiltinOverloads : public clang::ASTMutationListener {
 public:
  explicit BuiltinOverloads(clang::CompilerInstance& compiler) : compiler_(compiler) {}

  // Whether the program has declared a function of this name, and it is a built-in's too.
  bool includes(llvm::StringRef name) const { return names_.contains(name); }

 private:
  void AddedVisibleDecl(const clang::DeclContext* context, const clang::Decl* declaration) override;

  clang::CompilerInstance& compiler_;
  llvm::StringSet<> names_;
};

}  // namespace cruller::frontend
