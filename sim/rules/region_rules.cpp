// Rules on where an instruction's operands lie in the registers.
#include "backend/isa/regions.h"
#include "sim/rules/instruction_facts.h"

namespace cruller::sim {
namespace {

using isa::Operand;
using isa::Region;
using isa::Type;
using Facts = InstructionFacts;

constexpr unsigned kOword = 16;

// Tests the sources whose width and strides are fields of the instruction.
template <typename Test>
bool any_region(const Facts& f, Test test) {
  if (f.encoded.align16 || f.is_ternary()) return false;
  return f.any_source([&](const Operand& source) {
    return !source.is_immediate() && source.region.vertical != isa::kAddressPerRow && test(source.region);
  });
}

// How many lanes of an operand start before a byte offset.
unsigned lanes_below(const Facts& f, const Operand& operand, unsigned bytes) {
  unsigned count = 0;
  for (unsigned lane = 0; lane < f.in.exec_size; ++lane) count += f.offset_of(operand, lane) < bytes;
  return count;
}

bool row_crosses_register(const Facts& f) {
  if (f.encoded.align16 || f.is_ternary()) return false;
  return f.any_source([&](const Operand& source) {
    if (f.registers_of(source) < 2) return false;
    const unsigned width = source.region.width;
    for (unsigned lane = 0; lane < f.in.exec_size; lane += width) {
      const unsigned last = f.offset_of(source, lane + width - 1);
      if (f.offset_of(source, lane) / hw::kRegisterBytes != last / hw::kRegisterBytes) return true;
    }
    return false;
  });
}

unsigned dst_stride_bytes(const Facts& f) { return f.dst.region.horizontal * size_bytes(f.dst.type); }

// Narrowing leaves each result in its lane's slot. Mixed floats have their own rules.
bool narrows(const Facts& f) {
  const bool counts_floats = f.platform.has(hw::kDoubleRegionsCountFloats) && f.execution_bytes() == 8;
  const bool has_mixed_mode = f.platform.isa > hw::Isa::Gen8 || f.platform.restricts_64_bit_regions;
  return f.execution_bytes() > size_bytes(f.dst.type) && !f.encoded.align16 && !f.dst.is_null() && !counts_floats &&
         !(f.mixes_floats() && has_mixed_mode) && !f.is_raw_move() && f.in.exec_size > 1;
}

bool uneven_owords(const Facts& f) {
  if (f.platform.isa > hw::Isa::Gen8 || f.registers_of(f.dst) != 1) return false;
  if (!f.any_source([&](const Operand& source) { return f.registers_of(source) == 2; })) return false;
  const unsigned low = lanes_below(f, f.dst, kOword);
  return low != 0 && low != f.in.exec_size && 2 * low != f.in.exec_size;
}

bool halves_mismatch(const Facts& f) {
  if (!f.is_gen7() || f.registers_of(f.dst) != 2) return false;
  const unsigned half = f.in.exec_size / 2;
  return f.any_source([&](const Operand& source) {
    if (f.registers_of(source) != 2) return false;
    return lanes_below(f, source, hw::kRegisterBytes) != half ||
           (f.sources.size() == 2 && f.offset_of(source, half) != source.offset_bytes + hw::kRegisterBytes);
  });
}

bool source_too_short(const Facts& f) {
  if (!f.is_gen7() || f.in.align16 || f.registers_of(f.dst) != 2) return false;
  const bool packed_dwords = size_bytes(f.dst.type) == 4 && f.dst.region.horizontal == 1;
  return f.any_source([&](const Operand& source) {
    const bool packed_words = size_bytes(source.type) == 2 && linear_stride(source.region, f.in.exec_size) == 1;
    const bool widens = packed_words && packed_dwords;
    return f.registers_of(source) == 1 && !source.is_scalar() && !widens;
  });
}

bool is_restricted_64_bit(const Facts& f) {
  return f.platform.restricts_64_bit_regions && !f.encoded.align16 &&
         (f.any_operand([](const Operand& o) { return is_64_bit(o.type); }) || f.multiplies_dwords());
}

bool leaves_qword_lanes(const Facts& f) {
  return is_restricted_64_bit(f) && f.any_source([&](const Operand& source) {
    if (source.is_immediate() || source.is_scalar() || source.indirect) return false;
    const unsigned stride_bytes = linear_stride(source.region, f.in.exec_size).value_or(0) * size_bytes(source.type);
    return stride_bytes % 8 != 0 || stride_bytes != dst_stride_bytes(f) || source.offset_bytes != f.dst.offset_bytes;
  });
}

bool vector_immediate_misplaced(const Facts& f) {
  return f.any_source([&](const Operand& source) {
    // Intel's compiler widens packed integers, so the stride is held to the manual only on Gen7.
    const bool wrong_stride = f.is_gen7() && dst_stride_bytes(f) != size_bytes(source.type);
    return is_packed_vector(source.type) && (f.dst.offset_bytes % kOword != 0 || wrong_stride);
  });
}

// Before Gen8 it runs as two instructions.
bool overwrites_second_half(const Facts& f) {
  if (!f.is_gen7() || !f.dst.is_general() || f.registers_of(f.dst) != 2) return false;
  const unsigned half = f.in.exec_size / 2;
  const unsigned written = f.dst.number * hw::kRegisterBytes;
  return f.any_source([&](const Operand& source) {
    if (!source.is_general() || source.indirect) return false;
    for (unsigned reader = half; reader < f.in.exec_size; ++reader) {
      const unsigned read = source.number * hw::kRegisterBytes + f.offset_of(source, reader);
      for (unsigned writer = 0; writer < half; ++writer) {
        const unsigned start = written + f.offset_of(f.dst, writer);
        if (read < start + f.element_bytes(f.dst) && start < read + f.element_bytes(source)) return true;
      }
    }
    return false;
  });
}

bool has_row_addresses(const Operand& operand) { return operand.region.vertical == isa::kAddressPerRow; }

constexpr InstructionRule kRules[] = {
    {{"operand-alignment", cited::kRegions},
     "an operand is aligned to its type",
     [](const Facts& f) {
       return f.any_operand([](const Operand& o) { return o.offset_bytes % size_bytes(o.type) != 0; });
     }},
    {{"width-over-size", cited::kRegions},
     "a region is no wider than the execution size",
     [](const Facts& f) {
       return f.any_source(
           [&](const Operand& s) { return !f.encoded.align16 && !f.is_ternary() && s.region.width > f.in.exec_size; });
     }},
    {{"single-row-stride", cited::kRegions},
     "a region of one row has a vertical stride of width times horizontal stride",
     [](const Facts& f) {
       return any_region(f, [&](Region r) {
         return r.width == f.in.exec_size && r.horizontal != 0 && r.vertical != r.width * r.horizontal;
       });
     }},
    {{"unit-width-stride", cited::kRegions},
     "a region of width 1 has a horizontal stride of 0",
     [](const Facts& f) { return any_region(f, [](Region r) { return r.width == 1 && r.horizontal != 0; }); }},
    {{"scalar-region", cited::kRegions},
     "a scalar's region is <0;1,0>",
     [](const Facts& f) {
       return any_region(f, [&](Region r) {
         return (f.in.exec_size == 1 || (r.vertical == 0 && r.horizontal == 0)) && r != isa::kScalar;
       });
     }},
    {{"destination-stride", cited::kRegions},
     "a destination's stride is not 0",
     [](const Facts& f) { return !f.dst.is_null() && f.dst.region.horizontal == 0; }},
    {{"operand-span", cited::kRegions},
     "an operand spans at most two registers",
     [](const Facts& f) { return f.any_operand([&](const Operand& o) { return f.registers_of(o) > 2; }); }},
    {{"execution-bytes", cited::kRegions},
     "the execution size times the widest type is at most 64 bytes",
     [](const Facts& f) {
       return f.any_operand([&](const Operand& o) { return !o.is_null() && f.in.exec_size * f.element_bytes(o) > 64; });
     }},
    {{"register-file-end", cited::kRegions},
     "an operand ends within r127",
     [](const Facts& f) {
       return f.any_operand(
           [&](const Operand& o) { return o.is_general() && o.number + f.registers_of(o) > hw::kRegisterCount; });
     }},
    {{"row-crosses-register", cited::kRegions},
     "only the vertical stride may cross into another register",
     row_crosses_register},
    {{"packed-byte-destination", cited::kRegions},
     "only a raw move writes packed bytes",
     [](const Facts& f) {
       return is_byte(f.dst.type) && f.dst.region.horizontal == 1 && f.in.exec_size > 1 && !f.dst.is_null() &&
              !f.is_raw_move();
     }},
    {{"narrowing-stride", cited::kRegions},
     "a destination narrower than the execution type is strided to that type",
     [](const Facts& f) { return narrows(f) && dst_stride_bytes(f) < f.execution_bytes(); }},
    {{"narrowing-alignment", cited::kRegions},
     "a destination narrower than the execution type is aligned to that type",
     [](const Facts& f) {
       return narrows(f) && f.dst.offset_bytes % f.execution_bytes() > (is_byte(f.dst.type) ? 1 : 0);
     }},
    {{"half-integer-conversion", cited::kMesaOld},
     "a conversion between integer and half writes one aligned dword a lane",
     [](const Facts& f) {
       return f.converts_between(is_half, is_integer) && f.in.exec_size > 1 && !f.dst.is_null() &&
              (dst_stride_bytes(f) != 4 || f.dst.offset_bytes % 4 != 0);
     }},
    {{"mixed-float-packed", cited::kMesaNew},
     "with mixed floats, packed halves are written to one aligned oword",
     [](const Facts& f) {
       return f.mixes_floats() && is_half(f.dst.type) && !f.dst.is_null() && f.dst.region.horizontal == 1 &&
              f.in.exec_size > 1 && (f.in.exec_size > 8 || f.dst.offset_bytes % kOword != 0);
     }},
    {{"uneven-owords", cited::kRegions},
     "with a two-register source, a one-register destination is in one oword or split evenly",
     uneven_owords},
    {{"uneven-registers", cited::kMesaOld},
     "a destination's lanes are split evenly between its two registers",
     [](const Facts& f) {
       return (f.platform.isa <= hw::Isa::Gen8 || f.is(isa::Opcode::Math)) && f.registers_of(f.dst) == 2 &&
              2 * lanes_below(f, f.dst, hw::kRegisterBytes) != f.in.exec_size;
     }},
    {{"halves-mismatch", cited::kRegions},
     "each destination register comes from one source register, at one offset",
     halves_mismatch},
    {{"source-too-short", cited::kRegions},
     "a two-register destination needs two-register sources, scalars or packed words",
     source_too_short},
    {{"compressed-overlap", "Mesa 24.3, elk_fs_inst::has_source_and_destination_hazard()"},
     "the first half of a two-register instruction does not overwrite what its second half reads",
     overwrites_second_half},
    {{"vector-immediate", cited::kMesaOld},
     "a packed immediate goes to an aligned oword, in elements of its own size",
     vector_immediate_misplaced},
    {{"row-addresses", cited::kRegions},
     "only the first source has an address for each row; before Gen8, for one register's worth",
     [](const Facts& f) {
       return has_row_addresses(f.in.src[1]) ||
              (has_row_addresses(f.in.src[0]) && f.is_gen7() && f.registers_of(f.dst) > 1);
     }},
    {{"address-register-end", cited::kRegisters},
     "the rows' addresses lie within a0",
     [](const Facts& f) {
       const Operand& source = f.in.src[0];
       const unsigned rows = has_row_addresses(source) ? f.in.exec_size / source.region.width : 1;
       return source.indirect && source.address_subregister + rows > (f.is_gen7() ? 8U : 16U);
     }},
    {{"qword-lanes", cited::kMesaOld},
     "with 64 bits or a dword multiply, sources and destination share a qword stride and offset",
     leaves_qword_lanes},
    {{"qword-operands", cited::kMesaOld},
     "with 64 bits or a dword multiply, operands are direct and general, with no dependency hint",
     [](const Facts& f) {
       return is_restricted_64_bit(f) &&
              (f.any_operand([](const Operand& o) { return o.indirect || (o.is_architecture() && !o.is_null()); }) ||
               f.in.write_accumulator || f.in.no_dependency_check || f.in.no_dependency_clear);
     }},
    {{"replicated-double", "IGC, HWConformity::isGoodAlign16Src"},
     "a three-source instruction cannot replicate a double",
     [](const Facts& f) {
       return f.encoded.align16 && f.is_ternary() && f.in.exec_size > 1 &&
              f.any_source([](const Operand& s) { return s.type == Type::DF && s.is_scalar(); });
     }},
    {{"align16-width", cited::kRegions},
     "an Align16 instruction writes at most one register",
     [](const Facts& f) {
       return f.encoded.align16 && !f.platform.has_simd16_three_source && f.registers_of(f.dst) > 1;
     }},
};

}  // namespace

std::span<const InstructionRule> region_rules() { return kRules; }

}  // namespace cruller::sim
