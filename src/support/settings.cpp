#include "src/support/settings.h"

#include <strings.h>

#include <algorithm>
#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace cruller::support {
namespace {

// Each parser returns what it expected if the text is something else, or null.
const char* parse(const char* text, std::string& value) {
  value = text;
  return nullptr;
}

const char* parse(const char* text, bool& value) {
  const auto is_one_of = [&](std::initializer_list<const char*> words) {
    return std::ranges::any_of(words, [&](const char* word) { return strcasecmp(text, word) == 0; });
  };
  const bool on = is_one_of({"1", "true", "yes", "on"});
  if (!on && !is_one_of({"0", "false", "no", "off"})) return "0 or 1";
  value = on;
  return nullptr;
}

const char* parse(const char* text, uint32_t& value) {
  const char* end = text + std::strlen(text);
  uint32_t number = 0;
  const auto [stop, error] = std::from_chars(text, end, number);
  if (error != std::errc{} || stop != end) return "a whole number";
  value = number;
  return nullptr;
}

template <typename T>
void read_setting(const char* variable, T& value) {
  const char* text = secure_getenv(variable);
  if (!text || !*text) return;
  if (const char* expected = parse(text, value)) {
    std::fprintf(stderr, "cruller: ignoring %s=%s: expected %s\n", variable, text, expected);
  }
}

}  // namespace

const Settings& settings() {
  // Never destroyed: the driver's threads may outlive static destructors.
  static const Settings* const instance = [] {
    auto* result = new Settings;
#define CRULLER_READ_SETTING(Type, member, variable, fallback) read_setting(variable, result->member);
    CRULLER_SETTINGS(CRULLER_READ_SETTING)
#undef CRULLER_READ_SETTING
    return result;
  }();
  return *instance;
}

}  // namespace cruller::support
