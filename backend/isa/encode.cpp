#include <algorithm>
#include <bit>
#include <cstring>
#include <string>

#include "backend/isa/branches.h"
#include "backend/isa/compaction.h"
#include "backend/isa/disassemble.h"
#include "backend/isa/encoding.h"
#include "backend/isa/layout.h"
#include "backend/isa/regions.h"

namespace cruller::isa {
namespace {

using namespace layout;

void require(bool condition, const char* problem) {
  if (!condition) throw EncodingError(problem);
}

unsigned log2_exact(unsigned value) {
  require(std::has_single_bit(value), "a size or stride is not a power of two");
  return std::countr_zero(value);
}

unsigned stride_code(unsigned elements) { return elements == 0 ? 0 : log2_exact(elements) + 1; }

unsigned in_units(unsigned bytes, unsigned unit) {
  require(bytes % unit == 0, "an operand is misaligned for this form of instruction");
  return bytes / unit;
}

unsigned type_code(const TypeCodes& table, Type type) {
  const uint8_t code = table.codes[static_cast<unsigned>(type)];
  require(code != TypeCodes::kNoCode, "an operand cannot have this type");
  return code;
}

unsigned register_code(const Operand& operand) {
  require(!operand.is_immediate(), "this operand cannot be an immediate");
  require(operand.number < (operand.is_general() ? hw::kRegisterCount : 16), "there is no such register");
  return operand.is_general() ? operand.number : static_cast<unsigned>(operand.file) << 4 | operand.number;
}

unsigned predicate_code(const Instruction& instruction) {
  const Predicate predicate = instruction.predicate;
  if (instruction.align16 && predicate >= Predicate::ReplicateX) {
    return static_cast<unsigned>(predicate) - static_cast<unsigned>(Predicate::ReplicateX) + 2;
  }
  const bool in_both_modes =
      predicate <= Predicate::Normal || predicate == Predicate::Any4H || predicate == Predicate::All4H;
  require(instruction.align16 ? in_both_modes : predicate <= Predicate::All32H, "the access mode lacks this predicate");
  return static_cast<unsigned>(predicate);
}

constexpr Operand kIp = reg(File::Ip, 0, 0, Type::UD);

class Encoder {
 public:
  Encoder(hw::Isa isa, const Instruction& instruction) : isa_(isa), layout_(layout_of(isa)), in_(instruction) {}

  Word encode() {
    require(info(in_.opcode).exists_on(isa_), "this generation lacks the opcode");
    word_.set(kOpcode, info(in_.opcode).encoding);
    word_.set(kBreakpoint, in_.breakpoint);
    if (in_.opcode == Opcode::Nop || in_.opcode == Opcode::Illegal) return word_;
    put_controls();
    if (in_.is(kSend)) {
      put_send();
    } else if (in_.is(kBranch)) {
      put_branch();
    } else if (in_.source_count() == 3) {
      in_.align16 ? put_align16_ternary() : put_align1_ternary();
    } else if (in_.opcode == Opcode::Wait) {
      const Operand counter = in_.src[0].is_null() ? reg(File::Notification, 0, 0, Type::UD) : in_.src[0];
      put_destination(counter.with_region(stride(1)));
      put_source(0, counter);
    } else {
      put_destination(in_.dst);
      require(in_.source_count() == 1 || !in_.src[0].is_immediate(), "only the last source can be an immediate");
      for (unsigned i = 0; i < in_.source_count(); ++i) put_source(i, in_.src[i]);
    }
    return word_;
  }

 private:
  void put_controls() {
    require(!in_.align16 || isa_ < hw::Isa::Gen11, "this generation lacks Align16");
    require(in_.exec_size <= 32, "the execution size is over 32");
    word_.set(kAlign16, in_.align16);
    word_.set(kLog2ExecSize, log2_exact(in_.exec_size));
    const unsigned nibbles = in_units(in_.first_lane, 4);
    word_.set(kQuarter, nibbles / 2);
    word_.set(layout_.nibble, nibbles % 2);
    word_.set(layout_.no_mask, in_.no_mask);
    word_.set(layout_.no_dependency_clear, in_.no_dependency_clear);
    word_.set(layout_.no_dependency_check, in_.no_dependency_check);
    word_.set(kThreadControl, in_.thread_control);
    word_.set(kPredicate, predicate_code(in_));
    word_.set(kInvertPredicate, in_.invert_predicate);
    word_.set(in_.source_count() == 3 ? layout_.ternary.flag : layout_.flag, in_.flag);
    word_.set(kSaturate, in_.saturate);

    require(in_.condition == Condition::None || (!in_.is(kSend) && in_.opcode != Opcode::Math),
            "sends and maths have no room for a condition");
    if (in_.is(kSend)) {
      word_.set(kFunction, in_.message.function);
      word_.set(kOpcodeOption, in_.no_source_dependency);
    } else if (in_.is(kBranch)) {
      word_.set(kFunction, in_.condition);
      word_.set(kOpcodeOption, in_.branch_control);
    } else {
      require(in_.opcode != Opcode::Math || in_.math != MathFunction::None, "`math` needs a function");
      word_.set(kFunction,
                in_.opcode == Opcode::Math ? static_cast<unsigned>(in_.math) : static_cast<unsigned>(in_.condition));
      word_.set(kOpcodeOption, in_.write_accumulator);
    }
  }

  // What destinations and sources have in common. `channels` is the low half of Align16's channel controls.
  void put_register(const OperandFields& fields, const Operand& operand, unsigned channels) {
    word_.set(fields.file, operand.is_general() ? kGeneralFile : kArchitectureFile);
    word_.set(fields.type, type_code(layout_.register_types, operand.type));
    if (in_.align16) word_.set(fields.channels_low, in_.is_macro() ? operand.macro_accumulator : channels);
    if (operand.indirect) {
      const int offset = operand.address_offset_bytes;
      require(offset >= -512 && offset < 512, "an address offset is outside -512 to 511");
      require(!in_.align16 || offset % 16 == 0, "an Align16 address offset is misaligned");
      word_.set(fields.indirect, true);
      word_.set(fields.address_subregister, operand.address_subregister);
      word_.set(fields.address_offset, offset & 0x1ff);
      word_.set(fields.address_offset_sign, offset < 0);
      return;
    }
    word_.set(fields.number, register_code(operand));
    if (in_.align16) {
      word_.set(fields.align16_offset, in_units(operand.offset_bytes, 16));
    } else {
      word_.set(fields.offset, operand.offset_bytes);
    }
  }

  void put_destination(const Operand& operand) {
    require(operand.region.horizontal != 0 || operand.is_null() || in_.exec_size == 1, "a destination needs a stride");
    put_register(layout_.dst, operand, operand.write_mask);
    if (!in_.is_macro()) word_.set(layout_.dst.horizontal, std::max(stride_code(operand.region.horizontal), 1U));
  }

  void put_immediate_type(unsigned index, Type type) {
    word_.set(layout_.src[index].file, kImmediateFile);
    word_.set(layout_.src[index].type, type_code(layout_.immediate_types, type));
  }

  void put_immediate(unsigned index, const Operand& operand) {
    require(!operand.negate && !operand.absolute, "an immediate takes no modifier");
    // Haswell has no code for a double immediate: `dim` holds one and calls it a float.
    put_immediate_type(index, in_.opcode == Opcode::Dim ? Type::F : operand.type);
    if (size_bytes(operand.type) == 8) {
      require(index == 0, "a 64-bit immediate must be the only source");
      word_.set(kImmediate64, operand.immediate);
    } else if (size_bytes(operand.type) == 2 && !is_packed_vector(operand.type)) {
      word_.set(kImmediate32, (operand.immediate & 0xffff) * 0x10001);  // The hardware wants it in both halves.
    } else {
      word_.set(kImmediate32, operand.immediate);
    }
  }

  void put_source(unsigned index, const Operand& operand) {
    if (operand.is_immediate()) return put_immediate(index, operand);
    const OperandFields& fields = layout_.src[index];
    const Region region = operand.region;
    put_register(fields, operand, operand.swizzle & 0xf);
    word_.set(fields.absolute, operand.absolute);
    word_.set(fields.negate, operand.negate);
    if (in_.is_macro()) {
      word_.set(fields.vertical, stride_code(16 / size_bytes(operand.type)));
      return;
    }
    if (region.vertical == kAddressPerRow) {
      require(operand.indirect, "only an indirect source has an address for each row");
      word_.set(fields.vertical, kAddressPerRowCode);
    } else {
      require(region.vertical <= 32, "a vertical stride is over 32");
      word_.set(fields.vertical, stride_code(region.vertical));
    }
    if (in_.align16) {
      word_.set(fields.channels_high, operand.swizzle >> 4);
    } else {
      require(region.width <= 16, "a width is over 16");
      word_.set(fields.width, log2_exact(region.width));
      word_.set(fields.horizontal, stride_code(region.horizontal));
    }
  }

  void put_ternary_modifiers(const TernarySource& fields, const Operand& operand) {
    require(!operand.indirect, "a three-source instruction cannot be indirect");
    word_.set(fields.absolute, operand.absolute);
    word_.set(fields.negate, operand.negate);
  }

  void put_align16_ternary() {
    const Ternary& fields = layout_.ternary;
    const Operand& dst = in_.dst;
    require(dst.is_general() && !dst.indirect, "an Align16 three-source instruction writes only a general register");
    word_.set(fields.dst_number, register_code(dst));
    word_.set(fields.dst_offset_dwords, in_units(dst.offset_bytes, 4));
    word_.set(fields.write_mask, in_.is_macro() ? dst.macro_accumulator : dst.write_mask);
    word_.set(fields.dst_type, type_code(kAlign16TernaryTypes, dst.type));
    const Type first_type = in_.src[0].type;
    word_.set(fields.source_type, type_code(kAlign16TernaryTypes, first_type));
    for (unsigned i = 0; i < 3; ++i) {
      const TernarySource& source = fields.src[i];
      const Operand& operand = in_.src[i];
      require(operand.is_general(), "an Align16 three-source instruction reads only general registers");
      const bool mixes = can_mix_floats(isa_, first_type) && (operand.type == Type::F || operand.type == Type::HF);
      require(operand.type == first_type || mixes, "the three sources must share a type");
      if (i > 0) word_.set(source.is_half, operand.type == Type::HF);
      put_ternary_modifiers(source, operand);
      word_.set(source.number, register_code(operand));
      word_.set(source.offset_dwords, operand.offset_bytes / 4);
      word_.set(source.offset_word, in_units(operand.offset_bytes % 4, 2));
      word_.set(source.replicate, operand.is_scalar());
      word_.set(source.swizzle, in_.is_macro() ? operand.macro_accumulator : operand.swizzle);
    }
  }

  void put_align1_ternary_region(const TernarySource& fields, Region region) {
    const std::optional<unsigned> step = linear_stride(region, in_.exec_size);
    if (fields.vertical.width == 0) {
      require(step.has_value(), "the third source must have one stride");
      return word_.set(fields.horizontal, stride_code(*step));
    }
    // The width is implied by the strides.
    if (step == 0) return;
    if (step) {
      require(*step <= 4, "a source's stride is over 4");
      region.horizontal = static_cast<uint8_t>(*step);
      region.vertical = static_cast<uint8_t>(std::clamp(*step * in_.exec_size, 2U, 8U));
    } else {
      require(region.horizontal == 0 && region.width == region.vertical, "three sources cannot have this region");
    }
    require(region.vertical >= 2 && region.vertical <= 8, "three sources cannot have this region");
    word_.set(fields.vertical, log2_exact(region.vertical));
    word_.set(fields.horizontal, stride_code(region.horizontal));
  }

  void put_align1_ternary() {
    require(!in_.is_macro(), "macros are not supported in Align1");
    const Ternary& fields = layout_.ternary;
    const Operand& dst = in_.dst;
    const TypeCodes& types = is_float(dst.type) ? kAlign1TernaryFloats : kAlign1TernaryIntegers;
    require(!dst.indirect && dst.region.horizontal <= 2,
            "a three-source destination is direct, with a stride of 1 or 2");
    word_.set(kTernaryIsFloat, is_float(dst.type));
    word_.set(kTernaryDstIsAccumulator, !dst.is_general());
    word_.set(fields.dst_number, register_code(dst));
    word_.set(kTernaryDstOffsetQwords, in_units(dst.offset_bytes, 8));
    word_.set(kTernaryDstStride2, dst.region.horizontal == 2);
    word_.set(fields.dst_type, type_code(types, dst.type));
    for (unsigned i = 0; i < 3; ++i) {
      const TernarySource& source = fields.src[i];
      const Operand& operand = in_.src[i];
      word_.set(source.type, type_code(types, operand.type));
      word_.set(source.other_file, !operand.is_general());
      put_ternary_modifiers(source, operand);
      if (operand.is_immediate()) {
        require(i != 1 && size_bytes(operand.type) == 2, "only the first or third source can be a 16-bit immediate");
        word_.set(source.immediate, operand.immediate);
        continue;
      }
      require(operand.is_general() || (i == 1 && operand.file == File::Accumulator),
              "of three sources only the second can be an architecture register, the accumulator");
      word_.set(source.number, register_code(operand));
      word_.set(source.offset, operand.offset_bytes);
      put_align1_ternary_region(source, operand.region);
    }
  }

  static unsigned payload_code(const Operand& operand) {
    require(!operand.indirect && operand.offset_bytes == 0, "a send's operands are whole, direct registers");
    return register_code(operand);
  }

  void put_send() {
    const Message& message = in_.message;
    word_.set(kEndOfThread, message.end_of_thread);
    word_.set(layout_.dst.number, payload_code(in_.dst));
    word_.set(layout_.dst.type, type_code(layout_.register_types, in_.dst.type));
    word_.set(layout_.src[0].number, payload_code(in_.src[0]));
    if (!message.descriptor_in_register) word_.set(kDescriptor, message.descriptor);
    if (in_.is_split_send()) return put_split_send();

    require(message.second_payload_registers == 0 && !message.extended_descriptor_in_register,
            "only a split send has a second payload or an extended descriptor in a register");
    word_.set(layout_.dst.file, in_.dst.is_general());
    word_.set(layout_.dst.horizontal, 1);
    if (in_.align16) word_.set(layout_.dst.channels_low, in_.dst.write_mask);
    if (isa_ < hw::Isa::Gen8) {
      word_.set(layout_.src[0].vertical, stride_code(in_.align16 ? 4 : 8));
      word_.set(layout_.src[0].channels_high, in_.align16 ? kIdentitySwizzle >> 4 : 0xd);  // .xyzw or <8;8,1>
      if (in_.align16) word_.set(layout_.src[0].channels_low, kIdentitySwizzle & 0xf);
    }
    word_.set(layout_.src[0].file, in_.src[0].is_general());
    word_.set(layout_.src[0].type, type_code(layout_.register_types, in_.src[0].type));
    if (message.descriptor_in_register) {
      word_.set(layout_.src[1].number, register_code(reg(File::Address, 0, 0, Type::UD)));
    } else {
      word_.set(layout_.src[1].file, kImmediateFile);
    }
    require(isa_ >= hw::Isa::Gen9 || message.extended_function_control == 0, "this generation has no extended control");
    for (unsigned i = 0; i < 4; ++i) word_.set(kExtendedNibbles[i], message.extended_function_control >> (4 * i) & 0xf);
  }

  void put_split_send() {
    const Message& message = in_.message;
    require(in_.src[0].is_general(), "a split send's first payload is in general registers");
    word_.set(kSplitDstIsGeneral, in_.dst.is_general());
    word_.set(kSplitSecondIsGeneral, in_.src[1].is_general());
    word_.set(kSplitSecondNumber, payload_code(in_.src[1]));
    word_.set(kSplitDescriptorInRegister, message.descriptor_in_register);
    word_.set(kSplitExtendedInRegister, message.extended_descriptor_in_register);
    if (message.extended_descriptor_in_register) {
      word_.set(kSplitExtendedSubregister, message.extended_descriptor_subregister);
    } else {
      word_.set(kSplitSecondLength, message.second_payload_registers);
      word_.set(kSplitExtendedControl, message.extended_function_control);
    }
  }

  uint64_t branch_distance(int32_t bytes, Field field) const {
    const int unit = branch_unit_bytes(isa_, in_.opcode);
    const uint64_t distance = static_cast<uint64_t>(bytes / unit) & low_bits(field.width);
    require(sign_extend(distance, field.width) * unit == bytes, "a branch's target is out of reach");
    return distance;
  }

  // The operands that the hardware ignores are those of Intel's assembler from Gen8, and Mesa's before.
  void put_branch() {
    const Opcode opcode = in_.opcode;
    if (opcode == Opcode::Ret) {
      put_destination(null_destination());
      return put_source(0, in_.src[0].with_region({2, 2, 1}));
    }
    if (has_target_operand(opcode)) return put_jump_or_call();

    require(in_.src[0].is_null(), "this branch cannot take its target from a register");
    if (opcode == Opcode::Brd || opcode == Opcode::Brc) {
      put_destination(kIp.with_type(Type::D).with_region(stride(1)));
    } else {
      put_destination(null_destination(isa_ < hw::Isa::Gen8 ? Type::D : Type::UD));
    }
    if (isa_ < hw::Isa::Gen8) {
      put_source(0, reg(File::Null, 0, 0, Type::D, in_.align16 ? Region{4, 4, 1} : kScalar));
      put_immediate_type(1, Type::W);
    } else {
      put_immediate_type(in_.is(kHasUip) || opcode == Opcode::Brd ? 0 : 1, Type::D);
    }
    word_.set(layout_.jip, branch_distance(in_.jip, layout_.jip));
    if (has_uip(isa_, opcode)) word_.set(layout_.uip, branch_distance(in_.uip, layout_.uip));
  }

  void put_jump_or_call() {
    const bool is_jump = in_.opcode == Opcode::Jmpi;
    put_destination((is_jump ? kIp : in_.dst).with_region(stride(1)));
    const Region return_address = isa_ < hw::Isa::Gen11 ? Region{2, 2, 1} : Region{2, 4, 1};
    put_source(0, is_jump ? kIp : reg(File::Null, 0, 0, Type::UD, return_address));
    if (!in_.src[0].is_null()) return put_source(1, in_.src[0].with_type(Type::D).with_region(kScalar));
    put_immediate_type(1, Type::D);
    const Field read = has_short_jumps(isa_) ? layout_.jip : kImmediate32;
    const uint64_t distance = branch_distance(in_.jip - (is_jump ? int32_t{kInstructionBytes} : 0), read);
    word_.set(kImmediate32, static_cast<uint32_t>(sign_extend(distance, read.width)));
  }

  hw::Isa isa_;
  const Layout& layout_;
  const Instruction& in_;
  Word word_;
};

Word encode_one(hw::Isa isa, const Instruction& instruction) {
  try {
    const bool needs_align16 = isa < hw::Isa::Gen11 && (instruction.source_count() == 3 || instruction.is_macro());
    if (needs_align16 && !instruction.align16) return Encoder(isa, as_align16(instruction)).encode();
    return Encoder(isa, instruction).encode();
  } catch (const EncodingError& error) {
    throw EncodingError("cannot encode `" + to_string(isa, instruction) + "`: " + error.what());
  }
}

// Branches keep their size, so that one pass finds every offset.
bool may_compact(const Instruction& instruction) {
  if (instruction.is(kBranch) || instruction.is(kSend) || !instruction.is(kWrites)) return false;
  return !instruction.src[0].is_immediate() || size_bytes(instruction.src[0].type) < 8;
}

// Turns a distance that counts 16 bytes an instruction into the real one.
int32_t real_distance(std::span<const uint32_t> offsets, size_t from, int32_t nominal) {
  const int64_t target = static_cast<int64_t>(from) + nominal / int32_t{kInstructionBytes};
  require(nominal % int32_t{kInstructionBytes} == 0 && target >= 0 && target < std::ssize(offsets),
          "a branch's target is not an instruction of the program");
  return static_cast<int32_t>(offsets[target] - offsets[from]);
}

}  // namespace

std::vector<uint8_t> encode(hw::Isa isa, std::span<const Instruction> program, Compaction compaction) {
  std::vector<Word> words(program.size());
  std::vector<uint32_t> offsets(program.size() + 1);
  const auto is_compact = [&](size_t i) { return words[i].get<bool>(kCompacted); };

  std::optional<size_t> unpaired;
  for (size_t i = 0; i < program.size(); ++i) {
    const Instruction& instruction = program[i];
    if (instruction.is(kHasJip)) continue;
    words[i] = encode_one(isa, instruction);
    if (compaction == Compaction::Never || !may_compact(instruction)) continue;
    if (const auto compacted = compact(isa, words[i], instruction.source_count() == 3)) {
      words[i] = {{*compacted, 0}};
      unpaired = unpaired ? std::nullopt : std::optional(i);
    }
  }
  if (unpaired) words[*unpaired] = encode_one(isa, program[*unpaired]);
  for (size_t i = 0; i < program.size(); ++i) {
    offsets[i + 1] = offsets[i] + (is_compact(i) ? kCompactInstructionBytes : kInstructionBytes);
  }

  std::vector<uint8_t> code(offsets.back());
  for (size_t i = 0; i < program.size(); ++i) {
    if (program[i].is(kHasJip)) {
      Instruction branch = program[i];
      branch.jip = real_distance(offsets, branch.opcode == Opcode::Calla ? 0 : i, branch.jip);
      if (has_uip(isa, branch.opcode)) branch.uip = real_distance(offsets, i, branch.uip);
      words[i] = encode_one(isa, branch);
    }
    std::memcpy(&code[offsets[i]], words[i].halves.data(), offsets[i + 1] - offsets[i]);
  }
  return code;
}

}  // namespace cruller::isa
