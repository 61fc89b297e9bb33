#include "tools/doctor/report.h"

#include <fmt/core.h>

#include <regex>
#include <utility>

#include "tools/console/colour.h"
#include "tools/console/environment.h"
#include "tools/console/lines.h"

namespace cruller::doctor {
namespace {

using console::Colour;

std::string literally(const std::string& text) {
  return std::regex_replace(text, std::regex(R"([\\^$.|?*+()[\]{}])"), R"(\$&)");
}

// The variables that stand in are the shell's, so a command in a fix still works as it is printed.
std::string impersonal(std::string text) {
  const std::string end_of_name = R"((?=[/"',:\s]|$))";
  std::string home = console::variable("HOME");
  home.erase(home.find_last_not_of('/') + 1);
  if (!home.empty())
    text = std::regex_replace(text, std::regex(R"((^|[="':\s]))" + literally(home) + end_of_name), "$1$$HOME");
  // Under sudo, $HOME is not the user's.
  return std::regex_replace(text, std::regex(R"((/home|/media)/[^/"':\s]+)"), "$1/$$USER");
}

}  // namespace

void Report::print(std::string_view text) {
  fmt::print("{}", impersonal(std::string(text)));
  std::fflush(stdout);
}

void Report::begin(std::string_view name) { print(fmt::format("  {:.<18} ", std::string(name) + ' ')); }

bool Report::end(const Finding& finding) {
  const bool has_failed = finding.level == Finding::Level::Failure;
  const bool has_warned = finding.level == Finding::Level::Warning;
  failures_ += has_failed;
  warnings_ += has_warned;
  std::string text = has_failed   ? console::highlight(stdout, Colour::Red, "FAILED")
                     : has_warned ? console::highlight(stdout, Colour::Magenta, "warning")
                                  : console::highlight(stdout, Colour::Green, "ok");
  const char* separator = ": ";
  for (const std::string& line : console::lines_of(finding.text)) text += std::exchange(separator, "\n      ") + line;
  std::string label = "\n      " + console::highlight(stdout, Colour::Cyan, "fix: ");
  for (const std::string& line : console::lines_of(finding.fix)) text += std::exchange(label, "\n           ") + line;
  print(text + '\n');
  return !has_failed;
}

}  // namespace cruller::doctor
