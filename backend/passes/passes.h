// The passes over the machine IR, in the order in which they run. Each one's file says what it is for.
#pragma once

#include "abi/kernel.h"
#include "backend/mir/ir.h"
#include "hw/platform.h"

namespace cruller::passes {

void lower_int64(mir::Function& function);
void propagate_copies(mir::Function& function);
void remove_dead_code(mir::Function& function);
void combine(mir::Function& function);
void analyze_uniformity(mir::Function& function);
void capture_loop_results(mir::Function& function);
void merge_uniform_loads(mir::Function& function);
void legalize(mir::Function& function, const hw::Platform& platform);
void fold_shuffles(mir::Function& function);
void sink(mir::Function& function);
void place_uniform_messages(mir::Function& function);
struct SimdWidths {
  std::vector<uint32_t> promising;  // Those that should need no spills, widest first.
  uint32_t narrowest;
};
SimdWidths choose_simd_widths(const mir::Function& function, const abi::Kernel& kernel, const hw::Platform& platform,
                              uint32_t preferred);
void schedule(mir::Function& function, const hw::Platform& platform, uint32_t budget_registers);

}  // namespace cruller::passes
