// The files and GPU names that subcommands are given. Each function throws an exception whose text is for the user.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "hw/devices.h"

namespace cruller::tools {

const hw::Device& named_device(const std::string& name);

std::string read_input(const std::string& path);
bool is_program_binary(std::string_view bytes);

void refuse_to_overwrite(std::span<const std::string> inputs, const std::string& output);
void write_output(const std::string& path, std::string_view bytes);

}  // namespace cruller::tools
