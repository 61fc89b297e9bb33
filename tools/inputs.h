// The files and GPU names that subcommands are given. Each function throws an exception whose text is for the user.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "abi/program.h"
#include "hw/devices.h"

namespace cruller::tools {

const hw::Device& named_device(const std::string& name);

std::string read_input(const std::string& path);
// Text with the byte order mark of UTF-16, as Windows writes it, is converted.
std::string as_utf8(const std::string& path, std::string bytes);
// Nothing if the file is of another kind.
std::optional<abi::Program> as_program_binary(const std::string& path, std::string_view bytes);

void refuse_to_overwrite(std::span<const std::string> inputs, const std::string& output);
void write_output(const std::string& path, std::string_view bytes);

}  // namespace cruller::tools
