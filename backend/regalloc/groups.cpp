// Each area joins the group of one of its values if it fits there, as when a loaded vector is
// stored again, and otherwise starts a group. A value that is bound elsewhere is copied.
#include "backend/regalloc/groups.h"

#include <algorithm>
#include <optional>

#include "backend/mir/uses.h"
#include "backend/regalloc/layout.h"

namespace cruller::regalloc {
namespace {

using namespace mir;

class Grouper {
 public:
  Grouper(Function& function, const Occupancy& occupancy, const hw::Platform& platform, bool in_place)
      : function_(function),
        occupancy_(occupancy),
        platform_(platform),
        in_place_(in_place),
        offsets_(function.values.size()) {
    result_.group_of.resize(function.values.size(), kNone);
  }

  Groups run() {
    uint32_t number = 0;
    for_each_instruction(function_, [&](Instruction& instruction, BlockIndex) {
      if (instruction.opcode == Opcode::Send) place(instruction, number);
      ++number;
    });
    return std::move(result_);
  }

 private:
  using Member = Group::Member;  // Here, with its offset in the area.

  unsigned registers_of(Value web) const {
    return bank_bytes(function_.values[web], function_.simd_width) / hw::kRegisterBytes;
  }

  void place(Instruction& send, uint32_t number) {
    const SendLayout layout(function_, send, platform_, function_.simd_width);
    send_time_ = {before(number), after(number)};
    std::vector<Value> claimed;  // A value can be in place only once.
    for (unsigned index = 0; index < SendLayout::kAreas; ++index) {
      const SendLayout::Area& area = layout.areas[index];
      if (area.registers == 0) continue;
      std::vector<Member> candidates;
      for (const SendLayout::Slot& slot : layout.slots) {
        if (slot.area != index || !slot.may_be_in_place || !in_place_) continue;
        const Value web = function_.values[slot.operand.value].web;
        if (slot.offset % registers_of(web) != 0 || std::ranges::count(claimed, web) != 0) continue;
        claimed.push_back(web);
        candidates.push_back({web, slot.offset});
      }
      place_area({&send, index, 0}, area, candidates);
    }
  }

  void place_area(Group::Area area, const SendLayout::Area& shape, const std::vector<Member>& candidates) {
    if (candidates.size() == 1 && registers_of(candidates[0].web) == shape.registers) {
      result_.single_areas.emplace_back(area, candidates[0].web);
      return;
    }
    for (const Member& anchor : candidates) {
      const uint32_t group = result_.group_of[anchor.web];
      if (group == kNone || offsets_[anchor.web] < anchor.offset) continue;
      area.offset = offsets_[anchor.web] - anchor.offset;
      if (join(group, area, shape.registers, candidates)) return;
    }
    result_.groups.push_back({.registers = std::vector<Timeline>(shape.registers), .uniform = shape.uniform});
    area.offset = 0;
    join(result_.groups.size() - 1, area, shape.registers, candidates);
  }

  bool join(uint32_t index, const Group::Area& area, unsigned size, const std::vector<Member>& candidates) {
    Group& group = result_.groups[index];
    if (area.offset + size > group.registers.size()) return false;

    std::vector<bool> covered(size);
    std::vector<Member> newcomers;
    for (const Member& candidate : candidates) {
      const unsigned offset = area.offset + candidate.offset;
      const std::span<Timeline> timelines = std::span(group.registers).subspan(offset, registers_of(candidate.web));
      if (result_.group_of[candidate.web] == kNone) {
        const auto clashes = [&](const Timeline& each) { return each.overlaps(occupancy_.of(candidate.web)); };
        if (offset % timelines.size() != 0 || std::ranges::any_of(timelines, clashes)) continue;
        newcomers.push_back({candidate.web, offset});
      } else if (result_.group_of[candidate.web] != index || offsets_[candidate.web] != offset) {
        continue;
      }
      std::fill_n(covered.begin() + candidate.offset, timelines.size(), true);
    }
    for (unsigned i = 0; i < size; ++i) {
      if (!covered[i] && group.registers[area.offset + i].overlaps({&send_time_, 1})) return false;
    }

    for (unsigned i = 0; i < size; ++i) {
      if (!covered[i]) group.registers[area.offset + i].add({&send_time_, 1});
    }
    for (const Member& member : newcomers) {
      for (unsigned i = 0; i < registers_of(member.web); ++i) {
        group.registers[member.offset + i].add(occupancy_.of(member.web));
      }
      group.alignment = std::max(group.alignment, registers_of(member.web));
      group.members.push_back(member);
      result_.group_of[member.web] = index;
      offsets_[member.web] = member.offset;
    }
    group.areas.push_back(area);
    return true;
  }

  Function& function_;
  const Occupancy& occupancy_;
  const hw::Platform& platform_;
  const bool in_place_;
  Groups result_;
  IndexVector<Value, unsigned> offsets_;  // Within the web's group.
  Segment send_time_;
};

}  // namespace

Groups form_groups(Function& function, const Occupancy& occupancy, const hw::Platform& platform, bool in_place) {
  return Grouper(function, occupancy, platform, in_place).run();
}

}  // namespace cruller::regalloc
