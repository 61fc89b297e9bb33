// The descriptors of the messages that a thread sends to shared functions, as data for compiler and simulator alike.
//
//   build:  msg::lengths(2, 2) | msg::kType(msg::Port1::UntypedRead) | msg::kDisabledChannels(0xe) | ...
//   read:   msg::kType.get<msg::Port1>(descriptor)
//
// Source: Mesa 24.3, brw_eu.h and elk_eu.h; IGC, MessageDecoderHDC.cpp.
#pragma once

#include <cstdint>

namespace cruller::hw {

enum class SharedFunction : uint8_t {
  Null = 0,
  Sampler = 2,
  Gateway = 3,
  SamplerCache = 4,  // From Gen9, data port 2.
  RenderCache = 5,
  Urb = 6,
  Spawner = 7,
  MotionEstimation = 8,
  ConstantCache = 9,
  DataPort0 = 10,
  PixelInterpolator = 11,
  DataPort1 = 12,
  CheckAndRefinement = 13,
};

namespace msg {

struct Field {
  uint8_t high;
  uint8_t low;

  constexpr uint32_t max() const { return (2U << (high - low)) - 1; }
  template <typename T>
  constexpr uint32_t operator()(T value) const {
    return (static_cast<uint32_t>(value) & max()) << low;
  }
  template <typename T = uint32_t>
  constexpr T get(uint32_t descriptor) const {
    return static_cast<T>(descriptor >> low & max());
  }
};

// Every message.
inline constexpr Field kPayloadRegisters{28, 25};  // The header included; of the first payload for `sends`.
inline constexpr Field kResponseRegisters{24, 20};
inline constexpr Field kHasHeader{19, 19};

constexpr uint32_t lengths(unsigned payload_registers, unsigned response_registers, bool has_header = false) {
  return kPayloadRegisters(payload_registers) | kResponseRegisters(response_registers) | kHasHeader(has_header);
}

// The extended descriptor, when `sends` takes it from an address register.
inline constexpr Field kExtendedFunction{3, 0};
inline constexpr Field kExtendedEndOfThread{5, 5};
inline constexpr Field kSecondPayloadRegisters{9, 6};

// Data ports and sampler: an index into the binding table, or one of these.
inline constexpr Field kSurface{7, 0};
inline constexpr uint8_t kBindlessSurface = 252;             // From Gen9.
inline constexpr uint8_t kStatelessIncoherentSurface = 253;  // From Gen8.
inline constexpr uint8_t kLocalMemorySurface = 254;
inline constexpr uint8_t kStatelessSurface = 255;

// Data ports: a Port0, Port1 or RenderCache.
inline constexpr Field kType{18, 14};

// The constant cache takes the first four too. Values from 16 up are scratch messages: see kIsScratch.
enum class Port0 : uint8_t {
  OwordBlockRead = 0,
  UnalignedOwordBlockRead = 1,
  OwordDualBlockRead = 2,
  DwordScatteredRead = 3,
  ByteScatteredRead = 4,
  UntypedRead = 5,    // Only without data port 1.
  UntypedAtomic = 6,  // Only without data port 1.
  Fence = 7,
  OwordBlockWrite = 8,
  OwordDualBlockWrite = 10,
  DwordScatteredWrite = 11,
  ByteScatteredWrite = 12,
  UntypedWrite = 13,  // Only without data port 1.
};

enum class Port1 : uint8_t {
  UntypedRead = 0x01,
  UntypedAtomic = 0x02,
  UntypedAtomicSimd4x2 = 0x03,
  MediaBlockRead = 0x04,
  TypedRead = 0x05,
  TypedAtomic = 0x06,
  TypedAtomicSimd4x2 = 0x07,
  UntypedWrite = 0x09,
  MediaBlockWrite = 0x0a,
  AtomicCounter = 0x0b,
  AtomicCounterSimd4x2 = 0x0c,
  TypedWrite = 0x0d,
  A64ScatteredRead = 0x10,
  A64UntypedRead = 0x11,
  A64Atomic = 0x12,  // SIMD8 only.
  A64BlockRead = 0x14,
  A64BlockWrite = 0x15,
  A64UntypedWrite = 0x19,
  A64ScatteredWrite = 0x1a,
  UntypedFloatAtomic = 0x1b,  // From Gen9.
  A64FloatAtomic = 0x1d,      // From Gen9.
};

// Where there is no data port 1, typed and media messages go to the render cache.
enum class RenderCache : uint8_t {
  MediaBlockRead = 4,
  TypedRead = 5,
  TypedAtomic = 6,
  Fence = 7,
  MediaBlockWrite = 10,
  TypedWrite = 13,
};

// Untyped (A64 too) and typed reads and writes. A set bit turns off red, green, blue or alpha.
inline constexpr Field kDisabledChannels{11, 8};
constexpr uint32_t first_channels(unsigned count) { return kDisabledChannels(0xfU << count); }

inline constexpr Field kUntypedSimd{13, 12};
enum class UntypedSimd : uint8_t { Simd4x2, Simd16, Simd8 };

// Typed messages are SIMD8, and say which half of the header's pixel mask is theirs.
inline constexpr Field kSlotGroup{13, 12};
enum class SlotGroup : uint8_t { Simd4x2, Low, High };
inline constexpr Field kRenderCacheHighSlots{13, 13};  // Replaces kSlotGroup in the render cache.

// Byte and dword scattered messages.
inline constexpr Field kScatteredSimd16{8, 8};
inline constexpr Field kDwordScatteredLegacy{9, 9};  // Always set.
inline constexpr Field kByteScatteredLog2Bytes{11, 10};

// A64 scattered messages. A lane moves 2^n elements; bytes are packed into its dword.
inline constexpr Field kA64Element{9, 8};
enum class A64Element : uint8_t { Byte, Dword, Qword };
inline constexpr Field kA64Log2Elements{11, 10};
inline constexpr Field kA64ScatteredSimd16{12, 12};

// Block messages. The header holds the address: dword 2 counts owords (bytes when unaligned); A64 has bytes in qword 0.
inline constexpr Field kBlockSize{10, 8};
enum class BlockSize : uint8_t { OwordLow, OwordHigh, Owords2, Owords4, Owords8 };
inline constexpr Field kA64BlockKind{12, 11};
enum class A64BlockKind : uint8_t { Oword = 0, UnalignedOword = 1, Hword = 3 };
inline constexpr Field kInvalidateAfterRead{13, 13};
inline constexpr unsigned kOwordBytes = 16;

constexpr unsigned size_bytes(BlockSize size) {
  return size <= BlockSize::OwordHigh ? kOwordBytes : kOwordBytes << (static_cast<unsigned>(size) - 1);
}

// Atomics.
inline constexpr Field kAtomicOperation{11, 8};
inline constexpr Field kUntypedAtomicSimd8{12, 12};
inline constexpr Field kA64AtomicQword{12, 12};
inline constexpr Field kTypedAtomicHighSlots{12, 12};
inline constexpr Field kAtomicReturns{13, 13};

// clang-format off
// CompareWrite takes the expected value, then the new one. PreDecrement alone returns the new value.
enum class Atomic : uint8_t {
  CompareWriteWide, And, Or, Xor, Move, Increment, Decrement, Add, Subtract, ReverseSubtract,
  SignedMax, SignedMin, UnsignedMax, UnsignedMin, CompareWrite, PreDecrement,
};
// clang-format on
enum class FloatAtomic : uint8_t { Max = 1, Min, CompareWrite };

constexpr unsigned operand_count(Atomic operation) {
  if (operation == Atomic::Increment || operation == Atomic::Decrement || operation == Atomic::PreDecrement) return 0;
  return operation == Atomic::CompareWrite || operation == Atomic::CompareWriteWide ? 2 : 1;
}

// Fences. With commit, one register comes back once earlier writes are visible.
inline constexpr Field kFenceCommit{13, 13};
inline constexpr Field kFenceFlushes{12, 8};  // From Gen8: L1, then L3's instruction, texture, constant and data.

// Scratch blocks, on data port 0. The header is a copy of r0.
inline constexpr Field kIsScratch{18, 18};
inline constexpr Field kScratchWrite{17, 17};
inline constexpr Field kScratchDwordChannels{16, 16};  // Each dword obeys one lane's mask, not each oword four lanes'.
inline constexpr Field kScratchInvalidateAfterRead{15, 15};
inline constexpr Field kScratchSize{13, 12};  // log2 of the registers; but on Gen7 and 7.5, the registers less one.
inline constexpr Field kScratchOffsetRegisters{11, 0};

// Media blocks. The header has x (in bytes) in dword 0, y in dword 1, and these in dword 2.
inline constexpr Field kMediaWidthBytesLessOne{5, 0};
inline constexpr Field kMediaHeightLessOne{21, 16};
inline constexpr Field kMediaLineStride{10, 8};  // In the descriptor: reads every other line when not 0.

// The gateway. A barrier's payload has the barrier id of r0.2 in its dword 2.
inline constexpr Field kGatewayType{2, 0};
enum class Gateway : uint8_t { Open, Close, Forward, Timestamp, Barrier, UpdateState, Mmio };
inline constexpr Field kGatewayAcknowledge{14, 14};
inline constexpr Field kGatewayNotify{16, 15};
inline constexpr uint32_t kBarrierDescriptor = lengths(1, 0) | kGatewayType(Gateway::Barrier);

// The thread spawner, which ends a thread. The payload is a copy of r0.
inline constexpr Field kSpawnerSpawns{0, 0};
inline constexpr Field kSpawnerChildThread{1, 1};
inline constexpr Field kSpawnerKeepsUrbHandle{4, 4};
inline constexpr uint32_t kEndOfThreadDescriptor = lengths(1, 0) | kSpawnerKeepsUrbHandle(1);

// The sampler.
inline constexpr Field kSamplerIndex{11, 8};
inline constexpr Field kSamplerType{16, 12};
inline constexpr Field kSamplerSimd{18, 17};
inline constexpr Field kSamplerHalfInput{29, 29};   // From Cherryview.
inline constexpr Field kSamplerHalfReturn{30, 30};  // From Cherryview.
enum class SamplerSimd : uint8_t { Simd4x2, Simd8, Simd16, Simd32 };
enum class Sampler : uint8_t {
  Sample = 0,
  SampleBias = 1,
  SampleLod = 2,
  SampleGradients = 4,
  Load = 7,
  Gather4 = 8,
  ResourceInfo = 10,
  SampleInfo = 11,
  SampleLodZero = 24,  // From Gen9.
  LoadLodZero = 26,    // From Gen9.
  CacheFlush = 31,     // With Simd32.
};
// In dword 2 of the sampler's header.
inline constexpr Field kSamplerDisabledChannels{15, 12};
inline constexpr Field kSamplerOffsetU{11, 8};
inline constexpr Field kSamplerOffsetV{7, 4};
inline constexpr Field kSamplerOffsetR{3, 0};

}  // namespace msg
}  // namespace cruller::hw
