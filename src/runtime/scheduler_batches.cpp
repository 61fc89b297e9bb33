// The scheduler's dealings with the GPU: filling batches, submitting them, retiring them, and surviving faults.
#include <algorithm>
#include <cerrno>
#include <system_error>

#include "src/runtime/error.h"
#include "src/runtime/memory_pool.h"
#include "src/runtime/scheduler.h"
#include "src/runtime/submission.h"
#include "src/support/log.h"
#include "src/support/trace.h"

namespace cruller::runtime {
namespace {

// If the kernel cannot wait for a batch, the batch is polled. After this many tries the GPU is taken to be gone.
constexpr auto kPollInterval = std::chrono::milliseconds(5);
constexpr unsigned kMostFailedWaits = 2000;

}  // namespace

Scheduler::Scheduler(Device& device, Context::Notify notify)
    : device_(device), is_traced_(support::trace_is_enabled()), notify_(std::move(notify)) {
  // Nothing may fail between a batch's submission and its being recorded.
  in_flight_.reserve(kMostBatchesInFlight);
  spare_.reserve(kMostBatchesInFlight + 1);
}

Scheduler::~Scheduler() = default;

Submission& Scheduler::submission(uint64_t number) {
  return number == open_number() ? *open_ : *in_flight_[number - retired_ - 1];
}

void Scheduler::encode_next() {
  Event& event = for_gpu_.front();
  if (event.id_ < first_sound_id_ || is_lost_) mark_faulty(event, CL_OUT_OF_RESOURCES);
  try {
    if (event.error_ == CL_SUCCESS) {
      if (!hardware_) hardware_ = std::make_unique<i915::HardwareContext>(device_.drm());
      if (!open_ && spare_.empty()) spare_.push_back(std::make_unique<Submission>(device_, scratch_));
      if (!open_) {
        open_ = std::move(spare_.back());
        spare_.pop_back();
      }
      open_->begin_command(event, event.after_batch_ >= open_number());
      if (!static_cast<GpuCommand&>(*event.command_).encode(*open_)) return submit();
      open_->end_command();
      return place(for_gpu_.pop(), open_number());
    }
  } catch (const std::exception&) {
    mark_faulty(event, report_current_exception("a queued command"));
  }
  // Some of it may be in batches already, which use what it holds.
  if (event.has_begun_) event.after_batch_ = open_number();
  if (open_) open_->forget_command();
  ride_along(for_gpu_.pop());
}

void Scheduler::place(Event& event, uint64_t batch) {
  event.batch_ = batch;
  submission(batch).events().push(event);
  if (batch < open_number()) set_status(event, CL_SUBMITTED);
  if (!event.dependents_.empty()) release_dependents(event);
}

int Scheduler::send_to_kernel() noexcept {
  if (is_lost_) return EIO;
  try {
    open_->close();
  } catch (const std::bad_alloc&) {
    return ENOMEM;
  }
  const int error = open_->submit(*hardware_);
  if (error != ENOMEM && error != ENOSPC) return error;
  device_.pool().trim();
  return open_->submit(*hardware_);
}

void Scheduler::submit() {
  const bool is_empty = open_->batch().is_empty();
  const int error = is_empty ? 0 : send_to_kernel();
  if (!is_empty && error == 0) {
    open_->events().for_each([&](Event& event) { set_status(event, CL_SUBMITTED); });
    in_flight_.push_back(std::move(open_));
    return;
  }

  if (error == EIO) {
    lose_gpu();
  } else if (error != 0) {
    first_sound_id_ = next_id_;
    tell_application("the kernel refused a batch of commands", error);
  }
  // Its events still end in order, after the batches that are running.
  EventList events = std::exchange(open_->events(), {});
  open_->reset();
  spare_.push_back(std::move(open_));
  while (!events.empty()) {
    Event& event = events.pop();
    if (error != 0) mark_faulty(event, CL_OUT_OF_RESOURCES);
    event.batch_ = 0;
    event.after_batch_ = open_number();
    ride_along(event);
  }
}

void Scheduler::wait_for_batch(Lock& lock, uint64_t number, int64_t timeout_ns) {
  // Submissions last as long as the scheduler, though another thread may retire and reuse this one.
  const i915::BufferObject& object = submission(number).object();
  lock.unlock();
  const int error = object.wait(timeout_ns);
  const bool has_failed = error != 0 && error != ETIME;
  if (has_failed) std::this_thread::sleep_for(kPollInterval);
  lock.lock();

  failed_waits_ = has_failed ? failed_waits_ + 1 : 0;
  if (number <= retired_ || error == ETIME) return;
  if (has_failed && !submission(number).batch().has_reached_end() && failed_waits_ < kMostFailedWaits) return;
  while (retired_ < number) retire_oldest();
  advance();
}

void Scheduler::poll() {
  Lock lock(*this);
  if (!in_flight_.empty()) wait_for_batch(lock, retired_ + 1, 0);
}

void Scheduler::retire_oldest() {
  std::unique_ptr<Submission> ended = std::move(in_flight_.front());
  in_flight_.erase(in_flight_.begin());
  ++retired_;

  if (!ended->batch().has_reached_end()) {
    lose_gpu();
    has_lost_batch_ = true;
  }
  if (!has_lost_batch_) gpu_idle_since_ns_ = ended->read_timestamps(gpu_idle_since_ns_);
  uint64_t latest_ns = 0;
  while (!ended->events().empty()) {
    Event& event = ended->events().pop();
    EventTimes& times = event.times_;
    if (has_lost_batch_) mark_faulty(event, CL_OUT_OF_RESOURCES);
    if (event.error_ == CL_SUCCESS && event.command_) conclude(event);
    if (times.queued != 0 && times.ended == 0 && latest_ns != 0) {
      // A marker ends with the command before it.
      times.submitted = times.started = times.ended = std::max(times.queued, latest_ns);
    }
    latest_ns = times.ended;
    complete(event);
  }
  ended->reset();
  spare_.push_back(std::move(ended));
}

void Scheduler::conclude(Event& event) {
  auto& command = static_cast<GpuCommand&>(*event.command_);
  try {
    command.conclude();
  } catch (const std::exception&) {
    mark_faulty(event, report_current_exception("a queued command"));
  }
  if (is_traced_)
    support::trace("kernel", command.name(), support::Track::Gpu, event.times_.started, event.times_.ended);
}

void Scheduler::lose_gpu() {
  if (std::exchange(is_lost_, true)) return;
  tell_application(hardware_->caused_reset()
                       ? "a kernel of this context hung the GPU, which has been reset; create a new context"
                       : "the GPU has been reset or has stopped, and this context's work is lost; create a new context",
                   0);
}

void Scheduler::tell_application(const char* what, int error) noexcept {
  try {
    std::string message = what;
    if (error != 0) message += ": " + std::generic_category().message(error);
    support::write_log_line(message);
    if (!notify_) return;
    messages_.push_back(std::move(message));
    has_had_messages_ = true;
  } catch (const std::bad_alloc&) {
    support::write_log_line(what);
  }
}

}  // namespace cruller::runtime
