#include "sim/rules/batch_rules.h"

#include "hw/registers.h"
#include "sim/rules/violation.h"

namespace cruller::sim {
namespace {

using hw::Isa;
using hw::PipeControl;
using hw::PipelineSelect;
using hw::StateBaseAddress;

constexpr Rule kGpgpuPipeline{"gpgpu-pipeline", "Ivy Bridge PRM vol. 2 part 2, Programming the GPGPU Pipeline"};
constexpr Rule kFlushBeforeSelect{"flush-before-select", "Mesa hasvk, flush_pipeline_select()"};
constexpr Rule kColorStateBeforeSelect{"color-state-before-select",
                                       "Skylake PRM vol. 16, 0642 WaClearCCStatePriorPipelineSelect"};
constexpr Rule kStallBeforeVfe{"stall-before-vfe", "Skylake PRM vol. 16, 0794; Mesa hasvk, flush_compute_state()"};
constexpr Rule kFlushBeforeBaseAddress{"flush-before-base-address", "Mesa hasvk, emit_state_base_address()"};
constexpr Rule kInvalidateAfterBaseAddress{"invalidate-after-base-address", "Mesa hasvk, emit_state_base_address()"};
constexpr Rule kFlushBeforeL3{"flush-before-l3", "Mesa hasvk, cmd_buffer_config_l3()"};
constexpr Rule kMediaFlushAfterWalker{"media-flush-after-walker", "Skylake PRM vol. 16, 0243"};
constexpr Rule kStallNeedsCompanion{"stall-needs-companion", "Mesa hasvk, emit_apply_pipe_flushes()"};
constexpr Rule kFourthPipeControl{"fourth-pipe-control", "WaCsStallAtEveryFourthPipecontrol, in Mesa crocus and i915"};
constexpr Rule kStallBeforePostSync{"stall-before-post-sync",
                                    "Skylake PRM vol. 16, 0673 WaStallBeforePostSyncOpOnGPGPU"};

void require(bool holds, const Rule& rule, const char* detail) {
  if (!holds) throw Violation(rule, detail);
}

}  // namespace

void BatchChecker::pipe_control(const hw::Packed<PipeControl>& control) {
  const auto any = [&](auto... fields) { return (control.get(fields) | ...) != 0; };
  const bool stalls = any(PipeControl::kCommandStreamerStallEnable);
  const bool does_work = any(PipeControl::kRenderTargetCacheFlushEnable, PipeControl::kDepthCacheFlushEnable,
                             PipeControl::kStallAtPixelScoreboard, PipeControl::kDepthStallEnable,
                             PipeControl::kPostSyncOperation, PipeControl::kDcFlushEnable);
  // On Broadwell, Intel's driver sends a bare stall after a kernel with an image fence (gpgpu_walker_gen8.cpp).
  if (machine_.isa <= Isa::Gen8 && !machine_.is("bdw")) {
    // Mesa ends every command buffer with a bare stall that disables state pointers: emit_isp_disable().
    require(!stalls || does_work || any(PipeControl::kIndirectStatePointersDisable), kStallNeedsCompanion,
            "a CS stall needs a flush, another stall or a post-sync write");
  }
  if (machine_.isa == Isa::Gen7) {
    // One that only invalidates does not count.
    controls_since_stall_ = stalls ? 0 : controls_since_stall_ + (does_work ? 1 : 0);
    require(controls_since_stall_ < 4, kFourthPipeControl, "four PIPE_CONTROLs in a row have no CS stall");
  }
  if (machine_.isa == Isa::Gen9 && any(PipeControl::kPostSyncOperation)) {
    require(!needs_stall_, kStallBeforePostSync,
            "a post-sync write follows a walker with no CS stall of its own first");
  }

  // Invalidation does not wait for the stall, so a kernel that is still running fills the caches again.
  if (any(PipeControl::kStateCacheInvalidationEnable) && !needs_stall_) {
    needs_state_invalidation_ = state_cache_stale_ = false;
  }
  if (any(PipeControl::kInstructionCacheInvalidateEnable) && !needs_stall_) {
    needs_instruction_invalidation_ = instruction_cache_stale_ = false;
  }
  if (stalls) needs_stall_ = false;
  if (stalls && any(PipeControl::kDcFlushEnable)) needs_stalling_flush_ = false;
}

void BatchChecker::pipeline_select(PipelineSelect::Pipeline pipeline) const {
  if (pipeline == state_.pipeline) return;
  require(!needs_stalling_flush_, kFlushBeforeSelect, "no stalling DC flush since the last walker");
  require(!needs_state_invalidation_ && !needs_instruction_invalidation_, kFlushBeforeSelect,
          "no second PIPE_CONTROL has invalidated the read-only caches since the last walker");
  if (pipeline == PipelineSelect::Gpgpu && (machine_.isa == Isa::Gen8 || machine_.isa == Isa::Gen9)) {
    require(!state_.color_state_valid, kColorStateBeforeSelect, "3DSTATE_CC_STATE_POINTERS is still valid");
  }
}

void BatchChecker::state_base_address(const hw::Packed<StateBaseAddress>& command) {
  require(!needs_stalling_flush_, kFlushBeforeBaseAddress, "no stalling DC flush since the last walker");
  const auto moves = [&](const Heap& heap, auto modify, auto base) {
    return command.get(modify) != 0 && heap.base != command.get(base);
  };
  if (moves(state_.surface, StateBaseAddress::kSurfaceStateBaseAddressModifyEnable,
            StateBaseAddress::kSurfaceStateBaseAddress) ||
      moves(state_.dynamic, StateBaseAddress::kDynamicStateBaseAddressModifyEnable,
            StateBaseAddress::kDynamicStateBaseAddress)) {
    state_cache_stale_ = needs_state_invalidation_;
  }
  if (moves(state_.instruction, StateBaseAddress::kInstructionBaseAddressModifyEnable,
            StateBaseAddress::kInstructionBaseAddress)) {
    instruction_cache_stale_ = needs_instruction_invalidation_;
  }
}

void BatchChecker::register_write(uint32_t offset) const {
  const bool partitions_l3 = machine_.is_gen7() ? offset == hw::L3Control2::kOffset || offset == hw::L3Control3::kOffset
                                                : offset == hw::L3Control::kOffset;
  require(!partitions_l3 || !needs_stalling_flush_, kFlushBeforeL3, "no stalling DC flush since the last walker");
}

void BatchChecker::vfe_state() const {
  require_gpgpu();
  require(!needs_stall_, kStallBeforeVfe, "no CS stall since the last walker");
}

void BatchChecker::media_load() const {
  require_gpgpu();
  require_media_flush();
}

void BatchChecker::walker() {
  require_gpgpu();
  require_media_flush();
  require(!state_cache_stale_, kInvalidateAfterBaseAddress, "the state cache holds entries from the old base");
  require(!instruction_cache_stale_, kInvalidateAfterBaseAddress, "the instruction cache holds code from the old base");
  needs_media_flush_ = needs_stall_ = needs_stalling_flush_ = true;
  needs_state_invalidation_ = needs_instruction_invalidation_ = true;
}

void BatchChecker::require_gpgpu() const {
  require(state_.pipeline == PipelineSelect::Gpgpu, kGpgpuPipeline, "this context has not selected GPGPU");
}

void BatchChecker::require_media_flush() const {
  require(!needs_media_flush_, kMediaFlushAfterWalker, "no MEDIA_STATE_FLUSH follows the last walker");
}

}  // namespace cruller::sim
