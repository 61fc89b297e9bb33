#include "src/compile/requests.h"

namespace cruller::compile {

std::string join_source(std::span<const std::string> strings) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  std::string text;
  for (std::string_view string : strings) {
    if (string.starts_with(kByteOrderMark)) string.remove_prefix(kByteOrderMark.size());
    text += string.substr(0, string.find_last_not_of('\0') + 1);
  }
  return text;
}

void add_link_input(std::vector<abi::Unit>& units, const abi::Program& input, const std::string& name,
                    const BuildOptions& options) {
  for (size_t i = 0; i < input.units.size(); ++i) {
    abi::Unit& unit = units.emplace_back(input.units[i]);
    unit.name = input.kind == abi::ProgramKind::Library ? name + " (unit " + std::to_string(i + 1) + ")" : name;
    if (unit.options.ignores_link_options) continue;
    unit.options.disable_optimizations |= options.unit.disable_optimizations;
    unit.options.fast_math |= options.unit.fast_math;
    unit.options.denormals_are_zero |= options.unit.denormals_are_zero;
    unit.options.ignores_link_options = options.create_library && !options.enable_link_options;
  }
}

}  // namespace cruller::compile
