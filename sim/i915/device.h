// The simulated kernel driver: its state, and what its ioctl handlers share.
#pragma once

#include <sys/types.h>

#include <cerrno>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <queue>
#include <unordered_map>
#include <vector>

#include "sim/i915/engine.h"
#include "sim/i915/object.h"
#include "sim/machine/machine.h"

namespace cruller::sim::i915 {

// Thrown by a handler to fail its ioctl.
struct Refusal {
  int error;
  const char* reason;
};

inline void require(bool holds, int error, const char* reason) {
  if (!holds) throw Refusal{error, reason};
}

template <typename T>
T* user_pointer(uint64_t address) {
  require(address >= kPageBytes, EFAULT, "null pointer");
  return reinterpret_cast<T*>(address);
}

// Handles start at 1, and the lowest free one is used first, as in the kernel: a stale handle soon names another
// object.
template <typename T>
class Handles {
 public:
  uint32_t add(std::shared_ptr<T> value) {
    if (free_.empty()) {
      slots_.push_back(std::move(value));
      return slots_.size();
    }
    const uint32_t handle = free_.top();
    free_.pop();
    slots_[handle - 1] = std::move(value);
    return handle;
  }

  bool contains(uint64_t handle) const { return handle - 1 < slots_.size() && slots_[handle - 1]; }

  std::shared_ptr<T> get(uint64_t handle, int error = ENOENT) const {
    require(contains(handle), error, "no such handle");
    return slots_[handle - 1];
  }

  void remove(uint32_t handle, int error = ENOENT) {
    require(contains(handle), error, "no such handle");
    slots_[handle - 1].reset();
    free_.push(handle);
  }

  // Zero if there is none.
  uint32_t handle_of(const T* value) const {
    for (size_t i = 0; i < slots_.size(); ++i) {
      if (slots_[i].get() == value) return i + 1;
    }
    return 0;
  }

 private:
  std::vector<std::shared_ptr<T>> slots_;
  std::priority_queue<uint32_t, std::vector<uint32_t>, std::greater<>> free_;
};

struct Syncobj {
  std::optional<Fence> fence;
};

// Each submission sees only the objects that it lists, so an address space has nothing to remember.
struct Vm {};

// One open() of the render node.
struct File {
  Handles<Object> objects;
  Handles<Context> contexts;
  Handles<Syncobj> syncobjs;
  Handles<Vm> vms;
  std::shared_ptr<Context> default_context = std::make_shared<Context>();

  std::shared_ptr<Context> context(uint32_t id) const { return id == 0 ? default_context : contexts.get(id); }
};

struct Device {
  explicit Device(Settings settings)
      : machine(std::move(settings)), engine(machine, mutex), fault_counts(machine.settings.faults.size()) {}

  const Machine machine;
  MappingTable mappings;  // Has a lock of its own.

  std::mutex mutex;  // Guards the rest.
  Engine engine;
  PageAllocator pages;
  std::unordered_map<ino_t, std::shared_ptr<File>> files;
  std::unordered_map<ino_t, std::weak_ptr<Object>> dma_bufs;
  uint64_t next_address = 0;
  std::vector<uint64_t> fault_counts;
};

// One ioctl in progress.
struct Call {
  Device& device;
  File& file;
  Lock& lock;

  const Machine& machine() const { return device.machine; }
  bool has(Feature feature) const { return device.machine.settings.has(feature); }
  void wait(Fence fence) const { device.engine.wait(lock, fence); }
};

// What the shim calls. `file` is the inode of the descriptor that stands for the render node.
// Both return zero or an errno. A broken rule stops the process.
int ioctl(Device& device, ino_t file, unsigned long request, void* argument);
int mmap(Device& device, ino_t file, void*& address, size_t size, int protection, int flags, off_t offset);

// The ioctls of a dma-buf or a sync file. Empty if `fd` is neither.
std::optional<int> shared_file_ioctl(Device& device, int fd, unsigned long request, void* argument);

}  // namespace cruller::sim::i915
