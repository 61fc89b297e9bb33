// The machine IR as text, for --emit mir and for tests.
//
//   b0:
//     %0:u4 = constant.ud 8           u4 is uniform with room for 4 bytes, v2 varying with 2, vf a varying flag
//     %1:v2 = local_id.uw 0:ud        an operand's type is shown where it is not the instruction's
//     %2:v4 = add.d -%0, %1:uw        modifiers are -%0 and |%0|; %3+4:ud is the high half of a 64-bit %3
//     %3:vf = cmp.d.lt %2, 10
//     branch.ud %3 -> b1, b2
//
// A phi's operands follow the order in which the edges to its block appear.
#pragma once

#include <string>
#include <string_view>

#include "backend/mir/ir.h"

namespace cruller::mir {

// Values are numbered in the order of their definitions, so that equal code prints the same.
std::string to_string(const Function& function);

// Reads what to_string writes, with any names for values. Throws std::invalid_argument.
Function parse(std::string_view text);

}  // namespace cruller::mir
