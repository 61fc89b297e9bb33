#include "sim/eu/registers.h"

#include <fmt/core.h>
#include <xmmintrin.h>

#include "sim/eu/lanes.h"
#include "sim/eu/launch.h"
#include "sim/eu/program.h"
#include "sim/eu/rules.h"

namespace cruller::sim::eu {
namespace {

const LaneOffsets& offsets_of(const Step& step) { return *static_cast<const LaneOffsets*>(step.table); }

void copy_element(std::byte* to, const std::byte* from, unsigned bytes) {
  switch (bytes) {
    case 1: *to = *from; break;
    case 2: std::memcpy(to, from, 2); break;
    case 4: std::memcpy(to, from, 4); break;
    default: std::memcpy(to, from, 8); break;
  }
}

void load_constants(Thread& thread, const Step& step) {
  thread.write(step.dst, *static_cast<const LaneConstants*>(step.table));
}

template <typename T>
void gather(Thread& thread, const Step& step) {
  Lanes<T, kStepLanes> lanes{};
#pragma GCC unroll 16
  for (unsigned lane = 0; lane < kStepLanes; ++lane) lanes[lane] = thread.read<T>(offsets_of(step).bytes[lane]);
  store_bytes(thread.storage + step.dst, lanes);
}

void scatter(Thread& thread, const Step& step) {
  for_each_lane(thread.enabled(step), [&](unsigned lane) {
    copy_element(thread.storage + offsets_of(step).bytes[lane],
                 thread.storage + step.src[0] + lane * step.element_bytes, step.element_bytes);
  });
}

uint16_t indirect_address(Thread& thread, const Step& step, unsigned lane) {
  const LaneOffsets& offsets = offsets_of(step);
  const auto base = thread.read<uint16_t>(storage::kAddress + 2 * offsets.address_subregisters[lane]);
  int start = base + offsets.displacement;
  if (offsets.drops_carry) start = (base & ~31) + (offsets.displacement & ~31) + (start & 31);
  const auto address = static_cast<uint16_t>(start + offsets.bytes[lane]);
  if (address < storage::kGeneralBytes && (address & (step.element_bytes - 1)) != 0) {
    thread.current = &step;
    throw Violation(kIndirectAlignment, fmt::format("lane {} addresses a {}-byte element at r{} + {} bytes", lane,
                                                    step.element_bytes, address / 32, address % 32));
  }
  return address;
}

// Past r127, reads are undefined and writes dropped (Ivy Bridge PRM vol4 part3, 4.4.3).
void gather_indirect(Thread& thread, const Step& step) {
  for_each_lane(thread.enabled(step), [&](unsigned lane) {
    const uint16_t address = indirect_address(thread, step, lane);
    copy_element(thread.storage + step.dst + lane * step.element_bytes,
                 thread.storage + (address < storage::kGeneralBytes ? address : address % 32), step.element_bytes);
  });
}

void scatter_indirect(Thread& thread, const Step& step) {
  for_each_lane(thread.enabled(step), [&](unsigned lane) {
    const uint16_t address = indirect_address(thread, step, lane);
    if (address >= storage::kGeneralBytes) return;
    copy_element(thread.storage + address, thread.storage + step.src[0] + lane * step.element_bytes,
                 step.element_bytes);
  });
}

void evaluate_predicate(Thread& thread, const Step& step) {
  const uint32_t predicate = predicate_of(thread, step);
  thread.mask(Mask::Choice) = predicate;
  thread.mask(Mask::Predicated) = predicate & thread.mask(step.mask);
}

// ce0 ignores the dispatch mask, and on Haswell reads as all ones under NoMask (Mesa 24.3, elk_find_live_channel).
void read_channel_enables(Thread& thread, const Step& step) {
  const Launch& launch = *thread.launch;
  const bool hidden = step.mask == Mask::All && launch.platform->isa < hw::Isa::Gen8;
  const auto idle = static_cast<uint32_t>(low_bits(launch.simd)) & ~thread.dispatch_mask;
  thread.write(storage::kComputed, hidden ? ~0U : (thread.mask(Mask::Active) | idle) >> step.first_channel);
}

void read_instruction_pointer(Thread& thread, const Step& step) {
  thread.write(storage::kComputed,
               static_cast<uint32_t>(thread.launch->kernel_offset + thread.program->offset_of(step)));
}

void read_timestamp(Thread& thread, const Step&) {
  thread.write(storage::kComputed, std::array<uint64_t, 2>{++thread.clock, 0});
}

void control_changed(Thread& thread, const Step& step) {
  thread.current = &step;
  apply_control_register(thread);
}

}  // namespace

Handler load_constants_handler() { return then_next<load_constants>; }
Handler gather_indirect_handler() { return then_next<gather_indirect>; }
Handler scatter_handler() { return then_next<scatter>; }
Handler scatter_indirect_handler() { return then_next<scatter_indirect>; }
Handler predicate_handler() { return then_next<evaluate_predicate>; }
Handler control_changed_handler() { return then_next<control_changed>; }

Handler gather_handler(unsigned element_bytes) {
  switch (element_bytes) {
    case 1: return then_next<gather<uint8_t>>;
    case 2: return then_next<gather<uint16_t>>;
    case 4: return then_next<gather<uint32_t>>;
    default: return then_next<gather<uint64_t>>;
  }
}

Handler computed_register_handler(isa::File file) {
  if (file == isa::File::ChannelEnable) return then_next<read_channel_enables>;
  return file == isa::File::Ip ? then_next<read_instruction_pointer> : then_next<read_timestamp>;
}

void set_host_rounding(unsigned mode) {
  constexpr unsigned kHostModes[] = {_MM_ROUND_NEAREST, _MM_ROUND_UP, _MM_ROUND_DOWN, _MM_ROUND_TOWARD_ZERO};
  _mm_setcsr(_MM_MASK_MASK | kHostModes[mode]);
}

void apply_control_register(Thread& thread) {
  uint32_t mode = thread.read<uint32_t>(storage::kControl);
  if (mode & control::kAlternateFloatMode) throw Violation(kUnsupported, "the alternative floating-point mode");
  // Gen7 has no such choice. Source: Broxton PRM vol2c, INTERFACE_DESCRIPTOR_DATA, Denorm Mode.
  if (thread.launch->platform->isa < hw::Isa::Gen8 || !thread.launch->kernel_sets_denormal_mode) {
    mode = (mode & ~control::kKeepFloatDenormals) | control::kKeepHalfDenormals | control::kKeepDoubleDenormals;
  }
  const unsigned old_rounding = rounding_of(thread);
  thread.float_mode = mode;
  if (rounding_of(thread) != old_rounding) set_host_rounding(rounding_of(thread));
}

// Source: Ivy Bridge PRM vol4 part3, 3.4.3 and 3.4.4.
uint32_t combine_flags(uint32_t flags, isa::Predicate predicate) {
  using isa::Predicate;
  const uint32_t other_half = std::rotl(flags, 16);
  if (predicate == Predicate::AnyV) return flags | other_half;
  if (predicate == Predicate::AllV) return flags & other_half;
  const auto from = [&](Predicate first) { return static_cast<unsigned>(predicate) - static_cast<unsigned>(first); };
  if (predicate >= Predicate::ReplicateX) return (flags >> from(Predicate::ReplicateX) & 0x11111111) * 0xf;

  const unsigned group_size = 2U << from(Predicate::Any2H) / 2;
  const bool needs_all = from(Predicate::Any2H) % 2 != 0;
  uint32_t result = 0;
  for (unsigned first = 0; first < 32; first += group_size) {
    const auto group = static_cast<uint32_t>(low_bits(group_size) << first);
    if (needs_all ? (flags & group) == group : (flags & group) != 0) result |= group;
  }
  return result;
}

}  // namespace cruller::sim::eu
