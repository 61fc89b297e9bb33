// Runs hand-written machine code on the execution units, with no driver.
#pragma once

#include <gmock/gmock.h>

#include <cstring>
#include <functional>
#include <numeric>
#include <string>
#include <vector>

#include "backend/isa/encoding.h"
#include "hw/state.h"
#include "sim/eu/launch.h"
#include "sim/rules/violation.h"

namespace cruller::sim::eu {

using isa::Instruction;
using isa::Opcode;
using isa::Operand;
using isa::Type;
namespace msg = hw::msg;

inline Operand in(unsigned number, Type type = Type::UD) { return isa::source(number, 0, type, isa::kContiguous); }
inline Operand out(unsigned number, Type type = Type::UD) { return isa::destination(number, 0, type); }
inline Operand number(int64_t value, Type type = Type::UD) {
  return isa::immediate(type, static_cast<uint64_t>(value));
}

// An instruction under construction. It is SIMD8 unless told otherwise.
struct Op : Instruction {
  explicit Op(Opcode code, Operand to = isa::null_destination(), Operand a = {}, Operand b = {}, Operand c = {})
      : Instruction{.opcode = code, .exec_size = 8, .dst = to, .src = {a, b, c}} {}

  Op with(const std::function<void(Op&)>& change) const {
    Op changed = *this;
    change(changed);
    return changed;
  }
  // clang-format off
  Op lanes(uint8_t count, uint8_t first = 0) const { return with([&](Op& op) { op.exec_size = count; op.first_lane = first; }); }
  Op unmasked() const { return with([](Op& op) { op.no_mask = true; }); }
  Op once() const { return lanes(1).unmasked(); }
  Op saturated() const { return with([](Op& op) { op.saturate = true; }); }
  Op accumulating() const { return with([](Op& op) { op.write_accumulator = true; }); }
  Op switching() const { return with([](Op& op) { op.thread_control = isa::ThreadControl::Switch; }); }
  Op testing(isa::Condition test) const { return with([&](Op& op) { op.condition = test; }); }
  Op when(isa::Predicate mode = isa::Predicate::Normal) const { return with([&](Op& op) { op.predicate = mode; }); }
  // clang-format on
};

// Distances count instructions.
inline Op branch(Opcode opcode, int jip, int uip = 0) {
  return Op(opcode).with([&](Op& op) {
    op.jip = jip * 16;
    op.uip = uip * 16;
  });
}

inline Op math(isa::MathFunction function, Operand to, Operand a, Operand b = {}) {
  return Op(Opcode::Math, to, a, b.is_null() ? b.with_type(a.type) : b).with([&](Op& op) { op.math = function; });
}

inline Op send(hw::SharedFunction function, uint32_t descriptor, unsigned payload,
               Operand to = isa::null_destination()) {
  return Op(Opcode::Send, to, in(payload)).with([&](Op& op) {
    op.message = {.function = function, .descriptor = descriptor};
  });
}

inline Op end_of_thread() {
  return send(hw::SharedFunction::Spawner, msg::kEndOfThreadDescriptor, 127).unmasked().with([](Op& op) {
    op.message.end_of_thread = true;
  });
}

// Inputs arrive in r1 to r15, and r20 to r23 are saved at the end. Surface 0 is `buffer`.
class Bench {
 public:
  static constexpr uint32_t kBase = 0x10000;
  static constexpr uint32_t kBuffer = kBase + 0x9000;
  static constexpr uint32_t kBufferBytes = 256;

  explicit Bench(std::string_view gpu = "skl") {
    launch.platform = hw::find_platform(gpu);
    launch.instructions.base = launch.surface_state.base = kBase;
    launch.binding_table_offset = kBindingTable - kBase;
    launch.scratch_offset = kScratch;
    launch.scratch_bytes = 1024;
    launch.cross_thread_data = inputs_;
    std::iota(ids_.begin(), ids_.end(), 0);
    launch.thread_ids_by_subslice = subslices_;
    set_surface(hw::RenderSurfaceState::Buffer);
  }

  template <typename T>
  Bench& set(unsigned first_register, const std::vector<T>& values) {
    std::memcpy(&inputs_[(first_register - 1) * 32], values.data(), values.size() * sizeof(T));
    return *this;
  }

  void set_surface(hw::RenderSurfaceState::Type type) {
    using State = hw::RenderSurfaceState;
    hw::Packed<State> state(launch.platform->isa);
    state.set(State::kSurfaceType, type)
        .set(State::kSurfaceFormat, State::kRawFormat)
        .set(State::kSurfaceBaseAddress, kBuffer);
    hw::set_buffer_elements(state, kBufferBytes);
    state.write(at(kBindingTable + 64));
    *at(kBindingTable) = kBindingTable + 64 - kBase;
  }

  Outcome run(std::vector<Op> body) {
    const Operand header_offset = isa::destination(19, 2, Type::UD);
    const uint32_t save = msg::lengths(5, 0, true) | msg::kType(msg::Port0::OwordBlockWrite) |
                          msg::kBlockSize(msg::BlockSize::Owords8) | msg::kSurface(msg::kStatelessSurface);
    for (const unsigned flag : {0, 1})
      body.push_back(Op(Opcode::Mov, out(19), isa::reg(isa::File::Flag, flag, 0, Type::UD)).once());
    body.insert(body.end(), {Op(Opcode::Mov, out(19), number(0)).unmasked(),
                             Op(Opcode::Mov, header_offset, number(kResults / 16)).once(),
                             send(hw::SharedFunction::DataPort0, save, 19).unmasked(),
                             Op(Opcode::Mov, out(127), in(0)).unmasked(), end_of_thread()});
    const std::vector<uint8_t> code =
        isa::encode(launch.platform->isa, std::vector<Instruction>(body.begin(), body.end()));
    std::memcpy(at(kBase), code.data(), code.size());
    AddressSpace memory({{.span = {kBase, words_.size() * 4, reinterpret_cast<std::byte*>(words_.data())}}});
    launch.memory = &memory;
    return eu::run(launch);
  }

  // The start of r20, which must be the same with and without the host's AVX2.
  template <typename T = uint32_t>
  std::vector<T> result(const std::vector<Op>& body, unsigned count = 8) {
    std::vector<T> results[2];
    for (const bool portable : {false, true}) {
      launch.options.portable = portable;
      EXPECT_EQ(run(body).hang, "");
      results[portable].resize(count);
      std::memcpy(results[portable].data(), at(kResults), count * sizeof(T));
    }
    EXPECT_EQ(std::memcmp(results[0].data(), results[1].data(), count * sizeof(T)), 0);
    return results[0];
  }

  // The name of the rule, or nothing.
  std::string broken_rule(const std::vector<Op>& body) {
    try {
      run(body);
    } catch (const Violation& violation) {
      report = violation.what();
      return std::string(violation.rule().name);
    }
    return "";
  }

  std::span<uint32_t> buffer() { return {at(kBuffer), kBufferBytes / 4 + 1}; }

  Launch launch;
  std::string report;

 private:
  static constexpr uint32_t kBindingTable = kBase + 0x8000;
  static constexpr uint32_t kResults = kBase + 0xa000;
  static constexpr uint32_t kScratch = kBase + 0x10000;

  uint32_t* at(uint32_t address) { return &words_[(address - kBase) / 4]; }

  std::vector<uint32_t> words_ = std::vector<uint32_t>(0x8000);
  std::array<std::byte, 15 * 32> inputs_ = {};
  std::array<uint32_t, 32> ids_;
  std::array<std::span<const uint32_t>, 2> subslices_ = {std::span(ids_).first(16), std::span(ids_).last(16)};
};

}  // namespace cruller::sim::eu
