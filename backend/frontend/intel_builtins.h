// Declares the functions of cl_intel_subgroups and its kin, which Clang's table of built-ins lacks.
#pragma once

#include <memory>

namespace clang {
class ASTConsumer;
}

namespace cruller::frontend {

// A name's overloads are made when the program first mentions it, so other programs pay nothing.
std::unique_ptr<clang::ASTConsumer> declare_intel_builtins();

}  // namespace cruller::frontend
