// The middle end's own passes, in the order in which middle.cpp first runs them.
// Each needs a function with no unreachable blocks, and each source file opens with the details.
#pragma once

namespace llvm {
class Function;
class IntrinsicInst;
}  // namespace llvm

namespace cruller::middle {

class KernelInterface;

struct LoopForest;

// Lets a private integer that is volatile live in a register.
void relax_private_volatiles(llvm::Function& function);

// Gives each struct passed by value a private copy.
void copy_struct_arguments(llvm::Function& kernel, KernelInterface& interface);

// Computes in 32 bits what nothing reads the high half of.
void narrow_integers(llvm::Function& function);

// One round of unrolling; returns whether it changed anything. It leaves branches on constants behind.
bool unroll_loops(llvm::Function& function);

// Leaves vectors only at loads, stores and calls of an Intrinsic, and structs only as results of calls.
void scalarize(llvm::Function& function);

// Moves each loop's exit test to its end.
void rotate_loops(llvm::Function& function);

// Turns memcpy, memmove and memset into loads and stores.
void expand_block_copies(llvm::Function& function);

// Moves the body to a function with no parameters, which it returns. Needs pointers to be gone.
llvm::Function& lower_value_arguments(llvm::Function& kernel, KernelInterface& interface);

// Leave only the integer operations and widths of the lowered form.
void expand_integer_intrinsics(llvm::Function& function);
void expand_divisions(llvm::Function& function);
void legalize_widths(llvm::Function& function);
bool is_native_integer_intrinsic(const llvm::IntrinsicInst& site);

// Regroup sums so that their uniform and loop-invariant terms are added apart from the rest.
void reassociate(llvm::Function& function, const LoopForest& forest);
void shape_addresses(llvm::Function& function, const LoopForest& forest);

// Joins loads, and stores, of neighbouring bytes into single messages.
void merge_accesses(llvm::Function& function);

// Moves work out of loops, as far as registers allow.
void hoist_invariants(llvm::Function& function, LoopForest& forest);

// Rewrites idioms to the forms that the hardware does best.
void select_idioms(llvm::Function& function);

// Throws abi::CompileError if anything is outside the lowered form.
void verify_lowered_form(const llvm::Function& function);

}  // namespace cruller::middle
