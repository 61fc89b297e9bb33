#include "src/runtime/built_program.h"

#include <algorithm>
#include <cstring>

#include "src/gen/gpu.h"
#include "src/runtime/device.h"
#include "src/runtime/memory_pool.h"

namespace cruller::runtime {
namespace {

// The EU fetches ahead of the instruction that it runs (NEO 24.35, getPaddingForISAAllocation()).
constexpr size_t kPrefetchBytes = 512;

Allocation upload_data(Device& device, const abi::ProgramData& data) {
  // Pointers are relocated for a whole object at a time.
  const bool relocates = device.gpu().relocates && !data.self_pointers.empty();
  Allocation allocation = device.pool().allocate(data.size, relocates ? Use::WholeObject : Use::Data);
  std::byte* bytes = allocation.data();
  std::ranges::copy(std::as_bytes(std::span(data.initial_bytes)), bytes);
  for (const uint64_t offset : data.self_pointers) {
    uint64_t pointer = 0;
    std::memcpy(&pointer, bytes + offset, sizeof pointer);
    pointer += allocation.address();
    std::memcpy(bytes + offset, &pointer, sizeof pointer);
  }
  if (relocates) allocation.block().object->set_self_pointers(data.self_pointers);
  return allocation;
}

}  // namespace

uint64_t BuiltProgram::data_address() const {
  if (!data_) return 0;
  const i915::BufferObject& object = *data_.block().object;
  return data_.address() - object.address() + object.last_true_address();
}

const LoadedKernel& BuiltProgram::load(const abi::Kernel& kernel) {
  const std::lock_guard lock(mutex_);
  LoadedKernel& loaded = loaded_[&kernel];
  if (loaded.abi) return loaded;
  if (!data_ && program_data().size != 0) data_ = upload_data(device_, program_data());
  loaded.code = device_.pool().allocate(kernel.code.bytes.size() + kPrefetchBytes, Use::Code);
  std::ranges::copy(std::as_bytes(std::span(kernel.code.bytes)), loaded.code.data());
  loaded.program_data = data_ ? &data_ : nullptr;
  loaded.abi = &kernel;
  return loaded;
}

}  // namespace cruller::runtime
