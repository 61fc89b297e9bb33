// The work behind an event. A command holds a Ref to everything that it touches, and is destroyed once it ends.
#pragma once

#include <memory>
#include <string_view>
#include <utility>

namespace cruller::runtime {

class Submission;

class Command {
 public:
  virtual ~Command() = default;
  virtual bool runs_on_gpu() const = 0;
};

// Runs on the CPU, on any thread, once all that it waits for is complete. Throwing fails its event.
class HostCommand : public Command {
 public:
  bool runs_on_gpu() const final { return false; }
  virtual void run() = 0;
};

// Joins a batch as soon as all that it waits for is complete or ahead of it on the GPU.
class GpuCommand : public Command {
 public:
  bool runs_on_gpu() const final { return true; }

  // Adds as much as fits. If it returns false, it is called again with the next submission.
  virtual bool encode(Submission& submission) = 0;

  // Runs after the GPU has finished, before the event completes.
  virtual void conclude() {}

  virtual std::string_view name() const = 0;
};

// host_command([memory = Ref(memory), target] { std::memcpy(target, memory->data(), memory->size()); })
template <typename Work>
std::unique_ptr<Command> host_command(Work work) {
  struct Closure final : HostCommand {
    explicit Closure(Work&& body) : function(std::move(body)) {}
    void run() override { function(); }
    Work function;
  };
  return std::make_unique<Closure>(std::move(work));
}

}  // namespace cruller::runtime
