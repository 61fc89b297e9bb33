#include "backend/frontend/printf_problems.h"

#include "abi/printf_format.h"

namespace cruller::frontend {

void find_printf_problems(std::string_view format, std::span<const abi::PrintfArgument> arguments,
                          std::span<const std::string> type_names,
                          const std::function<void(size_t, const std::string&)>& report) {
  size_t next = 0;
  for (const abi::FormatPiece& piece : abi::parse_format(format)) {
    const auto complain = [&](const std::string& problem) {
      report(piece.text.data() - format.data(), "printf conversion '" + std::string(piece.text) + "' " + problem);
    };
    if (!piece.problem.empty()) complain("is malformed and prints as text: " + std::string(piece.problem));
    if (!piece.conversion) continue;
    if (next == arguments.size()) return complain("has no argument, and prints as text");

    const size_t index = next++;
    const abi::Fit fit = abi::fit(*piece.conversion, arguments[index]);
    if (fit == abi::Fit::Exact) continue;
    const std::string type = index < type_names.size() ? " of type '" + type_names[index] + "'" : "";
    complain("does not match its argument" + type +
             (fit == abi::Fit::None ? ", and prints as text" : ", which is converted"));
  }
}

}  // namespace cruller::frontend
