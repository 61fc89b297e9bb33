#include "tools/inputs.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <iconv.h>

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

std::string as_utf8(const std::string& path, std::string bytes) {
  if (!bytes.starts_with("\xff\xfe") && !bytes.starts_with("\xfe\xff")) return bytes;
  std::string text(2 * bytes.size(), '\0');
  char* in = bytes.data();
  char* out = text.data();
  size_t in_left = bytes.size();
  size_t out_left = text.size();
  const iconv_t converter = iconv_open("UTF-8", "UTF-16");
  iconv(converter, &in, &in_left, &out, &out_left);
  iconv_close(converter);
  if (in_left != 0) throw std::runtime_error(path + " starts as UTF-16, but does not go on so; save it as UTF-8");
  text.resize(text.size() - out_left);
  return text;
}

std::optional<abi::Program> as_program_binary(const std::string& path, std::string_view bytes) {
  if (!bytes.starts_with(std::string_view(abi::kBinaryMagic.data(), abi::kBinaryMagic.size()))) return std::nullopt;
  std::optional<abi::Program> program = abi::read_binary(bytes);
  if (!program) throw std::runtime_error(path + " is a damaged program binary");
  return program;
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
