#include "tools/inputs.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <stdexcept>

#include "abi/binary.h"
#include "abi/limits.h"
#include "base/descriptor.h"

namespace cruller::tools {

const hw::Device& named_device(const std::string& name) {
  if (const hw::Device* device = hw::find_device(name)) return *device;
  std::string names;
  for (const hw::Platform& platform : hw::platforms()) names.append(platform.short_name).append(" ");
  throw std::runtime_error(fmt::format("unknown GPU '{}': choose from {}or a PCI id of one of them", name, names));
}

std::string read_input(const std::string& path) {
  std::optional<std::string> bytes = read_file(path, abi::kMaxMessageBytes);
  if (!bytes) throw std::runtime_error(fmt::format("cannot read {}: {}", path, std::strerror(errno)));
  return std::move(*bytes);
}

bool is_program_binary(std::string_view bytes) {
  return bytes.starts_with(std::string_view(abi::kBinaryMagic.data(), abi::kBinaryMagic.size()));
}

void refuse_to_overwrite(std::span<const std::string> inputs, const std::string& output) {
  for (const std::string& path : inputs) {
    std::error_code missing;
    if (std::filesystem::equivalent(path, output, missing))
      throw std::runtime_error("-o would overwrite the input " + path);
  }
}

void write_output(const std::string& path, std::string_view bytes) {
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (!file || !write_all(file.get(), bytes)) {
    throw std::runtime_error(fmt::format("cannot write {}: {}", path, std::strerror(errno)));
  }
}

}  // namespace cruller::tools
