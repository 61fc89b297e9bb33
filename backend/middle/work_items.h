// The built-ins that depend on the launch. Any pass before them may call them by their mangled names:
//
//   get_work_dim, get_global_id, get_global_size, get_global_offset, get_global_linear_id,
//   get_local_id, get_local_size, get_enqueued_local_size, get_local_linear_id, get_group_id,
//   get_num_groups, barrier, work_group_barrier, mem_fence, read_mem_fence, write_mem_fence,
//   atomic_work_item_fence, get_fence, and Clang's __to_global, __to_local and __to_private.
#pragma once

#include <string_view>

namespace llvm {
class Function;
}  // namespace llvm

namespace cruller::middle {

// A work-item function for recipes: the local linear id of the sub-group's first work-item.
inline constexpr std::string_view kSubGroupStartQuery = "sub_group.start";

class KernelInterface;

// With `is_huge` false, no global id reaches 2^31.
void lower_work_item_functions(llvm::Function& kernel, KernelInterface& interface, bool is_huge);

}  // namespace cruller::middle
