// The state of one hardware thread, and of the work-group that it belongs to.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "hw/platform.h"
#include "sim/eu/step.h"

namespace cruller::sim::timing {
class ThreadClock;
}

namespace cruller::sim::eu {

class Ports;
class Program;
class Observer;
struct Launch;

// Where registers lie in Thread::storage. Steps read and rewrite whole vectors, so all of it is one array.
namespace storage {
inline constexpr uint16_t kGeneralBytes = hw::kRegisterCount * hw::kRegisterBytes;
inline constexpr uint16_t kAddress = kGeneralBytes;
inline constexpr uint16_t kFlags = kAddress + 32;
inline constexpr uint16_t kFloatAccumulator = kFlags + 32;
inline constexpr uint16_t kIntegerAccumulator = kFloatAccumulator + 128;  // 64 bits for each of 32 lanes.
inline constexpr uint16_t kGarbageBytes = kIntegerAccumulator + 256;      // All of the above starts undefined.
inline constexpr uint16_t kState = kGarbageBytes;
inline constexpr uint16_t kControl = kState + 32;
inline constexpr uint16_t kNotification = kControl + 32;
inline constexpr uint16_t kComputed = kNotification + 32;  // ce0, ip or tm0, filled in just before it is read.
inline constexpr uint16_t kTemporaries = kComputed + 32;
inline constexpr uint16_t kTemporaryBytes = kStepLanes * 8;
inline constexpr uint16_t kTemporaryCount = 24;
inline constexpr uint16_t kBytes = kTemporaries + (kTemporaryCount + 1) * kTemporaryBytes;
}  // namespace storage

// Bits of cr0.0. Source: Ivy Bridge PRM vol4 part3, 3.3.3.8; Mesa 24.3, brw_eu_defines.h.
namespace control {
inline constexpr uint32_t kAlternateFloatMode = 1 << 0;
inline constexpr uint32_t kSingleProgramFlow = 1 << 2;
inline constexpr unsigned kRoundingShift = 4;
inline constexpr uint32_t kKeepDoubleDenormals = 1 << 6;
inline constexpr uint32_t kKeepFloatDenormals = 1 << 7;
inline constexpr uint32_t kKeepHalfDenormals = 1 << 10;
}  // namespace control

struct Barrier {
  uint32_t id = 0;  // As it stands in r0.2.
  uint32_t arrived = 0;
  uint32_t completed = 0;
};

// Channels that wait for execution to reach a step.
struct Parked {
  const Step* step;
  uint32_t channels;
};

enum class Status : uint8_t { Ready, Waiting, Ended };

struct Thread {
  alignas(64) std::byte storage[storage::kBytes];
  std::array<uint32_t, 4> masks;
  uint32_t float_mode;  // cr0.0, less what this GPU does not have.
  int32_t budget;       // Steps left before another thread gets a turn. Only jumps backwards spend it.
  Status status;
  const Step* resume;   // Where a stopped thread goes on.
  const Step* current;  // The last step that could have thrown.

  uint32_t dispatch_mask;
  uint32_t call_mask;
  uint32_t parked_count;
  std::array<Parked, 32> parked;

  uint32_t barriers_signalled;
  uint32_t barriers_seen;
  uint32_t index;         // In its group.
  uint32_t hardware_id;   // The FFTID of r0.5.
  uint32_t local_memory;  // Its index, as in r0.0[27:24].
  uint64_t number;        // In the launch.
  uint64_t clock;
  Barrier* barrier;
  Ports* ports;
  Observer* observer;
  timing::ThreadClock* timing;
  const Program* program;
  const Launch* launch;

  uint32_t& mask(Mask which) { return masks[static_cast<unsigned>(which)]; }

  // The lanes of a step that are enabled, from bit 0.
  uint32_t enabled(const Step& step) { return mask(step.mask) >> step.first_channel & step.lanes; }

  template <typename T>
  T read(unsigned offset) const {
    T value;
    std::memcpy(&value, storage + offset, sizeof value);
    return value;
  }
  template <typename T>
  void write(unsigned offset, T value) {
    std::memcpy(storage + offset, &value, sizeof value);
  }

  const Step* stop(Status why, const Step* next) {
    status = why;
    resume = next;
    return nullptr;
  }
};

}  // namespace cruller::sim::eu
