#include "backend/isa/encoding.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstring>
#include <random>

#include "backend/isa/disassemble.h"
#include "backend/isa/regions.h"

namespace cruller::isa {

void PrintTo(const Instruction& instruction, std::ostream* out) { *out << to_string(hw::Isa::Gen9, instruction); }

namespace {

using enum Type;
using hw::Isa;
using testing::HasSubstr;
using testing::ThrowsMessage;

Instruction through_bits(Isa isa, const Instruction& instruction, Compaction compaction = Compaction::Never) {
  const Instruction pair[] = {instruction, instruction};  // A lone instruction is never compacted.
  return decode(isa, encode(isa, pair, compaction));
}

// Instructions that have an encoding, whether or not they are legal.
class Generator {
 public:
  explicit Generator(Isa isa) : isa_(isa) {}

  Instruction next() {
    Instruction in{.opcode = opcode(),
                   .exec_size = pick<uint8_t>({1, 2, 4, 8, 16, 32}),
                   .first_lane = static_cast<uint8_t>(4 * below(8)),
                   .no_mask = coin(),
                   .predicate = pick({Predicate::None, Predicate::Normal, Predicate::Any4H}),
                   .invert_predicate = coin(),
                   .flag = below(4),
                   .saturate = coin(),
                   .no_dependency_clear = coin(),
                   .no_dependency_check = coin(),
                   .breakpoint = coin(),
                   .thread_control = static_cast<ThreadControl>(below(3))};
    if (in.is(kSend)) return send(in);
    in.write_accumulator = coin();
    if (in.opcode == Opcode::Math) {
      in.math = pick({MathFunction::Inv, MathFunction::Cos, MathFunction::Pow, MathFunction::IntRemainder});
    } else {
      in.condition = pick({Condition::None, Condition::Equal, Condition::LessEqual, Condition::Unordered});
    }
    if (in.source_count() == 3) return isa_ < Isa::Gen11 ? align16_ternary(in) : align1_ternary(in);
    in.dst = place().with_region(stride(pick({1, 2, 4})));
    for (unsigned i = 0; i < in.source_count(); ++i) {
      const Region region{pick<uint8_t>({0, 1, 2, 8, 32}), pick<uint8_t>({1, 2, 8, 16}), pick<uint8_t>({0, 1, 2, 4})};
      in.src[i] = modified(place().with_region(region));
    }
    if (in.src[0].indirect && coin()) in.src[0].region.vertical = kAddressPerRow;
    if (coin()) {
      const bool wide = in.source_count() == 1 && isa_ >= Isa::Gen8 && coin();
      in.src[in.source_count() - 1] =
          immediate(wide ? pick({Q, UQ, DF}) : pick({UD, D, UW, W, F, V, UV, VF}), random_());
    }
    return in;
  }

 private:
  uint8_t below(unsigned limit) { return static_cast<uint8_t>(random_() % limit); }
  bool coin() { return below(2) != 0; }
  template <typename T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }

  Opcode opcode() {
    for (;;) {
      const OpcodeInfo& row = kOpcodes[below(kOpcodeCount)];
      const bool is_special = row.has(kBranch) || row.opcode == Opcode::Madm || row.opcode == Opcode::Dim;
      if (row.exists_on(isa_) && row.has(kWrites) && !is_special) return row.opcode;
    }
  }

  Operand general(Type type, unsigned alignment) {
    return scalar(below(128), 0, type).advanced(below(32 / alignment) * alignment);
  }

  Operand place() {
    const Type type = isa_ >= Isa::Gen8 && coin() ? pick({Q, UQ, HF}) : pick({UD, D, UW, W, UB, B, F, DF});
    if (below(4) == 0) return indirect(below(8), static_cast<int>(random_() % 1024) - 512, type, kScalar);
    if (below(4) == 0) return reg(pick({File::Null, File::Flag, File::Accumulator, File::Control}), below(2), 0, type);
    return general(type, 1);
  }

  Operand modified(Operand operand) {
    operand.negate = coin();
    operand.absolute = coin();
    return operand;
  }

  Instruction align16_ternary(Instruction in) {
    const Type type = pick({F, D, UD, DF});
    in.align16 = true;
    in.dst = general(type, 4).with_region(stride(1));
    in.dst.write_mask = below(16);
    for (Operand& source : in.src) {
      source = modified(type == F && isa_ >= Isa::Gen9 && coin() ? general(HF, 2) : general(type, 4));
      if (coin()) continue;
      source.region = {4, 4, 1};
      source.swizzle = below(256);
    }
    return in;
  }

  Instruction align1_ternary(Instruction in) {
    const bool floats = coin();
    const auto type = [&] { return floats ? pick({F, HF}) : pick({D, UD, W, UW}); };
    in.exec_size = 16;
    in.dst = general(type(), 8).with_region(stride(pick({1, 2})));
    for (unsigned i = 0; i < 3; ++i) {
      const Region region = i < 2 ? pick<Region>({kScalar, {8, 8, 1}, {8, 4, 2}, {4, 4, 0}}) : Region{below(3), 1, 0};
      in.src[i] = modified(general(type(), 1).with_region(region));
    }
    if (coin()) in.src[pick({0, 2})] = immediate(floats ? HF : W, random_());
    return in;
  }

  Instruction send(Instruction in) {
    in.dst = destination(below(128), 0, pick({UD, UW, F}));
    in.src[0] = source(below(128), 0, UD);
    Message& message = in.message;
    message = {.function = static_cast<hw::SharedFunction>(below(14)),
               .end_of_thread = coin(),
               .descriptor_in_register = coin()};
    if (!message.descriptor_in_register) message.descriptor = static_cast<uint32_t>(random_() >> 33);
    if (in.is_split_send()) in.src[1] = source(below(128), 0, UD);
    if (in.is_split_send() && coin()) {
      message.extended_descriptor_in_register = true;
      message.extended_descriptor_subregister = below(8);
    } else if (isa_ >= Isa::Gen9) {
      message.extended_function_control = static_cast<uint16_t>(random_());
      message.second_payload_registers = in.is_split_send() ? below(16) : 0;
    }
    return in;
  }

  Isa isa_;
  std::mt19937_64 random_{1};
};

class EveryIsa : public testing::TestWithParam<Isa> {};
INSTANTIATE_TEST_SUITE_P(Gen, EveryIsa, testing::Values(Isa::Gen7, Isa::Gen75, Isa::Gen8, Isa::Gen9, Isa::Gen11));

TEST_P(EveryIsa, DecodingUndoesEncoding) {
  Generator generator(GetParam());
  for (int i = 0; i < 5000; ++i) {
    const Instruction instruction = generator.next();
    ASSERT_EQ(through_bits(GetParam(), instruction), instruction);
  }
}

TEST_P(EveryIsa, WhatWasCompactIsCompactedAgain) {
  std::mt19937_64 random(2);
  int decoded = 0;
  int compacted = 0;
  for (int i = 0; i < 3000; ++i) {
    const Opcode opcode =
        i % 4 == 0 && (GetParam() == Isa::Gen8 || GetParam() == Isa::Gen9) ? Opcode::Mad : Opcode::Add;
    const uint64_t bits = (random() & ~uint64_t{0x8080800c00007f}) << 1 >> 1 | 1 << 29 | info(opcode).encoding;
    uint8_t bytes[8];
    std::memcpy(bytes, &bits, sizeof bytes);
    Instruction before;
    try {
      before = decode(GetParam(), bytes);
    } catch (const EncodingError&) {
      continue;
    }
    if (before.dst.region.horizontal == 0) continue;
    Instruction after = through_bits(GetParam(), before, Compaction::WherePossible);
    ++decoded;
    compacted += after.compacted;
    after.compacted = true;
    ASSERT_EQ(after, before);
  }
  // The rest have bits that decoding ignores, such as the upper half of a 16-bit immediate.
  EXPECT_GT(decoded, 1000);
  EXPECT_GT(compacted, decoded * 2 / 3);
}

TEST_P(EveryIsa, AnyBytesGiveAnInstructionOrAnError) {
  std::mt19937 random(3);
  int printed = 0;
  for (int i = 0; i < 20000; ++i) {
    std::vector<uint8_t> bytes(i % 50 == 0 ? random() % 16 : 16);
    for (uint8_t& byte : bytes) {
      const uint32_t bits = random();
      byte = static_cast<uint8_t>(bits & bits >> 8);  // Sparse bits are more often an instruction.
    }
    try {
      printed += !to_string(GetParam(), decode(GetParam(), bytes)).empty();
    } catch (const EncodingError& error) {
      ASSERT_STRNE(error.what(), "");
    }
  }
  EXPECT_GT(printed, 1000);
}

constexpr Instruction kCompactable{
    .opcode = Opcode::Add, .exec_size = 8, .dst = destination(2, 0, F), .src = {source(3, 0, F), source(4, 0, F)}};

TEST_P(EveryIsa, BranchesReachTheirTargetsAfterCompaction) {
  const Instruction program[] = {
      {.opcode = Opcode::If, .exec_size = 8, .jip = 48, .uip = 80},
      kCompactable,
      kCompactable,
      {.opcode = Opcode::Jmpi, .no_mask = true, .jip = -32},
      kCompactable,
      {.opcode = Opcode::While, .exec_size = 8, .jip = -80},
  };
  const std::vector<uint8_t> code = encode(GetParam(), program);
  const std::vector<Instruction> decoded = decode_all(GetParam(), code);
  ASSERT_EQ(decoded.size(), 6U);
  EXPECT_EQ(code.size(), 80U) << "the odd one out stays whole";
  EXPECT_EQ(decoded[0].jip, 32);
  EXPECT_EQ(decoded[0].uip, 64);
  EXPECT_EQ(decoded[3].jip, -16);
  EXPECT_EQ(decoded[5].jip, -64);
}

TEST(Encoding, JumpsCountFromTheNextInstructionInEachGenerationsUnit) {
  const Instruction program[] = {{.opcode = Opcode::Jmpi, .no_mask = true, .jip = 48}, kCompactable, kCompactable};
  EXPECT_EQ(encode(Isa::Gen7, program, Compaction::Never)[12], 4);
  EXPECT_EQ(encode(Isa::Gen75, program, Compaction::Never)[12], 32);
  EXPECT_EQ(encode(Isa::Gen9, program, Compaction::Never)[12], 32);
}

TEST(Encoding, ThreeSourcesWrittenInAlign1KeepTheirMeaning) {
  for (const Type type : {F, HF, DF}) {
    for (unsigned element = 0; element < 32 / size_bytes(type); ++element) {
      const Instruction mad{.opcode = Opcode::Mad,
                            .no_mask = true,
                            .dst = destination(3, element, type),
                            .src = {scalar(4, element, type), -scalar(5, 1, type), scalar(6, 2, type)}};
      EXPECT_EQ(as_align1(through_bits(Isa::Gen9, mad)), mad);
    }
  }
}

TEST(Encoding, WhatHasNoEncodingIsRefusedByName) {
  const auto refuses = [](Isa isa, const Instruction& instruction, const char* reason) {
    EXPECT_THAT([&] { encode(isa, {&instruction, 1}); }, ThrowsMessage<EncodingError>(HasSubstr(reason)));
  };
  const Operand dst = destination(2, 0, F);
  const Operand src = source(3, 0, F);
  refuses(Isa::Gen7, {.opcode = Opcode::Goto}, "lacks the opcode");
  refuses(Isa::Gen7, {.opcode = Opcode::Mov, .dst = dst, .src = {source(3, 0, Q)}}, "cannot have this type");
  refuses(Isa::Gen9, {.opcode = Opcode::Mov, .dst = dst, .src = {source(128, 0, F)}}, "no such register");
  refuses(Isa::Gen9, {.opcode = Opcode::Add, .dst = dst, .src = {immediate(1.0F), src}}, "only the last source");
  refuses(Isa::Gen9, {.opcode = Opcode::Add, .dst = dst, .src = {src, immediate(1.0)}}, "64-bit immediate");
  refuses(Isa::Gen9, {.opcode = Opcode::Mad, .exec_size = 4, .dst = dst, .src = {src, src, src.advanced(4)}},
          "misaligned");
  refuses(Isa::Gen9, {.opcode = Opcode::Mad, .exec_size = 4, .dst = dst, .src = {scalar(3, 0, DF), src, src}},
          "replicate a double");
  refuses(Isa::Gen9, {.opcode = Opcode::Jmpi, .jip = 32}, "not an instruction of the program");

  std::vector<Instruction> far(20000, {.opcode = Opcode::Nop});
  far[0] = {.opcode = Opcode::Endif, .jip = 19000 * 16};
  EXPECT_THAT([&] { encode(Isa::Gen75, far); }, ThrowsMessage<EncodingError>(HasSubstr("out of reach")));
  far[0].opcode = Opcode::Jmpi;
  EXPECT_EQ(decode(Isa::Gen75, encode(Isa::Gen75, far)).jip, 19000 * 16);
  EXPECT_THAT([&] { encode(Isa::Gen7, far); }, ThrowsMessage<EncodingError>(HasSubstr("out of reach")));
}

}  // namespace
}  // namespace cruller::isa
