// State that kernels read from memory. Source: Mesa, src/intel/genxml/gen{7,75,8,9,11}.xml.
#pragma once

#include <cstdint>

#include "hw/layout.h"

namespace cruller::hw {

// INTERFACE_DESCRIPTOR_DATA
struct InterfaceDescriptorData : Layout<InterfaceDescriptorData> {
  static constexpr PerIsa<uint8_t> kDwords{8};

  static constexpr auto kKernelStartPointer = address(by_gen({0, 31, 6}, {0, 47, 6}));  // From the instruction base.
  static constexpr auto kFloatingPointMode = field(by_gen({1, 16, 16}, {2, 16, 16}));   // 0 for IEEE 754.
  static constexpr auto kSingleProgramFlow = field(by_gen({1, 18, 18}, {2, 18, 18}));
  static constexpr auto kDenormMode = field(since(Isa::Gen8, {2, 19, 19}));   // 1 lets the kernel set it.
  static constexpr auto kSamplerCount = field(by_gen({2, 4, 2}, {3, 4, 2}));  // In fours, to prefetch.
  // From the dynamic state base.
  static constexpr auto kSamplerStatePointer = address(by_gen({2, 31, 5}, {3, 31, 5}));
  static constexpr auto kBindingTableEntryCount = field(by_gen({3, 4, 0}, {4, 4, 0}));  // To prefetch.
  // From the surface state base.
  static constexpr auto kBindingTablePointer = address(by_gen({3, 15, 5}, {4, 15, 5}));
  static constexpr auto kConstantUrbEntryReadOffset =
      field(by_gen({4, 15, 0}, kAbsent, {5, 15, 0}, {5, 15, 0}, {5, 15, 0}));
  // Registers for each thread.
  static constexpr auto kConstantUrbEntryReadLength = field(by_gen({4, 31, 16}, {5, 31, 16}));
  static constexpr auto kNumberOfThreadsInGpgpuThreadGroup = field(by_gen({5, 7, 0}, {6, 9, 0}));
  static constexpr auto kSharedLocalMemorySize = field(by_gen({5, 20, 16}, {6, 20, 16}));
  static constexpr auto kBarrierEnable = field(by_gen({5, 21, 21}, {6, 21, 21}));
  static constexpr auto kRoundingMode = field(by_gen({5, 23, 22}, {6, 23, 22}));
  // In registers.
  static constexpr auto kCrossThreadConstantDataReadLength =
      field(by_gen(kAbsent, {6, 7, 0}, {7, 7, 0}, {7, 7, 0}, {7, 7, 0}));
};

// BINDING_TABLE_STATE
struct BindingTableState : Layout<BindingTableState> {
  static constexpr PerIsa<uint8_t> kDwords{1};

  // From the surface state base.
  static constexpr auto kSurfaceStatePointer = address(by_gen({0, 31, 5}, {0, 31, 6}));
};

// RENDER_SURFACE_STATE. Sizes and the pitch are stored minus one.
struct RenderSurfaceState : Layout<RenderSurfaceState> {
  static constexpr PerIsa<uint8_t> kDwords{8, 16};
  enum Type : uint8_t { Surface1d, Surface2d, Surface3d, Cube, Buffer, StructuredBuffer, Null = 7 };
  enum Tiling : uint8_t { Linear, WMajor, XMajor, YMajor };
  enum Channel : uint8_t { Zero, One, Red = 4, Green, Blue, Alpha };
  static constexpr unsigned kRawFormat = 0x1ff;

  static constexpr auto kMediaBoundaryPixelMode = field(0, 7, 6);
  static constexpr auto kRenderCacheReadWriteMode = flag(0, 8);
  static constexpr auto kSurfaceArraySpacing = field(until(Isa::Gen75, {0, 10, 10}));
  static constexpr auto kVerticalLineStrideOffset = field(by_gen({0, 11, 11}, {0, 10, 10}));
  static constexpr auto kVerticalLineStride = field(by_gen({0, 12, 12}, {0, 11, 11}));
  static constexpr auto kTileWalk = field(until(Isa::Gen75, {0, 13, 13}));  // 1 for Y major.
  static constexpr auto kTiledSurface = field(until(Isa::Gen75, {0, 14, 14}));
  static constexpr auto kTileMode = field(since(Isa::Gen8, {0, 13, 12}));
  static constexpr auto kSurfaceHorizontalAlignment = field(by_gen({0, 15, 15}, {0, 15, 14}));
  static constexpr auto kSurfaceVerticalAlignment = field(0, 17, 16);
  static constexpr auto kSurfaceFormat = field(by_gen({0, 26, 18}, {0, 26, 18}, {0, 26, 18}, {0, 27, 18}, {0, 27, 18}));
  static constexpr auto kSurfaceArray = flag(0, 28);
  static constexpr auto kSurfaceType = field(0, 31, 29);
  static constexpr auto kSurfaceQpitch = field(since(Isa::Gen8, {1, 14, 0}));  // In fours of rows.
  static constexpr auto kMocs = field(by_gen({5, 19, 16}, {1, 30, 24}));
  static constexpr auto kWidth = field(2, 13, 0);
  static constexpr auto kHeight = field(2, 29, 16);
  static constexpr auto kSurfacePitch = field(3, 17, 0);
  static constexpr auto kDepth = field(3, 31, 21);
  static constexpr auto kIntegerSurfaceFormat = field(between(Isa::Gen75, Isa::Gen75, {3, 20, 18}));
  static constexpr auto kNumberOfMultisamples = field(4, 5, 3);
  static constexpr auto kRenderTargetViewExtent = field(4, 17, 7);
  static constexpr auto kMinimumArrayElement = field(4, 28, 18);
  static constexpr auto kMipCountLod = field(5, 3, 0);
  static constexpr auto kSurfaceMinLod = field(5, 7, 4);
  static constexpr auto kMipTailStartLod = field(since(Isa::Gen9, {5, 11, 8}));
  static constexpr auto kCoherencyType = field(since(Isa::Gen8, {5, 14, 14}));  // 1 for coherent with the CPU.
  static constexpr auto kYOffset = field(by_gen({5, 23, 20}, {5, 23, 21}));
  static constexpr auto kXOffset = field(5, 31, 25);
  static constexpr auto kAuxiliarySurfaceMode = field(since(Isa::Gen8, {6, 2, 0}));
  static constexpr auto kYOffsetForUOrUvPlane = field(6, 13, 0);
  static constexpr auto kXOffsetForUOrUvPlane = field(6, 29, 16);
  static constexpr auto kShaderChannelSelectAlpha = field(since(Isa::Gen75, {7, 18, 16}));
  static constexpr auto kShaderChannelSelectBlue = field(since(Isa::Gen75, {7, 21, 19}));
  static constexpr auto kShaderChannelSelectGreen = field(since(Isa::Gen75, {7, 24, 22}));
  static constexpr auto kShaderChannelSelectRed = field(since(Isa::Gen75, {7, 27, 25}));
  static constexpr auto kSurfaceBaseAddress = address(by_gen({1, 31, 0}, {8, 63, 0}));
};

// A buffer surface spreads its element count, minus one, over the width (7 bits), height (14) and depth.
constexpr void set_buffer_elements(Packed<RenderSurfaceState>& surface, uint64_t count) {
  surface.set(RenderSurfaceState::kWidth, (count - 1) & low_bits(7))
      .set(RenderSurfaceState::kHeight, (count - 1) >> 7 & low_bits(14))
      .set(RenderSurfaceState::kDepth, (count - 1) >> 21);
}

constexpr uint64_t buffer_elements(const Packed<RenderSurfaceState>& surface) {
  return 1 + ((surface.get(RenderSurfaceState::kWidth) & low_bits(7)) | surface.get(RenderSurfaceState::kHeight) << 7 |
              surface.get(RenderSurfaceState::kDepth) << 21);
}

// SAMPLER_STATE
struct SamplerState : Layout<SamplerState> {
  static constexpr PerIsa<uint8_t> kDwords{4};
  enum Filter : uint8_t { Nearest, Linear, Anisotropic };
  enum AddressMode : uint8_t { Wrap, Mirror, Clamp, Cube, ClampBorder, MirrorOnce, HalfBorder, Mirror101 };

  static constexpr auto kTextureLodBias = field(0, 13, 1);
  static constexpr auto kMinModeFilter = field(0, 16, 14);
  static constexpr auto kMagModeFilter = field(0, 19, 17);
  static constexpr auto kMipModeFilter = field(0, 21, 20);
  static constexpr auto kLodPreclampEnable = field(until(Isa::Gen75, {0, 28, 28}));
  static constexpr auto kLodPreclampMode = field(since(Isa::Gen8, {0, 28, 27}));
  static constexpr auto kTextureBorderColorMode = flag(0, 29);
  static constexpr auto kSamplerDisable = flag(0, 31);
  static constexpr auto kMaxLod = field(1, 19, 8);
  static constexpr auto kMinLod = field(1, 31, 20);
  static constexpr auto kBorderColorPointer = address(by_gen({2, 31, 5}, {2, 23, 6}));  // From the dynamic state base.
  static constexpr auto kTczAddressControlMode = field(3, 2, 0);
  static constexpr auto kTcyAddressControlMode = field(3, 5, 3);
  static constexpr auto kTcxAddressControlMode = field(3, 8, 6);
  static constexpr auto kNonNormalizedCoordinateEnable = flag(3, 10);
  static constexpr auto kRAddressMinFilterRoundingEnable = flag(3, 13);
  static constexpr auto kRAddressMagFilterRoundingEnable = flag(3, 14);
  static constexpr auto kVAddressMinFilterRoundingEnable = flag(3, 15);
  static constexpr auto kVAddressMagFilterRoundingEnable = flag(3, 16);
  static constexpr auto kUAddressMinFilterRoundingEnable = flag(3, 17);
  static constexpr auto kUAddressMagFilterRoundingEnable = flag(3, 18);
};

}  // namespace cruller::hw
