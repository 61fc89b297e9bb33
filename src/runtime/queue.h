#pragma once

#include <vector>

#include "src/runtime/context.h"

namespace cruller::runtime {

class Event;

// A queue only orders its commands. The context's scheduler runs them.
class Queue : public ApiObject<cl_command_queue, ObjectKind::Queue, CL_INVALID_COMMAND_QUEUE> {
 public:
  static constexpr cl_command_queue_properties kSupportedFlags =
      CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE;

  Queue(Context& context, cl_command_queue_properties flags, std::vector<cl_queue_properties> properties)
      : context_(context), flags_(flags), properties_(std::move(properties)) {}

  Context& context() const { return *context_; }
  Device& device() const { return context_->device(); }
  Scheduler& scheduler() const { return context_->scheduler(); }
  cl_command_queue_properties flags() const { return flags_; }
  bool is_in_order() const { return (flags_ & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) == 0; }
  bool is_profiled() const { return (flags_ & CL_QUEUE_PROFILING_ENABLE) != 0; }
  const std::vector<cl_queue_properties>& properties() const { return properties_; }

 private:
  friend class Scheduler;
  void on_last_release() noexcept override;

  Ref<Context> context_;
  cl_command_queue_properties flags_;
  std::vector<cl_queue_properties> properties_;

  // The scheduler's lock guards the rest. These events have not ended.
  Event* newest_ = nullptr;
  Event* barrier_ = nullptr;
  cl_int unreported_fault_ = CL_SUCCESS;
};

}  // namespace cruller::runtime
