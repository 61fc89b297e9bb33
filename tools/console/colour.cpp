#include "tools/console/colour.h"

#include <fmt/core.h>
#include <unistd.h>

#include "tools/console/environment.h"

namespace cruller::console {

std::string highlight(std::FILE* stream, Colour colour, std::string_view text) {
  const bool is_wanted = isatty(fileno(stream)) != 0 && variable("NO_COLOR").empty() && variable("TERM") != "dumb";
  if (!is_wanted || text.empty()) return std::string(text);
  return fmt::format("\033[1;{}m{}\033[0m", static_cast<int>(colour), text);
}

}  // namespace cruller::console
