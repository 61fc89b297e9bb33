// The figures here follow by hand from docs/timing-model.md. They pin the model.
#include <gtest/gtest.h>

#include "sim/timing/clocks.h"

namespace cruller::sim::timing {
namespace {

using namespace isa;
using enum Type;
using Program = std::vector<Instruction>;

constexpr hw::Topology kOneSubslice{.slices = 1, .subslices_per_slice = 1, .eus_per_subslice = 8, .threads_per_eu = 7};

Instruction add(unsigned dst, unsigned src, uint8_t size = 8, Type type = F) {
  return {.opcode = Opcode::Add,
          .exec_size = size,
          .dst = destination(dst, 0, type),
          .src = {source(src, 0, type), source(src, 0, type)}};
}

Instruction load(unsigned dst, uint8_t surface = 0) {
  return {.opcode = Opcode::Send,
          .exec_size = 16,
          .message = {.function = hw::SharedFunction::DataPort1, .descriptor = hw::msg::lengths(2, 4) | surface},
          .dst = destination(dst, 0, UD),
          .src = {source(100, 0, UD)}};
}

LaunchClock launch(const std::vector<Program>& threads, unsigned groups = 1, uint32_t lines = 0) {
  LaunchClock clock;
  ThreadClock thread;
  for (unsigned group = 0; group < groups; ++group) {
    for (const Program& program : threads) {
      for (const Instruction& instruction : program)
        thread.step(cost_of(instruction), instruction.is(kSend) ? lines : 0);
      clock.end_thread(thread);
    }
    clock.end_group();
  }
  return clock;
}

uint64_t cycles(const Program& program, uint32_t lines = 0) {
  return launch({program}, 1, lines).modelled_cycles(kOneSubslice, 0) - kThreadStartCycles;
}

TEST(IssueCycles, FollowWidthAndPayload) {
  EXPECT_EQ(cost_of(add(2, 4, 1)).issue_cycles, 2);
  EXPECT_EQ(cost_of(add(2, 4, 16)).issue_cycles, 4);
  EXPECT_EQ(cost_of(add(2, 4, 16, HF)).issue_cycles, 2);
  EXPECT_EQ(cost_of(add(2, 4, 8, DF)).issue_cycles, 4);
  Instruction divide = add(2, 4, 16);
  divide.opcode = Opcode::Math;
  divide.math = MathFunction::Fdiv;
  EXPECT_EQ(cost_of(divide).issue_cycles, 8);
  EXPECT_EQ(cost_of(load(2)).issue_cycles, 8);
}

TEST(ModelledCycles, AnInstructionWaitsForItsOperands) {
  EXPECT_EQ(cycles({add(2, 4), add(3, 4)}), 4U);
  EXPECT_EQ(cycles({add(2, 4), add(3, 2)}), 16U);
  EXPECT_EQ(cycles({load(2), add(10, 5)}), 210U);
  EXPECT_EQ(cycles({load(2), add(10, 5)}, 16), 242U);
  EXPECT_EQ(cycles({load(2, hw::msg::kLocalMemorySurface), add(10, 5)}), 60U);
  EXPECT_EQ(cycles({load(2), load(6), add(10, 2), add(11, 6)}), 218U) << "loads overlap";
}

TEST(ModelledCycles, APredicateWaitsForItsFlag) {
  Instruction sets = add(2, 4);
  sets.condition = Condition::Less;
  Instruction uses = add(3, 4);
  uses.predicate = Predicate::Normal;
  EXPECT_EQ(cycles({sets, uses}), 16U);
  uses.flag = 1;
  EXPECT_EQ(cycles({sets, uses}), 4U);
}

TEST(ModelledCycles, ABarrierWaitsForTheSlowestThread) {
  const Instruction wait{.opcode = Opcode::Wait};
  const Program early = {load(2), add(10, 2), wait};
  const Program late = {wait, load(2), add(10, 2)};
  EXPECT_EQ(launch({early, late}).modelled_cycles(kOneSubslice, 0), kThreadStartCycles + 212 + 50 + 210);
}

TEST(ModelledCycles, ResidentThreadsHideLatencyUntilLocalMemoryRunsOut) {
  const LaunchClock clock = launch({{load(2), add(10, 2)}}, 112);
  EXPECT_EQ(clock.modelled_cycles(kOneSubslice, 0), 2 * 274U);
  EXPECT_EQ(clock.modelled_cycles(kOneSubslice, 32768), 56 * 274U);
}

TEST(ModelledCycles, IssueAndBandwidthAreLimitsToo) {
  Program busy;
  for (unsigned i = 0; i < 100; ++i) busy.push_back(add(10 + i % 8 * 2, 4, 16));
  EXPECT_EQ(launch({busy}, 56).modelled_cycles(kOneSubslice, 0), 56 * 400U / 16);
  EXPECT_EQ(launch({{load(2)}}, 56, 16).modelled_cycles(kOneSubslice, 0), 56 * 16U);
}

TEST(ModelledCycles, DoNotDependOnWhichHostThreadRanAGroup) {
  const Program program = {load(2), add(10, 2)};
  LaunchClock merged = launch({program}, 100, 3);
  merged.merge(launch({program}, 200, 3));
  EXPECT_EQ(merged.modelled_cycles(kOneSubslice, 0), launch({program}, 300, 3).modelled_cycles(kOneSubslice, 0));
  EXPECT_EQ(merged.issue_cycles(), 3000U);
}

}  // namespace
}  // namespace cruller::sim::timing
