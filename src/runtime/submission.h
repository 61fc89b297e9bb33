// One batch on its way through the GPU, with the objects that it uses and the events that end with it.
//
// A batch should keep the GPU for a few hundredths of a second at most: the desktop freezes meanwhile, and in the end
// the kernel's hang check resets the GPU. So each has a budget, which launches spend at the rate that their kernels
// were last measured to run.
#pragma once

#include <memory>
#include <vector>

#include "src/gen/batch.h"
#include "src/i915/hardware_context.h"
#include "src/runtime/allocation.h"
#include "src/runtime/event.h"

namespace cruller::runtime {

struct LoadedKernel;

// A context's scratch memory, which only grows.
struct Scratch {
  Allocation memory;
  uint32_t slot_bytes = 0;
};

class Submission {
 public:
  Submission(Device& device, std::shared_ptr<Scratch>& scratch);

  // For commands.
  gen::Batch& batch() { return batch_; }
  void use(const Allocation& allocation) { objects_.add(*allocation.block().object); }
  // How many of `groups` work-groups to launch in this batch. It is zero only if the batch is not empty.
  uint64_t groups_that_fit(const LoadedKernel& kernel, uint32_t group_threads, uint64_t groups) const;
  // Makes the kernel current, after whatever the command must follow. Returns its offset from the instruction base.
  uint32_t start_kernel(const LoadedKernel& kernel, const gen::Dispatch& dispatch);
  void charge(const LoadedKernel& kernel, uint64_t threads);
  void charge_fraction(float fraction) { load_ += fraction; }

  // For the scheduler, in this order.
  void begin_command(Event& event, bool follows_this_batch);
  void end_command();
  void forget_command() { current_ = nullptr; }
  EventList& events() { return events_; }
  void close();
  int submit(i915::HardwareContext& context);
  const i915::BufferObject& object() const { return *memory_.block().object; }
  // Gives events their times, none before `earliest_ns`, and kernels their speeds. Returns when the batch ended.
  uint64_t read_timestamps(uint64_t earliest_ns);
  void reset();

 private:
  struct Charge {
    const LoadedKernel* kernel;
    float load;
    float waves;
  };
  struct Timestamp {
    uint64_t* time;
    gen::Batch::Stamp stamp;
  };

  float waves_in_batch(const LoadedKernel& kernel) const;
  void grow_scratch(uint32_t bytes);

  Device& device_;
  std::shared_ptr<Scratch>& context_scratch_;
  Allocation memory_;
  gen::Batch batch_;
  uint32_t command_bytes_ = 0;
  i915::ObjectList objects_;
  std::vector<std::shared_ptr<Scratch>> scratch_;
  EventList events_;
  float load_ = 0;  // The share of the budget that is spent.
  std::vector<Charge> charges_;
  std::vector<Timestamp> timestamps_;
  uint64_t submitted_ns_ = 0;

  Event* current_ = nullptr;
  bool needs_barrier_ = false;
};

}  // namespace cruller::runtime
