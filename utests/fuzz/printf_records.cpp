// The record decoder, with a hostile buffer and a hostile table of calls.
#include <fuzzer/FuzzedDataProvider.h>

#include "abi/printf.h"
#include "utests/fuzz/fuzz.h"

namespace cruller::fuzz {
namespace {

abi::PrintfArgument take_argument(FuzzedDataProvider& input) {
  return {static_cast<abi::PrintfArgument::Kind>(input.ConsumeIntegralInRange<uint8_t>(0, 6)),
          input.ConsumeIntegralInRange<uint8_t>(0, 9), input.ConsumeIntegralInRange<uint8_t>(0, 17),
          input.ConsumeRandomLengthString(24)};
}

}  // namespace

void test(std::string_view bytes) {
  FuzzedDataProvider input(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
  std::vector<abi::PrintfCall> calls(input.ConsumeIntegralInRange(0, 2));
  for (abi::PrintfCall& call : calls) {
    call.format = take_argument(input);
    call.arguments.resize(input.ConsumeIntegralInRange(0, 3));
    for (abi::PrintfArgument& argument : call.arguments) argument = take_argument(input);
  }
  const std::string strings = input.ConsumeRandomLengthString(24);
  const abi::ProgramData data{{strings.begin(), strings.end()}, input.ConsumeIntegral<uint8_t>()};
  constexpr size_t kMaxBufferBytes = 256;
  abi::decode_printf({calls, data, 1}, input.ConsumeBytes<uint8_t>(kMaxBufferBytes),
                     [](std::string_view text) { check(!text.empty()); });
}

// Text is taken from the front, where a backslash and a dot end it, and numbers from the back.
std::vector<std::string> seeds() {
  const std::string records = std::string("\xFF\0\0\0", 4) + std::string(64, '\0');
  return {R"(%d %v2hlf %s\.\.\.\.text\.)" + records + std::string("\x08\1\x08\5\2\4\3\1\4\2\3\1\0\1\1", 15)};
}

}  // namespace cruller::fuzz
