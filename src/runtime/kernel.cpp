#include "src/runtime/kernel.h"

#include <algorithm>

#include "base/bits.h"

namespace cruller::runtime {

KernelCall::KernelCall(std::shared_ptr<BuiltProgram> program, size_t index)
    : program_(std::move(program)),
      index_(index),
      abi_(&program_->kernels()[index]),
      arguments_(abi_->arguments.size()) {
  uint32_t value_bytes = 0;
  for (size_t i = 0; i < arguments_.size(); ++i) {
    arguments_[i].value_offset = value_bytes;
    if (abi_->arguments[i].kind == abi::ArgumentKind::Value) value_bytes += abi_->arguments[i].size;
  }
  values_.resize(value_bytes);
}

void KernelCall::set_value(size_t index, const void* value) {
  std::copy_n(static_cast<const std::byte*>(value), abi_->arguments[index].size,
              values_.data() + arguments_[index].value_offset);
  arguments_[index].is_set = true;
}

void KernelCall::set_number(size_t index, uint64_t number) { arguments_[index] = {.is_set = true, .number = number}; }

void KernelCall::set_memory(size_t index, Memory* memory) {
  arguments_[index] = {.is_set = true, .memory = memory ? WeakRef<Memory>(*memory) : WeakRef<Memory>()};
}

void KernelCall::set_svm_pointer(size_t index, const void* pointer) {
  arguments_[index] = {.is_set = true, .svm_pointer = pointer};
}

void KernelCall::check_complete() const {
  for (size_t i = 0; i < arguments_.size(); ++i) {
    require(arguments_[i].is_set, CL_INVALID_KERNEL_ARGS, "argument {} of kernel {} is not set", i, abi_->name);
  }
}

uint64_t KernelCall::local_offset(size_t index) const {
  // Sizes come from the application, and their sum must not wrap.
  constexpr uint64_t kHuge = uint64_t{1} << 48;
  uint64_t offset = abi_->local_bytes;
  for (size_t i = 0; i < arguments_.size(); ++i) {
    const abi::Argument& argument = abi_->arguments[i];
    if (argument.kind != abi::ArgumentKind::LocalPointer || !arguments_[i].is_set) continue;
    offset = align_up<uint64_t>(offset, std::max(argument.alignment, 4U));
    if (i == index) break;
    offset += std::min(arguments_[i].number, kHuge);
  }
  return offset;
}

}  // namespace cruller::runtime
