#pragma once

namespace clang {
class FunctionDecl;
}

namespace cruller::frontend {

// Warns, with source positions, of each printf in a function that will not print what its author meant.
void check_printf(const clang::FunctionDecl& function);

}  // namespace cruller::frontend
