#include "src/runtime/context.h"

#include "src/runtime/scheduler.h"
#include "src/runtime/svm_heap.h"

namespace cruller::runtime {

Context::Context(Device& device, std::vector<cl_context_properties> properties, Notify notify)
    : device_(device),
      properties_(std::move(properties)),
      svm_(std::make_unique<SvmHeap>()),
      scheduler_(std::make_shared<Scheduler>(device, std::move(notify))) {}

Context::~Context() { scheduler_->stop(); }

}  // namespace cruller::runtime
