// The structures of this folder as FlatBuffers.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace cruller::abi {

// T is Request, Response, Executable, Kernel or StoredProgram. Equal values give equal bytes.
template <typename T>
std::string serialize(const T& value);

// Verifies every offset, and gives nothing for malformed bytes.
template <typename T>
std::optional<T> deserialize(std::string_view bytes);

}  // namespace cruller::abi
