// How kernels hand printf calls to the host.
//
// A launch has its own buffer: a PrintfHeader, zeroed by the host, then records. A record is a
// 32-bit index into the program's PrintfCalls, then the format and the arguments that are not
// literals, each padded to 4 bytes.
//
// A work-item reserves its record by adding to `used_bytes`. If the record does not fit, it still
// writes the index, at no more than kPrintfCapacityBytes, which tells the host where to stop.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "abi/kernel.h"

namespace cruller::abi {

struct PrintfHeader {
  uint32_t used_bytes;
  uint32_t lost_records;
};

inline constexpr uint32_t kPrintfWordBytes = 4;
inline constexpr uint32_t kPrintfCapacityBytes = 4 << 20;
inline constexpr uint32_t kPrintfBufferBytes = sizeof(PrintfHeader) + kPrintfCapacityBytes + kPrintfWordBytes;
// Small enough that all the work-items in flight cannot wrap `used_bytes` between them.
inline constexpr uint32_t kMaxPrintfRecordBytes = 32 << 10;

struct PrintfArgument {
  enum class Kind : uint8_t {
    Unprintable,  // A structure or an image: nothing is recorded.
    Literal,      // A string known at compile time: nothing is recorded.
    Integer,
    Float,
    Pointer,
    ConstantPointer,  // Perhaps to a string in the program's data.
  };

  Kind kind = Kind::Unprintable;
  uint8_t element_bytes = 0;
  uint8_t lanes = 1;
  std::string literal;

  uint32_t recorded_bytes() const;
  bool operator==(const PrintfArgument&) const = default;
};

struct PrintfCall {
  PrintfArgument format;
  std::vector<PrintfArgument> arguments;

  uint64_t record_bytes() const;
  bool operator==(const PrintfCall&) const = default;
};

struct PrintfContext {
  std::span<const PrintfCall> calls;
  const ProgramData& data;
  uint64_t data_address = 0;  // As the kernel saw it.
};

struct PrintfSummary {
  uint32_t lost_records = 0;
  bool is_damaged = false;  // The kernel overwrote the buffer; decoding stopped there.
};

// Passes the text of a launch's buffer to `write`, in pieces that end with a record. Trusts nothing in `buffer`.
PrintfSummary decode_printf(const PrintfContext& context, std::span<const uint8_t> buffer,
                            const std::function<void(std::string_view)>& write);

}  // namespace cruller::abi
