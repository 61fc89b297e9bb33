// Branches, messages and the scheduling of threads.
#include "utests/sim/eu/bench.h"

namespace cruller::sim::eu {
namespace {

using enum Opcode;
using enum Type;
using hw::SharedFunction;
using isa::Condition;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

const std::vector<uint32_t> kCount = {0, 1, 2, 3, 4, 5, 6, 7};
const Op kClear(Mov, out(20), number(0));

Op count(unsigned amount) { return Op(Add, out(20), in(20), number(amount)); }
Op compare(Operand a, Condition condition, Operand b) {
  return Op(Cmp, isa::null_destination(), a, b).testing(condition).switching();
}

Op untyped(msg::Port1 type, unsigned payload, uint8_t surface = 0) {
  const bool writes = type == msg::Port1::UntypedWrite;
  return send(SharedFunction::DataPort1,
              msg::lengths(1 + writes, !writes) | msg::kType(type) | msg::first_channels(1) |
                  msg::kUntypedSimd(msg::UntypedSimd::Simd8) | msg::kSurface(surface),
              payload, writes ? isa::null_destination() : out(20));
}
Op load(unsigned payload, uint8_t surface = 0) { return untyped(msg::Port1::UntypedRead, payload, surface); }
Op store(unsigned payload, uint8_t surface = 0) { return untyped(msg::Port1::UntypedWrite, payload, surface); }

Op increment(unsigned payload) {
  return send(SharedFunction::DataPort1,
              msg::lengths(1, 0) | msg::kType(msg::Port1::UntypedAtomic) | msg::kUntypedAtomicSimd8(1) |
                  msg::kAtomicOperation(msg::Atomic::Increment),
              payload);
}

Op scratch_read(unsigned offset_registers) {
  return send(SharedFunction::DataPort0,
              msg::lengths(1, 1, true) | msg::kIsScratch(1) | msg::kScratchOffsetRegisters(offset_registers), 0,
              out(20));
}

Op changed(const Op& op, uint32_t flipped) {
  return op.with([&](Op& o) { o.message.descriptor ^= flipped; });
}

const Op kBarrierHeader = Op(And, out(30), isa::scalar(0, 2, UD), number(0x8f000000)).unmasked();
const Op kSignal = send(SharedFunction::Gateway, msg::kBarrierDescriptor, 30).once();
const Op kWait =
    Op(Wait, isa::reg(isa::File::Notification, 0, 0, UD, isa::stride(1)), isa::reg(isa::File::Notification, 0, 0, UD))
        .once();

TEST(Branches, IfAndElseDivideTheLanes) {
  for (const char* gpu : {"ivb", "skl", "icl"}) {
    EXPECT_THAT(
        Bench(gpu).set(1, kCount).result({kClear, compare(in(1), Condition::Less, number(3)), branch(If, 3, 4).when(),
                                          count(1), branch(Else, 2, 2), count(2), branch(Endif, 1), count(10)}),
        ElementsAre(11, 11, 11, 12, 12, 12, 12, 12));
  }
}

TEST(Branches, LanesLeaveALoopOneByOne) {
  EXPECT_THAT(Bench().set(1, kCount).result(
                  {kClear, compare(in(20), Condition::Equal, in(1)), branch(Break, 3, 3).when(), count(1),
                   compare(in(20), Condition::Less, number(5)), branch(While, -4).when(), count(10)}),
              ElementsAre(10, 11, 12, 13, 14, 15, 15, 15));
}

TEST(Branches, AForwardGotoChangesSenseOnGen11) {
  const std::vector<Op> body = {kClear, compare(in(1), Condition::Less, number(3)), branch(Goto, 2, 2).when(), count(1),
                                branch(Join, 1)};
  EXPECT_THAT(Bench("skl").set(1, kCount).result(body), ElementsAre(1, 1, 1, 0, 0, 0, 0, 0));
  EXPECT_THAT(Bench("icl").set(1, kCount).result(body), ElementsAre(0, 0, 0, 1, 1, 1, 1, 1));
}

TEST(Branches, ABackwardGotoLoops) {
  const Op back = branch(Goto, 1, -2).when().with([](Op& op) { op.branch_control = true; });
  EXPECT_THAT(
      Bench().set(1, kCount).result({kClear, count(1), compare(in(20), Condition::Less, in(1)), back, branch(Join, 1)}),
      ElementsAre(1, 1, 2, 3, 4, 5, 6, 7));
}

TEST(Branches, ACallReturnsToTheLanesThatStayed) {
  const Op call = branch(Call, 2).when().with([](Op& op) { op.dst = out(30); });
  const Op ret(Ret, isa::null_destination(), isa::source(30, 0, UD, {2, 2, 1}));
  EXPECT_THAT(Bench().set(1, kCount).result({kClear, compare(in(1), Condition::Less, number(2)), call,
                                             branch(Jmpi, 3).once(), count(1), ret, count(10)}),
              ElementsAre(11, 11, 10, 10, 10, 10, 10, 10));
}

TEST(Branches, AJipPastWaitingLanesIsCaught) {
  Bench bench;
  EXPECT_EQ(bench.set(1, kCount).broken_rule({compare(in(1), Condition::Less, number(3)), branch(Goto, 4, 4).when(),
                                              compare(in(1), Condition::Less, number(0)), branch(Goto, 3, 3).when(),
                                              kClear, branch(Join, 1), branch(Join, 1)}),
            "lost-channels");
  EXPECT_THAT(bench.report,
              AllOf(HasSubstr("0xf8"), HasSubstr("instruction: "), HasSubstr("thread: "), HasSubstr("kernel: ")));
}

TEST(Branches, MalformedOnesAreCaught) {
  EXPECT_EQ(Bench().broken_rule({branch(Goto, 1, 1).when(), kClear}), "missing-join");
  EXPECT_EQ(Bench().broken_rule({branch(Goto, 1, 1).when().lanes(4), branch(Join, 1)}), "branch-width");
  EXPECT_EQ(Bench().broken_rule({branch(Break, 1, 1), kClear}), "branch-target");
  const Op computed = Op(Jmpi, isa::null_destination(), isa::scalar(1, 0, D)).once();
  EXPECT_EQ(Bench().set<int32_t>(1, {4}).broken_rule({computed}), "branch-target");
}

TEST(DataPort, SurfacesCheckTheirBounds) {
  Bench bench;
  std::iota(bench.buffer().begin(), bench.buffer().end(), 100);
  bench.set<uint32_t>(1, {0, 252, 256, 1U << 31, 8, 8, 8, 12}).set(2, kCount);
  EXPECT_THAT(bench.result({load(1)}), ElementsAre(100, 163, 0, 0, 102, 102, 102, 103));
  bench.run({store(1)});
  EXPECT_THAT(bench.buffer().first(4), ElementsAre(0, 101, 6, 7));
  EXPECT_THAT(bench.buffer().last(2), ElementsAre(1, 164));
}

TEST(DataPort, APackedReadStopsAtTheEndOfItsSurface) {
  Bench bench;
  std::ranges::fill(bench.buffer(), 1);
  bench.set<uint32_t>(1, {228, 232, 236, 240, 244, 248, 252, 256});
  EXPECT_THAT(bench.result({load(1), load(1)}), ElementsAre(1, 1, 1, 1, 1, 1, 1, 0));
}

TEST(DataPort, TheDescriptorCanComeFromARegister) {
  Bench bench;
  bench.buffer()[0] = 7;
  const Op set =
      Op(Mov, isa::reg(isa::File::Address, 0, 0, UD, isa::stride(1)), number(load(1).message.descriptor)).once();
  const Op indirect = load(1).with(
      [](Op& op) { op.message = {.function = SharedFunction::DataPort1, .descriptor_in_register = true}; });
  EXPECT_THAT(bench.result({set, indirect}, 1), ElementsAre(7));
}

TEST(DataPort, FreshScratchAndLocalMemoryAreGarbage) {
  Bench bench;
  bench.launch.local_memory_bytes = 1024;
  EXPECT_NE(bench.result({scratch_read(31)})[0], 0);
  EXPECT_NE(bench.result({load(1, msg::kLocalMemorySurface)})[0], 0);
}

// Only a jump through a register can reach what was not checked in advance.
TEST(Branches, RunningIntoNoInstructionIsNamed) {
  const Op jump = Op(Opcode::Jmpi, isa::null_destination(), isa::scalar(1, 0, Type::D)).once();
  EXPECT_EQ(Bench().broken_rule({jump, Op(Opcode::Illegal)}), "illegal-instruction");
}

TEST(DataPort, BrokenRulesAreNamed) {
  EXPECT_EQ(Bench().set<uint32_t>(1, {2}).broken_rule({load(1)}), "address-alignment");
  EXPECT_EQ(Bench().broken_rule({changed(load(1), msg::lengths(0, 3))}), "message-length");
  EXPECT_EQ(Bench().broken_rule({changed(scratch_read(0), msg::kHasHeader(1))}), "message-header");
  EXPECT_EQ(Bench().broken_rule({changed(load(1), msg::kDisabledChannels(1))}), "message-kind");
  EXPECT_EQ(Bench().broken_rule({scratch_read(32)}), "scratch-bounds");
  EXPECT_EQ(Bench().broken_rule({load(1, msg::kLocalMemorySurface)}), "no-local-memory");
  Bench image;
  image.set_surface(hw::RenderSurfaceState::Surface2d);
  EXPECT_EQ(image.broken_rule({load(1)}), "surface-kind");
}

TEST(DataPort, ErrataAreEnforced) {
  const uint32_t bytes =
      msg::lengths(1, 1) | msg::kType(msg::Port0::ByteScatteredRead) | msg::kSurface(msg::kStatelessSurface);
  EXPECT_EQ(Bench("bdw").broken_rule({send(SharedFunction::DataPort0, bytes, 1, out(20))}), "stateless-byte-scatter");
  const uint32_t dwords =
      msg::lengths(1, 1) | msg::kType(msg::Port0::DwordScatteredRead) | msg::kDwordScatteredLegacy(1);
  EXPECT_EQ(Bench("byt").broken_rule({send(SharedFunction::ConstantCache, dwords, 1, out(20))}),
            "constant-cache-dwords");

  Bench haswell("hsw");
  haswell.launch.local_memory_bytes = 4096;
  const auto copy_index = [&](Operand from) {
    const Op copy = Op(Mov, isa::reg(isa::File::State, 0, 2, UW, isa::stride(1)), from).once().switching();
    return haswell.broken_rule({copy, load(1, msg::kLocalMemorySurface)});
  };
  EXPECT_EQ(copy_index(isa::scalar(0, 1, UW)), "");
  EXPECT_EQ(copy_index(isa::scalar(0, 0, UW)), "local-memory-index-value");
}

TEST(Threads, AllPassABarrierTogether) {
  Bench bench;
  bench.launch.threads_per_group = 5;
  bench.launch.barrier_enabled = true;
  // Each thread adds what it sees after the barrier to a second counter.
  const uint32_t add = msg::lengths(2, 0) | msg::kType(msg::Port1::UntypedAtomic) | msg::kUntypedAtomicSimd8(1) |
                       msg::kAtomicOperation(msg::Atomic::Add);
  bench.run({increment(1), kBarrierHeader, kSignal, kWait, load(1), Op(Mov, out(19), number(4)),
             send(SharedFunction::DataPort1, add, 19)});
  EXPECT_THAT(bench.buffer().first(2), ElementsAre(40, 40 * 40));
}

TEST(Threads, MisusedBarriersAndEndsAreCaught) {
  Bench bench;
  bench.launch.threads_per_group = 2;
  EXPECT_EQ(bench.broken_rule({kBarrierHeader, kSignal, kWait}), "barrier-disabled");
  bench.launch.barrier_enabled = true;
  EXPECT_EQ(bench.broken_rule({Op(Mov, out(30), number(0)), kSignal, kWait}), "barrier-id");
  EXPECT_EQ(bench.broken_rule({kBarrierHeader, kSignal, kSignal, kWait}), "barrier-order");
  EXPECT_EQ(bench.broken_rule({Op(Mov, out(127), number(0)), end_of_thread()}), "end-of-thread");
  EXPECT_THAT(bench.run({kWait}).hang, HasSubstr("barrier"));
}

TEST(Threads, AnEndlessLoopIsAHang) {
  Bench bench;
  bench.launch.group_limit = {50, 1, 1};
  bench.launch.options.hang_instructions = 1 << 20;
  EXPECT_THAT(bench.run({count(1), branch(While, -1)}).hang, HasSubstr("no thread has ended"));
}

TEST(Threads, GroupsThatWaitForEachOtherFinish) {
  for (const unsigned host_threads : {1, 3}) {
    Bench bench;
    bench.launch.threads_per_group = 4;
    bench.launch.group_limit = {2, 2, 2};
    bench.launch.options.host_threads = host_threads;
    EXPECT_EQ(
        bench
            .run({increment(1), load(1), compare(in(20), Condition::Less, number(8 * 4 * 8)), branch(While, -2).when()})
            .hang,
        "");
  }
}

TEST(Threads, EveryEnabledLaneOfEveryGroupRunsOnce) {
  Bench bench;
  bench.launch.threads_per_group = 3;
  bench.launch.right_mask = 0x7;
  bench.launch.group_limit = {101, 7, 9};
  bench.launch.options.host_threads = 2;
  bench.launch.wants_stats = true;
  const Counters counters = bench.run({increment(1)}).counters;
  constexpr unsigned kGroups = 101 * 7 * 9;
  EXPECT_EQ(bench.buffer()[0], kGroups * 19);
  EXPECT_EQ(counters.threads, kGroups * 3);
  EXPECT_EQ(counters.instructions, kGroups * 3 * 8);
  EXPECT_EQ(counters.messages, kGroups * 3 * 3);
}

TEST(Threads, GetTheHighestIdsFirst) {
  EXPECT_EQ(Bench().result({Op(And, out(20), isa::scalar(0, 5, UD), number(0x3ff))})[0], 31);
}

TEST(Threads, OneCanBeTraced) {
  Bench bench;
  bench.launch.options.traced_thread = 0;
  testing::internal::CaptureStderr();
  bench.run({Op(Mov, out(20), number(0xabc))});
  EXPECT_THAT(testing::internal::GetCapturedStderr(), AllOf(HasSubstr("000000ff L0:"), HasSubstr("r20 00000abc")));
}

}  // namespace
}  // namespace cruller::sim::eu
