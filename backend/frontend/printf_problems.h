#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "abi/printf.h"

namespace cruller::frontend {

// Calls report(offset in the format, message) for each conversion that will not print what its author meant.
// `type_names` are those of the arguments, where they are known.
void find_printf_problems(std::string_view format, std::span<const abi::PrintfArgument> arguments,
                          std::span<const std::string> type_names,
                          const std::function<void(size_t, const std::string&)>& report);

}  // namespace cruller::frontend
