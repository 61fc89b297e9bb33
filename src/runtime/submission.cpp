#include "src/runtime/submission.h"

#include <algorithm>

#include "src/runtime/built_program.h"
#include "src/runtime/error.h"
#include "src/runtime/gpu_clock.h"
#include "src/support/settings.h"
#include "src/support/trace.h"

namespace cruller::runtime {
namespace {

constexpr float kBudgetNs = 25e6;
constexpr float kWavesOfUnmeasuredKernel = 128;
// New arguments may make a kernel far slower than it was measured to be.
constexpr float kMostWaves = 2048;
// The GPU drains at the end of each batch, which wastes up to a wave.
constexpr uint64_t kFewestWavesInSlice = 8;

}  // namespace

Submission::Submission(Device& device, std::shared_ptr<Scratch>& scratch)
    : device_(device),
      context_scratch_(scratch),
      memory_(device.allocate(gen::Batch::kBytes)),
      batch_(device.gpu(), memory_.data_to_overwrite(gen::Batch::kBytes), memory_.address()),
      objects_(device.gpu().relocates) {}

float Submission::waves_in_batch(const LoadedKernel& kernel) const {
  const float ns_per_wave = kernel.ns_per_wave.load(std::memory_order_relaxed);
  return ns_per_wave == 0 ? kWavesOfUnmeasuredKernel : std::min(kBudgetNs / ns_per_wave, kMostWaves);
}

uint64_t Submission::groups_that_fit(const LoadedKernel& kernel, uint32_t group_threads, uint64_t groups) const {
  const uint64_t wave_threads = device_.gpu().threads;
  const float waves = std::max(1 - load_, 0.0F) * waves_in_batch(kernel);
  uint64_t threads = static_cast<uint64_t>(waves) * wave_threads;
  if (batch_.is_empty()) threads = std::max(threads, kFewestWavesInSlice * wave_threads);
  if (const uint32_t forced = support::settings().batch_threads) threads = batch_.is_empty() ? forced : 0;
  const uint64_t fitting = threads / group_threads;
  if (fitting >= groups) return groups;
  // A launch is cut only when it has a batch to itself.
  return batch_.is_empty() ? std::max<uint64_t>(fitting, 1) : 0;
}

void Submission::charge(const LoadedKernel& kernel, uint64_t threads) {
  const float waves = std::max(static_cast<float>(threads) / static_cast<float>(device_.gpu().threads), 1.0F);
  const float load = waves / waves_in_batch(kernel);
  load_ += load;
  if (charges_.empty() || charges_.back().kernel != &kernel) charges_.push_back({&kernel, 0, 0});
  charges_.back().load += load;
  charges_.back().waves += waves;
}

void Submission::grow_scratch(uint32_t bytes) {
  const gen::Gpu& gpu = device_.gpu();
  require(bytes <= gpu.family.max_scratch_bytes || gpu.family.has_small_scratch_slots(), CL_OUT_OF_RESOURCES,
          "the kernel needs {} bytes of private memory for each hardware thread, and the GPU has {}", bytes,
          gpu.family.max_scratch_bytes);
  const uint32_t slot_bytes = gen::scratch_slot_bytes(gpu.family, bytes);
  // The general state base is a page, which a block of this size starts on.
  context_scratch_ =
      std::make_shared<Scratch>(Scratch{device_.allocate(gen::scratch_bytes(gpu, slot_bytes)), slot_bytes});
  context_scratch_->memory.data_to_overwrite(context_scratch_->memory.size());
}

uint32_t Submission::start_kernel(const LoadedKernel& kernel, const gen::Dispatch& dispatch) {
  const Block& code = kernel.code.block();
  gen::PipelineState pipeline{.instruction_base = code.object->address()};
  pipeline.rereads_images =
      std::ranges::count(kernel.abi->arguments, abi::Access::ReadWrite, &abi::Argument::access) != 0;
  if (const uint32_t bytes = kernel.abi->code.scratch_bytes) {
    if (!context_scratch_ || context_scratch_->slot_bytes < bytes) grow_scratch(bytes);
    if (scratch_.empty() || scratch_.back() != context_scratch_) scratch_.push_back(context_scratch_);
    use(context_scratch_->memory);
    pipeline.scratch_base = context_scratch_->memory.address();
    pipeline.scratch_slot_bytes = context_scratch_->slot_bytes;
  }
  use(kernel.code);
  if (kernel.program_data) use(*kernel.program_data);

  if (std::exchange(needs_barrier_, false)) batch_.barrier();
  batch_.use_pipeline(pipeline, dispatch);
  if (!std::exchange(current_->has_begun_, true) && current_->times_.queued != 0) {
    timestamps_.push_back({&current_->times_.started, batch_.add_timestamp()});
  }
  return code.address - pipeline.instruction_base;
}

void Submission::begin_command(Event& event, bool follows_this_batch) {
  current_ = &event;
  needs_barrier_ = follows_this_batch;
}

void Submission::end_command() {
  if (current_->times_.queued != 0) timestamps_.push_back({&current_->times_.ended, batch_.add_timestamp()});
}

void Submission::close() {
  command_bytes_ = batch_.close();
  use(memory_);
  objects_.relocate(batch_.address_offsets());
  if (!timestamps_.empty()) submitted_ns_ = support::host_time_ns();
  const auto note_submission = [&](Event& event) {
    if (event.has_begun_ && event.times_.submitted == 0) event.times_.submitted = submitted_ns_;
  };
  events_.for_each(note_submission);
  if (current_) note_submission(*current_);
}

int Submission::submit(i915::HardwareContext& context) { return context.submit(objects_, command_bytes_); }

uint64_t Submission::read_timestamps(uint64_t earliest_ns) {
  GpuClock& clock = device_.clock();
  const uint64_t start_ticks = batch_.ticks(batch_.start_stamp());
  const uint64_t length_ns = clock.ns_between(start_ticks, batch_.ticks(batch_.end_stamp()));

  // Kernels share the batch's time as they shared its budget.
  float total_load = 0;
  for (const Charge& charge : charges_) total_load += charge.load;
  for (const Charge& charge : charges_) {
    const float ns = static_cast<float>(length_ns + 1) * (charge.load / total_load);
    charge.kernel->ns_per_wave.store(ns / charge.waves, std::memory_order_relaxed);
  }
  if (timestamps_.empty()) return earliest_ns;

  // The clocks agree only roughly, but the batch certainly ran between its submission and now.
  const uint64_t now_ns = support::host_time_ns();
  earliest_ns = std::max(earliest_ns, submitted_ns_);
  const uint64_t start_ns =
      std::max(std::min(clock.host_time(start_ticks).value_or(0), now_ns - length_ns), earliest_ns);
  for (const auto& [time, stamp] : timestamps_) {
    *time = std::min(start_ns + clock.ns_between(start_ticks, batch_.ticks(stamp)), now_ns);
  }
  return std::min(start_ns + length_ns, now_ns);
}

void Submission::reset() {
  batch_.reset();
  objects_.clear();
  scratch_.clear();
  charges_.clear();
  timestamps_.clear();
  load_ = 0;
  current_ = nullptr;
}

}  // namespace cruller::runtime
