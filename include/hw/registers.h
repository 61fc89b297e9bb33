// Engine registers that batches read and write. Source: Mesa, src/intel/genxml; i915, gt/intel_engine_regs.h.
#pragma once

#include <cstdint>

#include "hw/layout.h"

namespace cruller::hw {

inline constexpr uint32_t kTimestampRegister = 0x2358;         // 36 bits, in two dwords.
inline constexpr uint32_t kContextTimestampRegister = 0x23a8;  // Counts while its context runs.
inline constexpr uint32_t kPredicateSource0Register = 0x2400;
inline constexpr uint32_t kPredicateSource1Register = 0x2408;
inline constexpr uint32_t kDispatchDimensionRegisters = 0x2500;  // X, Y and Z of an indirect GPGPU_WALKER.
inline constexpr uint32_t kGeneralPurposeRegisters = 0x2600;     // Sixteen qwords, from Haswell on.
inline constexpr unsigned kTimestampBits = 36;

// L3CNTLREG
struct L3Control : Layout<L3Control> {
  static constexpr uint32_t kOffset = 0x7034;
  static constexpr PerIsa<uint8_t> kDwords{1};

  static constexpr auto kSlmEnable = field(between(Isa::Gen8, Isa::Gen9, {0, 0, 0}));
  static constexpr auto kUrbAllocation = field(since(Isa::Gen8, {0, 7, 1}));
  static constexpr auto kErrorDetectionBehaviorControl = field(since(Isa::Gen11, {0, 9, 9}));
  static constexpr auto kUseFullWays = field(since(Isa::Gen11, {0, 10, 10}));
  static constexpr auto kRoAllocation = field(since(Isa::Gen8, {0, 17, 11}));
  static constexpr auto kDcAllocation = field(since(Isa::Gen8, {0, 24, 18}));
  static constexpr auto kAllAllocation = field(since(Isa::Gen8, {0, 31, 25}));
};

// L3SQCREG1
struct L3SuperQueueControl1 : Layout<L3SuperQueueControl1> {
  static constexpr uint32_t kOffset = 0xb010;
  static constexpr PerIsa<uint8_t> kDwords{1};

  static constexpr auto kL3sqHighPriorityCreditInitialization =
      field(by_gen({0, 19, 16}, {0, 18, 14}, kAbsent, kAbsent, kAbsent));
  static constexpr auto kL3sqGeneralPriorityCreditInitialization =
      field(by_gen({0, 23, 20}, {0, 23, 19}, kAbsent, kAbsent, kAbsent));
  static constexpr auto kConvertDcUc = field(until(Isa::Gen75, {0, 24, 24}));
  static constexpr auto kConvertIsUc = field(until(Isa::Gen75, {0, 25, 25}));
  static constexpr auto kConvertCUc = field(until(Isa::Gen75, {0, 26, 26}));
  static constexpr auto kConvertTUc = field(until(Isa::Gen75, {0, 27, 27}));
};

// L3SQCREG4, on Gen8 and Gen9. Source: NEO, register_offsets.h.
struct L3SuperQueueControl4 {
  static constexpr uint32_t kOffset = 0xb118;
  static constexpr uint32_t kReadOnlyPerformanceDisable = 1U << 27;
};

// L3CNTLREG2
struct L3Control2 : Layout<L3Control2> {
  static constexpr uint32_t kOffset = 0xb020;
  static constexpr PerIsa<uint8_t> kDwords{1};

  static constexpr auto kSlmEnable = field(until(Isa::Gen75, {0, 0, 0}));
  static constexpr auto kUrbAllocation = field(until(Isa::Gen75, {0, 6, 1}));
  static constexpr auto kUrbLowBandwidth = field(until(Isa::Gen75, {0, 7, 7}));
  static constexpr auto kAllAllocation = field(until(Isa::Gen7, {0, 13, 8}));
  static constexpr auto kRoAllocation = field(until(Isa::Gen75, {0, 19, 14}));
  static constexpr auto kDcAllocation = field(until(Isa::Gen75, {0, 26, 21}));
};

// L3CNTLREG3
struct L3Control3 : Layout<L3Control3> {
  static constexpr uint32_t kOffset = 0xb024;
  static constexpr PerIsa<uint8_t> kDwords{1};

  static constexpr auto kIsAllocation = field(until(Isa::Gen75, {0, 6, 1}));
  static constexpr auto kCAllocation = field(until(Isa::Gen75, {0, 13, 8}));
  static constexpr auto kTAllocation = field(until(Isa::Gen75, {0, 20, 15}));
};

// SCRATCH1
struct Scratch1 : Layout<Scratch1> {
  static constexpr uint32_t kOffset = 0xb038;
  static constexpr PerIsa<uint8_t> kDwords{1};

  static constexpr auto kL3AtomicDisable = field(between(Isa::Gen75, Isa::Gen75, {0, 27, 27}));
};

// CHICKEN3
struct RowChicken3 : Layout<RowChicken3> {
  static constexpr uint32_t kOffset = 0xe49c;
  static constexpr PerIsa<uint8_t> kDwords{1};

  static constexpr auto kL3AtomicDisable = field(between(Isa::Gen75, Isa::Gen75, {0, 6, 6}));
  static constexpr auto kL3AtomicDisableMask = field(between(Isa::Gen75, Isa::Gen75, {0, 22, 22}));
};

// SLICE_COMMON_ECO_CHICKEN1
struct SliceCommonEcoChicken1 : Layout<SliceCommonEcoChicken1> {
  static constexpr uint32_t kOffset = 0x731c;
  static constexpr PerIsa<uint8_t> kDwords{1};

  // 0 for GPGPU, 1 for hull shaders.
  static constexpr auto kGlkBarrierMode = field(between(Isa::Gen9, Isa::Gen9, {0, 7, 7}));
  static constexpr auto kGlkBarrierModeMask = field(between(Isa::Gen9, Isa::Gen9, {0, 23, 23}));
};

}  // namespace cruller::hw
