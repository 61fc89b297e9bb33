// Messages want their operands and results in adjacent registers. A group is a run of registers
// that is allocated as one, so that those values can be computed and used in place.
#pragma once

#include <vector>

#include "backend/regalloc/occupancy.h"
#include "hw/platform.h"

namespace cruller::regalloc {

struct Group {
  struct Member {
    mir::Value web;
    unsigned offset;  // In registers, as for Area.
  };
  struct Area {
    mir::Instruction* send;
    unsigned index;
    unsigned offset;
  };

  std::vector<Timeline> registers;
  unsigned alignment = 1;
  bool uniform = false;
  std::vector<Member> members;
  std::vector<Area> areas;
};

struct Groups {
  std::vector<Group> groups;
  IndexVector<mir::Value, uint32_t> group_of;  // kNone for a web in no group.
  // Areas that are exactly one value, and lie wherever it does.
  std::vector<std::pair<Group::Area, mir::Value>> single_areas;
};

// Gives every area of every Send a place. Without `in_place` all areas are copied to and from, which
// constrains the assignment least.
Groups form_groups(mir::Function& function, const Occupancy& occupancy, const hw::Platform& platform, bool in_place);

}  // namespace cruller::regalloc
