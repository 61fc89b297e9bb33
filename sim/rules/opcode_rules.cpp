// Rules on the types, modifiers and kinds of operand that an instruction which computes may have.
#include "sim/rules/instruction_facts.h"

namespace cruller::sim {
namespace {

using isa::Condition;
using isa::File;
using isa::Opcode;
using isa::Operand;
using isa::Type;
using Facts = InstructionFacts;

bool has_integer_type(const Operand& operand) { return is_integer(operand.type); }
bool has_float_type(const Operand& operand) { return is_float(operand.type); }
bool is_compare(const Facts& f) { return f.is(Opcode::Cmp) || f.is(Opcode::Cmpn); }

bool lacks_type(const Facts& f) {
  return f.any_operand([&](const Operand& operand) {
    // Gen7 has doubles, though too few of their instructions to count as has_fp64.
    if (operand.type == Type::DF) return !f.platform.has_fp64 && !f.is_gen7();
    return is_64_bit(operand.type) && !f.platform.has_int64;
  });
}

bool has_wrong_type(const Facts& f) {
  const auto is_not = [](auto... types) { return [=](const Operand& o) { return ((o.type != types) && ...); }; };
  switch (f.in.opcode) {
    case Opcode::Bfe:
    case Opcode::Bfi1:
    case Opcode::Bfi2:
    case Opcode::Bfrev: return is_not(Type::D, Type::UD)(f.dst) || f.any_source(has_float_type);
    case Opcode::Addc:
    case Opcode::Subb: return is_not(Type::UD)(f.dst) || f.any_source(is_not(Type::UD, Type::D, Type::UW, Type::W));
    case Opcode::Lzd:
    case Opcode::Fbh:
    case Opcode::Fbl:
    case Opcode::Cbit:
    case Opcode::Mach:
    case Opcode::Avg: return f.any_operand([](const Operand& o) { return is_float(o.type) || is_64_bit(o.type); });
    case Opcode::Frc:
    case Opcode::Rndd:
    case Opcode::Rnde:
    case Opcode::Rndu:
    case Opcode::Rndz: return f.any_source(is_not(Type::F, Type::VF));
    case Opcode::Mul: return f.any_source([](const Operand& s) { return s.type == Type::Q || s.type == Type::UQ; });
    case Opcode::Mad: return f.platform.has_align16 && f.any_operand(has_integer_type);
    case Opcode::Math:
      if (f.divides_integers()) return f.any_operand(is_not(Type::D, Type::UD)) || f.in.src[0].type != f.in.src[1].type;
      if (f.in.is_macro()) return f.any_operand(is_not(Type::F, Type::DF));
      return f.platform.isa >= hw::Isa::Gen9 ? f.any_operand(is_not(Type::F, Type::HF))
                                             : f.any_operand(is_not(Type::F));
    default:
      if (f.in.is(isa::kIntegerOnly)) return f.any_source(has_float_type);
      return f.in.is(isa::kFloatOnly) && f.any_source(has_integer_type);
  }
}

bool lacks_conversion(const Facts& f) {
  // Intel's compiler gives bytes to 64-bit shifts, selections and logic, so only their moves are held to the rule.
  if (f.dst.is_null() || (is_64_bit(f.dst.type) && f.sources.size() > 1 && !f.any_source(has_float_type))) return false;
  return f.converts_between(is_64_bit, is_byte) || f.converts_between(is_64_bit, is_half);
}

constexpr InstructionRule kTypeRules[] = {
    {{"missing-type", cited::kMesaOld}, "the GPU has the operands' types", lacks_type},
    {{"opcode-type", cited::kReference}, "the opcode takes the operands' types", has_wrong_type},
    {{"integer-and-float-sources", cited::kReference},
     "sources are all integers or all floats",
     [](const Facts& f) { return f.any_source(has_integer_type) && f.any_source(has_float_type); }},
    {{"double-and-float-sources", cited::kReference},
     "only `mov` mixes doubles with other floats",
     [](const Facts& f) {
       return f.any_source([](const Operand& s) { return s.type == Type::DF; }) &&
              f.any_source([](const Operand& s) { return s.type != Type::DF; });
     }},
    {{"no-direct-conversion", cited::kMesaOld},
     "nothing converts between 64 bits and a byte or a half",
     lacks_conversion},
    {{"byte-second-source", cited::kMesaNew},
     "from Gen11 only the first source can be a byte",
     [](const Facts& f) {
       return f.platform.isa >= hw::Isa::Gen11 &&
              f.any_source([&](const Operand& s) { return &s != &f.in.src[0] && is_byte(s.type); });
     }},
    {{"mixed-float-mode", cited::kMesaOld},
     "on Broadwell only `mov` mixes floats and halves",
     [](const Facts& f) {
       return f.mixes_floats() && !f.is(Opcode::Mov) && f.platform.isa == hw::Isa::Gen8 &&
              !f.platform.restricts_64_bit_regions;
     }},
    {{"mixed-float-width", cited::kMesaNew},
     "arithmetic on mixed floats that writes floats is at most SIMD8",
     [](const Facts& f) {
       return f.mixes_floats() && !f.is(Opcode::Mov) && f.dst.type == Type::F && f.in.exec_size > 8;
     }},
    {{"mixed-float-indirect", cited::kMesaNew},
     "with mixed floats no source is indirect",
     [](const Facts& f) { return f.mixes_floats() && f.any_source(is_indirect); }},
    {{"half-math-width", "Mesa 24.3, brw_fs_get_lowered_simd_width()"},
     "maths on halves is at most SIMD8",
     [](const Facts& f) { return f.is(Opcode::Math) && is_half(f.dst.type) && f.in.exec_size > 8; }},
};

bool implies_dword_accumulator(const Facts& f) {
  return (f.in.write_accumulator || f.in.is(isa::kReadsAccumulator)) && is_dword_integer(f.dst.type);
}

bool accumulator_overflows(const Facts& f) {
  const bool dwords = implies_dword_accumulator(f) ||
                      f.any_operand([](const Operand& o) { return is_accumulator(o) && is_dword_integer(o.type); });
  return dwords && f.in.exec_size > 8;
}

// The size of an architecture register, or 0 if this one does not exist.
unsigned architecture_register_bytes(const Operand& operand) {
  switch (operand.file) {
    case File::Address: return operand.number == 0 ? 32 : 0;
    case File::Flag: return operand.number < 2 ? 4 : 0;
    case File::Control:
    case File::Notification: return operand.number == 0 ? 12 : 0;
    case File::Accumulator: return operand.number == 1 ? 32 : 64;
    default: return 64;
  }
}

constexpr InstructionRule kOpcodeRules[] = {
    {{"null-source", cited::kMesaOld},
     "no source is null",
     [](const Facts& f) { return f.any_source([](const Operand& s) { return s.is_null(); }); }},
    {{"source-modifier", cited::kReference},
     "the opcode takes the source modifiers",
     [](const Facts& f) {
       if (f.in.is(isa::kNoSourceModifier) || f.divides_integers()) return f.any_source(has_modifier);
       return f.in.is(isa::kLogic) && !f.is_gen7() &&
              f.any_source([](const Operand& s) { return s.absolute || (s.negate && is_accumulator(s)); });
     }},
    {{"saturate", cited::kReference},
     "the opcode can saturate",
     [](const Facts& f) { return f.in.saturate && (f.in.is(isa::kNoSaturate) || f.in.is(isa::kLogic)); }},
    {{"condition", cited::kReference},
     "the opcode takes the condition",
     [](const Facts& f) {
       return (f.has_condition() && f.in.is(isa::kNoCondition)) ||
              (f.in.is(isa::kLogic) && f.in.condition >= Condition::Overflow);
     }},
    {{"compare-condition", cited::kMesaOld},
     "a comparison has a condition",
     [](const Facts& f) { return (is_compare(f) || f.is(Opcode::Csel)) && !f.has_condition(); }},
    {{"select-control", cited::kMesaOld},
     "`sel` has a predicate or a condition, not both, and `csel` no predicate",
     [](const Facts& f) {
       return f.is(Opcode::Sel) ? f.has_condition() == f.has_predicate() : f.is(Opcode::Csel) && f.has_predicate();
     }},
    {{"simd32", cited::kMesaWidths},
     "SIMD32 has no condition with three sources, and before Gen8 no condition or mask",
     [](const Facts& f) {
       return f.in.exec_size == 32 &&
              (f.is_gen7() ? f.has_condition() || !f.in.no_mask : f.has_condition() && f.is_ternary());
     }},
    {{"multiply-order", cited::kReference},
     "of a dword and a narrower integer, `mul` takes the dword first",
     [](const Facts& f) {
       return f.is(Opcode::Mul) && is_dword_integer(f.in.src[1].type) && size_bytes(f.in.src[0].type) < 4;
     }},
    {{"multiply-flags", cited::kReference},
     "a dword `mul` neither saturates nor sets flags",
     [](const Facts& f) {
       return f.is(Opcode::Mul) && is_dword_integer(f.in.src[0].type) && !is_64_bit(f.dst.type) &&
              (f.in.saturate || f.has_condition());
     }},
    {{"dword-multiply", "Mesa 24.3, has_integer_dword_mul in intel_device_info.c"},
     "this GPU multiplies a dword only by a word",
     [](const Facts& f) { return f.multiplies_dwords() && f.platform.isa >= hw::Isa::Gen11; }},
    {{"multiply-accumulator", cited::kMesaOld},
     "`mul` reads no integer accumulator, and before Gen8 none at all",
     [](const Facts& f) {
       return f.is(Opcode::Mul) &&
              f.any_source([&](const Operand& s) { return is_accumulator(s) && (f.is_gen7() || is_integer(s.type)); });
     }},
    {{"carry-accumulator", cited::kReference},
     "`addc` and `subb` have {AccWrEn}, and another destination",
     [](const Facts& f) {
       return (f.is(Opcode::Addc) || f.is(Opcode::Subb)) && (!f.in.write_accumulator || is_accumulator(f.dst));
     }},
    {{"accumulator-width", cited::kRegisters}, "the accumulator holds eight dword integers", accumulator_overflows},
    {{"second-quarter-accumulator", "Mesa 24.3, lower_mulh_inst() in elk_fs.cpp"},
     "on this GPU lanes 8 to 15 imply acc1, which holds no integers",
     [](const Facts& f) {
       return f.platform.isa == hw::Isa::Gen7 && implies_dword_accumulator(f) && f.in.first_lane >= 8;
     }},
    {{"accumulator-operand", cited::kRegisters},
     "the accumulator holds no bytes, and before Gen11 is only the first source",
     [](const Facts& f) {
       return f.any_operand([](const Operand& o) { return is_accumulator(o) && is_byte(o.type); }) ||
              (f.platform.isa < hw::Isa::Gen11 && is_accumulator(f.in.src[1]));
     }},
    {{"architecture-register", cited::kRegisters},
     "an architecture register exists and holds the whole operand",
     [](const Facts& f) {
       return f.any_operand([&](const Operand& o) {
         return o.is_architecture() && !o.is_null() &&
                f.offset_of(o, f.in.exec_size - 1) + f.element_bytes(o) > architecture_register_bytes(o);
       });
     }},
    {{"control-register-switch", cited::kRegisters},
     "an instruction that writes cr0 has {Switch}",
     [](const Facts& f) { return f.dst.file == File::Control && f.in.thread_control != isa::ThreadControl::Switch; }},
    {{"math-operands", cited::kReference},
     "maths is on direct general registers; from Gen8 a second source may be immediate",
     [](const Facts& f) {
       return f.is(Opcode::Math) && f.any_operand([&](const Operand& o) {
         if (o.is_immediate()) return f.is_gen7() || &o == &f.in.src[0];
         return o.indirect || (o.is_architecture() && !o.is_null());
       });
     }},
    {{"integer-divide-width", cited::kReference},
     "integer division is at most SIMD8",
     [](const Facts& f) { return f.divides_integers() && f.in.exec_size > 8; }},
    {{"null-compare-switch", cited::kReference},
     "a comparison to null has {Switch}",
     [](const Facts& f) {
       return f.platform.has(hw::kNullCompareNeedsSwitch) && is_compare(f) && f.dst.is_null() &&
              f.in.thread_control != isa::ThreadControl::Switch;
     }},
    {{"wide-compare", cited::kMesaWidths},
     "a SIMD16 comparison of dwords writes no register",
     [](const Facts& f) {
       return f.platform.has(hw::kSplitWideCompare) && is_compare(f) && f.registers_of(f.dst) > 1;
     }},
    {{"wide-bit-field-insert", "Mesa 24.3, WaForceSIMD8ForBFIInstruction in elk_fs.cpp"},
     "`bfi1` and `bfi2` are at most SIMD8",
     [](const Facts& f) {
       return f.platform.has(hw::kNarrowBitFieldInsert) && (f.is(Opcode::Bfi1) || f.is(Opcode::Bfi2)) &&
              f.in.exec_size > 8;
     }},

};

}  // namespace

std::span<const InstructionRule> type_rules() { return kTypeRules; }
std::span<const InstructionRule> opcode_rules() { return kOpcodeRules; }

}  // namespace cruller::sim
