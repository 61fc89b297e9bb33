#include "abi/printf.h"

#include <algorithm>
#include <cstring>
#include <unordered_map>

#include "abi/printf_format.h"
#include "base/bits.h"

namespace cruller::abi {
namespace {

using Kind = PrintfArgument::Kind;

constexpr size_t kWriteBytes = 64 << 10;
constexpr std::string_view kUnknownString = "(not a string literal)";

uint64_t load(const uint8_t* at, size_t bytes) {
  uint64_t value = 0;
  std::memcpy(&value, at, std::min(bytes, sizeof value));
  return value;
}

class RecordPrinter {
 public:
  explicit RecordPrinter(const PrintfContext& context) : context_(context) {}

  // `values` has the bytes that `call` says it has.
  void append(std::string& out, const PrintfCall& call, const uint8_t* values) {
    const std::string_view format = string_of(call.format, values);
    values += call.format.recorded_bytes();
    auto [parsed, is_new] = formats_.try_emplace(format.data());
    if (is_new) parsed->second = parse_format(format);

    auto argument = call.arguments.begin();
    for (const FormatPiece& piece : parsed->second) {
      if (!piece.conversion || argument == call.arguments.end()) {
        out += piece.text;
        continue;
      }
      append_conversion(out, piece, *argument, values);
      values += argument++->recorded_bytes();
    }
  }

 private:
  void append_conversion(std::string& out, const FormatPiece& piece, const PrintfArgument& argument,
                         const uint8_t* value) const {
    const Conversion& conversion = *piece.conversion;
    if (fit(conversion, argument) == Fit::None) {
      out += piece.text;
    } else if (conversion.letter == 's') {
      append_string(out, conversion, string_of(argument, value));
    } else {
      for (unsigned lane = 0; lane < argument.lanes; ++lane, value += argument.element_bytes) {
        if (lane != 0) out += ',';
        append_number(out, conversion, argument, load(value, argument.element_bytes));
      }
    }
  }

  std::string_view string_of(const PrintfArgument& argument, const uint8_t* value) const {
    if (argument.kind == Kind::Literal) return argument.literal;
    if (argument.kind != Kind::ConstantPointer) return kUnknownString;
    const uint64_t address = load(value, argument.recorded_bytes());
    const uint64_t offset = address - context_.data_address;
    if (address == 0) return "(null)";
    if (offset >= context_.data.size) return kUnknownString;
    const std::vector<uint8_t>& bytes = context_.data.initial_bytes;
    if (offset >= bytes.size()) return "";
    const std::string_view tail(reinterpret_cast<const char*>(&bytes[offset]), bytes.size() - offset);
    return tail.substr(0, tail.find('\0'));
  }

  const PrintfContext& context_;
  std::unordered_map<const char*, std::vector<FormatPiece>> formats_;
};

}  // namespace

uint32_t PrintfArgument::recorded_bytes() const { return align_up<uint32_t>(element_bytes * lanes, kPrintfWordBytes); }

uint64_t PrintfCall::record_bytes() const {
  uint64_t bytes = kPrintfWordBytes + format.recorded_bytes();
  for (const PrintfArgument& argument : arguments) bytes += argument.recorded_bytes();
  return bytes;
}

PrintfSummary decode_printf(const PrintfContext& context, std::span<const uint8_t> buffer,
                            const std::function<void(std::string_view)>& write) {
  PrintfHeader header;
  if (buffer.size() < sizeof header) return {.is_damaged = true};
  std::memcpy(&header, buffer.data(), sizeof header);
  buffer = buffer.subspan(sizeof header);
  buffer = buffer.first(std::min<size_t>({buffer.size(), header.used_bytes, kPrintfCapacityBytes}));

  PrintfSummary summary{header.lost_records};
  RecordPrinter printer(context);
  std::string text;
  while (buffer.size() >= kPrintfWordBytes) {
    const uint64_t index = load(buffer.data(), kPrintfWordBytes);
    const bool is_known = index < context.calls.size();
    const uint64_t size = is_known ? context.calls[index].record_bytes() : 0;
    if (!is_known || size > buffer.size()) {
      summary.is_damaged = !is_known || header.lost_records == 0;
      break;
    }
    printer.append(text, context.calls[index], buffer.data() + kPrintfWordBytes);
    buffer = buffer.subspan(size);
    if (text.size() >= kWriteBytes) {
      write(text);
      text.clear();
    }
  }
  if (!text.empty()) write(text);
  return summary;
}

}  // namespace cruller::abi
