// Colour for a terminal, and plain text for everything else.
#pragma once

#include <cstdio>
#include <string>
#include <string_view>

namespace cruller::console {

// The values are those of ANSI's "select graphic rendition".
enum class Colour { Plain = 39, Red = 31, Green = 32, Magenta = 35, Cyan = 36 };

// The text in bold and in that colour, if the stream is a terminal and NO_COLOR (https://no-color.org) is not set.
std::string highlight(std::FILE* stream, Colour colour, std::string_view text);

}  // namespace cruller::console
