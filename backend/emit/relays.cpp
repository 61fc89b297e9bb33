// A jump that is too far for its field goes by way of islands, which lie at even distances in the code:
//
//   (f0) jmpi FAR              (f0) jmpi RELAY
//   ...                 =>     ...
//                              jmpi PAST
//                       RELAY: jmpi FAR         or to the next island's relay for FAR
//                        PAST: ...
//
// `jmpi` moves the whole thread and leaves the lanes as they are, so an island may lie inside an `if`.
#include "backend/emit/relays.h"

#include <cstdlib>
#include <map>

#include "backend/isa/branches.h"

namespace cruller::emit {
namespace {

constexpr int32_t kBytes = isa::kInstructionBytes;
// In instructions. The other half of a jump's reach is room for the islands that it passes.
constexpr int32_t kSpacing = isa::kShortBranchBytes / kBytes / 2;

// Places are indices into the program as it was. Island n comes before instruction n * kSpacing.
class Islands {
 public:
  explicit Islands(const std::vector<isa::Instruction>& program) : islands_(program.size() / kSpacing + 1) {
    for (int32_t from = 0; from < std::ssize(program); ++from) {
      if (program[from].opcode != isa::Opcode::Jmpi) continue;
      const int32_t to = from + program[from].jip / kBytes;
      for (int32_t at = from; is_far(at, to);) {
        const int32_t next = next_island(at, to);
        if (!islands_[next].relays.try_emplace(to, islands_[next].relays.size()).second) break;
        at = next * kSpacing;
      }
    }
    int32_t added = 0;
    for (Island& island : islands_) {
      if (!island.relays.empty()) added += 1 + static_cast<int32_t>(island.relays.size());
      island.added = added;
    }
  }

  std::vector<isa::Instruction> insert(const std::vector<isa::Instruction>& program) const {
    std::vector<isa::Instruction> result(program.size() + islands_.back().added);
    const auto put_jump = [&](int32_t at, int32_t to) {
      result[at] = {.opcode = isa::Opcode::Jmpi, .no_mask = true, .jip = (to - at) * kBytes};
    };
    for (int32_t from = 0; from < std::ssize(program); ++from) {
      isa::Instruction& instruction = result[moved(from)] = program[from];
      const auto offset_to = [&](int32_t old_offset) {
        const int32_t to = from + old_offset / kBytes;
        return ((instruction.opcode == isa::Opcode::Jmpi ? first_stop(from, to) : moved(to)) - moved(from)) * kBytes;
      };
      instruction.jip = offset_to(instruction.jip);
      instruction.uip = offset_to(instruction.uip);

      const auto& relays = islands_[from / kSpacing].relays;
      if (from % kSpacing != 0 || relays.empty()) continue;
      put_jump(moved(from) - 1 - static_cast<int32_t>(relays.size()), moved(from));
      for (const auto& [to, slot] : relays) put_jump(relay(from / kSpacing, to), first_stop(from, to));
    }
    return result;
  }

 private:
  struct Island {
    std::map<int32_t, int32_t> relays;  // The slot for each target, counted back from the island's end.
    int32_t added = 0;                  // Instructions, in this island and those before it.
  };

  static bool is_far(int32_t from, int32_t to) { return std::abs(to - from) > kSpacing; }
  static int32_t next_island(int32_t from, int32_t to) { return (to > from ? from + kSpacing : from - 1) / kSpacing; }

  int32_t moved(int32_t place) const { return place + islands_[place / kSpacing].added; }
  int32_t relay(int32_t island, int32_t to) const {
    return moved(island * kSpacing) - 1 - islands_[island].relays.at(to);
  }
  int32_t first_stop(int32_t from, int32_t to) const {
    return is_far(from, to) ? relay(next_island(from, to), to) : moved(to);
  }

  std::vector<Island> islands_;
};

}  // namespace

void relay_far_jumps(hw::Isa isa, std::vector<isa::Instruction>& program) {
  if (isa::has_short_jumps(isa) && program.size() * kBytes >= isa::kShortBranchBytes) {
    program = Islands(program).insert(program);
  }
}

}  // namespace cruller::emit
