#pragma once

#include "backend/mir/ir.h"

namespace cruller::passes {

// Turns an integer instruction into a Mov where its constant operand allows: x + 0, 3 * 4, x & 255.
void simplify(mir::Instruction& instruction);

}  // namespace cruller::passes
