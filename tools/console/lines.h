#pragma once

#include <sstream>
#include <string>
#include <string_view>
#include <vector>

namespace cruller::console {

inline std::vector<std::string> lines_of(std::string_view text) {
  std::istringstream stream{std::string(text)};
  std::vector<std::string> lines;
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

}  // namespace cruller::console
