#include "backend/regalloc/occupancy.h"

#include <algorithm>
#include <utility>

#include "backend/mir/control_flow.h"
#include "backend/mir/uses.h"

namespace cruller::regalloc {

using namespace mir;

uint32_t write_position(const Instruction& instruction, uint32_t number) {
  if (instruction.has(kPreloaded)) return 0;
  return before(number) + (instruction.has(kEarlyWrite) ? 0 : 1);
}

// The hardware runs a wide instruction in halves, so the first half's result must not lie on what the second reads.
uint32_t read_end(const Function& function, const Instruction& instruction, const Operand& operand, uint32_t number) {
  if (instruction.results.size() != 1 || instruction.has(kEarlyWrite) || operand.lane) return after(number);
  const ValueInfo& from = function.values[operand.value];
  const ValueInfo& to = function.values[instruction.result()];
  return from.bytes == to.bytes && from.uniform == to.uniform ? before(number) + 1 : after(number);
}

void normalize(std::vector<Segment>& segments) {
  if (segments.size() < 2) return;
  std::ranges::sort(segments, {}, &Segment::start);
  size_t last = 0;
  for (const Segment& segment : segments) {
    if (segment.start <= segments[last].end) {
      segments[last].end = std::max(segments[last].end, segment.end);
    } else {
      segments[++last] = segment;
    }
  }
  segments.resize(last + 1);
}

Occupancy::Occupancy(const Function& function) : first_instructions_{0}, ranges_(function.values.size()) {
  for (const Block& block : function.blocks) {
    first_instructions_.push_back(first_instructions_.back() + block.instructions.size());
  }
  const IndexVector<Value, Segment> lives = value_segments(function);

  // Links each web's members in a list.
  IndexVector<Value, uint32_t> first_member(function.values.size(), kNone);
  IndexVector<Value, uint32_t> next_member(function.values.size());
  for (const Value value : function.values.indices()) {
    if (lives[value].end == 0 || function.values[value].is_flag()) continue;
    next_member[value] = std::exchange(first_member[function.values[value].web], static_cast<uint32_t>(value));
  }
  std::vector<Segment> merged;
  for (const Value web : function.values.indices()) {
    merged.clear();
    for (uint32_t member = first_member[web]; member != kNone; member = next_member[Value(member)]) {
      merged.push_back(lives[Value(member)]);
    }
    normalize(merged);
    ranges_[web] = {segments_.size(), merged.size()};
    segments_.insert(segments_.end(), merged.begin(), merged.end());
  }
}

IndexVector<Value, Segment> Occupancy::value_segments(const Function& function) const {
  IndexVector<Value, Segment> lives(function.values.size());
  IndexVector<Value, BlockIndex> homes(function.values.size());
  const auto start_of = [&](BlockIndex block) { return before(first_instructions_[block]); };

  uint32_t number = 0;
  for_each_instruction(function, [&](const Instruction& instruction, BlockIndex block) {
    const uint32_t start = instruction.opcode == Opcode::Phi ? start_of(block) : write_position(instruction, number);
    for (const Value result : instruction.results) {
      lives[result] = {start, after(number)};
      homes[result] = block;
    }
    ++number;
  });

  number = 0;
  for_each_instruction(function, [&](const Instruction& instruction, BlockIndex block) {
    for_each_use(function, block, instruction, [&](const Operand& operand, BlockIndex use_block) {
      Segment& life = lives[operand.value];
      const BlockIndex home = homes[operand.value];
      BlockIndex destination = use_block;
      if (instruction.opcode != Opcode::Phi) {
        life.end = std::max(life.end, read_end(function, instruction, operand, number));
      } else if (function.blocks[block].is_join && block > use_block) {
        destination = block;
        life.end = std::max(life.end, start_of(block));
      } else {
        life.end = std::max(life.end, start_of(use_block + 1));
      }
      if (const LoopIndex loop = outermost_loop_between(function, use_block, home); loop != kNone) {
        life.end = std::max(life.end, start_of(function.loops[loop].latch + 1));
      }
      if (const LoopIndex loop = outermost_divergent_loop_between(function, home, destination); loop != kNone) {
        life.start = std::min(life.start, start_of(function.loops[loop].header));
      }
    });
    ++number;
  });
  return lives;
}

bool Timeline::overlaps(std::span<const Segment> segments) const {
  for (const Segment& segment : segments) {
    if (segments_.empty() || segments_.back().end <= segment.start) return false;
    if (std::ranges::upper_bound(segments_, segment.start, {}, &Segment::end)->start < segment.end) return true;
  }
  return false;
}

void Timeline::add(std::span<const Segment> segments) {
  for (const Segment& segment : segments) {
    const bool is_last = segments_.empty() || segments_.back().end <= segment.start;
    segments_.insert(is_last ? segments_.end() : std::ranges::upper_bound(segments_, segment.start, {}, &Segment::end),
                     segment);
  }
}

}  // namespace cruller::regalloc
