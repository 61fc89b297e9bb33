#include <algorithm>
#include <cstring>
#include <string>

#include "backend/isa/branches.h"
#include "backend/isa/compaction.h"
#include "backend/isa/encoding.h"
#include "backend/isa/layout.h"

namespace cruller::isa {
namespace {

using namespace layout;

void require(bool condition, const char* problem) {
  if (!condition) throw EncodingError(problem);
}

Opcode find_opcode(hw::Isa isa, unsigned encoding) {
  for (const OpcodeInfo& candidate : kOpcodes) {
    if (candidate.encoding == encoding && candidate.exists_on(isa)) return candidate.opcode;
  }
  throw EncodingError("this generation has no opcode " + std::to_string(encoding));
}

uint8_t stride_from(uint64_t code) { return static_cast<uint8_t>(code == 0 ? 0 : 1 << (code - 1)); }

Type type_from(const TypeCodes& table, uint64_t code) {
  require(table.types[code] != TypeCodes::kNoType, "an operand has a reserved type");
  return table.types[code];
}

void set_register(Operand& operand, bool is_general, unsigned code) {
  require(is_general ? code < hw::kRegisterCount : code >> 4 != 14, "an operand names a reserved register");
  operand.file = is_general ? File::General : static_cast<File>(code >> 4);
  operand.number = static_cast<uint8_t>(is_general ? code : code & 0xf);
}

class Decoder {
 public:
  Decoder(hw::Isa isa, Word word, Instruction& result)
      : isa_(isa), layout_(layout_of(isa)), word_(word), out_(result) {}

  void decode() {
    out_.breakpoint = flag(kBreakpoint);
    if (out_.opcode == Opcode::Nop || out_.opcode == Opcode::Illegal) return;
    read_controls();
    if (out_.is(kSend)) {
      read_send();
    } else if (out_.is(kBranch)) {
      read_branch();
    } else if (is_ternary()) {
      out_.align16 ? read_align16_ternary() : read_align1_ternary();
    } else {
      if (out_.is(kWrites)) out_.dst = destination();
      for (unsigned i = 0; i < out_.source_count(); ++i) out_.src[i] = source(i);
      require(out_.source_count() == 1 || !out_.src[0].is_immediate(), "only the last source can be an immediate");
    }
  }

 private:
  bool flag(Field field) const { return word_.get<bool>(field); }
  uint8_t byte(Field field) const { return word_.get<uint8_t>(field); }
  bool is_ternary() const { return info(out_.opcode).sources == 3; }

  Predicate predicate() const {
    const unsigned code = byte(kPredicate);
    require(code <= static_cast<unsigned>(out_.align16 ? Predicate::All4H : Predicate::All32H), "a reserved predicate");
    const bool replicates = out_.align16 && code >= 2 && code <= 5;
    return static_cast<Predicate>(replicates ? code - 2 + static_cast<unsigned>(Predicate::ReplicateX) : code);
  }

  void read_controls() {
    out_.align16 = flag(kAlign16);
    require(!out_.align16 || isa_ < hw::Isa::Gen11, "this generation lacks Align16");
    require(byte(kLog2ExecSize) <= 5, "a reserved execution size");
    out_.exec_size = static_cast<uint8_t>(1 << byte(kLog2ExecSize));
    out_.first_lane = static_cast<uint8_t>(byte(kQuarter) * 8 + byte(layout_.nibble) * 4);
    out_.no_mask = flag(layout_.no_mask);
    out_.no_dependency_clear = flag(layout_.no_dependency_clear);
    out_.no_dependency_check = flag(layout_.no_dependency_check);
    out_.thread_control = word_.get<ThreadControl>(kThreadControl);
    out_.predicate = predicate();
    out_.invert_predicate = flag(kInvertPredicate);
    out_.flag = out_.opcode == Opcode::Dim ? 0 : byte(is_ternary() ? layout_.ternary.flag : layout_.flag);
    out_.saturate = flag(kSaturate);

    const uint8_t function = byte(kFunction);
    if (out_.is(kSend)) {
      out_.message.function = static_cast<hw::SharedFunction>(function);
      out_.no_source_dependency = flag(kOpcodeOption);
      return;
    }
    (out_.is(kBranch) ? out_.branch_control : out_.write_accumulator) = flag(kOpcodeOption);
    if (out_.opcode == Opcode::Math) {
      out_.math = static_cast<MathFunction>(function);
      require(function != 0 && function != 8 && (!out_.is_macro() || isa_ >= hw::Isa::Gen8),
              "a reserved maths function");
    } else {
      require(function != 7 && function <= 9, "a reserved condition");
      out_.condition = static_cast<Condition>(function);
    }
  }

  uint8_t macro_accumulator(Field field) const {
    require(out_.align16, "macros are not supported in Align1");
    const uint8_t code = byte(field) & 0xf;
    require(code <= kNoMacroAccumulator, "a reserved macro accumulator");
    return code;
  }

  Operand register_operand(const OperandFields& fields) const {
    require(byte(fields.file) <= kGeneralFile, "an operand is in a reserved register file");
    Operand operand{.file = File::General, .type = type_from(layout_.register_types, byte(fields.type))};
    if (out_.is_macro()) operand.macro_accumulator = macro_accumulator(fields.channels_low);
    operand.indirect = flag(fields.indirect);
    if (operand.indirect) {
      const int offset = word_.get<int>(fields.address_offset) - (flag(fields.address_offset_sign) ? 512 : 0);
      operand.address_subregister = byte(fields.address_subregister);
      operand.address_offset_bytes = static_cast<int16_t>(out_.align16 ? offset & ~15 : offset);
    } else {
      set_register(operand, byte(fields.file) == kGeneralFile, byte(fields.number));
      operand.offset_bytes = out_.align16 ? byte(fields.align16_offset) * 16 : byte(fields.offset);
    }
    return operand;
  }

  Operand destination() const {
    Operand operand = register_operand(layout_.dst);
    operand.region = stride(out_.align16 ? 1 : stride_from(byte(layout_.dst.horizontal)));
    if (out_.align16 && !out_.is_macro()) operand.write_mask = byte(layout_.dst.channels_low);
    return operand;
  }

  Operand source(unsigned index) const {
    const OperandFields& fields = layout_.src[index];
    if (byte(fields.file) == kImmediateFile) {
      const Type type = out_.opcode == Opcode::Dim ? Type::DF : type_from(layout_.immediate_types, byte(fields.type));
      require(size_bytes(type) < 8 || index == 0, "a 64-bit immediate must be the only source");
      return immediate(type, word_.get(size_bytes(type) == 8 ? kImmediate64 : kImmediate32));
    }
    Operand operand = register_operand(fields);
    operand.absolute = flag(fields.absolute);
    operand.negate = flag(fields.negate);
    if (out_.is_macro()) return operand.with_region({4, 4, 1});

    const uint8_t vertical_code = byte(fields.vertical);
    require(vertical_code <= 6 || (vertical_code == kAddressPerRowCode && operand.indirect), "a reserved stride");
    const uint8_t vertical = vertical_code == kAddressPerRowCode ? kAddressPerRow : stride_from(vertical_code);
    if (out_.align16) {
      operand.swizzle = static_cast<uint8_t>(byte(fields.channels_high) << 4 | byte(fields.channels_low));
      return operand.with_region({vertical, 4, 1});
    }
    require(byte(fields.width) <= 4, "a reserved width");
    const auto width = static_cast<uint8_t>(1 << byte(fields.width));
    return operand.with_region({vertical, width, stride_from(byte(fields.horizontal))});
  }

  void read_align16_ternary() {
    const Ternary& fields = layout_.ternary;
    Operand& dst = out_.dst;
    set_register(dst, true, byte(fields.dst_number));
    dst.type = type_from(kAlign16TernaryTypes, byte(fields.dst_type));
    dst.offset_bytes = byte(fields.dst_offset_dwords) * 4;
    if (out_.is_macro()) {
      dst.macro_accumulator = macro_accumulator(fields.write_mask);
    } else {
      dst.write_mask = byte(fields.write_mask);
    }
    const Type first_type = type_from(kAlign16TernaryTypes, byte(fields.source_type));
    for (unsigned i = 0; i < 3; ++i) {
      const TernarySource& source = fields.src[i];
      Operand& operand = out_.src[i];
      set_register(operand, true, byte(source.number));
      operand.type = first_type;
      if (i > 0 && can_mix_floats(isa_, first_type)) operand.type = flag(source.is_half) ? Type::HF : Type::F;
      operand.offset_bytes = static_cast<uint8_t>(byte(source.offset_dwords) * 4 + byte(source.offset_word) * 2);
      operand.absolute = flag(source.absolute);
      operand.negate = flag(source.negate);
      operand.region = flag(source.replicate) ? kScalar : Region{4, 4, 1};
      if (out_.is_macro()) {
        operand.macro_accumulator = macro_accumulator(source.swizzle);
      } else if (!flag(source.replicate)) {
        operand.swizzle = byte(source.swizzle);
      }
    }
  }

  // Source of the implied width: Mesa 24.3, implied_width() in brw_disasm.c.
  Region align1_ternary_region(const TernarySource& fields) const {
    const uint8_t horizontal = stride_from(byte(fields.horizontal));
    if (fields.vertical.width == 0) return {horizontal, 1, 0};
    const uint8_t vertical = kAlign1TernaryVerticals[byte(fields.vertical)];
    require(vertical >= horizontal, "a three-source region has no width");
    if (vertical == 0) return kScalar;
    return {vertical, static_cast<uint8_t>(horizontal == 0 ? vertical : vertical / horizontal), horizontal};
  }

  void read_align1_ternary() {
    require(isa_ >= hw::Isa::Gen11, "three-source instructions are Align16 on this generation");
    require(!out_.is_macro(), "macros are not supported in Align1");
    const Ternary& fields = layout_.ternary;
    const TypeCodes& types = flag(kTernaryIsFloat) ? kAlign1TernaryFloats : kAlign1TernaryIntegers;
    Operand& dst = out_.dst;
    set_register(dst, !flag(kTernaryDstIsAccumulator), byte(fields.dst_number));
    dst.type = type_from(types, byte(fields.dst_type));
    dst.offset_bytes = byte(kTernaryDstOffsetQwords) * 8;
    dst.region = stride(flag(kTernaryDstStride2) ? 2 : 1);
    for (unsigned i = 0; i < 3; ++i) {
      const TernarySource& source = fields.src[i];
      Operand& operand = out_.src[i];
      operand.type = type_from(types, byte(source.type));
      if (i != 1 && flag(source.other_file)) {
        require(size_bytes(operand.type) == 2, "a three-source immediate has 16 bits");
        operand = immediate(operand.type, word_.get(source.immediate));
        continue;
      }
      set_register(operand, !flag(source.other_file), byte(source.number));
      operand.offset_bytes = byte(source.offset);
      operand.absolute = flag(source.absolute);
      operand.negate = flag(source.negate);
      operand.region = align1_ternary_region(source);
    }
  }

  Operand payload(bool is_general, Field number, Type type) const {
    Operand operand{.type = type, .region = is_general ? Region{8, 8, 1} : kScalar};
    set_register(operand, is_general, byte(number));
    return operand;
  }

  void read_send() {
    Message& message = out_.message;
    const auto& sources = layout_.src;
    require(!flag(layout_.dst.indirect) && !flag(sources[0].indirect), "indirect sends are not supported");
    const Type dst_type = type_from(layout_.register_types, byte(layout_.dst.type));
    message.end_of_thread = flag(kEndOfThread);
    if (out_.is_split_send()) {
      out_.dst = payload(flag(kSplitDstIsGeneral), layout_.dst.number, dst_type);
      out_.src[0] = payload(true, sources[0].number, Type::UD);
      out_.src[1] = payload(flag(kSplitSecondIsGeneral), kSplitSecondNumber, Type::UD);
      message.descriptor_in_register = flag(kSplitDescriptorInRegister);
      message.extended_descriptor_in_register = flag(kSplitExtendedInRegister);
      if (message.extended_descriptor_in_register) {
        message.extended_descriptor_subregister = byte(kSplitExtendedSubregister);
      } else {
        message.second_payload_registers = byte(kSplitSecondLength);
        message.extended_function_control = word_.get<uint16_t>(kSplitExtendedControl);
      }
    } else {
      const Type type = type_from(layout_.register_types, byte(sources[0].type));
      out_.dst = payload(byte(layout_.dst.file) == kGeneralFile, layout_.dst.number, dst_type);
      out_.src[0] = payload(byte(sources[0].file) == kGeneralFile, sources[0].number, type);
      message.descriptor_in_register = byte(sources[1].file) != kImmediateFile;
      for (unsigned i = 0; i < 4 && isa_ >= hw::Isa::Gen9; ++i) {
        message.extended_function_control |= static_cast<uint16_t>(byte(kExtendedNibbles[i]) << (4 * i));
      }
      if (out_.align16) out_.dst.write_mask = byte(layout_.dst.channels_low);
    }
    out_.dst.region = stride(1);
    if (!message.descriptor_in_register) message.descriptor = word_.get<uint32_t>(kDescriptor);
  }

  int32_t distance(Field field) const {
    const auto units = static_cast<uint32_t>(sign_extend(word_.get(field), field.width));
    return static_cast<int32_t>(units * branch_unit_bytes(isa_, out_.opcode));
  }

  void read_branch() {
    const Opcode opcode = out_.opcode;
    if (opcode == Opcode::Ret) {
      out_.src[0] = source(0);
    } else if (has_target_operand(opcode)) {
      if (opcode != Opcode::Jmpi) out_.dst = destination();
      if (byte(layout_.src[1].file) != kImmediateFile) {
        out_.src[0] = source(1);
      } else {
        const uint32_t bias = opcode == Opcode::Jmpi ? out_.size_bytes() : 0;
        out_.jip = static_cast<int32_t>(static_cast<uint32_t>(distance(kImmediate32)) + bias);
      }
    } else {
      require(byte(layout_.src[0].file) != kGeneralFile, "this branch cannot take its target from a register");
      out_.jip = distance(layout_.jip);
      if (has_uip(isa_, opcode)) out_.uip = distance(layout_.uip);
    }
  }

  hw::Isa isa_;
  const Layout& layout_;
  Word word_;
  Instruction& out_;
};

}  // namespace

Instruction decode(hw::Isa isa, std::span<const uint8_t> code) {
  Word word;
  if (!code.empty()) std::memcpy(word.halves.data(), code.data(), std::min<size_t>(code.size(), kInstructionBytes));
  Instruction result{.opcode = find_opcode(isa, word.get<unsigned>(kOpcode)), .compacted = word.get<bool>(kCompacted)};
  require(code.size() >= result.size_bytes(), "the code ends inside an instruction");
  if (result.compacted) {
    const bool is_ternary = info(result.opcode).sources == 3;
    require(!is_ternary || isa >= hw::Isa::Gen8, "this generation cannot compact three sources");
    word = expand(isa, word.halves[0], is_ternary);
  }
  Decoder(isa, word, result).decode();
  return result;
}

std::vector<Instruction> decode_all(hw::Isa isa, std::span<const uint8_t> code) {
  std::vector<Instruction> program;
  size_t offset = 0;
  try {
    for (; offset < code.size(); offset += program.back().size_bytes()) {
      if (code[offset] == info(Opcode::Illegal).encoding) break;
      program.push_back(decode(isa, code.subspan(offset)));
    }
  } catch (const EncodingError& error) {
    throw EncodingError("at byte " + std::to_string(offset) + ": " + error.what());
  }
  return program;
}

}  // namespace cruller::isa
