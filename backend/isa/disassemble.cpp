// iga64 has no syntax for Align16. Like it, we print the Align1 equivalent; where there is none, we add the write mask,
// the swizzles and {Align16}.
#include "backend/isa/disassemble.h"

#include <bit>
#include <charconv>
#include <cmath>
#include <string_view>
#include <vector>

#include "backend/isa/branches.h"
#include "backend/isa/encoding.h"
#include "backend/isa/regions.h"
#include "base/bits.h"

namespace cruller::isa {
namespace {

using std::string;

// clang-format off
constexpr std::string_view kTypeNames[] = {
    "ud", "d", "uw", "w", "ub", "b", "uq", "q", "hf", "f", "df", "uv", "v", "vf"};
constexpr std::string_view kFileNames[] = {
    "null", "a", "acc", "f", "ce", "msg", "sp", "sr", "cr", "n", "ip", "tdr", "tm", "fc", "?", "dbg", "r", "?"};
constexpr std::string_view kPredicateNames[] = {
    "", "", ".anyv", ".allv", ".any2h", ".all2h", ".any4h", ".all4h", ".any8h", ".all8h", ".any16h", ".all16h",
    ".any32h", ".all32h", ".x", ".y", ".z", ".w"};
constexpr std::string_view kConditionNames[] = {"", "eq", "ne", "gt", "ge", "lt", "le", "?", "ov", "un"};
constexpr std::string_view kMathNames[] = {
    "?", "inv", "log", "exp", "sqt", "rsqt", "sin", "cos", "?", "fdiv", "pow", "idiv", "iqot", "irem", "invm", "rsqtm"};
// clang-format on

template <typename Enum, size_t N>
string name_of(const std::string_view (&names)[N], Enum value) {
  return string(names[static_cast<size_t>(value)]);
}

string hex(uint64_t value, size_t min_digits = 1) {
  string digits;
  for (; value != 0 || digits.size() < min_digits; value >>= 4) digits.insert(0, 1, "0123456789ABCDEF"[value & 0xf]);
  return "0x" + digits;
}

// Decimal if six digits give the value back, as iga64 has it.
template <typename Float>
string float_text(Float value, uint64_t bits, unsigned total_bits, unsigned mantissa_bits) {
  const string sign = (bits >> (total_bits - 1) & 1) != 0 ? "-" : "";
  if (std::isinf(value)) return sign + "inf";
  if (std::isnan(value)) {
    const bool quiet = (bits >> (mantissa_bits - 1) & 1) != 0;
    return sign + (quiet ? "qnan(" : "snan(") + hex(bits & low_bits(mantissa_bits - 1)) + ")";
  }
  for (const auto format : {std::chars_format::general, std::chars_format::scientific}) {
    char buffer[32];
    char* end = std::to_chars(buffer, std::end(buffer), value, format, 6).ptr;
    double parsed = 0;
    std::from_chars(buffer, end, parsed);
    const string text(buffer, end);
    if (static_cast<Float>(parsed) == value) return text.find_first_of(".e") == string::npos ? text + ".0" : text;
  }
  return hex(bits);
}

float half_value(uint64_t bits) {
  const int exponent = static_cast<int>(bits >> 10 & 0x1f);
  const auto mantissa = static_cast<float>(bits & 0x3ff);
  const float special = mantissa == 0 ? INFINITY : NAN;
  const float finite = exponent == 0 ? std::ldexp(mantissa, -24) : std::ldexp(mantissa + 1024, exponent - 25);
  return std::copysign(exponent == 0x1f ? special : finite, (bits & 0x8000) != 0 ? -1.0F : 1.0F);
}

string immediate_text(const Operand& operand) {
  const uint64_t bits = operand.immediate;
  switch (operand.type) {
    case Type::B:
    case Type::W:
    case Type::D:
    case Type::Q: return std::to_string(sign_extend(bits, size_bytes(operand.type) * 8));
    case Type::HF: return float_text(half_value(bits), bits, 16, 10);
    case Type::F: return float_text(std::bit_cast<float>(static_cast<uint32_t>(bits)), bits, 32, 23);
    case Type::DF: return float_text(std::bit_cast<double>(bits), bits, 64, 52);
    default: return hex(bits);
  }
}

string type_suffix(const Operand& operand) { return ":" + name_of(kTypeNames, operand.type); }

bool is_numbered(File file) {
  return file != File::Null && file != File::Ip && file != File::ChannelEnable && file != File::StackPointer;
}

string register_name(const Operand& operand) {
  if (operand.file == File::Accumulator && operand.number >= 2) return "mme" + std::to_string(operand.number - 2);
  return name_of(kFileNames, operand.file) + (is_numbered(operand.file) ? std::to_string(operand.number) : "");
}

string location(const Operand& operand) {
  if (operand.indirect) {
    const int offset = operand.address_offset_bytes;
    return "r[a0." + std::to_string(operand.address_subregister) + (offset != 0 ? "," + std::to_string(offset) : "") +
           "]";
  }
  const unsigned element = operand.offset_bytes / size_bytes(operand.type);
  const bool has_elements = is_numbered(operand.file) || operand.file == File::StackPointer;
  return register_name(operand) + (has_elements || element != 0 ? "." + std::to_string(element) : "");
}

string address_operand(const Operand& operand) {
  return location(operand) + (operand.type == Type::D ? "" : type_suffix(operand));
}

string flag_name(unsigned flag) { return "f" + std::to_string(flag / 2) + "." + std::to_string(flag % 2); }

string label(int64_t offset) { return offset < 0 ? "L_N" + std::to_string(-offset) : "L" + std::to_string(offset); }

std::vector<int64_t> targets(hw::Isa isa, const Instruction& instruction, int64_t offset) {
  if (!instruction.is(kHasJip) || !instruction.src[0].is_null()) return {};
  if (instruction.opcode == Opcode::Calla) return {instruction.jip};
  if (has_uip(isa, instruction.opcode)) return {offset + instruction.jip, offset + instruction.uip};
  return {offset + instruction.jip};
}

class Printer {
 public:
  Printer(hw::Isa isa, const Instruction& instruction) : isa_(isa), in_(as_align1(instruction).value_or(instruction)) {}

  string print(uint32_t offset) {
    column(predication(), 9);
    column(mnemonic(), 8);
    if (in_.is(kWrites) || (in_.is(kBranch) && in_.opcode != Opcode::Jmpi)) {
      column("(" + std::to_string(in_.exec_size) + "|M" + std::to_string(in_.first_lane) + ")", 9);
    }
    column(condition(), 9);
    if (in_.is(kSend)) {
      print_send();
    } else if (in_.is(kBranch)) {
      if (in_.is(kWrites)) column(address_operand(in_.dst), 16);
      if (in_.source_count() == 1) column(address_operand(in_.src[0]), 16);
      for (const int64_t target : targets(isa_, in_, offset)) column(label(target), 16);
    } else {
      if (in_.is(kWrites)) column(destination(), 16);
      for (unsigned i = 0; i < in_.source_count(); ++i) column(source(i), 20);
    }
    text_ += options();
    text_.erase(text_.find_last_not_of(' ') + 1);
    return text_;
  }

 private:
  void column(const string& text, size_t width) {
    end_ += width;
    text_ += text + ' ';
    if (text_.size() < end_) text_.resize(end_, ' ');
  }

  string predication() const {
    if (in_.predicate == Predicate::None) return in_.no_mask ? "(W)" : "";
    return string("(") + (in_.no_mask ? "W&" : "") + (in_.invert_predicate ? "~" : "") + flag_name(in_.flag) +
           name_of(kPredicateNames, in_.predicate) + ")";
  }

  string mnemonic() const {
    const string name(info(in_.opcode).name);
    if (in_.opcode == Opcode::Math) return name + "." + name_of(kMathNames, in_.math);
    const bool can_say = in_.opcode == Opcode::Goto || in_.opcode == Opcode::If || in_.opcode == Opcode::Else;
    return in_.branch_control && can_say ? name + ".b" : name;
  }

  string condition() const {
    if (in_.math >= MathFunction::Invm) return "(eo)" + flag_name(in_.flag);
    if (in_.condition == Condition::None) return "";
    return "(" + name_of(kConditionNames, in_.condition) + ")" + flag_name(in_.flag);
  }

  static string macro_operand(const Operand& operand) {
    const unsigned accumulator = operand.macro_accumulator;
    return register_name(operand) +
           (accumulator == kNoMacroAccumulator ? ".nomme" : ".mme" + std::to_string(accumulator));
  }

  string destination() const {
    const Operand& operand = in_.dst;
    string text = in_.saturate ? "(sat)" : "";
    if (in_.is_macro()) return text + macro_operand(operand) + type_suffix(operand);
    text += location(operand) + "<" + std::to_string(operand.region.horizontal) + ">";
    if (in_.align16) {
      text += '.';
      for (unsigned channel = 0; channel < 4; ++channel) {
        if ((operand.write_mask >> channel & 1) != 0) text += "xyzw"[channel];
      }
    }
    return text + type_suffix(operand);
  }

  string region_text(unsigned index) const {
    Region region = in_.src[index].region;
    const auto number = [](unsigned value) { return std::to_string(value); };
    if (in_.source_count() == 3) {
      const bool is_align16 = isa_ < hw::Isa::Gen11;
      const std::optional<unsigned> step = linear_stride(region, is_align16 ? in_.exec_size : 32);
      if (index == 2 && step) return "<" + number(*step) + ">";
      if (is_align16 && step <= 1) region = step == 1 ? Region{2, 2, 1} : kScalar;
      return "<" + number(region.vertical) + ";" + number(region.horizontal) + ">";
    }
    const string rows = region.vertical == kAddressPerRow ? "" : number(region.vertical) + ";";
    return "<" + rows + number(region.width) + "," + number(region.horizontal) + ">";
  }

  string source(unsigned index) const {
    const Operand& operand = in_.src[index];
    if (operand.is_immediate()) return immediate_text(operand) + type_suffix(operand);
    string text = operand.negate ? (in_.is(kLogic) && isa_ >= hw::Isa::Gen8 ? "~" : "-") : "";
    if (operand.absolute) text += "(abs)";
    if (in_.is_macro()) return text + macro_operand(operand) + type_suffix(operand);
    text += location(operand) + region_text(index);
    if (in_.align16) {
      text += '.';
      for (unsigned channel = 0; channel < 4; ++channel) text += "xyzw"[operand.swizzle >> (2 * channel) & 3];
    }
    return text + type_suffix(operand);
  }

  void print_send() {
    const Message& message = in_.message;
    const auto payload = [](const Operand& operand) {
      return register_name(operand) + (operand.type == Type::UD ? "" : type_suffix(operand));
    };
    column(
        in_.is_split_send() || isa_ < hw::Isa::Gen8 ? register_name(in_.dst) + type_suffix(in_.dst) : payload(in_.dst),
        16);
    for (unsigned i = 0; i < in_.source_count(); ++i) column(payload(in_.src[i]), 8);
    const uint32_t extended = hw::msg::kExtendedFunction(message.function) |
                              hw::msg::kExtendedEndOfThread(message.end_of_thread) |
                              hw::msg::kSecondPayloadRegisters(message.second_payload_registers) |
                              uint32_t{message.extended_function_control} << 16;
    column(message.extended_descriptor_in_register ? "a0." + std::to_string(message.extended_descriptor_subregister)
                                                   : hex(extended),
           8);
    column(message.descriptor_in_register ? "a0.0" : hex(message.descriptor, 8), 12);
  }

  string options() const {
    const std::pair<bool, const char*> all[] = {
        {in_.align16, "Align16"},
        {in_.write_accumulator, "AccWrEn"},
        {in_.thread_control == ThreadControl::Atomic, "Atomic"},
        {in_.breakpoint, "Breakpoint"},
        {in_.compacted, "Compacted"},
        {in_.message.end_of_thread, "EOT"},
        {in_.no_dependency_check, "NoDDChk"},
        {in_.no_dependency_clear, "NoDDClr"},
        {in_.thread_control == ThreadControl::NoPreempt, "NoPreempt"},
        {in_.no_source_dependency, "NoSrcDepSet"},
        {in_.thread_control == ThreadControl::Switch, "Switch"},
    };
    string text;
    for (const auto& [present, name] : all) {
      if (present) text.append(text.empty() ? "{" : ",").append(name);
    }
    return text.empty() ? text : text + "}";
  }

  hw::Isa isa_;
  Instruction in_;
  string text_;
  size_t end_ = 0;
};

}  // namespace

string to_string(hw::Isa isa, const Instruction& instruction, uint32_t offset_bytes) {
  return Printer(isa, instruction).print(offset_bytes);
}

string disassemble(hw::Isa isa, std::span<const uint8_t> code) {
  const std::vector<Instruction> program = decode_all(isa, code);
  std::vector<bool> is_target(code.size() + 1);
  uint32_t offset = 0;
  for (const Instruction& instruction : program) {
    for (const int64_t target : targets(isa, instruction, offset)) {
      if (target >= 0 && target < std::ssize(is_target)) is_target[target] = true;
    }
    offset += instruction.size_bytes();
  }
  string text;
  offset = 0;
  for (const Instruction& instruction : program) {
    if (is_target[offset]) text += label(offset) + ":\n";
    text += to_string(isa, instruction, offset) + '\n';
    offset += instruction.size_bytes();
  }
  return is_target[offset] ? text + label(offset) + ":\n" : text;
}

}  // namespace cruller::isa
