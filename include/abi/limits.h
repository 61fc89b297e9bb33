// What one build may use. docs/compiling.md lists these.
#pragma once

#include <cstddef>

namespace cruller::abi {

inline constexpr size_t kMaxSourceBytes = size_t{64} << 20;  // In the source, and in each header.
inline constexpr size_t kMaxTokens = size_t{32} << 20;       // After macro expansion; each expansion counts as one.
inline constexpr size_t kMaxWarningBytes = size_t{1} << 20;
inline constexpr unsigned kMaxBracketDepth = 16384;
inline constexpr size_t kMaxStackBytes = size_t{256} << 20;
inline constexpr size_t kMaxMemoryBytes = size_t{4} << 30;
inline constexpr unsigned kMaxCpuSeconds = 600;
inline constexpr size_t kMaxMessageBytes = size_t{1} << 30;  // In a request, a response or a program binary.

}  // namespace cruller::abi
