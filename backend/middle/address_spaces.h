#pragma once

#include <cstdint>

namespace cruller::middle {

// OpenCL's address spaces, as spir64 numbers them.
inline constexpr unsigned kPrivateSpace = 0;
inline constexpr unsigned kGlobalSpace = 1;
inline constexpr unsigned kConstantSpace = 2;
inline constexpr unsigned kLocalSpace = 3;
inline constexpr unsigned kGenericSpace = 4;

// As a number, a pointer is the same in every address space, and null is zero. Local and private
// memory start at addresses that no buffer can have, so a generic pointer's high half tells its space.
inline constexpr uint64_t kLocalBase = uint64_t{1} << 60;
inline constexpr uint64_t kPrivateBase = uint64_t{2} << 60;

// The flags of a fence: CLK_LOCAL_MEM_FENCE and so on.
inline constexpr uint32_t kLocalFence = 1;
inline constexpr uint32_t kGlobalFence = 2;
inline constexpr uint32_t kImageFence = 4;

}  // namespace cruller::middle
