// Turns what an application supplies into the parts of a request.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "abi/protocol.h"
#include "src/compile/options.h"

namespace cruller::compile {

// Joins the strings of a source. Each may start with a byte order mark and end with NULs.
std::string join_source(std::span<const std::string> strings);

// Appends the units of an object or library, named after `name` and with the link options applied.
void add_link_input(std::vector<abi::Unit>& units, const abi::Program& input, const std::string& name,
                    const BuildOptions& options);

}  // namespace cruller::compile
