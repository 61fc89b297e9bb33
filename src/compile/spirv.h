// The little of SPIR-V that the driver reads itself, inside the application. The compiler reads the rest.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

namespace cruller::compile {

// Versions 1.0 to 1.kSpirvMinorVersion are taken.
inline constexpr uint32_t kSpirvMinorVersion = 6;

class SpirvError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

bool has_spirv_magic(std::string_view bytes);

// The values of specialisation constants, by SpecId.
using Specializations = std::map<uint32_t, uint64_t>;

class SpirvModule {
 public:
  // Throws SpirvError unless `bytes` are a header of a known version, and whole instructions.
  explicit SpirvModule(std::string bytes);

  const std::string& bytes() const { return bytes_; }

  // The bytes that the application gives for a specialisation constant, if the module has it.
  std::optional<size_t> constant_size(uint32_t spec_id) const;

  // A copy in which these values are the defaults, so that they are part of the cache's key.
  std::string specialized(const Specializations& values) const;

 private:
  struct Constant {
    size_t position;  // Of its instruction, in words.
    size_t size;
  };

  std::string bytes_;
  std::multimap<uint32_t, Constant> constants_;
};

}  // namespace cruller::compile
