#pragma once

#include <memory>

#include "backend/emit/assembler.h"

namespace cruller::emit {

// Emits the edges between blocks. Each block is entered and then left, in order.
class Branches {
 public:
  Branches() = default;
  Branches(const Branches&) = delete;
  Branches& operator=(const Branches&) = delete;
  virtual ~Branches() = default;

  virtual void enter(mir::BlockIndex block) = 0;
  virtual void leave(mir::BlockIndex block) = 0;
};

std::unique_ptr<Branches> make_goto_branches(Assembler& assembler);
// For GPUs that have no goto.
std::unique_ptr<Branches> make_guarded_branches(Assembler& assembler);

}  // namespace cruller::emit
