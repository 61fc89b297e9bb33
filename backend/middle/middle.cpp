#include "backend/middle/middle.h"

#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Transforms/Utils/Local.h>

#include "abi/compile_error.h"
#include "backend/middle/hooks.h"
#include "backend/middle/images.h"
#include "backend/middle/inlining.h"
#include "backend/middle/irreducible.h"
#include "backend/middle/kernel_interface.h"
#include "backend/middle/loops.h"
#include "backend/middle/memory.h"
#include "backend/middle/passes.h"
#include "backend/middle/rewriting.h"
#include "backend/middle/simplifier.h"
#include "backend/middle/sub_group_size.h"
#include "backend/middle/work_items.h"

namespace cruller::middle {
namespace {

using namespace llvm;
using enum LlvmPass;

// Each round peels one level off a nest of loops.
constexpr unsigned kMaxUnrollRounds = 10;

class KernelPipeline {
 public:
  KernelPipeline(Function& kernel, const hw::Platform& platform, const Options& options, Simplifier& simplifier)
      : function_(&kernel), platform_(platform), options_(options), simplifier_(simplifier), interface_(kernel) {}

  LoweredKernel run(const VariableOffsets& variables) {
    flatten();
    if (options_.optimize) optimize();
    lower_memory(variables);
    legalize();
    tune();
    verify_lowered_form(*function_);
    set_simd_range(*function_, simd_range_);
    return {function_, interface_.finish(*function_)};
  }

 private:
  // Leaves one function that calls only intrinsics.
  void flatten() {
    step("inlining", inline_calls);
    if (options_.optimize) step("volatiles", relax_private_volatiles);
    step("struct arguments", copy_struct_arguments, interface_);
    simplify({SplitVariables});
    step("work-item functions", lower_work_item_functions, interface_, options_.all_stateless);
    step("narrowing", narrow_integers);
    step("images", lower_images, interface_, platform_);
    removeUnreachableBlocks(*function_);
    simd_range_ = limit_sub_group_size(*function_, interface_.kernel(), platform_);
    refuse_undefined_calls(*function_);
  }

  void optimize() {
    simplify({CommonSubexpressions, SimplifyControlFlow});
    for (unsigned round = 0; round < kMaxUnrollRounds && unroll_loops(*function_); ++round) {
      removeUnreachableBlocks(*function_);
      check("unrolling");
      simplify({SimplifyControlFlow, SplitVariables});
    }
    step("scalarizing", scalarize);
    step("dead code", remove_dead_code);
    step("loop rotation", rotate_loops);
    simplify({CommonSubexpressions, CombineInstructions, SplitVariables, SimplifyControlFlow});
  }

  void lower_memory(const VariableOffsets& variables) {
    simplify({LowerSwitches});
    removeUnreachableBlocks(*function_);
    step("block copies", expand_block_copies);
    step("constant expressions", expand_constant_expressions);
    step("scalarizing", scalarize);
    step("dead code", remove_dead_code);
    step("accesses", lower_accesses, lower_pointers(*function_, interface_, variables, options_.all_stateless),
         interface_.kernel());
    function_ = &lower_value_arguments(*function_, interface_);
    step("dead code", remove_dead_code);
  }

  void legalize() {
    step("floating point", expand_float_operations, platform_);
    step("divisions", expand_divisions);
    step("integer intrinsics", expand_integer_intrinsics);
    step("widths", legalize_widths);
    step("narrowing", narrow_integers);
    removeUnreachableBlocks(*function_);
    if (make_reducible(*function_)) simplify({LowerSwitches});
    check("irreducible loops");
  }

  void tune() {
    if (options_.optimize) {
      simplify({CommonSubexpressions});
      removeUnreachableBlocks(*function_);
      step("dead code", remove_dead_code);
      LoopForest forest(*function_);
      step("hoisting", hoist_invariants, forest);
      if (widen_loops(*function_, forest)) {
        removeUnreachableBlocks(*function_);
        step("loop widening", remove_dead_code);
        forest = LoopForest(*function_);
      }
      step("addresses", shape_addresses, forest);
      step("merging", merge_accesses);
      step("dead code", remove_dead_code);
      step("reassociation", reassociate, forest);
      step("hoisting", hoist_invariants, forest);
      simplify({CommonSubexpressions});
    }
    removeUnreachableBlocks(*function_);
    step("idioms", select_idioms);
    step("dead code", remove_dead_code);
  }

  template <typename Pass, typename... Arguments>
  void step(const char* name, Pass pass, Arguments&&... arguments) {
    pass(*function_, std::forward<Arguments>(arguments)...);
    check(name);
  }

  void simplify(std::initializer_list<LlvmPass> passes) { simplifier_.run(*function_, passes); }

  void check(const char* pass_name) const {
    std::string problems;
    raw_string_ostream stream(problems);
    if (options_.verify && verifyFunction(*function_, &stream)) {
      throw abi::CompileError(std::string("internal error after ") + pass_name + ": " + problems);
    }
  }

  Function* function_;
  const hw::Platform& platform_;
  const Options& options_;
  Simplifier& simplifier_;
  KernelInterface interface_;
  SimdRange simd_range_;
};

}  // namespace

struct Program::State {
  const hw::Platform& platform;
  Options options;
  Simplifier simplifier;
  std::vector<Function*> kernels;
  ProgramLayout layout;
};

Program::Program(Module& module, const hw::Platform& platform, const Options& options)
    : state_(new State{platform, options, Simplifier(module), {}, ProgramLayout()}) {
  StripDebugInfo(module);
  state_->kernels = separate_kernels(module);
  expand_builtins(module, platform, options);
  // Otherwise LLVM turns comparisons into tests of bits, which tell a denormal from zero when arithmetic does not.
  if (options.denormals_are_zero || !platform.has_denormal_control) {
    for (Function& function : module) function.addFnAttr("denormal-fp-math-f32", DenormalMode::getPreserveSign().str());
  }
  // Without native widths, LLVM shrinks values to any number of bits.
  module.setDataLayout(module.getDataLayoutStr() + "-n8:16:32");

  // A function that will be copied is simplified first, once. The others wait for their caller.
  for (Function* function : reachable_functions(module, state_->kernels)) {
    state_->simplifier.run(*function, {PromoteVariables});
    if (function->hasOneUse()) continue;
    inline_calls(*function);
    if (options.optimize)
      state_->simplifier.run(*function, {SplitVariables, CommonSubexpressions, SimplifyControlFlow});
  }
  state_->layout = lay_out_program_data(module);
}

Program::~Program() = default;

const abi::ProgramData& Program::data() const { return state_->layout.data; }

size_t Program::kernel_count() const { return state_->kernels.size(); }

LoweredKernel Program::lower_kernel(size_t index) {
  return KernelPipeline(*state_->kernels[index], state_->platform, state_->options, state_->simplifier)
      .run(state_->layout.offsets);
}

}  // namespace cruller::middle
