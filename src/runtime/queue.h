#pragma once

#include <atomic>
#include <vector>

#include "src/runtime/context.h"

namespace cruller::runtime {

class Event;

class Queue : public ApiObject<cl_command_queue, ObjectKind::Queue, CL_INVALID_COMMAND_QUEUE> {
 public:
  Queue(Context& context, cl_command_queue_properties flags, std::vector<cl_queue_properties> properties)
      : context_(context), flags_(flags), properties_(std::move(properties)) {}

  Context& context() const { return *context_; }
  Device& device() const { return context_->device(); }
  cl_command_queue_properties flags() const { return flags_; }
  const std::vector<cl_queue_properties>& properties() const { return properties_; }

 private:
  Ref<Context> context_;
  cl_command_queue_properties flags_;
  std::vector<cl_queue_properties> properties_;
};

}  // namespace cruller::runtime
