// A program that the compiler has built, ready to launch.
#pragma once

#include <memory>
#include <mutex>
#include <optional>

#include "abi/program.h"
#include "src/runtime/built_program.h"

namespace cruller::runtime {

class Executable : public BuiltProgram {
 public:
  // `program` has machine code for the device.
  Executable(Device& device, std::shared_ptr<const abi::Program> program)
      : BuiltProgram(device), program_(std::move(program)) {}

  std::span<const abi::Kernel> kernels() const override { return program_->executable->kernels; }
  const abi::ProgramData& program_data() const override { return program_->executable->data; }
  const abi::Kernel& stateless_variant(size_t index) override;
  void print(std::span<const std::byte> buffer) const override;

 private:
  std::shared_ptr<const abi::Program> program_;
  std::mutex stateless_mutex_;
  std::optional<abi::Executable> stateless_;
};

}  // namespace cruller::runtime
