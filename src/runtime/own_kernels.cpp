#include "src/runtime/own_kernels.h"

#include <algorithm>
#include <optional>

#include "abi/binary.h"
#include "kernels/runtime/binaries.h"
#include "src/runtime/executable.h"

namespace cruller::runtime {

std::shared_ptr<BuiltProgram> load_own_kernels(Device& device) {
  std::optional<abi::Program> program = abi::read_binary(kernels::runtime_binary(device.family().short_name));
  require(program && program->executable, CL_OUT_OF_RESOURCES, "the driver was built without its own kernels for {}",
          device.family().name);
  return std::make_shared<Executable>(device, std::make_shared<abi::Program>(std::move(*program)));
}

KernelCall call_of(const std::shared_ptr<BuiltProgram>& program, std::string_view name) {
  const std::span<const abi::Kernel> kernels = program->kernels();
  return KernelCall(program, std::ranges::find(kernels, name, &abi::Kernel::name) - kernels.begin());
}

}  // namespace cruller::runtime
