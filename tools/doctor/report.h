// What `cruller doctor` prints: a line for each check, and what to do about those that fail.
#pragma once

#include <string>
#include <string_view>

namespace cruller::doctor {

struct Finding {
  enum class Level { Ok, Warning, Failure };

  Level level = Level::Ok;
  std::string text;
  std::string fix;
};

inline Finding ok(std::string text) { return {Finding::Level::Ok, std::move(text)}; }
inline Finding warning(std::string text, std::string fix) {
  return {Finding::Level::Warning, std::move(text), std::move(fix)};
}
inline Finding failure(std::string text, std::string fix) {
  return {Finding::Level::Failure, std::move(text), std::move(fix)};
}

// Everything goes to standard output, with the user's name and home directory taken out.
class Report {
 public:
  static void print(std::string_view text);

  // Shows the name while `examine` runs, and then the Finding that it returns. False if that is a failure.
  template <typename Examine>
  bool check(std::string_view name, Examine examine) {
    begin(name);
    return end(examine());
  }

  unsigned failures() const { return failures_; }
  unsigned warnings() const { return warnings_; }

 private:
  static void begin(std::string_view name);
  bool end(const Finding& finding);

  unsigned failures_ = 0;
  unsigned warnings_ = 0;
};

}  // namespace cruller::doctor
