// Each batch rule, tripped by a batch that is one change away from a good one.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstring>
#include <functional>
#include <string>

#include "hw/registers.h"
#include "hw/state.h"
#include "sim/commands/streamer.h"
#include "sim/rules/cache_rules.h"
#include "sim/rules/violation.h"

namespace cruller::sim {
namespace {

using namespace hw;
using Descriptor = InterfaceDescriptorData;
using Sba = StateBaseAddress;
using Flags = std::initializer_list<FieldOf<PipeControl>>;

constexpr uint64_t kBatch = 0x10000;
constexpr uint64_t kState = 0x20000;
constexpr uint64_t kData = 0x30000;
constexpr uint64_t kScratch = 0x100000;
constexpr auto kStall = PipeControl::kCommandStreamerStallEnable;
constexpr auto kFlush = PipeControl::kDcFlushEnable;

Packed<PipeControl> control(Flags flags, Isa isa = Isa::Gen9) {
  Packed<PipeControl> command(isa);
  for (const auto& flag : flags) command.set(flag, 1);
  return command;
}

std::string broken_rule(const std::function<void()>& action, std::string* text = nullptr) {
  try {
    action();
  } catch (const Violation& violation) {
    if (text != nullptr) *text = violation.what();
    return std::string(violation.rule().name);
  }
  return "none";
}

struct Rig {
  explicit Rig(std::string_view gpu = "skl", bool execute = false)
      : machine({.device = find_device(gpu), .execute = execute}) {
    for (const auto& modify : {Sba::kGeneralStateBaseAddressModifyEnable, Sba::kDynamicStateBaseAddressModifyEnable,
                               Sba::kSurfaceStateBaseAddressModifyEnable, Sba::kInstructionBaseAddressModifyEnable,
                               Sba::kGeneralStateBufferSizeModifyEnable, Sba::kDynamicStateBufferSizeModifyEnable}) {
      bases.set(modify, 1);
    }
    bases.set(Sba::kDynamicStateBaseAddress, kState).set(Sba::kDynamicStateBufferSize, 1);
    bases.set(Sba::kGeneralStateBufferSize, 0xfffff);
    vfe.set(MediaVfeState::kGpgpuMode, 1).set(MediaVfeState::kNumberOfUrbEntries, 1);
    vfe.set(MediaVfeState::kCurbeAllocationSize, 4);
    descriptor.set(Descriptor::kNumberOfThreadsInGpgpuThreadGroup, 1);
    walker.set(GpgpuWalker::kThreadGroupIdXDimension, 1).set(GpgpuWalker::kThreadGroupIdYDimension, 1);
    walker.set(GpgpuWalker::kThreadGroupIdZDimension, 1);
  }

  template <typename L>
  Packed<L> make() const {
    return Packed<L>(machine.isa);
  }

  template <typename L>
  Rig& emit(const Packed<L>& command) {
    words.insert(words.end(), command.dwords().begin(), command.dwords().end());
    return *this;
  }

  Rig& pipe(Flags flags) { return emit(control(flags, machine.isa)); }
  Rig& invalidate() {
    return pipe({PipeControl::kStateCacheInvalidationEnable, PipeControl::kInstructionCacheInvalidateEnable});
  }
  Rig& select(PipelineSelect::Pipeline pipeline = PipelineSelect::Gpgpu) {
    return emit(
        make<PipelineSelect>().set(PipelineSelect::kMaskBits, 3).set(PipelineSelect::kPipelineSelection, pipeline));
  }
  Rig& load(uint32_t offset, uint32_t value) {
    return emit(make<MiLoadRegisterImm>()
                    .set(MiLoadRegisterImm::kRegisterOffset, offset)
                    .set(MiLoadRegisterImm::kDataDword, value));
  }
  Rig& load_descriptor() {
    return emit(
        make<MediaInterfaceDescriptorLoad>().set(MediaInterfaceDescriptorLoad::kInterfaceDescriptorTotalLength, 32));
  }
  Rig& load_curbe(unsigned bytes, unsigned offset = 64) {
    return emit(make<MediaCurbeLoad>()
                    .set(MediaCurbeLoad::kCurbeTotalDataLength, bytes)
                    .set(MediaCurbeLoad::kCurbeDataStartAddress, offset));
  }
  Rig& set_up() { return select().emit(bases).emit(vfe); }
  Rig& launch() { return load_descriptor().emit(walker).emit(make<MediaStateFlush>()); }
  Rig& signal(Flags flags, uint64_t value = 1) {
    return emit(control(flags, machine.isa)
                    .set(PipeControl::kPostSyncOperation, PipeControl::WriteImmediateData)
                    .set(PipeControl::kAddress, kData)
                    .set(PipeControl::kImmediateData, value));
  }

  // Submits what has been emitted, and gives the name of the rule that it breaks.
  std::string run() {
    emit(make<MiBatchBufferEnd>());
    std::vector<uint32_t> batch = std::exchange(words, {});
    descriptor.write(heap.data());
    const auto bind = [](uint64_t address, auto& memory) {
      return Binding{{address, memory.size() * sizeof memory[0], reinterpret_cast<std::byte*>(memory.data())}};
    };
    AddressSpace memory({bind(kBatch, batch), bind(kState, heap), bind(kData, data), bind(kScratch, scratch)});
    return broken_rule([&] { run_batch(machine, state, memory, {kBatch, privileged}, launches); }, &report);
  }

  Machine machine;
  ContextState state;
  uint64_t launches = 0;
  bool privileged = true;
  std::string report;
  std::vector<uint32_t> words;
  std::vector<uint32_t> heap = std::vector<uint32_t>(2048);
  std::vector<uint32_t> data = std::vector<uint32_t>(16);
  std::vector<std::byte> scratch;
  Packed<Sba> bases = make<Sba>();
  Packed<MediaVfeState> vfe = make<MediaVfeState>();
  Packed<Descriptor> descriptor = make<Descriptor>();
  Packed<GpgpuWalker> walker = make<GpgpuWalker>();
};

TEST(Layout, PacksAsIntelsDriverDoes) {
  const auto tag = control({kStall, kFlush, PipeControl::kNotifyEnable})
                       .set(PipeControl::kPostSyncOperation, PipeControl::WriteImmediateData)
                       .set(PipeControl::kAddress, 0xffff'8001'2345'6000)
                       .set(PipeControl::kImmediateData, 7);
  EXPECT_THAT(std::vector(tag.dwords().begin(), tag.dwords().end()),
              testing::ElementsAre(0x7a000004, 0x104120, 0x23456000, 0x8001, 7, 0));
}

TEST(Layout, RefusesWhatDoesNotFit) {
  EXPECT_THROW(control({}).set(PipeControl::kPostSyncOperation, 4), std::out_of_range);
  EXPECT_THROW(control({}).set(PipeControl::kAddress, 2), std::out_of_range);
  EXPECT_THROW(control({}, Isa::Gen7).set(PipeControl::kAddress, uint64_t{1} << 32), std::out_of_range);
}

TEST(Streamer, GoodBatchesPassOnEveryFamilyAndStateOutlivesThem) {
  for (const Platform& platform : platforms()) {
    Rig rig(platform.short_name);
    EXPECT_EQ(rig.set_up().launch().launch().pipe({kStall, kFlush}).signal({kStall}, 0x5'0000'0009).run(), "none");
    EXPECT_EQ(rig.launch().run(), "none");
    EXPECT_EQ(rig.launches, 3U) << platform.name;
    EXPECT_EQ(rig.data[0], 9U);
    EXPECT_EQ(rig.data[1], 5U);
  }
}

TEST(Streamer, ASecondLevelBatchReturns) {
  Rig rig;
  rig.make<MiStoreDataImm>()
      .set(MiStoreDataImm::kAddress, kData)
      .set(MiStoreDataImm::kImmediateData, 3)
      .write(&rig.heap[64]);
  rig.make<MiBatchBufferEnd>().write(&rig.heap[68]);
  rig.emit(rig.make<MiBatchBufferStart>()
               .set(MiBatchBufferStart::kAddressSpaceIndicator, 1)
               .set(MiBatchBufferStart::kSecondLevelBatchBuffer, 1)
               .set(MiBatchBufferStart::kBatchBufferStartAddress, kState + 256));
  rig.emit(rig.make<MiLoadRegisterMem>()
               .set(MiLoadRegisterMem::kRegisterAddress, kGeneralPurposeRegisters)
               .set(MiLoadRegisterMem::kMemoryAddress, kData));
  rig.emit(rig.make<MiStoreRegisterMem>()
               .set(MiStoreRegisterMem::kRegisterAddress, kGeneralPurposeRegisters)
               .set(MiStoreRegisterMem::kMemoryAddress, kData + 8));
  EXPECT_EQ(rig.run(), "none");
  EXPECT_EQ(rig.data[2], 3U);
}

TEST(Streamer, APredicateSkipsAWalker) {
  Rig rig("hsw");
  rig.walker.set(GpgpuWalker::kPredicateEnable, 1);
  const auto differ = rig.make<MiPredicate>()
                          .set(MiPredicate::kCompareOperation, MiPredicate::SourcesEqual)
                          .set(MiPredicate::kLoadOperation, MiPredicate::LoadInverse);
  EXPECT_EQ(rig.set_up().emit(differ).launch().load(kPredicateSource0Register, 1).emit(differ).launch().run(), "none");
  EXPECT_EQ(rig.launches, 1U);
}

// There is no code to run, so the launch that goes first is the one to be blamed.
TEST(Streamer, WalkersWithNoStallBetweenThemRunLastFirst) {
  for (const bool stall : {false, true}) {
    Rig rig("skl", true);
    rig.bases.set(Sba::kInstructionBufferSizeModifyEnable, 1).set(Sba::kInstructionBufferSize, 1);
    rig.set_up().launch().pipe({stall ? kStall : kFlush}).launch();
    EXPECT_EQ(rig.run(), "missing-object");
    EXPECT_THAT(rig.report, testing::HasSubstr(stall ? "launch 1" : "launch 2"));
  }
}

TEST(Streamer, AnEndlessBatchHangs) {
  Rig rig;
  rig.emit(rig.make<MiBatchBufferStart>()
               .set(MiBatchBufferStart::kAddressSpaceIndicator, 1)
               .set(MiBatchBufferStart::kBatchBufferStartAddress, kBatch));
  EXPECT_THROW(rig.run(), GpuHang);
}

TEST(BatchRules, Commands) {
  Rig rig;
  rig.words = {mi_header(0x3f)};
  EXPECT_EQ(rig.run(), "unsupported");
  EXPECT_EQ(rig.emit(control({}, Isa::Gen7)).run(), "command-length");
  EXPECT_EQ(rig.signal({PipeControl::kDestinationAddressType}).run(), "privileged-command");
  EXPECT_EQ(rig.emit(rig.make<MiStoreDataImm>().set(MiStoreDataImm::kAddress, 0x9000)).run(), "missing-object");
}

TEST(BatchRules, PipelineSelect) {
  Rig rig;
  EXPECT_EQ(rig.emit(rig.vfe).run(), "gpgpu-pipeline");
  EXPECT_EQ(rig.set_up().launch().select(PipelineSelect::ThreeD).run(), "flush-before-select");
  EXPECT_EQ(rig.launch().pipe({kStall, kFlush}).select(PipelineSelect::ThreeD).run(), "flush-before-select");
  EXPECT_EQ(rig.launch().pipe({kStall, kFlush}).invalidate().select(PipelineSelect::ThreeD).run(), "none");
  const auto valid = rig.make<CcStatePointers>().set(CcStatePointers::kColorCalcStatePointerValid, 1);
  EXPECT_EQ(rig.emit(valid).select().run(), "color-state-before-select");
  EXPECT_EQ(rig.emit(rig.make<CcStatePointers>()).select().run(), "none");
}

TEST(BatchRules, StallsBeforeStateChanges) {
  Rig rig;
  EXPECT_EQ(rig.set_up().launch().emit(rig.vfe).run(), "stall-before-vfe");
  EXPECT_EQ(rig.launch().pipe({kStall}).emit(rig.vfe).run(), "none");
  EXPECT_EQ(rig.launch().pipe({kStall}).load(L3Control::kOffset, 0x80000340).run(), "flush-before-l3");
  EXPECT_EQ(rig.launch().pipe({kStall, kFlush}).load(L3Control::kOffset, 0x80000340).run(), "none");
  EXPECT_EQ(rig.launch().pipe({kFlush}).emit(rig.bases).run(), "flush-before-base-address");
  EXPECT_EQ(rig.emit(rig.walker).run(), "media-flush-after-walker");
}

TEST(BatchRules, InvalidationAfterABaseMoves) {
  for (const auto& base : {Sba::kSurfaceStateBaseAddress, Sba::kInstructionBaseAddress}) {
    Rig rig;
    rig.set_up().launch().pipe({kStall, kFlush});
    EXPECT_EQ(rig.emit(rig.bases.set(base, 0x5000)).launch().run(), "invalidate-after-base-address");
    EXPECT_EQ(rig.launch().pipe({kStall, kFlush}).emit(rig.bases.set(base, 0x6000)).invalidate().launch().run(),
              "none");
  }
}

TEST(BatchRules, PipeControlErrata) {
  EXPECT_EQ(Rig("chv").pipe({kStall}).run(), "stall-needs-companion");
  EXPECT_EQ(Rig("skl").pipe({kStall}).run(), "none");
  EXPECT_EQ(Rig("ivb").pipe({kFlush}).pipe({kFlush}).pipe({kFlush}).pipe({kFlush}).run(), "fourth-pipe-control");
  EXPECT_EQ(Rig("ivb").pipe({kFlush}).pipe({kFlush}).pipe({kFlush}).invalidate().run(), "none");
  EXPECT_EQ(Rig("skl").set_up().launch().signal({kStall, kFlush}).run(), "stall-before-post-sync");
  EXPECT_EQ(Rig("icl").set_up().launch().signal({kStall, kFlush}).run(), "none");
}

TEST(DispatchRules, StateMustBeThere) {
  Rig rig;
  EXPECT_EQ(rig.select().launch().run(), "missing-state");
  EXPECT_EQ(rig.emit(rig.bases).launch().run(), "missing-state");
  EXPECT_EQ(rig.emit(rig.make<MediaVfeState>()).run(), "vfe-state");
  rig.walker.set(GpgpuWalker::kInterfaceDescriptorOffset, 1);
  EXPECT_EQ(rig.set_up().launch().run(), "missing-state");
}

TEST(DispatchRules, Constants) {
  Rig rig;
  rig.descriptor.set(Descriptor::kConstantUrbEntryReadLength, 1).set(Descriptor::kCrossThreadConstantDataReadLength, 2);
  EXPECT_EQ(rig.set_up().load_curbe(96).launch().run(), "none");
  EXPECT_EQ(rig.load_curbe(64).launch().run(), "constant-size");
  EXPECT_EQ(rig.load_curbe(160).run(), "constant-size");
  EXPECT_EQ(rig.load_curbe(96, 4096 - 64).run(), "heap-bounds");
  EXPECT_EQ(rig.load_curbe(96, 8).run(), "heap-bounds");
}

TEST(DispatchRules, Groups) {
  Rig rig("bxt");
  rig.walker.set(GpgpuWalker::kThreadWidthCounterMaximum, 35);
  EXPECT_EQ(rig.set_up().launch().run(), "none");
  rig.descriptor.set(Descriptor::kBarrierEnable, 1);
  EXPECT_EQ(rig.launch().run(), "group-size");
  rig.descriptor.set(Descriptor::kNumberOfThreadsInGpgpuThreadGroup, 37);
  rig.walker.set(GpgpuWalker::kThreadWidthCounterMaximum, 36);
  EXPECT_EQ(rig.launch().run(), "group-size");

  Rig old("ivb");
  old.walker.set(GpgpuWalker::kThreadGroupIdYDimension, 0);
  EXPECT_EQ(old.set_up().launch().run(), "empty-walker");
}

TEST(DispatchRules, ScratchCoversTheHighestThreadId) {
  Rig rig("hsw");
  rig.vfe.set(MediaVfeState::kScratchSpaceBasePointer, kScratch);
  rig.scratch.resize(rig.machine.device.topology.threads() * 2048UL);
  EXPECT_EQ(rig.set_up().launch().run(), "scratch-size");
  rig.scratch.resize(rig.machine.device.topology.subslices() * 128 * 2048UL);
  EXPECT_EQ(rig.launch().run(), "none");
  EXPECT_EQ(rig.emit(rig.vfe.set(MediaVfeState::kPerThreadScratchSpace, 11)).run(), "scratch-size");
}

TEST(DispatchRules, LocalMemory) {
  Rig rig("bdw");
  rig.descriptor.set(Descriptor::kSharedLocalMemorySize, 1);
  EXPECT_EQ(rig.set_up().launch().run(), "local-memory-in-l3");
  EXPECT_EQ(rig.load(L3Control::kOffset, 0x60000321).launch().run(), "none");
  EXPECT_EQ(rig.emit(rig.bases.set(Sba::kGeneralStateBufferSize, 0)).launch().run(), "general-state-size");
  rig.descriptor.set(Descriptor::kSharedLocalMemorySize, 3);
  EXPECT_EQ(rig.launch().run(), "local-memory-size");
}

TEST(DispatchRules, AnUnprivilegedBatchLosesItsRegisterWrites) {
  Rig rig("ivb");
  rig.descriptor.set(Descriptor::kSharedLocalMemorySize, 1);
  rig.privileged = false;
  EXPECT_EQ(rig.set_up().load(L3Control2::kOffset, 0x21).launch().run(), "local-memory-in-l3");
  rig.privileged = true;
  EXPECT_EQ(rig.load(L3Control2::kOffset, 0x21).launch().run(), "none");
}

TEST(DispatchRules, L3HoldsWhatIsAskedOfIt) {
  Rig rig("bxt");
  EXPECT_EQ(rig.set_up().load(L3Control::kOffset, 0x80000341).launch().run(), "l3-partitions");
  EXPECT_EQ(rig.load(L3Control::kOffset, 0x60000321).launch().run(), "none");
  EXPECT_EQ(rig.emit(rig.vfe.set(MediaVfeState::kUrbEntryAllocationSize, 2020)).launch().run(), "urb-size");
  EXPECT_EQ(Rig("hsw").set_up().load(L3Control2::kOffset, 0x02040041).launch().run(), "l3-partitions");
}

TEST(DispatchRules, Errata) {
  EXPECT_EQ(Rig("hsw").set_up().load(Scratch1::kOffset, 0).launch().run(), "l3-atomics");
  Rig rig("glk");
  rig.descriptor.set(Descriptor::kBarrierEnable, 1);
  EXPECT_EQ(rig.set_up().load(SliceCommonEcoChicken1::kOffset, 0x800080).launch().run(), "barrier-mode");
  EXPECT_EQ(rig.load(SliceCommonEcoChicken1::kOffset, 0x800000).launch().run(), "none");
}

struct CacheRules : testing::Test {
  // A kernel that makes one access, and changes the memory if that is a write.
  std::string launch(Access access, bool changes = true) {
    return broken_rule([&] {
      caches.before_launch();
      std::byte* bytes = memory.range(kData, sizeof image, access).host;
      if (is_write(access) && changes) bytes[5] = ~bytes[5];
      caches.after_launch(memory.take_uses());
    });
  }

  std::byte image[64] = {};
  AddressSpace memory{{{{kData, sizeof image, image}}}};
  CacheChecker caches;
};

TEST_F(CacheRules, TheSamplerNeedsWritesFlushed) {
  launch(Access::DataWrite);
  EXPECT_EQ(launch(Access::DataRead), "none");
  EXPECT_EQ(launch(Access::Sampler), "unflushed-data");
  caches.flush(control({kFlush}));
  EXPECT_EQ(launch(Access::Sampler), "none");
}

TEST_F(CacheRules, ReadOnlyCachesGoStale) {
  for (const Access access : {Access::Sampler, Access::Constant, Access::State, Access::Instruction}) {
    launch(access);
    launch(Access::DataWrite, false);
    caches.flush(control({kFlush}));
    EXPECT_EQ(launch(access), "none");
    launch(Access::DataWrite);
    caches.flush(control({kFlush}));
    EXPECT_EQ(launch(access), "stale-cache");
    caches.invalidate(
        control({PipeControl::kTextureCacheInvalidationEnable, PipeControl::kStateCacheInvalidationEnable,
                 PipeControl::kConstantCacheInvalidationEnable, PipeControl::kInstructionCacheInvalidateEnable}));
    EXPECT_EQ(launch(access), "none");
  }
}

TEST_F(CacheRules, TheCpuIsToldOnlyAfterAFlush) {
  launch(Access::RenderWrite);
  caches.flush(control({kFlush}));
  EXPECT_EQ(broken_rule([&] { caches.check_signal(); }), "signal-before-flush");
  caches.flush(control({PipeControl::kRenderTargetCacheFlushEnable}));
  EXPECT_EQ(broken_rule([&] { caches.check_signal(); }), "none");
}

TEST_F(CacheRules, ReadOnlyObjectsAreNotWritten) {
  AddressSpace guarded({{{kData, sizeof image, image}, 1, true}});
  EXPECT_EQ(broken_rule([&] { guarded.object_at(kData, Access::DataRead); }), "none");
  EXPECT_EQ(broken_rule([&] { guarded.object_at(kData, Access::DataWrite); }), "read-only-object");
}

}  // namespace
}  // namespace cruller::sim
