#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "src/runtime/destructor_callbacks.h"
#include "src/runtime/device.h"
#include "src/runtime/object.h"

namespace cruller::runtime {

class Scheduler;
class SvmHeap;

class Context : public ApiObject<cl_context, ObjectKind::Context, CL_INVALID_CONTEXT> {
 public:
  // Tells the application of a fault that no call can return.
  using Notify = std::function<void(const std::string& message)>;

  Context(Device& device, std::vector<cl_context_properties> properties, Notify notify);
  ~Context() override;

  Device& device() const { return device_; }
  const std::vector<cl_context_properties>& properties() const { return properties_; }
  Scheduler& scheduler() const { return *scheduler_; }
  SvmHeap& svm() const { return *svm_; }
  DestructorCallbacks& destructor_callbacks() { return destructor_callbacks_; }

 private:
  DestructorCallbacks destructor_callbacks_;  // First, so that they run last.
  Device& device_;
  std::vector<cl_context_properties> properties_;
  std::unique_ptr<SvmHeap> svm_;
  std::shared_ptr<Scheduler> scheduler_;
};

}  // namespace cruller::runtime
