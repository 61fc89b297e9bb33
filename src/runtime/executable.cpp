#include "src/runtime/executable.h"

#include <cstdio>

#include "src/compile/compiler.h"
#include "src/runtime/error.h"

namespace cruller::runtime {

const abi::Kernel& Executable::stateless_variant(size_t index) {
  const std::lock_guard lock(stateless_mutex_);
  if (!stateless_) {
    abi::Request request{.units = program_->units, .gpu = program_->gpu, .code = compile::configured_code_options()};
    request.code.all_stateless = true;
    for (const abi::Kernel& kernel : program_->executable->kernels)
      request.known_simd_widths.push_back(kernel.code.simd_width);
    abi::Response response = compile::run(request);
    require(response.program.has_value(), CL_OUT_OF_RESOURCES, "cannot rebuild for these pointers: {}", response.log);
    stateless_ = std::move(response.program->executable);
  }
  return stateless_->kernels.at(index);
}

void Executable::print(std::span<const std::byte> buffer) const {
  // One fwrite is atomic among threads, and each piece is whole records.
  const abi::PrintfSummary summary =
      abi::decode_printf({program_->executable->printf_calls, program_data(), data_address()},
                         {reinterpret_cast<const uint8_t*>(buffer.data()), buffer.size()},
                         [](std::string_view text) { std::fwrite(text.data(), 1, text.size(), stdout); });
  std::fflush(stdout);
  if (summary.is_damaged) {
    std::fputs("cruller: a kernel overwrote its printf buffer; the rest of its output is lost\n", stderr);
  } else if (summary.lost_records != 0) {
    std::fprintf(stderr, "cruller: the printf buffer (%u MiB) was full; %u records were lost\n",
                 abi::kPrintfCapacityBytes >> 20, summary.lost_records);
  }
}

}  // namespace cruller::runtime
