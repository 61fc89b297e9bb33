// A sampler as OpenCL C writes it: CLK_ flags, with the values of Clang's opencl-c-base.h.
#pragma once

#include <cstdint>

namespace cruller::abi {

inline constexpr uint32_t kMaxSamplers = 16;  // In one kernel: a message has four bits to name one.

inline constexpr uint32_t kNormalizedCoordinates = 1;

inline constexpr uint32_t kAddressModeMask = 0xe;
inline constexpr uint32_t kAddressNone = 0;
inline constexpr uint32_t kAddressClampToEdge = 2;
inline constexpr uint32_t kAddressClamp = 4;
inline constexpr uint32_t kAddressRepeat = 6;
inline constexpr uint32_t kAddressMirroredRepeat = 8;

inline constexpr uint32_t kFilterNearest = 0x10;
inline constexpr uint32_t kFilterLinear = 0x20;

}  // namespace cruller::abi
