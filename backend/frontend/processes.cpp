#include "backend/frontend/processes.h"

#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstring>
#include <exception>
#include <optional>

#include "base/descriptor.h"

namespace cruller::frontend {
namespace {

using Task = std::function<std::string(size_t)>;
using Results = std::vector<std::optional<std::string>>;

struct ResultHeader {
  size_t index;
  size_t size;
};

// Results are sent last, so a full pipe never holds up the work.
[[noreturn]] void help(std::atomic<size_t>& next, size_t count, const Task& task, Descriptor pipe) {
  close(STDERR_FILENO);
  std::string results;
  try {
    for (size_t index; (index = next++) < count;) {
      const std::string result = task(index);
      const ResultHeader header{index, result.size()};
      results.append(reinterpret_cast<const char*>(&header), sizeof header).append(result);
    }
  } catch (const std::exception&) {
    next = count;
  }
  write_all(pipe.get(), results);
  pipe = {};  // Sooner than the exit would close it.
  _exit(0);
}

Descriptor start_helper(std::atomic<size_t>& next, size_t count, const Task& task) {
  int ends[2];
  if (pipe(ends) != 0) return {};
  Descriptor reading(ends[0]);
  Descriptor writing(ends[1]);
  const pid_t parent = getpid();
  if (fork() != 0) return reading;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(0);
  help(next, count, task, std::move(writing));
}

void collect(const Descriptor& pipe, Results& results) {
  ResultHeader header{};
  for (std::string bytes; read_up_to(pipe.get(), sizeof header, bytes) && bytes.size() == sizeof header;
       bytes.clear()) {
    std::memcpy(&header, bytes.data(), sizeof header);
    std::string result;
    read_up_to(pipe.get(), header.size, result);
    if (result.size() == header.size) results[header.index] = std::move(result);
  }
}

}  // namespace

std::vector<std::string> map_in_processes(size_t count, size_t helpers, const Task& task) {
  Results results(count);
  void* shared = helpers == 0
                     ? MAP_FAILED
                     : mmap(nullptr, sizeof(size_t), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared != MAP_FAILED) {
    auto& next = *new (shared) std::atomic<size_t>(0);
    std::vector<Descriptor> pipes;
    while (pipes.size() < helpers) pipes.push_back(start_helper(next, count, task));
    for (size_t index; (index = next++) < count;) results[index] = task(index);
    for (const Descriptor& pipe : pipes) collect(pipe, results);
  }

  std::vector<std::string> all;
  for (size_t index = 0; index < count; ++index)
    all.push_back(results[index] ? std::move(*results[index]) : task(index));
  return all;
}

size_t processor_count() {
  cpu_set_t processors;
  return sched_getaffinity(0, sizeof processors, &processors) == 0 ? CPU_COUNT(&processors) : 1;
}

}  // namespace cruller::frontend
