// Sends the ioctl() and mmap() calls on the render node to the simulated kernel driver.
#include "sim/shim/node.h"

#include <dirent.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cstdarg>
#include <stdexcept>
#include <unordered_set>

#include "sim/i915/device.h"

namespace cruller::sim::shim {
namespace {

// Null in a process that has not touched the GPU. Never destroyed, since batches may run until the very end.
std::atomic<i915::Device*> started = nullptr;

void lock_for_fork() {
  started.load()->mutex.lock();
  started.load()->mappings.lock();
}

void unlock_after_fork() {
  started.load()->mappings.unlock();
  started.load()->mutex.unlock();
}

void restart_in_child() {
  unlock_after_fork();
  started.load()->engine.abandon();
  started.load()->pages.start_afresh();
}

i915::Device& device() {
  static i915::Device* const instance = [] {
    try {
      started = new i915::Device(settings_from_environment());
    } catch (const std::invalid_argument& error) {
      stop(error.what());
    }
    pthread_atfork(lock_for_fork, unlock_after_fork, restart_in_child);
    return started.load();
  }();
  return *instance;
}

// The inode behind a descriptor of the render node, or zero. The shim's own fstat() would disguise it.
ino_t node_inode(int fd) {
  struct stat status{};
  const int saved = errno;
  const bool is_node = syscall(SYS_fstat, fd, &status) == 0 && is_node_file(status);
  errno = saved;
  return is_node ? status.st_ino : 0;
}

// Frees what was left on nodes whose last descriptor has gone. Doing it at the next open() spares hooks on close().
void release_closed_files(i915::Device& gpu) {
  const std::lock_guard lock(gpu.mutex);
  DIR* folder = gpu.files.empty() ? nullptr : opendir("/proc/self/fd");
  if (folder == nullptr) return;
  std::unordered_set<ino_t> open_nodes;
  while (const dirent* entry = readdir(folder)) open_nodes.insert(node_inode(std::atoi(entry->d_name)));
  closedir(folder);
  std::erase_if(gpu.files, [&](const auto& file) { return !open_nodes.contains(file.first); });
}

void forget_mapping(void* address, size_t size) {
  i915::Device* gpu = started.load(std::memory_order_acquire);
  if (gpu != nullptr && !inside_mapping_table()) gpu->mappings.forget(address, size);
}

int fail_with(int error) {
  if (error != 0) errno = error;
  return error != 0 ? -1 : 0;
}

}  // namespace

const Machine& machine() { return device().machine; }

int open_node(int flags) {
  if (machine().settings.reach == Reach::Forbidden) return fail_with(EACCES);
  release_closed_files(device());
  const int fd = memfd_create("renderD128", (flags & O_CLOEXEC) != 0 ? MFD_CLOEXEC : 0);
  if (fd < 0 || fchmod(fd, kNodeFileMode) == 0) return fd;
  close(fd);
  return -1;
}

CRULLER_INTERPOSE int ioctl(int fd, unsigned long request, ...) noexcept {
  va_list rest;
  va_start(rest, request);
  void* argument = va_arg(rest, void*);
  va_end(rest);
  // Callers that take the request as an int have extended its sign.
  const unsigned long code = static_cast<uint32_t>(request);
  if (_IOC_TYPE(code) == DRM_IOCTL_BASE) {
    if (const ino_t file = node_inode(fd)) return fail_with(i915::ioctl(device(), file, code, argument));
  } else if (i915::Device* gpu = started.load()) {
    if (const std::optional<int> error = i915::shared_file_ioctl(*gpu, fd, code, argument)) return fail_with(*error);
  }
  return CRULLER_NEXT(ioctl)(fd, request, argument);
}

CRULLER_INTERPOSE void* mmap(void* address, size_t size, int protection, int flags, int fd, off_t offset) noexcept {
  if (offset != 0 && (flags & MAP_ANONYMOUS) == 0 && !inside_mapping_table()) {
    if (const ino_t file = node_inode(fd)) {
      return fail_with(i915::mmap(device(), file, address, size, protection, flags, offset)) == 0 ? address
                                                                                                  : MAP_FAILED;
    }
  }
  if ((flags & MAP_FIXED) != 0) forget_mapping(address, size);
  // Not through dlsym(), which allocates: an allocator may be the caller.
  return reinterpret_cast<void*>(syscall(SYS_mmap, address, size, protection, flags, fd, offset));
}

CRULLER_INTERPOSE int munmap(void* address, size_t size) noexcept {
  forget_mapping(address, size);
  return static_cast<int>(syscall(SYS_munmap, address, size));
}

}  // namespace cruller::sim::shim
