#include "sim/eu/builder.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "base/bits.h"
#include "sim/eu/registers.h"
#include "sim/eu/rules.h"

namespace cruller::sim::eu {
namespace {

using isa::File;
using isa::Operand;
using isa::Type;

bool is_integer_accumulator(const Operand& operand) {
  return operand.file == File::Accumulator && !isa::is_float(operand.type);
}

// A sign, three bits of exponent and four of fraction, with no denormals (Ivy Bridge PRM vol4 part3, 2.2.5).
uint32_t expand_restricted_float(uint32_t bits) {
  const uint32_t sign = (bits & 0x80) << 24;
  return (bits & 0x7f) == 0 ? sign : sign | (((bits & 0x7f) << 19) + (124U << 23));
}

// Align16 channels are 32 bits wide, so a double is two of them.
unsigned align16_channel(const Operand& operand, unsigned lane) {
  return isa::size_bytes(operand.type) == 8 ? lane % 2 * 2 : lane % 4;
}

void check_in_registers(unsigned offset, const Operand& operand) {
  if (offset + isa::size_bytes(operand.type) >
      (operand.is_general() ? storage::kGeneralBytes : storage::kTemporaries)) {
    throw Violation(kIllegalInstruction, "an operand runs past the end of its register file");
  }
}

}  // namespace

Value Value::immediate(Type type, uint64_t bits) {
  const unsigned width = isa::size_bytes(type) * 8;
  bits = isa::is_signed_integer(type) ? static_cast<uint64_t>(sign_extend(bits, width)) : bits & low_bits(width);
  return {.type = type, .is_scalar = true, .is_immediate = true, .bits = bits};
}

Value Value::as(Type other) const {
  return is_immediate ? immediate(other, bits) : Value{.type = other, .offset = offset, .is_scalar = is_scalar};
}

Step& add_masked_step(Program& program, Handler handler, const isa::Instruction& instruction) {
  Step& step = program.add_step(handler);
  step.lanes = static_cast<uint32_t>(low_bits(instruction.exec_size));
  step.first_channel = instruction.first_lane;
  step.mask = instruction.no_mask ? Mask::All : Mask::Active;
  step.flag = instruction.flag;
  step.predicate = instruction.predicate;
  step.invert = instruction.invert_predicate;
  return step;
}

Mask add_predicate(Program& program, const isa::Instruction& instruction) {
  const Mask unpredicated = instruction.no_mask ? Mask::All : Mask::Active;
  if (instruction.predicate == isa::Predicate::None) return unpredicated;
  add_masked_step(program, predicate_handler(), instruction);
  return instruction.opcode == isa::Opcode::Sel ? unpredicated : Mask::Predicated;
}

uint16_t storage_offset(const Operand& operand) {
  const auto in = [&](unsigned start, unsigned register_bytes, unsigned count) {
    if (operand.number >= count) throw Violation(kUnsupported, "an architecture register of this number");
    return static_cast<uint16_t>(start + operand.number * register_bytes + operand.offset_bytes);
  };
  switch (operand.file) {
    case File::General: return static_cast<uint16_t>(operand.address_bytes());
    case File::Address: return in(storage::kAddress, 32, 1);
    case File::Accumulator: return in(storage::kFloatAccumulator, 32, 2);
    case File::Flag: return in(storage::kFlags, 4, 2);
    case File::State: return in(storage::kState, 16, 2);
    case File::Control: return in(storage::kControl, 16, 1);
    case File::Notification: return in(storage::kNotification, 4, 3);
    case File::ChannelEnable:
    case File::Ip:
    case File::Timestamp: return in(storage::kComputed, 16, 1);
    default: throw Violation(kUnsupported, "this architecture register");
  }
}

unsigned source_lane_bytes(const isa::Instruction& instruction, const Operand& operand, unsigned lane) {
  const isa::Region& region = operand.region;
  const unsigned bytes = isa::size_bytes(operand.type);
  if (operand.is_scalar()) return 0;
  if (instruction.is_macro()) return lane * bytes;
  if (!instruction.align16) {
    const unsigned vertical = region.vertical == isa::kAddressPerRow ? 0 : region.vertical;
    return (lane / region.width * vertical + lane % region.width * region.horizontal) * bytes;
  }
  const unsigned channel = operand.swizzle >> 2 * align16_channel(operand, lane) & 3;
  if (bytes == 8) return (region.vertical == 0 ? 0 : lane / 2 * 16) + channel * 4;
  return (lane / 4 * region.vertical + channel) * bytes;
}

Builder::Builder(Program& program, const isa::Instruction& instruction, unsigned first_lane, Mask mask)
    : program_(program),
      instruction_(instruction),
      first_lane_(first_lane),
      lane_count_(std::min<unsigned>(instruction.exec_size, kStepLanes)),
      lanes_(static_cast<uint32_t>(low_bits(lane_count_))),
      mask_(mask) {
  if (!instruction.align16 || instruction.is_macro()) return;
  for (unsigned lane = 0; lane < lane_count_; ++lane) {
    if (!(instruction.dst.write_mask >> align16_channel(instruction.dst, lane) & 1)) lanes_ &= ~(1U << lane);
  }
}

Value Builder::temporary(Type type) {
  if (temporaries_ == storage::kTemporaryCount) throw Violation(kUnsupported, "this combination of operands");
  return {.type = type,
          .offset = static_cast<uint16_t>(storage::kTemporaries + temporaries_++ * storage::kTemporaryBytes)};
}

Step& Builder::add(Handler handler, unsigned element_bytes) {
  if (handler == nullptr) throw Violation(kUnsupported, "this operation on these types");
  movable_bytes_ = 0;
  Step& step = program_.add_step(handler);
  step.lanes = static_cast<uint32_t>(low_bits(lane_count_));
  step.first_channel = static_cast<uint8_t>(instruction_.first_lane + first_lane_);
  step.element_bytes = static_cast<uint8_t>(element_bytes);
  return step;
}

Step& Builder::add(const Handlers& handlers, unsigned lane_count, std::initializer_list<Value> sources) {
  Step operands;
  unsigned index = 0;
  for (Value source : sources) {
    // A step has room for one immediate.
    if (source.is_immediate && operands.immediate_sources != 0) source = copy(source, 1);
    operands.src[index] = source.offset;
    if (source.is_scalar) operands.scalar_sources |= 1 << index;
    if (source.is_immediate) {
      operands.immediate_sources |= 1 << index;
      operands.immediate = source.bits;
    }
    ++index;
  }
  Step& step = add(handlers.choose(lane_count, program_.target().use_avx2), 0);
  step.lanes = static_cast<uint32_t>(low_bits(lane_count));
  step.src = operands.src;
  step.scalar_sources = operands.scalar_sources;
  step.immediate_sources = operands.immediate_sources;
  step.immediate = operands.immediate;
  return step;
}

void Builder::enable(Step& step) const {
  step.lanes = lanes_;
  step.mask = mask_;
}

Value Builder::copy(Value value, unsigned lane_count) {
  Value result = temporary(value.type);
  result.is_scalar = lane_count == 1;
  add(move_handlers(value.bytes()), lane_count, {value}).dst = result.offset;
  return result;
}

Value Builder::apply(const Handlers& handlers, Type type, std::initializer_list<Value> sources) {
  Value result = temporary(type);
  result.is_scalar = lane_count_ == 1 || std::ranges::all_of(sources, &Value::is_scalar);
  add(handlers, result.is_scalar ? 1 : lane_count_, sources).dst = result.offset;
  if (lane_count_ == 1 || !result.is_scalar) movable_bytes_ = result.bytes();
  return result;
}

Value Builder::apply(IntegerOperation operation, std::initializer_list<Value> sources) {
  return apply(integer_handlers(operation, sources.begin()->type), sources.begin()->type, sources);
}

Value Builder::apply(FloatOperation operation, std::initializer_list<Value> sources) {
  return apply(float_handlers(operation, sources.begin()->type), sources.begin()->type, sources);
}

void Builder::compare(isa::Condition condition, Value a, Value b, bool writes_flag) {
  using isa::Condition;
  if (condition == Condition::Greater || condition == Condition::GreaterEqual) std::swap(a, b);
  Relation relation = Relation::Equal;
  if (condition == Condition::Less || condition == Condition::Greater) relation = Relation::Less;
  if (condition == Condition::LessEqual || condition == Condition::GreaterEqual) relation = Relation::LessEqual;
  Step& step = add(compare_handlers(relation, a.type), lane_count_, {a, b});
  enable(step);
  step.invert = condition == Condition::NotEqual;
  step.flag = instruction_.flag;
  if (writes_flag) step.dst = static_cast<uint16_t>(storage::kFlags + instruction_.flag / 2 * 4);
}

Value Builder::select(Value chosen, Value other) {
  const Value result = temporary(chosen.type);
  add(select_handlers(chosen.bytes()), lane_count_, {chosen, other}).dst = result.offset;
  movable_bytes_ = result.bytes();
  return result;
}

Value Builder::convert_integer(Value value, Type to) {
  const unsigned bytes = isa::size_bytes(to);
  if (value.is_immediate || value.bytes() == bytes || (value.is_scalar && bytes < value.bytes())) return value.as(to);
  if (bytes > value.bytes()) {
    const Type wider = value.bytes() < 4 ? Type::D : Type::Q;
    return convert_integer(apply(conversion_handlers(value.type, wider, false), wider, {value}), to);
  }
  const Type narrower = value.bytes() == 8 ? Type::UD : to;
  const Handlers truncate = extract_handlers(value.bytes(), isa::size_bytes(narrower));
  return convert_integer(apply(truncate, narrower, {value, Value::immediate(Type::UQ, 0)}), to);
}

// Limits an integer to the range of another type, and leaves it at least 32 bits wide.
Value Builder::clamp(Value value, Type to) {
  const auto digits = [](Type type) { return isa::size_bytes(type) * 8 - isa::is_signed_integer(type); };
  const Type from = value.type;
  if (value.bytes() < 4) value = convert_integer(value, Type::D);
  const uint64_t largest = low_bits(digits(to));
  if (digits(from) > digits(to)) value = apply(IntegerOperation::Min, {value, Value::immediate(value.type, largest)});
  if (isa::is_signed_integer(from) && (!isa::is_signed_integer(to) || digits(from) > digits(to))) {
    const uint64_t smallest = isa::is_signed_integer(to) ? ~largest : 0;
    value = apply(IntegerOperation::Max, {value, Value::immediate(value.type, smallest)});
  }
  return value;
}

Value Builder::convert(Value value, Type to, bool saturate) {
  const auto directly = [&](Type type) {
    if (value.type != type) value = apply(conversion_handlers(value.type, type, is_arithmetic_), type, {value});
  };
  if (value.type == to && !(saturate && isa::is_float(to))) return value;
  if (!isa::is_float(value.type)) {
    if (!isa::is_float(to)) return convert_integer(saturate ? clamp(value, to) : value, to);
    if (value.bytes() < 4) value = convert_integer(value, Type::D);
    directly(to == Type::DF ? Type::DF : Type::F);
  }
  if (value.type == Type::HF) directly(Type::F);
  if (!isa::is_float(to)) {
    directly(isa::size_bytes(to) < 4 ? Type::D : to);
    return convert(value, to, true);
  }
  if (saturate) value = apply(FloatOperation::Saturate, {value});
  directly(to);
  return value;
}

// The hardware expands it to 16 bytes, which line up with the destination's: so IGC, to fill four dwords from packed
// words, puts the values in every second one.
Value Builder::read_packed(const Operand& operand) {
  const Operand& dst = instruction_.dst;
  const unsigned skip = std::max(1U, dst.region.horizontal * isa::size_bytes(dst.type) / isa::size_bytes(operand.type));
  if (skip > 1 && lane_count_ * skip * isa::size_bytes(operand.type) > 16) {
    throw Violation(kPackedStride, "the destination is strided more widely than the immediate, and outruns it");
  }
  LaneConstants constants = {};
  const unsigned bytes = isa::size_bytes(operand.type);
  for (unsigned lane = 0; lane < kStepLanes; ++lane) {
    uint64_t bits = operand.immediate >> lane * skip % 8 * 4 & 0xf;
    if (operand.type == Type::V) bits = static_cast<uint64_t>(sign_extend(bits, 4));
    if (operand.type == Type::VF) bits = expand_restricted_float(operand.immediate >> lane * skip % 4 * 8 & 0xff);
    std::memcpy(&constants[lane * bytes], &bits, bytes);
  }
  const Value result = temporary(operand.type == Type::VF ? Type::F : operand.type == Type::V ? Type::W : Type::UW);
  Step& step = add(load_constants_handler(), bytes);
  step.dst = result.offset;
  step.table = program_.keep(constants);
  return result;
}

Value Builder::read_region(const Operand& operand, uint16_t base) {
  const unsigned bytes = isa::size_bytes(operand.type);
  LaneOffsets offsets;
  unsigned pitch = 0;
  bool is_regular = true;
  for (unsigned lane = 0; lane < lane_count_; ++lane) {
    offsets.bytes[lane] = static_cast<uint16_t>(base + source_lane_bytes(instruction_, operand, first_lane_ + lane));
    check_in_registers(offsets.bytes[lane], operand);
    if (lane == 1) pitch = offsets.bytes[1] - offsets.bytes[0];
    is_regular = is_regular && offsets.bytes[lane] == offsets.bytes[0] + lane * pitch;
  }
  const uint16_t start = offsets.bytes[0];
  if (is_regular && (pitch == 0 || pitch == bytes))
    return {.type = operand.type, .offset = start, .is_scalar = pitch == 0};
  if (const Handlers extract = extract_handlers(pitch, bytes); is_regular && pitch <= 8 && extract.one != nullptr) {
    const Value wide{.offset = static_cast<uint16_t>(start - start % pitch)};
    return apply(extract, operand.type, {wide, Value::immediate(Type::UQ, start % pitch * 8)});
  }
  const Value result = temporary(operand.type);
  Step& step = add(gather_handler(bytes), bytes);
  step.dst = result.offset;
  step.table = program_.keep(offsets);
  return result;
}

LaneOffsets Builder::indirect_offsets(const Operand& operand, bool is_destination) const {
  LaneOffsets offsets{.displacement = operand.address_offset_bytes, .drops_carry = platform().isa < hw::Isa::Gen8};
  for (unsigned index = 0; index < lane_count_; ++index) {
    const unsigned lane = first_lane_ + index;
    const bool per_row = !is_destination && operand.region.vertical == isa::kAddressPerRow;
    offsets.address_subregisters[index] =
        (operand.address_subregister + (per_row ? lane / operand.region.width : 0)) % 16;
    offsets.bytes[index] =
        static_cast<uint16_t>(is_destination ? lane * operand.region.horizontal * isa::size_bytes(operand.type)
                                             : source_lane_bytes(instruction_, operand, lane));
  }
  return offsets;
}

// Integers keep their extra bits in accumulators of their own, which share no storage with those of floats.
Value Builder::read_wide_accumulator(const Operand& operand) const {
  const unsigned first = operand.address_bytes() % 64 / std::max(2U, isa::size_bytes(operand.type)) + first_lane_;
  return {.type = Type::Q, .offset = static_cast<uint16_t>(storage::kIntegerAccumulator + first % 32 * 8)};
}

// It lines up with the destination. Source: Ivy Bridge PRM vol4 part3, 3.3.3.5; IGC, HWConformity::fixAcc.
Operand Builder::implicit_accumulator(Type type) const {
  Operand accumulator = isa::reg(File::Accumulator, 0, 0, type, {1, 1, 1});
  if (instruction_.dst.is_general() && !instruction_.dst.indirect)
    accumulator.offset_bytes = instruction_.dst.offset_bytes;
  if (type == Type::F && instruction_.exec_size <= 8) accumulator.number = instruction_.first_lane / 8 % 2;
  return accumulator;
}

Value Builder::read(const Operand& operand) {
  if (operand.is_immediate()) {
    return isa::is_packed_vector(operand.type) ? read_packed(operand)
                                               : Value::immediate(operand.type, operand.immediate);
  }
  if (operand.is_null()) return temporary(operand.type);
  if (operand.indirect) {
    Value result = temporary(operand.type);
    Step& step = add(gather_indirect_handler(), result.bytes());
    step.dst = result.offset;
    step.table = program_.keep(indirect_offsets(operand, false));
    result.is_scalar = operand.is_scalar();
    enable(step);
    if (result.is_scalar) {
      step.lanes = 1;
      step.mask = Mask::All;
    }
    return result;
  }
  if (is_integer_accumulator(operand)) {
    Value wide = read_wide_accumulator(operand);
    wide.is_scalar = operand.is_scalar();
    return convert_integer(wide, operand.type);
  }
  const uint16_t base = storage_offset(operand);
  if (!operand.is_general() && base >= storage::kComputed) enable(add(computed_register_handler(operand.file), 0));
  return read_region(operand, base);
}

Value Builder::write_contiguous(uint16_t offset, Value value) {
  const bool can_move =
      movable_bytes_ == value.bytes() && !value.is_immediate && program_.last_step().dst == value.offset;
  Step& step = can_move ? program_.last_step() : add(move_handlers(value.bytes()), lane_count_, {value});
  movable_bytes_ = 0;
  step.dst = offset;
  enable(step);
  return {.type = value.type, .offset = offset};
}

Value Builder::write_strided(const Operand& operand, Value value) {
  const unsigned pitch = operand.region.horizontal * value.bytes();
  const auto start = static_cast<uint16_t>(operand.indirect ? 0 : storage_offset(operand) + first_lane_ * pitch);
  const bool is_temporary = !value.is_immediate && value.offset >= storage::kTemporaries;
  if (const Handlers deposit = deposit_handlers(pitch, value.bytes()); !operand.indirect && deposit.one != nullptr) {
    // The caller may read the value again, after the destination has overwritten a source.
    if (instruction_.condition != isa::Condition::None && !is_temporary) value = copy(value, lane_count_);
    const Value wide{.offset = static_cast<uint16_t>(start - start % pitch)};
    Step& step = add(deposit, lane_count_, {wide, value, Value::immediate(Type::UQ, start % pitch * 8)});
    step.dst = wide.offset;
    enable(step);
    return value;
  }
  if (!is_temporary || value.is_scalar) value = copy(value, lane_count_);
  LaneOffsets offsets = indirect_offsets(operand, true);
  for (unsigned lane = 0; lane < lane_count_ && !operand.indirect; ++lane) {
    offsets.bytes[lane] = static_cast<uint16_t>(start + lane * pitch);
  }
  Step& step = add(operand.indirect ? scatter_indirect_handler() : scatter_handler(), value.bytes());
  step.src[0] = value.offset;
  step.table = program_.keep(offsets);
  enable(step);
  return value;
}

Value Builder::write(const Operand& operand, Value value) {
  if (operand.is_null()) return value;
  if (operand.indirect) return write_strided(operand, value);
  if (is_integer_accumulator(operand)) {
    return write_contiguous(read_wide_accumulator(operand).offset, convert_integer(value, Type::Q));
  }
  const uint16_t base = storage_offset(operand);
  // tm0.4 only asks for a pause.
  if (operand.file == File::ChannelEnable || operand.file == File::Ip)
    throw Violation(kUnsupported, "writing ce0 or ip");
  const unsigned stride = instruction_.align16 ? 1 : operand.region.horizontal;
  check_in_registers(base + (instruction_.exec_size - 1) * stride * value.bytes(), operand);
  const Value written = stride == 1 || lane_count_ == 1
                            ? write_contiguous(static_cast<uint16_t>(base + first_lane_ * value.bytes()), value)
                            : write_strided(operand, value);
  if (operand.file == File::Control) add(control_changed_handler(), 0);
  return written;
}

}  // namespace cruller::sim::eu
