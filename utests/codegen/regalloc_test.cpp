// The allocation checker is tested on hand-made mistakes, and then judges the allocator on random code.
#include "backend/regalloc/regalloc.h"

#include <algorithm>
#include <random>
#include <stdexcept>

#include "backend/mir/builder.h"
#include "backend/mir/control_flow.h"
#include "backend/passes/passes.h"
#include "backend/passes/pipeline.h"
#include "utests/codegen/ir_matchers.h"

namespace cruller::regalloc {
namespace {

using namespace mir;

const hw::Platform& skylake() { return *hw::find_platform("skl"); }

// %kept is needed by lanes that wait at b2 while b1 writes %other into its register.
void check_sharing(std::string_view other_definition) {
  Function function = parse(R"(
    b0:
      %id:v2 = local_id.uw 0:ud
      %kept:v4 = mov %id:uw
      %odd:vf = cmp.lt %id:uw, 3
      branch %odd -> b1, b2
    b1:
      )" + std::string(other_definition) +
                            R"(
      jump -> b3
    b2:
      %used:v4 = add %kept, 1
      jump -> b3
    b3:
      end)");
  passes::analyze_uniformity(function);
  function.simd_width = 16;
  const uint32_t locations[] = {32, 128, 0, 128, 256};
  for (const Value value : function.values.indices()) {
    function.values[value].location = locations[static_cast<size_t>(value)];
  }
  check_allocation(function, skylake());
}

TEST(Checker, AllowsAMaskedWriteOfTheSameLayout) { EXPECT_NO_THROW(check_sharing("%other:v4 = mov %id:uw")); }

TEST(Checker, RejectsWritesThatReachWaitingLanes) {
  EXPECT_THROW(check_sharing("%other:u4 = mov 1"), std::logic_error);
  EXPECT_THROW(check_sharing("%other:v2 = mov.uw %id"), std::logic_error);
  EXPECT_THROW(check_sharing("%other:v8 = mov.uq %id:uw"), std::logic_error);
}

// Nested branches and loops with early exits, over variables of mixed widths that meet in phis.
class RandomProgram {
 public:
  explicit RandomProgram(uint32_t seed) : random_(seed) {
    function_.blocks.reserve(4096);  // The builder points into it.
    start_block();
    const Operand short_id = builder().emit(Opcode::LocalId, Type::UW, {Operand::number(0)});
    const Operand constant = builder().emit(Opcode::Constant, Type::UD, {Operand::number(0)});
    const Operand id = builder().mov(Type::UD, short_id);
    for (unsigned count = 4 + below(60); count-- > 0;) {
      variables_.push_back(builder().mov(below(4) == 0 ? Type::Q : Type::D, below(3) == 0 ? constant : id));
    }
    statements(4);
    for (const Operand& variable : variables_) store(variable);
    builder().add({.opcode = Opcode::End});
    find_loops(function_);
  }

  Function take() { return std::move(function_); }

 private:
  struct Edge {
    BlockIndex from;
    std::vector<Operand> variables;
  };

  unsigned below(size_t limit) { return random_() % limit; }
  Operand& any() { return variables_[below(variables_.size())]; }
  BlockIndex current() const { return function_.blocks.size() - 1; }
  Builder builder() { return {function_, function_.blocks.back().instructions}; }
  void start_block() { function_.blocks.emplace_back(); }
  Operand condition() { return builder().compare(Condition::Less, any().as(Type::D), any().as(Type::D)); }

  void store(const Operand& data) {
    builder().send({.function = hw::SharedFunction::DataPort1, .effect = Message::Effect::Write, .first_payload = 1},
                   {any().as(Type::UD), data.as(Type::UD), any().as(Type::UD)});
  }

  // Ends the block with a branch whose other way is left open.
  Edge branch() {
    const Operand flag = condition();
    builder().add({.opcode = Opcode::Branch, .operands = {flag}});
    const BlockIndex from = current();
    start_block();
    function_.add_edge(from, current());
    return {from, variables_};
  }

  Edge jump() {
    builder().add({.opcode = Opcode::Jump});
    return {current(), variables_};
  }

  void meet(const std::vector<Edge>& edges) {
    start_block();
    for (const Edge& edge : edges) function_.add_edge(edge.from, current());
    for (size_t i = 0; i < variables_.size(); ++i) {
      std::vector<Operand> operands;
      for (const Edge& edge : edges) operands.push_back(edge.variables[i]);
      const bool same = std::ranges::count(operands, operands[0]) == std::ssize(operands);
      variables_[i] = same ? operands[0] : builder().emit(Opcode::Phi, operands[0].type, operands);
    }
  }

  void loop(unsigned depth) {
    const Edge entry = jump();
    start_block();
    const BlockIndex header = current();
    function_.add_edge(entry.from, header);
    for (Operand& variable : variables_) variable = builder().emit(Opcode::Phi, variable.type, {variable});
    exits_.emplace_back();
    statements(depth - 1);
    const Edge latch = branch();
    function_.add_edge(latch.from, header);
    for (size_t i = 0; i < variables_.size(); ++i) {
      function_.blocks[header].instructions[i].operands.push_back(latch.variables[i]);
    }
    std::vector<Edge> exits = std::move(exits_.back());
    exits_.pop_back();
    exits.push_back(jump());
    meet(exits);
  }

  void choice(unsigned depth) {
    const Edge otherwise = branch();
    statements(depth - 1);
    const Edge then = jump();
    meet({otherwise});
    statements(depth - 1);
    meet({then, jump()});
  }

  void statements(unsigned depth) {
    for (unsigned count = below(7); count-- > 0;) {
      const unsigned kind = below(depth == 0 ? 6 : 9);
      Operand& target = any();
      if (kind == 0) {
        store(target);
      } else if (kind == 1) {
        const Message load{.function = hw::SharedFunction::DataPort1, .max_lanes = uint8_t(below(2) == 0 ? 8 : 16)};
        for (const Operand& dword : builder().send(load, {target.as(Type::UD)}, 1 + below(4), Type::D)) {
          Operand& variable = any();
          variable = builder().mov(variable.type, dword);
        }
      } else if (kind == 2) {
        const Operand flag = condition();
        target = builder().emit(Opcode::Select, target.type, {target, Operand::immediate(target.type, 5), flag});
      } else if (kind == 3) {
        if (Operand& other = any(); other.type == target.type) std::swap(target, other);
      } else if (kind == 4 && !exits_.empty()) {
        exits_[below(exits_.size())].push_back(branch());
      } else if (kind < 6) {
        target = builder().emit(Opcode::Add, target.type, {target, builder().mov(target.type, any().as(Type::D))});
      } else if (kind < 8) {
        choice(depth);
      } else {
        loop(depth);
      }
    }
  }

  std::mt19937 random_;
  Function function_;
  std::vector<Operand> variables_;
  std::vector<std::vector<Edge>> exits_;  // Of the open loops.
};

TEST(Allocator, SatisfiesTheCheckerOnRandomPrograms) {
  unsigned spilled = 0;
  constexpr uint32_t kPrograms = 300;
  for (uint32_t seed = 0; seed < kPrograms; ++seed) {
    Function function = RandomProgram(seed).take();
    const passes::Options options{.simd_width = 8U << seed % 3, .force_spills = seed % 5 == 0, .verify = true};
    const hw::Platform& platform = hw::platforms()[seed / 3 % hw::platforms().size()];
    function.widest_simd = platform.has_goto ? 32 : 16;
    abi::Code code;
    ASSERT_NO_THROW(code = passes::generate_code(function, {.constant_bytes = 4}, platform, options))
        << "seed " << seed;
    spilled += code.spills != 0;
  }
  EXPECT_GT(spilled, kPrograms / 5);
  EXPECT_LT(spilled, kPrograms);
}

}  // namespace
}  // namespace cruller::regalloc
