#include <xmmintrin.h>

#include <climits>
#include <cmath>

#include "utests/sim/eu/bench.h"

namespace cruller::sim::eu {
namespace {

using enum Opcode;
using enum Type;
using isa::Condition;
using isa::MathFunction;
using testing::ElementsAre;

const std::vector<uint32_t> kCount = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

Op set_control(uint32_t bits) {
  const Operand control = isa::reg(isa::File::Control, 0, 0, UD);
  return Op(Or, control.with_region(isa::stride(1)), control, number(bits)).once().switching();
}

Operand accumulator(Type type) { return isa::reg(isa::File::Accumulator, 0, 0, type, {8, 8, 1}); }
Operand to_accumulator(Type type) { return accumulator(type).with_region(isa::stride(1)); }

TEST(Regions, SourcesFollowTheirStrides) {
  Bench bench;
  bench.set(1, kCount);
  const auto read = [&](unsigned element, isa::Region region) {
    return bench.result({Op(Mov, out(20), isa::source(1, element, UD, region))});
  };
  EXPECT_THAT(read(1, {2, 1, 0}), ElementsAre(1, 3, 5, 7, 9, 11, 13, 15));
  EXPECT_THAT(read(0, {4, 2, 0}), ElementsAre(0, 0, 4, 4, 8, 8, 12, 12));
  EXPECT_THAT(read(2, {0, 4, 1}), ElementsAre(2, 3, 4, 5, 2, 3, 4, 5));
}

TEST(Regions, AStridedDestinationLeavesItsGaps) {
  EXPECT_THAT(Bench().set(1, kCount).result(
                  {Op(Mov, out(20), number(99)), Op(Mov, isa::destination(20, 1, UD, 2), in(1)).lanes(4)}),
              ElementsAre(99, 0, 99, 1, 99, 2, 99, 3));
}

TEST(Regions, ANarrowScalarLeavesItsNeighbour) {
  EXPECT_THAT(Bench().result({Op(Mov, out(20), number(0)), Op(Not, out(20, UW), isa::scalar(1, 0, UW)).once()}, 1),
              ElementsAre(0xffff));
}

TEST(Regions, EachLaneCanHaveItsOwnAddress) {
  Bench bench;
  bench.set(1, kCount).set<uint16_t>(3, {60, 0, 4, 4, 32, 8, 12, 56});
  const Op addresses(Mov, isa::reg(isa::File::Address, 0, 0, UW, isa::stride(1)), in(3, UW));
  const Op gather(Mov, out(20), isa::indirect(0, 32, UD, {isa::kAddressPerRow, 1, 0}));
  EXPECT_THAT(bench.result({addresses, gather}), ElementsAre(15, 0, 1, 1, 8, 2, 3, 14));
  EXPECT_EQ(bench.set<uint16_t>(3, {2}).broken_rule({addresses, gather}), "indirect-alignment");
}

TEST(Regions, PackedImmediatesExpand) {
  EXPECT_THAT(Bench().result<int16_t>({Op(Mov, out(20, W), number(0xf8765210, V))}),
              ElementsAre(0, 1, 2, 5, 6, 7, -8, -1));
  EXPECT_THAT(Bench().result<float>({Op(Mov, out(20, F), number(0xc0383000, VF)).lanes(4)}, 4),
              ElementsAre(0, 1, 1.5, -2));
}

TEST(Regions, PackedImmediatesLineUpWithTheDestinationsBytes) {
  const Op widen(Mov, out(20), number(0x76543210, UV));
  EXPECT_THAT(Bench().result({widen.lanes(4)}, 4), ElementsAre(0, 2, 4, 6));
  EXPECT_EQ(Bench().broken_rule({widen}), "packed-immediate-stride");
}

TEST(Registers, StartAsGarbage) { EXPECT_THAT(Bench().result({}), testing::Each(testing::Ne(0))); }

TEST(Integers, SaturationSeesTheWholeResult) {
  Bench bench;
  bench.set<int32_t>(1, {INT_MAX, INT_MIN, 300, -5}).set<int32_t>(2, {1, -1, 0, 2});
  EXPECT_THAT(bench.result<int32_t>({Op(Add, out(20, D), in(1, D), in(2, D)).saturated()}, 4),
              ElementsAre(INT_MAX, INT_MIN, 300, -3));
  EXPECT_THAT(bench.result({Op(Add, out(20), in(1, D), in(2, D)).saturated()}, 4), ElementsAre(1U << 31, 0, 300, 0));
}

TEST(Integers, ComparisonsOfMixedSignsAreExact) {
  Bench bench;
  bench.set<int32_t>(1, {-1, 1, -1}).set<uint32_t>(2, {~0U, 1U << 31, 0});
  EXPECT_THAT(bench.result<int32_t>({Op(Cmp, out(20, D), in(1, D), in(2)).testing(Condition::Less)}, 4),
              ElementsAre(-1, -1, -1, 0));
}

TEST(Integers, MulAndMachGiveBothHalvesOfAProduct) {
  for (const char* gpu : {"ivb", "skl", "icl"}) {
    Bench bench(gpu);
    bench.set<int32_t>(1, {-3, 0x12345678}).set<int32_t>(2, {0x7fff8001, -0x6543210f});
    const Operand low_word = bench.launch.platform->isa == hw::Isa::Gen7 ? in(2, D) : isa::source(2, 0, UW, {16, 8, 2});
    const auto halves = bench.result<int32_t>(
        {Op(Mul, to_accumulator(D), in(1, D), low_word), Op(Mach, out(20, D), in(1, D), in(2, D)).accumulating(),
         Op(Mov, out(21, D), accumulator(D))},
        10);
    const auto product = [&](unsigned lane) {
      return int64_t{halves[lane]} << 32 | static_cast<uint32_t>(halves[8 + lane]);
    };
    EXPECT_EQ(product(0), -3LL * 0x7fff8001) << gpu;
    EXPECT_EQ(product(1), 0x12345678LL * -0x6543210f) << gpu;
  }
}

TEST(Integers, MachWithoutAccumulatingGivesTheLowHalf) {
  Bench bench("icl");
  bench.set<uint32_t>(1, {0x12345678}).set<uint32_t>(2, {0x9abcdef1});
  EXPECT_THAT(
      bench.result(
          {Op(Mul, to_accumulator(UD), in(1), isa::source(2, 0, UW, {16, 8, 2})), Op(Mach, out(20), in(1), in(2))}, 1),
      ElementsAre(0x12345678 * 0x9abcdef1));
}

TEST(Integers, CarriesAndBorrowsGoToTheAccumulator) {
  Bench bench;
  bench.set<uint32_t>(1, {~0U, 1, 5}).set<uint32_t>(2, {1, 2, 5});
  const auto carries = [&](Opcode opcode) {
    return bench.result({Op(opcode, out(21), in(1), in(2)).accumulating(), Op(Mov, out(20), accumulator(UD))}, 3);
  };
  EXPECT_THAT(carries(Addc), ElementsAre(1, 0, 0));
  EXPECT_THAT(carries(Subb), ElementsAre(0, 1, 0));
}

TEST(Integers, ShiftCountsWrapAtTheOperandsWidth) {
  Bench bench;
  bench.set<int64_t>(1, {-8});
  EXPECT_THAT(bench.result({Op(Shr, out(20), in(1), number(33))}, 1), ElementsAre(0x7ffffffc));
  EXPECT_THAT(bench.result<int32_t>({Op(Asr, out(20, D), in(1, D), number(33))}, 1), ElementsAre(-4));
  EXPECT_THAT(bench.result<int64_t>({Op(Shl, out(20, Q), in(1, Q), number(33)).lanes(4)}, 1),
              ElementsAre(-(1LL << 36)));
}

TEST(Integers, BitsAreCountedAndFound) {
  Bench bench;
  bench.set<uint32_t>(1, {0, 0x50, ~0U, 0xfff00000});
  const auto apply = [&](Opcode opcode, Type type) {
    return bench.result<int32_t>({Op(opcode, out(20), in(1, type))}, 4);
  };
  EXPECT_THAT(apply(Lzd, UD), ElementsAre(32, 25, 0, 0));
  EXPECT_THAT(apply(Fbh, D), ElementsAre(-1, 25, -1, 12));
  EXPECT_THAT(apply(Fbl, UD), ElementsAre(-1, 4, 0, 20));
  EXPECT_THAT(apply(Cbit, UD), ElementsAre(0, 2, 32, 12));
  EXPECT_THAT(apply(Bfrev, UD), ElementsAre(0, 0x0a000000, -1, 0xfff));
}

TEST(Integers, NegatingALogicSourceInvertsItFromGen8) {
  const Op negated(Or, out(20, D), -in(1, D), number(0, D));
  EXPECT_THAT(Bench("skl").set<int32_t>(1, {5}).result<int32_t>({negated}, 1), ElementsAre(~5));
  EXPECT_THAT(Bench("hsw").set<int32_t>(1, {5}).result<int32_t>({negated}, 1), ElementsAre(-5));
}

TEST(Flags, DisabledLanesKeepTheirBits) {
  const Operand flag = isa::reg(isa::File::Flag, 0, 0, UD);
  Bench bench;
  bench.set(1, kCount).launch.right_mask = 0x3f;
  EXPECT_THAT(bench.result({Op(Mov, flag.with_region(isa::stride(1)), number(0xaa80)).once(),
                            Op(Cmp, isa::null_destination(), in(1), number(3)).testing(Condition::GreaterEqual),
                            Op(Mov, out(20), flag).once()},
                           1),
              ElementsAre(0xaab8));
}

TEST(Flags, PredicatesCombineNeighbours) {
  const auto under = [](isa::Predicate mode) {
    return Bench().result({Op(Mov, isa::reg(isa::File::Flag, 0, 0, UD, isa::stride(1)), number(0b0100'1100)).once(),
                           Op(Mov, out(20), number(0)), Op(Mov, out(20), number(1)).when(mode)});
  };
  EXPECT_THAT(under(isa::Predicate::Normal), ElementsAre(0, 0, 1, 1, 0, 0, 1, 0));
  EXPECT_THAT(under(isa::Predicate::Any2H), ElementsAre(0, 0, 1, 1, 0, 0, 1, 1));
  EXPECT_THAT(under(isa::Predicate::All2H), ElementsAre(0, 0, 1, 1, 0, 0, 0, 0));
}

TEST(Floats, ConversionToIntegersTruncatesAndSaturates) {
  Bench bench;
  bench.set<float>(1, {NAN, 3e9F, -3e9F, -1.9F, INFINITY});
  EXPECT_THAT(bench.result<int32_t>({Op(Mov, out(20, D), in(1, F))}, 5), ElementsAre(0, INT_MAX, INT_MIN, -1, INT_MAX));
  EXPECT_THAT(bench.result({Op(Mov, out(20), in(1, F))}, 5), ElementsAre(0, 3'000'000'000, 0, 0, ~0U));
}

TEST(Floats, RoundAsTheControlRegisterSays) {
  Bench bench;
  bench.set<float>(1, {1, -1}).set<float>(2, {0x1p-30F, -0x1p-30F});
  const unsigned host_mode = _mm_getcsr();
  const auto sums = [&](uint32_t mode) {
    return bench.result<float>({set_control(mode << 4), Op(Add, out(20, F), in(1, F), in(2, F))}, 2);
  };
  EXPECT_THAT(sums(0), ElementsAre(1, -1));
  EXPECT_THAT(sums(1), ElementsAre(1 + 0x1p-23F, -1));
  EXPECT_THAT(sums(2), ElementsAre(1, -1 - 0x1p-23F));
  EXPECT_EQ(_mm_getcsr() & _MM_ROUND_MASK, host_mode & _MM_ROUND_MASK);
}

TEST(Floats, DenormalsAreFlushedUnlessKept) {
  const auto doubled = [](const char* gpu, uint32_t control) {
    return Bench(gpu)
        .set<uint32_t>(1, {0x80000001})
        .result({set_control(control), Op(Mul, out(20, F), in(1, F), isa::immediate(2.0F))}, 1)[0];
  };
  EXPECT_EQ(doubled("skl", 0), 0x80000000);
  EXPECT_EQ(doubled("skl", 0x80), 0x80000002);
  EXPECT_EQ(doubled("ivb", 0x80), 0x80000000);
}

TEST(Floats, MinAndMaxPassOverNan) {
  Bench bench;
  bench.set<float>(1, {NAN, 1, 2}).set<float>(2, {3, NAN, 4});
  const Op select(Sel, out(20, F), in(1, F), in(2, F));
  EXPECT_THAT(bench.result<float>({select.testing(Condition::Less)}, 3), ElementsAre(3, 1, 2));
  EXPECT_THAT(bench.result<float>({select.testing(Condition::GreaterEqual)}, 3), ElementsAre(3, 1, 4));
}

TEST(Floats, MadIsFusedFromGen8) {
  const auto residue = [](const char* gpu) {
    return Bench(gpu)
        .set<float>(1, {-1})
        .set<float>(2, {1 + 0x1p-13F})
        .set<float>(3, {1 - 0x1p-13F})
        .result<float>({Op(Mad, out(20, F), in(1, F), in(2, F), in(3, F))}, 1)[0];
  };
  EXPECT_EQ(residue("skl"), -0x1p-26F);
  EXPECT_EQ(residue("icl"), -0x1p-26F);
  EXPECT_EQ(residue("ivb"), 0);
}

TEST(Floats, AHalfMadRoundsOnce) {
  // 3 * 683 = 2049 lies halfway between two halves. The tiny addend, which a float would lose, decides.
  Bench bench;
  bench.set<uint16_t>(1, {0x0001}).set<uint16_t>(2, {0x4200}).set<uint16_t>(3, {0x6156});
  EXPECT_THAT(bench.result<uint16_t>({set_control(0x400), Op(Mad, out(20, HF), in(1, HF), in(2, HF), in(3, HF))}, 1),
              ElementsAre(0x6801));
}

TEST(ExtendedMath, IsInexactWithinItsBound) {
  struct Case {
    MathFunction function;
    double (*exact)(double);
    double ulps;
  };
  for (const Case& tested : {Case{MathFunction::Inv, [](double x) { return 1 / x; }, 1},
                             Case{MathFunction::Sqrt, [](double x) { return std::sqrt(x); }, 1},
                             Case{MathFunction::Exp, [](double x) { return std::exp2(x); }, 2}}) {
    double worst = 0;
    for (int batch = 0; batch < 20; ++batch) {
      std::vector<float> operands(8);
      for (int lane = 0; lane < 8; ++lane) operands[lane] = 0.1F + 0.37F * static_cast<float>(batch * 8 + lane);
      const auto results = Bench().set(1, operands).result<float>({math(tested.function, out(20, F), in(1, F))});
      for (int lane = 0; lane < 8; ++lane) {
        const double exact = tested.exact(operands[lane]);
        worst = std::max(worst, std::abs(results[lane] - exact) / std::ldexp(1, std::ilogb(exact) - 23));
      }
    }
    EXPECT_GT(worst, 0.55 * tested.ulps);
    EXPECT_LE(worst, tested.ulps);
  }
}

TEST(ExtendedMath, IntegerDivisionTruncatesAndNeverTraps) {
  Bench bench;
  bench.set<int32_t>(1, {-7, 7, INT_MIN, 1}).set<int32_t>(2, {2, -2, -1, 0});
  EXPECT_THAT(bench.result<int32_t>({math(MathFunction::IntQuotient, out(20, D), in(1, D), in(2, D))}, 3),
              ElementsAre(-3, -3, INT_MIN));
  EXPECT_THAT(bench.result<int32_t>({math(MathFunction::IntRemainder, out(20, D), in(1, D), in(2, D))}, 3),
              ElementsAre(-1, 1, 0));
}

}  // namespace
}  // namespace cruller::sim::eu
