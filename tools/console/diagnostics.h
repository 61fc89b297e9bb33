// Errors on standard error, in the form and colours of a compiler's.
#pragma once

#include <string_view>

namespace cruller::console {

// "WHERE: error: MESSAGE"
void print_error(std::string_view where, std::string_view message);

void print_build_log(std::string_view log);

}  // namespace cruller::console
