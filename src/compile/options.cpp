#include "src/compile/options.h"

#include <algorithm>

namespace cruller::compile {
namespace {

using Unit = abi::UnitOptions;

constexpr bool kToClang = true;  // It takes the flag under the same name.

// The linker takes these too, since applications often give it the options that they compiled with.
struct Flag {
  std::string_view name;
  bool goes_to_clang = false;
  bool Unit::* sets = nullptr;
};

constexpr Flag kFlags[] = {
    {"-cl-single-precision-constant", kToClang},
    {"-cl-fp32-correctly-rounded-divide-sqrt", kToClang, &Unit::correctly_rounded_divide},
    {"-cl-denorms-are-zero", !kToClang, &Unit::denormals_are_zero},
    {"-cl-opt-disable", !kToClang, &Unit::disable_optimizations},
    {"-cl-mad-enable", kToClang},
    {"-cl-no-signed-zeros", kToClang},
    {"-cl-no-signed-zeroes"},  // As OpenCL 1.2 spells it for the linker.
    {"-cl-unsafe-math-optimizations", kToClang, &Unit::fast_math},
    {"-cl-finite-math-only", kToClang},
    {"-cl-fast-relaxed-math", kToClang, &Unit::fast_math},
    {"-cl-uniform-work-group-size", kToClang},
    {"-w", kToClang},
    {"-Werror", kToClang},
    // These ask for what is always done, or allow what never is.
    {"-cl-kernel-arg-info"},
    {"-cl-no-subgroup-ifp"},
    {"-cl-strict-aliasing"},
    {"-g"},
    // Hints for Intel's compiler that applications pass to every Intel GPU.
    {"-cl-intel-128-GRF-per-thread"},
    {"-cl-intel-256-GRF-per-thread"},
    {"-cl-intel-debug-info"},
    {"-cl-intel-disable-a64WA"},
    {"-cl-intel-enable-auto-large-GRF-mode"},
    {"-cl-intel-greater-than-2GB-buffer-required"},
    {"-cl-intel-greater-than-4GB-buffer-required"},
    {"-cl-intel-gtpin-rera"},
    {"-cl-intel-has-buffer-offset-arg"},
    {"-cl-intel-no-prera-scheduling"},
    {"-cl-intel-no-spill"},
};

constexpr std::string_view kStandards[] = {"CL1.0", "CL1.1", "CL1.2", "CL2.0", "CL3.0"};

bool is_space(char character) { return character == ' ' || (character >= '\t' && character <= '\r'); }

// The length of the character constant that starts `text`, such as 'a' or '\n', or zero.
size_t character_constant_length(std::string_view text) {
  if (!text.starts_with('\'') || text.size() < 3) return 0;
  if (text[1] != '\\') return text[2] == '\'' ? 3 : 0;
  constexpr size_t kLongest = 6;  // '\377'
  const size_t end = text.substr(0, kLongest).find('\'', 3);
  return end == std::string_view::npos ? 0 : end + 1;
}

std::string take_word(std::string_view& rest) {
  std::string word;
  char quote = 0;
  while (!rest.empty() && (quote || !is_space(rest[0]))) {
    const char character = rest[0];
    const char next = rest.size() > 1 ? rest[1] : '\0';
    const bool starts_word = word.empty() || word == "-I" || word == "-D";
    size_t taken = quote || starts_word ? 0 : character_constant_length(rest);
    if (taken != 0) {
      word += rest.substr(0, taken);
    } else if (character == '\\' && quote != '\'' && (next == '"' || (!quote && (next == '\'' || next == ' ')))) {
      word += next;
      taken = 2;
    } else if (quote && character == quote) {
      quote = 0;
    } else if (!quote && (character == '"' || (character == '\'' && (starts_word || word.back() == '=')))) {
      quote = character;
    } else {
      word += character;
    }
    rest.remove_prefix(std::max<size_t>(taken, 1));
  }
  if (quote) throw OptionError(std::string("a ") + quote + " is not closed in the option '" + word + "'");
  return word;
}

class Parser {
 public:
  Parser(std::string_view text, Stage stage) : words_(split_options(text)), stage_(stage) {}

  BuildOptions parse() {
    while (next_ < words_.size()) {
      const std::string& word = words_[next_++];
      const bool is_known = word.empty() || take_flag(word) ||
                            (stage_ == Stage::Link ? take_link_option(word) : take_source_option(word));
      if (!is_known)
        throw OptionError((stage_ == Stage::Link ? "unknown link option '" : "unknown option '") + word + "'");
    }
    if (options_.enable_link_options && !options_.create_library) {
      throw OptionError("the option '-enable-link-options' needs '-create-library'");
    }
    return std::move(options_);
  }

 private:
  bool take_flag(const std::string& word) {
    const Flag* flag = std::ranges::find(kFlags, word, &Flag::name);
    if (flag == std::end(kFlags)) return false;
    if (flag->goes_to_clang) options_.clang_arguments.push_back(word);
    if (flag->sets) options_.unit.*flag->sets = true;
    return true;
  }

  bool take_link_option(const std::string& word) {
    if (word == "-create-library") return options_.create_library = true;
    if (word == "-enable-link-options") return options_.enable_link_options = true;
    return false;
  }

  bool take_source_option(const std::string& word) {
    std::vector<std::string>& arguments = options_.clang_arguments;
    if (word.starts_with("-D") || word.starts_with("-U") || word.starts_with("-I")) {
      if (word.size() == 2 && next_ == words_.size()) throw OptionError("the option '" + word + "' needs a value");
      const std::string value = word.size() > 2 ? word.substr(2) : words_[next_++];
      // To Clang, a leading = in a directory stands for the system root.
      const bool needs_dot = word[1] == 'I' && (value.empty() || value[0] == '=');
      arguments.insert(arguments.end(), {word.substr(0, 2), needs_dot ? "./" + value : value});
      return true;
    }
    constexpr std::string_view kStandard = "-cl-std=";
    const bool is_standard =
        word.starts_with(kStandard) && std::ranges::count(kStandards, word.substr(kStandard.size()));
    // Warning groups are not in the specification, but the drivers built on Clang take them.
    const bool is_warning = word.starts_with("-W") && word.size() > 2 && word.find(',') == std::string::npos;
    if (is_standard || is_warning) arguments.push_back(word);
    return is_standard || is_warning;
  }

  std::vector<std::string> words_;
  Stage stage_;
  size_t next_ = 0;
  BuildOptions options_;
};

}  // namespace

std::vector<std::string> split_options(std::string_view text) {
  std::vector<std::string> words;
  while (true) {
    while (!text.empty() && is_space(text[0])) text.remove_prefix(1);
    if (text.empty()) return words;
    words.push_back(take_word(text));
  }
}

BuildOptions parse_options(std::string_view text, Stage stage) { return Parser(text, stage).parse(); }

}  // namespace cruller::compile
