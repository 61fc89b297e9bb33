// Spreads the work-groups of a launch over host threads, and notices when they will never end.
#include "sim/eu/launch.h"

#include <fmt/core.h>
#include <pthread.h>
#include <sched.h>
#include <xmmintrin.h>

#include <algorithm>
#include <bit>
#include <csignal>
#include <deque>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>

#include "sim/eu/group.h"
#include "sim/eu/registers.h"
#include "sim/eu/rules.h"

namespace cruller::sim::eu {
namespace {

// A launch shorter than this is over before another host thread could start.
constexpr uint64_t kInstructionsBeforeHelpers = 100'000;
// A group that runs this long with no thread ending may be waiting for a later one.
constexpr uint64_t kInstructionsBeforeCompany = 1 << 19;

unsigned core_count() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

uint64_t group_count(const Launch& launch) {
  const auto [width, height, depth] = launch.group_limit;
  const auto [x, y, z] = launch.first_group;
  const uint64_t end = uint64_t{width} * height * depth;
  return end - std::min(end, (uint64_t{z} * height + y) * width + x);
}

class Dispatcher {
 public:
  Dispatcher(const Launch& launch, const Program& program)
      : launch_(launch), program_(program), group_count_(group_count(launch)), places_(resident_group_limit(launch)) {
    if (places_ == 0) throw Violation(kUnsupported, "a work-group that fits on no subslice");
  }

  Counters run() {
    work(true);
    for (std::thread& helper : helpers_) helper.join();
    if (failure_) std::rethrow_exception(failure_);
    return launch_.wants_stats ? total_.counters() : Counters{};
  }

 private:
  using Groups = std::deque<std::unique_ptr<Group>>;

  // Hardware starts groups in order, and kernels may wait for earlier ones. So only neighbours that are resident
  // together change places.
  std::optional<uint64_t> take_group() {
    const uint64_t ticket = next_group_.fetch_add(1, std::memory_order_relaxed);
    if (ticket >= group_count_) return std::nullopt;
    const uint64_t block = std::bit_floor(std::min(places_, 4U));
    return (ticket | (block - 1)) < group_count_ ? ticket ^ scramble(launch_.number + ticket / block) % block : ticket;
  }

  // Makes another group resident, if one is left and there is room.
  bool admit(Host& host, Groups& resident, Groups& idle) {
    if (idle.empty()) {
      if (next_group_ >= group_count_ || next_place_ >= places_) return false;
      const unsigned place = next_place_++;
      if (place >= places_) return false;
      idle.push_back(std::make_unique<Group>(host, place));
    }
    const std::optional<uint64_t> number = take_group();
    if (!number) return false;
    idle.back()->start(*number);
    resident.push_back(std::move(idle.back()));
    idle.pop_back();
    return true;
  }

  // The oldest group runs alone while it makes progress. After that, the others get half of the time.
  void run_groups(Host& host, bool is_first) {
    Groups resident;
    Groups idle;
    uint64_t instructions = 0;
    uint64_t next_admission = 0;
    const auto run_round = [&](size_t index) {
      instructions += resident[index]->run_round();
      if (!resident[index]->is_finished()) return;
      idle.push_back(std::move(resident[index]));
      resident.erase(resident.begin() + static_cast<ptrdiff_t>(index));
    };
    for (size_t turn = 0;
         !stopped_.load(std::memory_order_relaxed) && (!resident.empty() || admit(host, resident, idle));) {
      if (launch_.cancel != nullptr && *launch_.cancel) throw GpuHang("the launch was cancelled");
      const uint64_t stalled = resident.front()->instructions_since_progress();
      if (stalled > launch_.options.hang_instructions) {
        throw GpuHang(fmt::format("no thread has ended in {} instructions: {}", stalled, resident.front()->describe()));
      }
      if (stalled > kInstructionsBeforeCompany) {
        if (instructions >= next_admission && admit(host, resident, idle)) {
          next_admission = instructions + kInstructionsBeforeCompany;
        }
        if (resident.size() > 1) run_round(1 + turn++ % (resident.size() - 1));
      }
      run_round(0);
      if (is_first && instructions > kInstructionsBeforeHelpers) {
        is_first = false;
        start_helpers();
      }
    }
  }

  void work(bool is_first) {
    const unsigned callers_mode = _mm_getcsr();
    set_host_rounding(0);
    try {
      const auto host = std::make_unique<Host>(launch_, program_);
      run_groups(*host, is_first);
      const std::lock_guard lock(mutex_);
      if (host->observer) total_.merge(*host->observer);
    } catch (...) {
      if (!stopped_.exchange(true)) failure_ = std::current_exception();
    }
    _mm_setcsr(callers_mode);
  }

  void start_helpers() {
    const uint64_t wanted = launch_.options.host_threads != 0 ? launch_.options.host_threads : core_count();
    const uint64_t groups_left = group_count_ - std::min<uint64_t>(next_group_, group_count_);
    // The application's signals are not for these threads.
    sigset_t all;
    sigset_t callers_signals;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &callers_signals);
    try {
      while (helpers_.size() < std::min({wanted - 1, groups_left, uint64_t{places_} - 1})) {
        helpers_.emplace_back([this] { work(false); });
      }
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): those that did start do all the work.
    }
    pthread_sigmask(SIG_SETMASK, &callers_signals, nullptr);
  }

  const Launch& launch_;
  const Program& program_;
  const uint64_t group_count_;
  const unsigned places_;
  std::vector<std::thread> helpers_;
  std::mutex mutex_;
  Observer total_{launch_, {}};
  std::atomic<bool> stopped_ = false;
  std::exception_ptr failure_;
  alignas(64) std::atomic<uint64_t> next_group_ = 0;
  std::atomic<unsigned> next_place_ = 0;
};

}  // namespace

Outcome run(const Launch& launch) {
  const auto name = [&] {
    return fmt::format("launch {} of the process, SIMD{}, code at {:#x}", launch.number, launch.simd,
                       launch.instructions.base + launch.kernel_offset);
  };
  try {
    const size_t payload = launch.cross_thread_data.size() + launch.per_thread_data.size() / launch.threads_per_group;
    if (payload + hw::kRegisterBytes > storage::kGeneralBytes)
      throw Violation(kUnsupported, "constants that run past r127");
    if (launch.options.traced_thread) fmt::print(stderr, "trace of {}\n", name());
    const std::shared_ptr<const Program> program = Program::of(launch);
    return {.counters = Dispatcher(launch, *program).run()};
  } catch (const GpuHang& hang) {
    return {.hang = fmt::format("in {}, {}", name(), hang.what())};
  } catch (Violation& violation) {
    violation.add_context("kernel", name());
    throw;
  }
}

}  // namespace cruller::sim::eu
