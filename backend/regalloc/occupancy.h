// When each web holds on to its register.
//
// A lane that waits still needs its values, though the thread is running code from which they cannot
// be reached. So a value occupies its register from its definition to its last use in block order,
// through the whole of any loop that uses it and does not define it, and through the whole of any
// divergent loop that it escapes. With that, values of different layouts can share the register file freely.
#pragma once

#include <span>
#include <vector>

#include "backend/mir/ir.h"

namespace cruller::regalloc {

// Instructions are numbered in order. Each has two positions: it reads at the first and writes at the second.
constexpr uint32_t before(uint32_t instruction) { return 2 * instruction; }
constexpr uint32_t after(uint32_t instruction) { return 2 * instruction + 2; }

struct Segment {
  uint32_t start = 0;
  uint32_t end = 0;  // The first position past it.
};

// Where a result starts to occupy its register.
uint32_t write_position(const mir::Instruction& instruction, uint32_t number);
// Where an operand may give its register up. Only a result of the same layout may take it at once.
uint32_t read_end(const mir::Function& function, const mir::Instruction& instruction, const mir::Operand& operand,
                  uint32_t number);

// Sorts segments and merges those that touch.
void normalize(std::vector<Segment>& segments);

class Occupancy {
 public:
  explicit Occupancy(const mir::Function& function);

  // In order. Empty for a value that stands for no web, and for a flag.
  std::span<const Segment> of(mir::Value web) const {
    return std::span(segments_).subspan(ranges_[web].first, ranges_[web].second);
  }
  // For the block past the last one, the number of instructions.
  uint32_t first_instruction(mir::BlockIndex block) const { return first_instructions_[block]; }
  uint32_t instruction_count() const { return first_instructions_.back(); }

 private:
  IndexVector<mir::Value, Segment> value_segments(const mir::Function& function) const;

  std::vector<uint32_t> first_instructions_;
  std::vector<Segment> segments_;
  IndexVector<mir::Value, std::pair<uint32_t, uint32_t>> ranges_;  // The start and count of each web's segments.
};

// The times at which one piece of storage is taken.
class Timeline {
 public:
  bool overlaps(std::span<const Segment> segments) const;
  void add(std::span<const Segment> segments);  // They must not overlap it.
  std::span<const Segment> segments() const { return segments_; }

 private:
  std::vector<Segment> segments_;
};

}  // namespace cruller::regalloc
