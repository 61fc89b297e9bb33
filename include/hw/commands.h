// The render engine's commands that compute work uses. Source: Mesa, src/intel/genxml/gen{7,75,8,9,11}.xml.
#pragma once

#include <cstdint>

#include "hw/layout.h"

namespace cruller::hw {

constexpr uint32_t mi_header(uint32_t opcode) { return opcode << 23; }
constexpr uint32_t render_header(uint32_t pipeline, uint32_t opcode, uint32_t sub_opcode) {
  return 3U << 29 | pipeline << 27 | opcode << 24 | sub_opcode << 16;
}

// MI_NOOP
struct MiNoop : Layout<MiNoop> {
  static constexpr uint32_t kHeader = mi_header(0x00);
  static constexpr PerIsa<uint8_t> kDwords{1};
};

// MI_BATCH_BUFFER_END
struct MiBatchBufferEnd : Layout<MiBatchBufferEnd> {
  static constexpr uint32_t kHeader = mi_header(0x0a);
  static constexpr PerIsa<uint8_t> kDwords{1};
};

// MI_BATCH_BUFFER_START
struct MiBatchBufferStart : Layout<MiBatchBufferStart> {
  static constexpr uint32_t kHeader = mi_header(0x31);
  static constexpr PerIsa<uint8_t> kDwords{2, 3};

  static constexpr auto kAddressSpaceIndicator = flag(0, 8);  // 1 for the per-process GTT.
  static constexpr auto kPredicationEnable = field(since(Isa::Gen75, {0, 15, 15}));
  static constexpr auto kSecondLevelBatchBuffer = field(since(Isa::Gen75, {0, 22, 22}));
  static constexpr auto kBatchBufferStartAddress =
      address(by_gen({1, 31, 2}, {1, 31, 2}, {1, 47, 2}, {1, 63, 2}, {1, 63, 2}));
};

// MI_LOAD_REGISTER_IMM. More pairs of offset and data may follow, counted in the length.
struct MiLoadRegisterImm : Layout<MiLoadRegisterImm> {
  static constexpr uint32_t kHeader = mi_header(0x22);
  static constexpr PerIsa<uint8_t> kDwords{3};

  static constexpr auto kRegisterOffset = address(1, 22, 2);
  static constexpr auto kDataDword = field(2, 31, 0);
};

// MI_LOAD_REGISTER_REG, from Haswell on.
struct MiLoadRegisterReg : Layout<MiLoadRegisterReg> {
  static constexpr uint32_t kHeader = mi_header(0x2a);
  static constexpr PerIsa<uint8_t> kDwords{3};

  static constexpr auto kSourceRegisterAddress = address(1, 22, 2);
  static constexpr auto kDestinationRegisterAddress = address(2, 22, 2);
};

// MI_MATH, from Haswell on: steps of a dword each, on the general purpose registers. Four make one operation.
struct MiMath : Layout<MiMath> {
  static constexpr uint32_t kHeader = mi_header(0x1a);
  static constexpr PerIsa<uint8_t> kDwords{5};
  enum Opcode : uint16_t { Noop = 0, Load = 0x80, Add = 0x100, Subtract, And, Or, Xor, Store = 0x180 };
  enum Operand : uint8_t { SourceA = 0x20, SourceB, Accumulator = 0x31 };  // Below 16, a register.

  static constexpr auto opcode(uint8_t step) { return field(step + 1, 31, 20); }
  static constexpr auto target(uint8_t step) { return field(step + 1, 19, 10); }
  static constexpr auto source(uint8_t step) { return field(step + 1, 9, 0); }
};

// MI_LOAD_REGISTER_MEM
struct MiLoadRegisterMem : Layout<MiLoadRegisterMem> {
  static constexpr uint32_t kHeader = mi_header(0x29);
  static constexpr PerIsa<uint8_t> kDwords{3, 4};

  static constexpr auto kUseGlobalGtt = flag(0, 22);
  static constexpr auto kRegisterAddress = address(1, 22, 2);
  static constexpr auto kMemoryAddress = address(by_gen({2, 31, 2}, {2, 63, 2}));
};

// MI_STORE_REGISTER_MEM
struct MiStoreRegisterMem : Layout<MiStoreRegisterMem> {
  static constexpr uint32_t kHeader = mi_header(0x24);
  static constexpr PerIsa<uint8_t> kDwords{3, 4};

  static constexpr auto kUseGlobalGtt = flag(0, 22);
  static constexpr auto kRegisterAddress = address(1, 22, 2);
  static constexpr auto kMemoryAddress = address(by_gen({2, 31, 2}, {2, 63, 2}));
};

// MI_STORE_DATA_IMM, in its one-dword form. A second dword may follow, counted in the length.
struct MiStoreDataImm : Layout<MiStoreDataImm> {
  static constexpr uint32_t kHeader = mi_header(0x20);
  static constexpr PerIsa<uint8_t> kDwords{4};

  static constexpr auto kUseGlobalGtt = flag(0, 22);
  static constexpr auto kAddress = address(by_gen({2, 31, 2}, {1, 47, 2}));
  static constexpr auto kImmediateData = field(3, 31, 0);
};

// MI_PREDICATE
struct MiPredicate : Layout<MiPredicate> {
  static constexpr uint32_t kHeader = mi_header(0x0c);
  static constexpr PerIsa<uint8_t> kDwords{1};
  enum Comparison : uint8_t { True, False, SourcesEqual, DeltasEqual };
  enum Combination : uint8_t { Set, And, Or, Xor };
  enum Loading : uint8_t { Keep, Load = 2, LoadInverse };

  static constexpr auto kCompareOperation = field(0, 1, 0);
  static constexpr auto kCombineOperation = field(0, 4, 3);
  static constexpr auto kLoadOperation = field(0, 7, 6);
};

// PIPE_CONTROL
struct PipeControl : Layout<PipeControl> {
  static constexpr uint32_t kHeader = render_header(3, 2, 0);
  static constexpr PerIsa<uint8_t> kDwords{5, 6};
  enum PostSync : uint8_t { NoWrite, WriteImmediateData, WritePsDepthCount, WriteTimestamp };

  static constexpr auto kDepthCacheFlushEnable = flag(1, 0);
  static constexpr auto kStallAtPixelScoreboard = flag(1, 1);
  static constexpr auto kStateCacheInvalidationEnable = flag(1, 2);
  static constexpr auto kConstantCacheInvalidationEnable = flag(1, 3);
  static constexpr auto kVfCacheInvalidationEnable = flag(1, 4);
  static constexpr auto kDcFlushEnable = flag(1, 5);
  static constexpr auto kPipeControlFlushEnable = flag(1, 7);
  static constexpr auto kNotifyEnable = flag(1, 8);
  static constexpr auto kIndirectStatePointersDisable = flag(1, 9);
  static constexpr auto kTextureCacheInvalidationEnable = flag(1, 10);
  static constexpr auto kInstructionCacheInvalidateEnable = flag(1, 11);
  static constexpr auto kRenderTargetCacheFlushEnable = flag(1, 12);
  static constexpr auto kDepthStallEnable = flag(1, 13);
  static constexpr auto kPostSyncOperation = field(1, 15, 14);
  static constexpr auto kGenericMediaStateClear = flag(1, 16);
  static constexpr auto kTlbInvalidate = flag(1, 18);
  static constexpr auto kCommandStreamerStallEnable = flag(1, 20);
  static constexpr auto kStoreDataIndex = flag(1, 21);
  static constexpr auto kLriPostSyncOperation = flag(1, 23);
  static constexpr auto kDestinationAddressType = flag(1, 24);  // 1 for the global GTT.
  static constexpr auto kAddress = address(by_gen({2, 31, 2}, {2, 47, 2}));
  static constexpr auto kImmediateData = field(by_gen({3, 63, 0}, {4, 63, 0}));
};

// PIPELINE_SELECT
struct PipelineSelect : Layout<PipelineSelect> {
  static constexpr uint32_t kHeader = render_header(1, 1, 4);
  static constexpr PerIsa<uint8_t> kDwords{1};
  enum Pipeline : uint8_t { ThreeD, Media, Gpgpu };

  static constexpr auto kPipelineSelection = field(0, 1, 0);
  static constexpr auto kMediaSamplerDopClockGateEnable = field(since(Isa::Gen9, {0, 4, 4}));
  static constexpr auto kForceMediaAwake = field(since(Isa::Gen9, {0, 5, 5}));
  static constexpr auto kMaskBits = field(since(Isa::Gen9, {0, 15, 8}));  // Which of bits 7:0 take effect.
};

// STATE_BASE_ADDRESS. Buffer sizes are in 4 KiB pages; an upper bound of 0 is no bound.
struct StateBaseAddress : Layout<StateBaseAddress> {
  static constexpr uint32_t kHeader = render_header(0, 1, 1);
  static constexpr PerIsa<uint8_t> kDwords{10, 10, 16, 19, 22};

  static constexpr auto kGeneralStateBaseAddressModifyEnable = flag(1, 0);
  static constexpr auto kGeneralStateMocs = field(by_gen({1, 11, 8}, {1, 10, 4}));
  static constexpr auto kGeneralStateBaseAddress = address(by_gen({1, 31, 12}, {1, 63, 12}));
  static constexpr auto kSurfaceStateBaseAddressModifyEnable = field(by_gen({2, 0, 0}, {4, 0, 0}));
  static constexpr auto kSurfaceStateMocs = field(by_gen({2, 11, 8}, {4, 10, 4}));
  static constexpr auto kSurfaceStateBaseAddress = address(by_gen({2, 31, 12}, {4, 63, 12}));
  static constexpr auto kDynamicStateBaseAddressModifyEnable = field(by_gen({3, 0, 0}, {6, 0, 0}));
  static constexpr auto kDynamicStateMocs = field(by_gen({3, 11, 8}, {6, 10, 4}));
  static constexpr auto kDynamicStateBaseAddress = address(by_gen({3, 31, 12}, {6, 63, 12}));
  static constexpr auto kIndirectObjectBaseAddressModifyEnable = field(by_gen({4, 0, 0}, {8, 0, 0}));
  static constexpr auto kIndirectObjectMocs = field(by_gen({4, 11, 8}, {8, 10, 4}));
  static constexpr auto kIndirectObjectBaseAddress = address(by_gen({4, 31, 12}, {8, 63, 12}));
  static constexpr auto kInstructionBaseAddressModifyEnable = field(by_gen({5, 0, 0}, {10, 0, 0}));
  static constexpr auto kInstructionMocs = field(by_gen({5, 11, 8}, {10, 10, 4}));
  static constexpr auto kInstructionBaseAddress = address(by_gen({5, 31, 12}, {10, 63, 12}));
  static constexpr auto kStatelessDataPortAccessMocs = field(by_gen({1, 7, 4}, {3, 22, 16}));
  static constexpr auto kGeneralStateAccessUpperBoundModifyEnable = field(until(Isa::Gen75, {6, 0, 0}));
  static constexpr auto kGeneralStateAccessUpperBound = address(until(Isa::Gen75, {6, 31, 12}));
  static constexpr auto kGeneralStateBufferSizeModifyEnable = field(since(Isa::Gen8, {12, 0, 0}));
  static constexpr auto kGeneralStateBufferSize = field(since(Isa::Gen8, {12, 31, 12}));
  static constexpr auto kDynamicStateAccessUpperBoundModifyEnable = field(until(Isa::Gen75, {7, 0, 0}));
  static constexpr auto kDynamicStateAccessUpperBound = address(until(Isa::Gen75, {7, 31, 12}));
  static constexpr auto kDynamicStateBufferSizeModifyEnable = field(since(Isa::Gen8, {13, 0, 0}));
  static constexpr auto kDynamicStateBufferSize = field(since(Isa::Gen8, {13, 31, 12}));
  static constexpr auto kIndirectObjectAccessUpperBoundModifyEnable = field(until(Isa::Gen75, {8, 0, 0}));
  static constexpr auto kIndirectObjectAccessUpperBound = address(until(Isa::Gen75, {8, 31, 12}));
  static constexpr auto kIndirectObjectBufferSizeModifyEnable = field(since(Isa::Gen8, {14, 0, 0}));
  static constexpr auto kIndirectObjectBufferSize = field(since(Isa::Gen8, {14, 31, 12}));
  static constexpr auto kInstructionAccessUpperBoundModifyEnable = field(until(Isa::Gen75, {9, 0, 0}));
  static constexpr auto kInstructionAccessUpperBound = address(until(Isa::Gen75, {9, 31, 12}));
  static constexpr auto kInstructionBufferSizeModifyEnable = field(since(Isa::Gen8, {15, 0, 0}));
  static constexpr auto kInstructionBufferSize = field(since(Isa::Gen8, {15, 31, 12}));
};

// STATE_SIP
struct StateSip : Layout<StateSip> {
  static constexpr uint32_t kHeader = render_header(0, 1, 2);
  static constexpr PerIsa<uint8_t> kDwords{2, 3};

  static constexpr auto kSystemInstructionPointer = address(by_gen({1, 31, 4}, {1, 63, 4}));
};

// 3DSTATE_CC_STATE_POINTERS
struct CcStatePointers : Layout<CcStatePointers> {
  static constexpr uint32_t kHeader = render_header(3, 0, 0x0e);
  static constexpr PerIsa<uint8_t> kDwords{2};

  static constexpr auto kColorCalcStatePointerValid = field(since(Isa::Gen8, {1, 0, 0}));
};

// MEDIA_VFE_STATE
struct MediaVfeState : Layout<MediaVfeState> {
  static constexpr uint32_t kHeader = render_header(2, 0, 0);
  static constexpr PerIsa<uint8_t> kDwords{8, 9};

  static constexpr auto kPerThreadScratchSpace = field(1, 3, 0);
  // From the general state base.
  static constexpr auto kScratchSpaceBasePointer = address(by_gen({1, 31, 10}, {1, 47, 10}));
  static constexpr auto kGpgpuMode = field(until(Isa::Gen75, {2, 2, 2}));
  static constexpr auto kBypassGatewayControl = field(by_gen({2, 6, 6}, {2, 6, 6}, {3, 6, 6}, kAbsent, kAbsent));
  static constexpr auto kResetGatewayTimer = field(by_gen({2, 7, 7}, {2, 7, 7}, {3, 7, 7}, {3, 7, 7}, kAbsent));
  static constexpr auto kNumberOfUrbEntries = field(by_gen({2, 15, 8}, {3, 15, 8}));
  static constexpr auto kMaximumNumberOfThreads = field(by_gen({2, 31, 16}, {3, 31, 16}));  // Minus one.
  static constexpr auto kCurbeAllocationSize = field(by_gen({4, 15, 0}, {5, 15, 0}));       // In registers.
  static constexpr auto kUrbEntryAllocationSize = field(by_gen({4, 31, 16}, {5, 31, 16}));  // In registers.
};

// MEDIA_CURBE_LOAD
struct MediaCurbeLoad : Layout<MediaCurbeLoad> {
  static constexpr uint32_t kHeader = render_header(2, 0, 1);
  static constexpr PerIsa<uint8_t> kDwords{4};

  static constexpr auto kCurbeTotalDataLength = field(2, 16, 0);     // In bytes.
  static constexpr auto kCurbeDataStartAddress = address(3, 31, 0);  // From the dynamic state base.
};

// MEDIA_INTERFACE_DESCRIPTOR_LOAD
struct MediaInterfaceDescriptorLoad : Layout<MediaInterfaceDescriptorLoad> {
  static constexpr uint32_t kHeader = render_header(2, 0, 2);
  static constexpr PerIsa<uint8_t> kDwords{4};

  static constexpr auto kInterfaceDescriptorTotalLength = field(2, 16, 0);         // In bytes.
  static constexpr auto kInterfaceDescriptorDataStartAddress = address(3, 31, 0);  // From the dynamic state base.
};

// MEDIA_STATE_FLUSH
struct MediaStateFlush : Layout<MediaStateFlush> {
  static constexpr uint32_t kHeader = render_header(2, 0, 4);
  static constexpr PerIsa<uint8_t> kDwords{2};

  static constexpr auto kInterfaceDescriptorOffset = field(1, 5, 0);
  static constexpr auto kWatermarkRequired = field(until(Isa::Gen9, {1, 6, 6}));
};

// GPGPU_WALKER. Group ids count from the starting values, X fastest, and wrap to 0 at the dimensions.
struct GpgpuWalker : Layout<GpgpuWalker> {
  static constexpr uint32_t kHeader = render_header(2, 1, 5);
  static constexpr PerIsa<uint8_t> kDwords{11, 15};
  enum Simd : uint8_t { Simd8, Simd16, Simd32 };

  static constexpr auto kPredicateEnable = flag(0, 8);
  static constexpr auto kIndirectParameterEnable = flag(0, 10);
  static constexpr auto kInterfaceDescriptorOffset =
      field(by_gen({1, 4, 0}, {1, 5, 0}, {1, 5, 0}, {1, 5, 0}, {1, 5, 0}));
  static constexpr auto kIndirectDataLength = field(since(Isa::Gen8, {2, 16, 0}));  // In bytes.
  // From the indirect object base.
  static constexpr auto kIndirectDataStartAddress = address(since(Isa::Gen8, {3, 31, 6}));
  static constexpr auto kThreadWidthCounterMaximum = field(by_gen({2, 5, 0}, {4, 5, 0}));
  static constexpr auto kThreadHeightCounterMaximum = field(by_gen({2, 13, 8}, {4, 13, 8}));
  static constexpr auto kThreadDepthCounterMaximum = field(by_gen({2, 21, 16}, {4, 21, 16}));
  static constexpr auto kSimdSize = field(by_gen({2, 31, 30}, {4, 31, 30}));
  static constexpr auto kThreadGroupIdStartingX = field(by_gen({3, 31, 0}, {5, 31, 0}));
  static constexpr auto kThreadGroupIdXDimension = field(by_gen({4, 31, 0}, {7, 31, 0}));
  static constexpr auto kThreadGroupIdStartingY = field(by_gen({5, 31, 0}, {8, 31, 0}));
  static constexpr auto kThreadGroupIdYDimension = field(by_gen({6, 31, 0}, {10, 31, 0}));
  static constexpr auto kThreadGroupIdStartingZ = field(by_gen({7, 31, 0}, {11, 31, 0}));
  static constexpr auto kThreadGroupIdZDimension = field(by_gen({8, 31, 0}, {12, 31, 0}));
  static constexpr auto kRightExecutionMask = field(by_gen({9, 31, 0}, {13, 31, 0}));
  static constexpr auto kBottomExecutionMask = field(by_gen({10, 31, 0}, {14, 31, 0}));
};

}  // namespace cruller::hw
