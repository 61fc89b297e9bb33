// The order that commands must keep: stalls, flushes and invalidations around changes of state.
#pragma once

#include <cstdint>

#include "hw/commands.h"
#include "sim/machine/context_state.h"
#include "sim/machine/machine.h"

namespace cruller::sim {

// Lives for one batch, which the kernel starts on an idle engine with clean caches. The command streamer calls it
// before it applies each command, and it throws a Violation.
class BatchChecker {
 public:
  BatchChecker(const Machine& machine, const ContextState& state) : machine_(machine), state_(state) {}

  void pipe_control(const hw::Packed<hw::PipeControl>& control);
  void pipeline_select(hw::PipelineSelect::Pipeline pipeline) const;
  void state_base_address(const hw::Packed<hw::StateBaseAddress>& command);
  void register_write(uint32_t offset) const;
  void vfe_state() const;
  void media_load() const;
  void media_state_flush() { needs_media_flush_ = false; }
  void walker();
  void batch_end() const { require_media_flush(); }

 private:
  void require_gpgpu() const;
  void require_media_flush() const;

  const Machine& machine_;
  const ContextState& state_;

  // Each is set by a walker, and cleared by the command that it names.
  bool needs_media_flush_ = false;
  bool needs_stall_ = false;
  bool needs_stalling_flush_ = false;
  bool needs_state_invalidation_ = false;
  bool needs_instruction_invalidation_ = false;

  // A base address moved while a cache still held entries from the old one.
  bool state_cache_stale_ = false;
  bool instruction_cache_stale_ = false;

  unsigned controls_since_stall_ = 0;
};

}  // namespace cruller::sim
