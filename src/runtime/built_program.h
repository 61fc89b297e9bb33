// A built program, as kernel objects and launches see it. Subclasses supply the code; this puts it on the GPU.
#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <span>

#include "abi/kernel.h"
#include "src/runtime/allocation.h"

namespace cruller::runtime {

class Device;

// A kernel whose code is in GPU memory.
struct LoadedKernel {
  const abi::Kernel* abi = nullptr;
  Allocation code;
  const Allocation* program_data = nullptr;  // Null if the program has none.
  // How long a wave, one thread in each of the GPU's places, has been seen to take. Zero until it is measured.
  mutable std::atomic<float> ns_per_wave = 0;
};

// Shared by kernel objects and by launches in flight, so it may outlive its program. Any thread may call it.
class BuiltProgram {
 public:
  explicit BuiltProgram(Device& device) : device_(device) {}
  virtual ~BuiltProgram() = default;

  virtual std::span<const abi::Kernel> kernels() const = 0;
  virtual const abi::ProgramData& program_data() const = 0;

  // kernels()[index] compiled with no Buffer surfaces, for pointers into the middle of an allocation. It has the same
  // arguments, program data and printf formats, and lives as long as this object. Throws ApiError.
  virtual const abi::Kernel& stateless_variant(size_t index) = 0;

  // Prints what a launch left in its printf buffer.
  virtual void print(std::span<const std::byte> buffer) const = 0;

  // Uploads one of this object's kernels, and the program's data, if that has not been done yet.
  const LoadedKernel& load(const abi::Kernel& kernel);

 protected:
  // Where the program's data is on the GPU, once a kernel has been loaded.
  uint64_t data_address() const;

 private:
  Device& device_;
  std::mutex mutex_;
  Allocation data_;
  std::map<const abi::Kernel*, LoadedKernel> loaded_;
};

}  // namespace cruller::runtime
