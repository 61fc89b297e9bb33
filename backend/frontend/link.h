// Units as bitcode, and linking them. Everything here throws abi::CompileError.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "abi/program.h"

namespace llvm {
class LLVMContext;
class Module;
}  // namespace llvm

namespace cruller::frontend {

// Marks a declaration that the program itself must define, where its name alone would suggest a built-in.
inline constexpr const char* kUserDeclaredAttribute = "cruller-user-declared";

struct NamedModule {
  std::string name;
  std::unique_ptr<llvm::Module> module;
};

std::string write_bitcode(const llvm::Module& module);
std::unique_ptr<llvm::Module> read_bitcode(llvm::LLVMContext& context, const abi::Unit& unit);

// Refuses a symbol that is defined twice.
void check_definitions(const std::vector<NamedModule>& units);

// Only kernels stay external, and what they cannot reach is dropped. All that stays undefined is built-ins.
std::unique_ptr<llvm::Module> link_executable(std::vector<NamedModule> units);

}  // namespace cruller::frontend
