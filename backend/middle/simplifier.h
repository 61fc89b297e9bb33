// Runs the few passes that we take from LLVM.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>

namespace llvm {
class Function;
class Module;
}  // namespace llvm

namespace cruller::middle {

// None of these uses ScalarEvolution, whose time is exponential on long multiply-add chains.
enum class LlvmPass : uint8_t {
  PromoteVariables,
  SplitVariables,
  CommonSubexpressions,
  CombineInstructions,
  SimplifyControlFlow,
  LowerSwitches,
};

class Simplifier {
 public:
  explicit Simplifier(const llvm::Module& module);
  ~Simplifier();

  // Returns whether the function changed. No analysis outlives the call.
  bool run(llvm::Function& function, std::initializer_list<LlvmPass> passes);

 private:
  struct Analyses;
  std::unique_ptr<Analyses> analyses_;
};

}  // namespace cruller::middle
