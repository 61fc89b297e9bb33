// The checksummed wrapper of program binaries, cache entries and messages. See docs/binary-format.md.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace cruller::abi {

using Magic = std::array<char, 8>;
using Digest = std::array<uint64_t, 2>;

inline constexpr size_t kEnvelopeBytes = 32;

Digest digest(std::string_view bytes);

std::string seal(const Magic& magic, std::string_view payload);

// The payload, unless the envelope is of another kind or version, or is damaged.
std::optional<std::string_view> unseal(const Magic& magic, std::string_view bytes);

// The size of the payload that follows the first kEnvelopeBytes of `bytes`.
std::optional<size_t> announced_size(const Magic& magic, std::string_view bytes);

}  // namespace cruller::abi
