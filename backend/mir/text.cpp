#include "backend/mir/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <stdexcept>

#include "backend/mir/control_flow.h"

namespace cruller::mir {
namespace {

// In the order of their enums.
constexpr std::string_view kTypeNames[] = {"ud", "d", "uw", "w", "ub", "b", "uq", "q", "hf", "f", "df"};
constexpr std::string_view kConditionNames[] = {"", "eq", "ne", "gt", "ge", "lt", "le"};
constexpr std::string_view kEffectNames[] = {"none", "read", "write", "ordered"};
constexpr std::string_view kSpaceNames[] = {"global", "local", "private"};

template <typename Enum, size_t N>
std::string_view name_of(const std::string_view (&names)[N], Enum value) {
  return names[static_cast<size_t>(value)];
}

class Printer {
 public:
  explicit Printer(const Function& function) : function_(function), numbers_(function.values.size(), kNone) {
    uint32_t next = 0;
    for (const Block& block : function.blocks) {
      for (const Instruction& instruction : block.instructions) {
        for (const Value result : instruction.results) numbers_[result] = next++;
      }
    }
  }

  std::string print() {
    for (BlockIndex index = 0; index < function_.blocks.size(); ++index) {
      const Block& block = function_.blocks[index];
      text_ += fmt::format("b{}:{}\n", index, block.is_join ? " join" : "");
      for (const Instruction& instruction : block.instructions) {
        print(instruction);
        if (instruction.has(kTerminator) && !block.successors.empty()) {
          text_ += fmt::format(" -> b{}", fmt::join(block.successors, ", b"));
        }
        text_ += '\n';
      }
    }
    return std::move(text_);
  }

 private:
  void print(const Instruction& instruction) {
    text_ += "  ";
    for (const Value& result : instruction.results) {
      print(result);
      text_ += &result == &instruction.results.back() ? " = " : ", ";
    }
    text_ += info(instruction.opcode).name;
    if (instruction.type != Type::UD) text_ += fmt::format(".{}", name_of(kTypeNames, instruction.type));
    if (instruction.condition != Condition::None) {
      text_ += fmt::format(".{}", name_of(kConditionNames, instruction.condition));
    }
    if (instruction.saturate) text_ += ".sat";
    if (instruction.opcode == Opcode::Send) print(instruction.message);
    for (const Operand& operand : instruction.operands) {
      text_ += &operand == &instruction.operands.front() ? " " : ", ";
      print(operand, function_.is_flag(operand) ? Type::UD : instruction.type);
    }
  }

  void print(Value result) {
    const ValueInfo& value = function_.values[result];
    text_ += fmt::format("%{}:{}", numbers_[result], value.uniform ? 'u' : 'v');
    text_ += value.is_flag() ? "f" : std::to_string(value.bytes);
    if (value.location == kNone) return;
    text_ += value.is_flag() ? fmt::format("@f{}.{}", value.location / 2, value.location % 2)
                             : fmt::format("@r{}.{}", value.location / 32, value.location % 32);
  }

  void print(const Message& message) {
    text_ += fmt::format(".{}.{}", name_of(kEffectNames, message.effect), name_of(kSpaceNames, message.space));
    if (message.reads_dwords) text_ += ".dwords";
    if (message.per_lane) text_ += ".per_lane";
    if (message.function == hw::SharedFunction::Null) return;
    text_ += fmt::format("[{} {:#x}]", static_cast<int>(message.function), message.control[0]);
  }

  void print(const Operand& operand, Type usual_type) {
    if (operand.is_value()) {
      const std::string_view bar = operand.absolute ? "|" : "";
      text_ += fmt::format("{}{}%{}{}", operand.negate ? "-" : "", bar, numbers_[operand.value], bar);
      if (operand.lane) text_ += fmt::format("[{}]", *operand.lane);
      if (operand.offset_bytes != 0) text_ += fmt::format("+{}", operand.offset_bytes);
    } else if (operand.is_immediate()) {
      text_ += isa::is_float(operand.type) ? fmt::format("{:#x}", operand.bits) : std::to_string(operand.integer());
    } else {
      text_ += "undefined";
      return;
    }
    if (operand.type != usual_type) text_ += fmt::format(":{}", name_of(kTypeNames, operand.type));
  }

  const Function& function_;
  IndexVector<Value, uint32_t> numbers_;
  std::string text_;
};

class Parser {
 public:
  Function parse(std::string_view text) {
    while (!text.empty()) {
      const size_t end = std::min(text.find('\n'), text.size());
      line_ = rest_ = text.substr(0, end);
      text.remove_prefix(std::min(end + 1, text.size()));
      parse_line();
    }
    for (const auto& [from, to] : edges_) {
      if (to >= function_.blocks.size()) throw std::invalid_argument(fmt::format("there is no block b{}", to));
      function_.add_edge(from, to);
    }
    for (Block& block : function_.blocks) {
      for (Instruction& instruction : block.instructions) {
        for (Operand& operand : instruction.operands) {
          if (function_.is_flag(operand)) operand.type = Type::UD;
        }
      }
    }
    find_loops(function_);
    return std::move(function_);
  }

 private:
  void parse_line() {
    if (at_end()) return;
    if (rest_.size() > 1 && rest_[0] == 'b' && std::isdigit(static_cast<unsigned char>(rest_[1])) != 0) {
      word();
      expect(":");
      function_.blocks.emplace_back().is_join = accept("join");
    } else {
      if (function_.blocks.empty()) fail("a block's label");
      function_.blocks.back().instructions.push_back(instruction());
    }
    if (!at_end()) fail("the end of the line");
  }

  Instruction instruction() {
    Instruction instruction;
    while (accept("%")) {
      instruction.results.push_back(result());
      if (!accept(",")) expect("=");
    }
    instruction.opcode = opcode();
    while (accept(".")) apply_suffix(instruction, word());
    while (!at_end() && !rest_.starts_with("->")) {
      instruction.operands.push_back(operand(instruction.type));
      accept(",");
    }
    if (accept("->")) {
      do {
        expect("b");
        edges_.emplace_back(function_.blocks.size() - 1, number());
      } while (accept(","));
    }
    return instruction;
  }

  Opcode opcode() {
    const std::string_view name = word();
    for (unsigned i = 0; i < kOpcodeCount; ++i) {
      if (info(static_cast<Opcode>(i)).name == name) return static_cast<Opcode>(i);
    }
    fail("an opcode");
  }

  void apply_suffix(Instruction& instruction, std::string_view suffix) {
    if (suffix == "sat") {
      instruction.saturate = true;
    } else if (suffix == "dwords") {
      instruction.message.reads_dwords = true;
    } else if (suffix == "per_lane") {
      instruction.message.per_lane = true;
    } else if (!look_up(kTypeNames, suffix, instruction.type) &&
               !look_up(kConditionNames, suffix, instruction.condition) &&
               !look_up(kEffectNames, suffix, instruction.message.effect) &&
               !look_up(kSpaceNames, suffix, instruction.message.space)) {
      fail("a suffix");
    }
  }

  Value result() {
    const Value value = named_value();
    expect(":");
    ValueInfo& info = function_.values[value];
    info.uniform = accept("u");
    if (!info.uniform) expect("v");
    info.bytes = accept("f") ? 0 : number();
    return value;
  }

  Operand operand(Type type) {
    if (accept("undefined")) return {.type = type};
    const bool negate = accept("-");
    const bool absolute = accept("|");
    Operand operand;
    if (accept("%")) {
      operand = Operand::of(named_value(), type);
      operand.absolute = absolute;
      if (absolute) expect("|");
      if (accept("+")) operand.offset_bytes = number();
    } else {
      operand = Operand::immediate(Type::UQ, number());
    }
    if (accept(":") && !look_up(kTypeNames, word(), type)) fail("a type");
    return negate ? -operand.as(type) : operand.as(type);
  }

  Value named_value() {
    const auto [entry, is_new] = names_.try_emplace(word());
    if (is_new) entry->second = function_.add_value(4);
    return entry->second;
  }

  template <typename Enum, size_t N>
  static bool look_up(const std::string_view (&names)[N], std::string_view name, Enum& value) {
    const auto* found = std::ranges::find(names, name);
    if (found != std::end(names)) value = static_cast<Enum>(found - names);
    return found != std::end(names);
  }

  uint64_t number() {
    const int base = accept("0x") ? 16 : 10;
    uint64_t value = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value, base);
    if (error != std::errc()) fail("a number");
    rest_.remove_prefix(end - rest_.data());
    return value;
  }

  std::string_view word() {
    at_end();
    const std::string_view word = rest_.substr(0, rest_.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_"));
    if (word.empty()) fail("a name");
    rest_.remove_prefix(word.size());
    return word;
  }

  bool at_end() {
    while (rest_.starts_with(' ')) rest_.remove_prefix(1);
    return rest_.empty();
  }

  bool accept(std::string_view token) {
    if (at_end() || !rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) fail(token);
  }

  [[noreturn]] void fail(std::string_view expected) const {
    throw std::invalid_argument(fmt::format("expected {} at \"{}\" in \"{}\"", expected, rest_, line_));
  }

  Function function_;
  std::map<std::string_view, Value> names_;
  std::vector<std::pair<BlockIndex, BlockIndex>> edges_;
  std::string_view line_;
  std::string_view rest_;
};

}  // namespace

std::string to_string(const Function& function) { return Printer(function).print(); }

Function parse(std::string_view text) { return Parser().parse(text); }

}  // namespace cruller::mir
