// Control flow without `goto`: each lane keeps the number of the region at which it resumes.
//
// A region is a run of blocks that lanes enter only at its start and go through together, so that
// its own branches and loops are plain jumps. Where some lanes may be waiting, it is guarded:
//
//     cmp.le f0 resume, REGION
//     (f0) if END                       skips the region if no lane is in it
//       ...
//       (f1) mov resume, LATER          for each edge that leaves
//     END: endif
//
// A loop of several regions repeats while any lane's number points back into it. Guards never nest,
// and no jump crosses an `if` or `endif`.
#include <algorithm>
#include <utility>

#include "abi/compile_error.h"
#include "backend/emit/branches.h"
#include "backend/mir/control_flow.h"
#include "backend/regalloc/layout.h"

namespace cruller::emit {
namespace {

using mir::BlockIndex;
using mir::kNone;
using mir::Type;

// An `if` reaches 256 KiB (Ivy Bridge PRM vol4 part3, "if"), and an IR instruction may become several.
constexpr size_t kRegionInstructions = 1000;

class GuardedBranches final : public Branches {
 public:
  explicit GuardedBranches(Assembler& assembler)
      : assembler_(assembler), function_(assembler.function), regions_(function_.blocks.size()) {
    find_regions();
    if (std::ranges::any_of(function_.blocks, &mir::Block::is_join)) set_resume(0);
  }

  void enter(BlockIndex index) override {
    if (starts_region(index)) {
      assembler_.place(index);
      first_body_label_ = assembler_.new_label();
      end_label_ = assembler_.new_label();
      if (is_guarded(index)) {
        test_resume(regions_[index]);
        assembler_.branch(isa::Opcode::If, assembler_.all_lanes(), end_label_, end_label_).predicate =
            isa::Predicate::Normal;
      }
      assembler_.place(first_body_label_);
      body_start_ = assembler_.program.size();
    } else {
      assembler_.place(index);
    }
  }

  void leave(BlockIndex index) override {
    const mir::Block& block = function_.blocks[index];
    if (block.successors.empty()) return;
    const auto [near, far] = std::ranges::minmax(block.successors);
    const bool divergent = mir::ends_in_divergent_branch(function_, block);
    const bool lanes_repeat = near <= index && (divergent || !is_jump(index, near));
    if (divergent || lanes_repeat) {
      for (const BlockIndex successor : block.successors) send_lanes(index, successor);
    } else {
      if (near != far) take_edge(index, near <= index ? near : far, true);
      take_edge(index, near <= index && near != far ? far : near, false);
    }
    if (!starts_region(index + 1) || !is_guarded(index)) return;

    if (assembler_.program.size() == body_start_) {
      assembler_.remove_last_branch();
      assembler_.program.pop_back();
      return;
    }
    assembler_.place(end_label_);
    const Label next = assembler_.new_label();
    assembler_.branch(isa::Opcode::Endif, assembler_.all_lanes(), next);
    assembler_.place(next);
    if (lanes_repeat) repeat_if_any_lane_asks(index, near);
  }

 private:
  bool is_guarded(BlockIndex index) const { return function_.blocks[index].next_join != kNone; }
  bool starts_region(BlockIndex index) const { return index == 0 || regions_[index] != regions_[index - 1]; }
  // Whether the thread can follow the edge with no regard to the guards.
  bool is_jump(BlockIndex from, BlockIndex to) const { return !is_guarded(from) || regions_[from] == regions_[to]; }

  void find_regions() {
    std::vector<bool> starts(function_.blocks.size() + 1);
    size_t size = 0;
    for (BlockIndex index = 1; index < function_.blocks.size(); ++index) {
      const mir::Block& block = function_.blocks[index];
      size += block.instructions.size();
      starts[index] = block.is_join || is_guarded(index) != is_guarded(index - 1) || size > kRegionInstructions ||
                      mir::ends_in_divergent_branch(function_, function_.blocks[index - 1]);
      if (starts[index]) size = block.instructions.size();
    }
    // An edge between regions must lead to the start of one, and if it leads backward, from the end of one.
    for (bool changed = true; std::exchange(changed, false);) {
      for (BlockIndex index = 1; index < function_.blocks.size(); ++index) {
        const auto is_outside = [&](BlockIndex from) { return from < index && regions_[from] != regions_[index - 1]; };
        if (std::ranges::any_of(function_.blocks[index].predecessors, is_outside)) starts[index] = true;
        regions_[index] = regions_[index - 1] + starts[index];
      }
      for (const mir::Loop& loop : function_.loops) {
        const bool is_plain = regions_[loop.header] == regions_[loop.latch] &&
                              !mir::ends_in_divergent_branch(function_, function_.blocks[loop.latch]);
        if (is_plain || (starts[loop.header] && starts[loop.latch + 1])) continue;
        changed = starts[loop.header] = starts[loop.latch + 1] = true;
      }
    }
    if (regions_.back() > UINT16_MAX) resume_type_ = Type::UD;
    if (isa::size_bytes(resume_type_) * function_.simd_width > hw::kRegisterBytes) {
      throw abi::CompileError("with sub-groups of 16, a kernel may have at most 65535 divergent branches");
    }
  }

  isa::Instruction& set_resume(uint32_t region) {
    return assembler_.mov(assembler_.all_lanes(), isa::destination(regalloc::kResumeRegister, 0, resume_type_),
                          isa::immediate(resume_type_, region));
  }

  // No flag is live between regions.
  void test_resume(uint32_t region) {
    assembler_.compare(assembler_.all_lanes(), isa::Condition::LessEqual, 0,
                       packed(regalloc::kResumeRegister, resume_type_, function_.simd_width),
                       isa::immediate(resume_type_, region));
  }

  // For an edge from the last block of a region. A number from an earlier region is as good as the next one's.
  void send_lanes(BlockIndex from, BlockIndex to) {
    const mir::Block& block = function_.blocks[from];
    if (to == from + 1 && std::ranges::min(block.successors) > from) return;
    isa::Instruction& mov = set_resume(regions_[to]);
    if (block.successors.size() == 2) assembler_.predicate(mov, block.condition_of_edge(to));
  }

  void take_edge(BlockIndex from, BlockIndex to, bool is_conditional) {
    if (to == from + 1) return;
    const auto maybe = [&](isa::Instruction& instruction) {
      if (is_conditional) assembler_.predicate(instruction, function_.blocks[from].condition_of_edge(to));
    };
    if (is_jump(from, to)) {
      // Numbers from later regions would shut lanes out of the next iteration.
      if (to <= from && regions_[to] != regions_[from]) set_resume(0);
      const bool restarts_body = regions_[to] == regions_[from] && starts_region(to);
      return maybe(assembler_.branch(isa::Opcode::Jmpi, kOneLane, restarts_body ? first_body_label_ : to));
    }
    maybe(set_resume(regions_[to]));
    if (is_conditional || !starts_region(from + 1)) maybe(assembler_.branch(isa::Opcode::Jmpi, kOneLane, end_label_));
  }

  void repeat_if_any_lane_asks(BlockIndex latch, BlockIndex header) {
    assembler_.clear_flag(0);  // The comparison leaves the bits of lanes that were never dispatched.
    test_resume(regions_[latch]);
    assembler_.branch(isa::Opcode::Jmpi, kOneLane, header).predicate =
        function_.simd_width == 8 ? isa::Predicate::Any8H : isa::Predicate::Any16H;
  }

  Assembler& assembler_;
  const mir::Function& function_;
  std::vector<uint32_t> regions_;  // Of each block.
  Type resume_type_ = Type::UW;
  Label first_body_label_ = 0;  // Of the current region.
  Label end_label_ = 0;
  size_t body_start_ = 0;
};

}  // namespace

std::unique_ptr<Branches> make_guarded_branches(Assembler& assembler) {
  return std::make_unique<GuardedBranches>(assembler);
}

}  // namespace cruller::emit
