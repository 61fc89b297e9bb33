// What the hardware puts in r0 of a compute thread. Source: Ivy Bridge PRM vol2 part2, "GPGPU Thread Payload".
#pragma once

#include <cstdint>

namespace cruller::hw {

inline constexpr uint32_t kGroupIdHeaderDwords[] = {1, 6, 7};

inline constexpr uint32_t kScratchHeaderDword = 5;
inline constexpr uint32_t kScratchOffsetMask = 0xfffffc00;  // From the general state base.
inline constexpr uint32_t kThreadIdMask = 0xff;             // On Ivy Bridge. It picks the thread's scratch slot.

}  // namespace cruller::hw
