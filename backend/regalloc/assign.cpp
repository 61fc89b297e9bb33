// Packs webs and groups into the register file, in order of their start.
//
// r0 keeps the thread's header throughout. The payload is where the hardware puts it. Small uniform
// values are packed by the dword from r1 up, before anything else, so that they break up few registers.
#include "backend/regalloc/assign.h"

#include <algorithm>
#include <utility>

#include "backend/regalloc/layout.h"
#include "base/bits.h"

namespace cruller::regalloc {
namespace {

using namespace mir;

constexpr unsigned kDwordsPerRegister = hw::kRegisterBytes / 4;

constexpr unsigned kPoolRegisters = 4;
constexpr uint32_t kBriefPositions = before(40);

class Assigner {
 public:
  Assigner(Function& function, const Occupancy& occupancy, const Groups& groups, unsigned register_count,
           Strategy strategy)
      : function_(function),
        occupancy_(occupancy),
        groups_(groups),
        strategy_(strategy),
        dwords_(register_count * kDwordsPerRegister),
        registers_(register_count) {}

  bool run() {
    for (ValueInfo& value : function_.values) {
      if (!value.is_flag()) value.location = kNone;
    }
    if (!place_payload()) return false;
    std::vector<Item> small;
    std::vector<Item> large;
    collect(small, large);
    if (!place_all_small(small)) return false;
    divide_file();
    if (!std::ranges::all_of(large, [&](const Item& item) { return place_large(item); })) return false;

    for (ValueInfo& value : function_.values) {
      if (value.is_flag()) continue;
      value.location = function_.values[value.web].location;
      if (value.location >= first_varying_ * hw::kRegisterBytes) value.upper_offset = function_.upper_offset;
    }
    for (const auto& [area, web] : groups_.single_areas) {
      area.send->area_registers[area.index] = function_.values[web].location / hw::kRegisterBytes;
    }
    return true;
  }

 private:
  // A web alone, or a group.
  struct Item {
    uint32_t start;
    unsigned size;  // In dwords if small, else in registers.
    Value web;
    const Group* group;
  };

  void take_dwords(Value web, unsigned first, unsigned count) {
    function_.values[web].location = first * 4;
    for (unsigned i = first; i < first + count; ++i) dwords_[i].add(occupancy_.of(web));
    dwords_used_ = std::max(dwords_used_, first + count);
  }

  // Follows the layout in abi/kernel.h.
  bool place_payload() {
    const unsigned id_bytes = hw::kRegisterBytes * bank_count(function_.simd_width);
    const unsigned constants = hw::kRegisterBytes + local_id_dimensions(function_) * id_bytes;
    for (const Instruction& instruction : function_.blocks.front().instructions) {
      if (!instruction.has(kPreloaded)) continue;
      ValueInfo& value = function_.values[instruction.result()];
      const unsigned index = instruction.operands[0].bits;
      const unsigned address = instruction.opcode == Opcode::ThreadHeader ? index * 4
                               : instruction.opcode == Opcode::LocalId    ? hw::kRegisterBytes + index * id_bytes
                                                                          : constants + index;
      const unsigned bytes = total_bytes(value, function_.simd_width);
      if (address + bytes > dwords_.size() * 4) return false;
      take_dwords(instruction.result(), address / 4, bytes / 4);
      value.upper_offset = hw::kRegisterBytes;
    }
    return true;
  }

  void collect(std::vector<Item>& small, std::vector<Item>& large) const {
    for (const Value web : function_.values.indices()) {
      const ValueInfo& value = function_.values[web];
      if (occupancy_.of(web).empty() || value.location != kNone || groups_.group_of[web] != kNone) continue;
      const unsigned bytes = bank_bytes(value, function_.simd_width);
      const bool is_small = bytes < hw::kRegisterBytes;
      (is_small ? small : large)
          .push_back({occupancy_.of(web).front().start, bytes / (is_small ? 4 : hw::kRegisterBytes), web, nullptr});
    }
    for (const Group& group : groups_.groups) {
      uint32_t start = kNone;
      for (const Timeline& timeline : group.registers) start = std::min(start, timeline.segments().front().start);
      large.push_back({start, static_cast<unsigned>(group.registers.size()), Value(), &group});
    }
    std::ranges::sort(small, {}, &Item::start);
    std::ranges::sort(large, {}, [&](const Item& item) {
      return std::pair(strategy_ == Strategy::LargestFirst ? -static_cast<int>(item.size) : 0, item.start);
    });
  }

  // The hardware waits on whole registers, so brief values take turns in a few that hold nothing lasting.
  bool place_all_small(const std::vector<Item>& items) {
    const auto is_brief = [&](const Item& item) {
      return strategy_ == Strategy::RoundRobin && occupancy_.of(item.web).back().end - item.start <= kBriefPositions;
    };
    for (const Item& item : items) {
      if (!is_brief(item) && !place_small(item, 1)) return false;
    }
    const unsigned pool = divide_up(dwords_used_, kDwordsPerRegister);
    unsigned turn = 0;
    return std::ranges::all_of(
        items, [&](const Item& item) { return !is_brief(item) || place_small(item, pool + turn++ % kPoolRegisters); });
  }

  bool place_small(const Item& item, unsigned first_register) {
    const auto clashes = [&](const Timeline& dword) { return dword.overlaps(occupancy_.of(item.web)); };
    for (unsigned first = first_register * kDwordsPerRegister; first + item.size <= dwords_.size();
         first += item.size) {
      if (std::ranges::any_of(std::span(dwords_).subspan(first, item.size), clashes)) continue;
      take_dwords(item.web, first, item.size);
      return true;
    }
    return false;
  }

  // A register is taken whenever any of its dwords is. At SIMD32 the two banks share what is above those.
  void divide_file() {
    const unsigned used = divide_up(dwords_used_, kDwordsPerRegister);
    for (unsigned index = 1; index < used; ++index) {
      std::vector<Segment> segments;
      for (const Timeline& dword : std::span(dwords_).subspan(index * kDwordsPerRegister, kDwordsPerRegister)) {
        segments.insert(segments.end(), dword.segments().begin(), dword.segments().end());
      }
      normalize(segments);
      registers_[index].add(segments);
    }
    end_ = registers_.size();
    if (bank_count(function_.simd_width) == 1) return;
    first_varying_ = used;
    const unsigned bank = (end_ - used) / 2;
    function_.upper_offset = bank * hw::kRegisterBytes;
    end_ = used + bank;
  }

  std::span<const Segment> segments_of(const Item& item, unsigned offset) const {
    return item.group != nullptr ? item.group->registers[offset].segments() : occupancy_.of(item.web);
  }

  bool is_free(const Item& item, unsigned first) const {
    for (unsigned i = 0; i < item.size; ++i) {
      if (registers_[first + i].overlaps(segments_of(item, i))) return false;
    }
    return true;
  }

  // Two values of one size are aligned alike, so they overlap wholly or not at all.
  bool place_large(const Item& item) {
    const bool uniform = item.group != nullptr ? item.group->uniform : function_.values[item.web].uniform;
    const unsigned alignment = item.group != nullptr ? item.group->alignment : item.size;
    const unsigned lowest = uniform ? 1 : first_varying_;
    const unsigned resume = strategy_ == Strategy::RoundRobin ? std::max(next_, lowest) : lowest;
    for (const auto& [from, to] : {std::pair(resume, end_), std::pair(lowest, resume)}) {
      for (unsigned first = align_up(from, alignment); first < to && first + item.size <= end_; first += alignment) {
        if (!is_free(item, first)) continue;
        take_registers(item, first);
        return true;
      }
    }
    return false;
  }

  void take_registers(const Item& item, unsigned first) {
    for (unsigned i = 0; i < item.size; ++i) registers_[first + i].add(segments_of(item, i));
    next_ = first + item.size;
    if (item.group == nullptr) {
      function_.values[item.web].location = first * hw::kRegisterBytes;
      return;
    }
    for (const Group::Member& member : item.group->members) {
      function_.values[member.web].location = (first + member.offset) * hw::kRegisterBytes;
    }
    for (const Group::Area& area : item.group->areas) area.send->area_registers[area.index] = first + area.offset;
  }

  Function& function_;
  const Occupancy& occupancy_;
  const Groups& groups_;
  const Strategy strategy_;
  std::vector<Timeline> dwords_;
  std::vector<Timeline> registers_;
  unsigned dwords_used_ = kDwordsPerRegister;
  unsigned first_varying_ = 1;
  unsigned end_ = 0;
  unsigned next_ = 0;
};

}  // namespace

bool assign(Function& function, const Occupancy& occupancy, const Groups& groups, unsigned register_count,
            Strategy strategy) {
  return Assigner(function, occupancy, groups, register_count, strategy).run();
}

}  // namespace cruller::regalloc
