#include "tools/console/diagnostics.h"

#include <fmt/core.h>

#include "tools/console/colour.h"
#include "tools/console/lines.h"

namespace cruller::console {
namespace {

constexpr auto kNowhere = std::string_view::npos;

struct Severity {
  std::string_view label;
  Colour colour;
};

constexpr Severity kSeverities[] = {
    {"error: ", Colour::Red}, {"fatal error: ", Colour::Red}, {"warning: ", Colour::Magenta}, {"note: ", Colour::Cyan}};

// Clang quotes a line of source as "   12 | text", and marks it below as "      | ^~~".
std::string coloured_quotation(std::string_view line, size_t bar) {
  const bool is_mark = line.find_first_not_of(' ') == bar;
  if (!is_mark) return std::string(line);
  return std::string(line.substr(0, bar + 1)) + highlight(stderr, Colour::Green, line.substr(bar + 1));
}

std::string coloured(std::string_view line) {
  const size_t bar = line.find_first_not_of(" 0123456789");
  if (bar != kNowhere && line[bar] == '|') return coloured_quotation(line, bar);
  for (size_t start = 0; start != kNowhere;) {
    for (const auto& [label, colour] : kSeverities) {
      if (!line.substr(start).starts_with(label)) continue;
      return highlight(stderr, Colour::Plain, line.substr(0, start)) + highlight(stderr, colour, label) +
             highlight(stderr, Colour::Plain, line.substr(start + label.size()));
    }
    start = line.find(": ", start);
    if (start != kNowhere) start += 2;
  }
  return std::string(line);
}

}  // namespace

void print_error(std::string_view where, std::string_view message) {
  print_build_log(fmt::format("{}: error: {}", where, message));
}

void print_build_log(std::string_view log) {
  for (const std::string& line : lines_of(log)) fmt::print(stderr, "{}\n", coloured(line));
}

}  // namespace cruller::console
