#pragma once

#include <cstdlib>
#include <string>

namespace cruller::console {

// Empty if it is not set.
inline std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

inline void set_variable(const char* name, const std::string& value) { setenv(name, value.c_str(), 1); }

}  // namespace cruller::console
