// Program binaries, as applications store them. docs/binary-format.md describes the bytes.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "abi/envelope.h"
#include "abi/program.h"

namespace cruller::abi {

inline constexpr Magic kBinaryMagic = {'\x89', 'C', 'R', 'U', 'L', 'L', 'E', 'R'};

// The payload of a binary.
struct StoredProgram {
  ProgramKind kind = ProgramKind::Object;
  std::vector<Unit> units;
  std::string gpu;
  std::string compiler_id;
  std::string executable;  // Serialised. Only the build of Cruller that `compiler_id` names looks inside.
};

std::string write_binary(const Program& program);

// Gives nothing for a damaged or foreign binary.
std::optional<Program> read_binary(std::string_view bytes);

}  // namespace cruller::abi
