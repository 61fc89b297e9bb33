// The simulator's own code. Each Gen instruction is translated, once, into one step or a few.
//
// A step works on contiguous lanes of one type at fixed offsets in the thread's storage. Regions, conversions,
// modifiers and predicates become steps of their own, so the usual instruction, which has none, costs one call.
#pragma once

#include <array>
#include <cstdint>

#include "backend/isa/instruction.h"

// Marks a function that runs only on a host of Haswell's age or later.
#define CRULLER_AVX2 [[gnu::target("avx2,fma,f16c,bmi,bmi2,lzcnt,popcnt")]]

namespace cruller::sim::eu {

struct Thread;
struct Step;

// Runs a step and perhaps those after it. Returns where to go on, or null once the thread has stopped.
using Handler = const Step* (*)(Thread&, const Step*);

// A step has at most this many lanes; SIMD32 instructions run as two halves, as in hardware.
inline constexpr unsigned kStepLanes = 16;

// The thread's masks, with one bit for each of its 32 channels.
enum class Mask : uint8_t {
  Active,      // The channels whose instruction pointer is here.
  All,         // For NoMask, and for temporaries.
  Predicated,  // One of those two, under the current instruction's predicate.
  Choice,      // Picks the first source of a selection.
};

struct Step {
  // Distances in steps.
  struct Targets {
    int32_t jip;
    int32_t uip;
  };

  Handler run = nullptr;
  uint16_t dst = 0;
  std::array<uint16_t, 3> src = {};
  uint32_t lanes = 0;  // A bit for each lane that exists.
  uint8_t first_channel = 0;
  Mask mask = Mask::All;
  uint8_t scalar_sources = 0;     // Bit i: every lane reads the first element of source i.
  uint8_t immediate_sources = 0;  // Bit i: and that element is `immediate`.
  uint8_t flag = 0;               // 0 to 3 are f0.0 to f1.1.
  isa::Predicate predicate = isa::Predicate::None;
  bool invert = false;
  uint8_t element_bytes = 0;
  uint32_t instruction = 0;  // Its index in the program.
  union {
    uint64_t immediate = 0;
    Targets targets;
    const void* table;  // Whatever else the handler needs. The program owns it.
  };
};

// Turns a function that cannot branch into a handler. The last call compiles to a jump.
template <auto kBody>
const Step* then_next(Thread& thread, const Step* step) {
  kBody(thread, *step);
  return step[1].run(thread, step + 1);
}

// The same for a host with AVX2, which the body uses by being inlined.
template <auto kBody>
[[gnu::noinline]] CRULLER_AVX2 const Step* then_next_avx2(Thread& thread, const Step* step) {
  kBody(thread, *step);
  return step[1].run(thread, step + 1);
}

// One job, compiled for several widths. A wider handler can always do the work of a narrower one.
struct Handlers {
  Handler one = nullptr;
  Handler eight = nullptr;
  Handler sixteen = nullptr;
  Handler portable = nullptr;

  Handler choose(unsigned lane_count, bool use_avx2) const {
    if (!use_avx2) return portable;
    return lane_count == 1 ? one : lane_count <= 8 ? eight : sixteen;
  }
};

// Body has `template <unsigned kLanes> static void run(Thread&, const Step&)`.
template <typename Body>
constexpr Handlers handlers_of() {
  return {then_next_avx2<Body::template run<1>>, then_next_avx2<Body::template run<8>>,
          then_next_avx2<Body::template run<kStepLanes>>, then_next<Body::template run<kStepLanes>>};
}

}  // namespace cruller::sim::eu
