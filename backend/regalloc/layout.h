// How values, messages and the thread's payload lie in the register file.
//
// SIMD32 is allocated as SIMD16 in half the registers. Lanes 16-31 of every varying value lie a
// fixed distance above lanes 0-15, in a second bank.
#pragma once

#include <algorithm>
#include <array>

#include "backend/mir/ir.h"
#include "hw/platform.h"

namespace cruller::regalloc {

inline constexpr unsigned kBankLanes = 16;

constexpr unsigned bank_count(unsigned simd_width) { return simd_width > kBankLanes ? 2 : 1; }

// A value's size in one bank, to which it is also aligned.
inline unsigned bank_bytes(const mir::ValueInfo& value, unsigned simd_width) {
  if (value.uniform) return std::max(4U, unsigned{value.bytes});
  return std::max(hw::kRegisterBytes, value.bytes * std::min(simd_width, kBankLanes));
}

// What it denies to others. A uniform value that takes a whole register wastes its twin in the second bank.
inline unsigned total_bytes(const mir::ValueInfo& value, unsigned simd_width) {
  if (value.is_flag()) return 0;
  const unsigned bytes = bank_bytes(value, simd_width);
  return bytes < hw::kRegisterBytes ? bytes : bytes * bank_count(simd_width);
}

// A kernel that spills keeps its highest registers for staging: two of data, after a header if sends cannot be split.
inline constexpr unsigned kStagingRegister = hw::kRegisterCount - 2;
constexpr unsigned first_staging_register(const hw::Platform& platform) {
  return kStagingRegister - (platform.has_split_send ? 0 : 1);
}

// A GPU without goto keeps this register, in which each lane notes where it resumes.
inline constexpr unsigned kResumeRegister = kStagingRegister - 2;

// How many registers, from r0 up, are for values.
constexpr unsigned usable_registers(const hw::Platform& platform, bool spills) {
  if (!platform.has_goto) return kResumeRegister;
  return spills ? first_staging_register(platform) : hw::kRegisterCount;
}

// The number of dimensions whose local ids the thread is given.
unsigned local_id_dimensions(const mir::Function& function);

// A Send's three runs of adjacent registers: two payloads and the response.
class SendLayout {
 public:
  static constexpr unsigned kAreas = 3;
  static constexpr unsigned kResponse = 2;

  struct Area {
    bool uniform = false;  // It is in no bank, and serves every piece.
    unsigned piece_registers = 0;
    unsigned registers = 0;  // Of all the pieces in one bank, which follow each other.
  };
  // The place of one operand or result.
  struct Slot {
    unsigned area;
    unsigned offset;     // In registers, within a piece.
    unsigned registers;  // Within a piece.
    mir::Operand operand;
    bool is_header;
    bool may_be_in_place;  // The value has the slot's layout, so it needs no copy if it is allocated there.
  };

  SendLayout(const mir::Function& function, const mir::Instruction& send, const hw::Platform& platform,
             unsigned simd_width);

  bool is_in_place(const mir::Function& function, const mir::Instruction& send, const Slot& slot) const {
    return slot.may_be_in_place && function.values[slot.operand.value].location ==
                                       (send.area_registers[slot.area] + slot.offset) * hw::kRegisterBytes;
  }

  unsigned lanes;   // Of one message. A uniform one is laid out as SIMD8 and runs one lane.
  unsigned pieces;  // Messages for each bank.
  std::array<Area, kAreas> areas;
  std::vector<Slot> slots;
};

}  // namespace cruller::regalloc
