// Finds an ioctl's handler, copies its argument as drm_ioctl() does, and injects the faults that were asked for.
#include <fmt/core.h>
#include <linux/dma-buf.h>
#include <linux/sync_file.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>
#include <new>

#include "sim/i915/handlers.h"
#include "sim/rules/violation.h"

namespace cruller::sim::i915 {
namespace {

struct Ioctl {
  unsigned long request;
  std::string_view name;
  void (*run)(Call& call, unsigned long request, void* argument);
  std::optional<Feature> feature;
};

template <typename Args>
Args argument_type(void (*)(Call&, Args&));

// The request says how large the program's structure is, which may be an older, shorter one.
template <auto kHandler>
void run(Call& call, unsigned long request, void* argument) {
  decltype(argument_type(kHandler)) args{};
  const size_t size = std::min<size_t>(_IOC_SIZE(request), sizeof args);
  user_pointer<void>(reinterpret_cast<uint64_t>(argument));
  if ((_IOC_DIR(request) & _IOC_WRITE) != 0) std::memcpy(&args, argument, size);
  const auto copy_out = [&] {
    if ((_IOC_DIR(request) & _IOC_READ) != 0) std::memcpy(argument, &args, size);
  };
  try {
    kHandler(call, args);
  } catch (const Refusal&) {
    copy_out();
    throw;
  }
  copy_out();
}

void refuse_on_render_node(Call&, unsigned long, void*) { throw Refusal{EACCES, "not allowed on a render node"}; }
void refuse_timelines(Call&, unsigned long, void*) { throw Refusal{EOPNOTSUPP, "no timeline sync objects"}; }
void refuse_perf(Call&, unsigned long, void*) { throw Refusal{ENODEV, "no performance counters"}; }

constexpr Ioctl kIoctls[] = {
    {DRM_IOCTL_I915_GEM_EXECBUFFER2, "GEM_EXECBUFFER2", run<execbuffer>},
    {DRM_IOCTL_I915_GEM_WAIT, "GEM_WAIT", run<gem_wait>},
    {DRM_IOCTL_I915_GEM_BUSY, "GEM_BUSY", run<gem_busy>},
    {DRM_IOCTL_I915_GET_RESET_STATS, "GET_RESET_STATS", run<get_reset_stats>},
    {DRM_IOCTL_I915_GEM_CREATE, "GEM_CREATE", run<gem_create>},
    {DRM_IOCTL_I915_GEM_CREATE_EXT, "GEM_CREATE_EXT", run<gem_create_ext>, Feature::CreateExt},
    {DRM_IOCTL_I915_GEM_USERPTR, "GEM_USERPTR", run<gem_userptr>, Feature::Userptr},
    {DRM_IOCTL_GEM_CLOSE, "GEM_CLOSE", run<gem_close>},
    {DRM_IOCTL_I915_GEM_MMAP, "GEM_MMAP", run<gem_mmap>},
    {DRM_IOCTL_I915_GEM_MMAP_OFFSET, "GEM_MMAP_OFFSET", run<gem_mmap_offset>},
    {DRM_IOCTL_I915_GEM_PREAD, "GEM_PREAD", run<gem_pread>},
    {DRM_IOCTL_I915_GEM_PWRITE, "GEM_PWRITE", run<gem_pwrite>},
    {DRM_IOCTL_I915_GEM_SET_DOMAIN, "GEM_SET_DOMAIN", run<gem_set_domain>},
    {DRM_IOCTL_I915_GEM_SW_FINISH, "GEM_SW_FINISH", run<gem_sw_finish>},
    {DRM_IOCTL_I915_GEM_SET_CACHING, "GEM_SET_CACHING", run<gem_set_caching>},
    {DRM_IOCTL_I915_GEM_GET_CACHING, "GEM_GET_CACHING", run<gem_get_caching>},
    {DRM_IOCTL_I915_GEM_SET_TILING, "GEM_SET_TILING", run<gem_set_tiling>},
    {DRM_IOCTL_I915_GEM_GET_TILING, "GEM_GET_TILING", run<gem_get_tiling>},
    {DRM_IOCTL_I915_GEM_MADVISE, "GEM_MADVISE", run<gem_madvise>},
    {DRM_IOCTL_PRIME_HANDLE_TO_FD, "PRIME_HANDLE_TO_FD", run<prime_handle_to_fd>},
    {DRM_IOCTL_PRIME_FD_TO_HANDLE, "PRIME_FD_TO_HANDLE", run<prime_fd_to_handle>},
    {DRM_IOCTL_VERSION, "VERSION", run<version>},
    {DRM_IOCTL_GET_CAP, "GET_CAP", run<get_cap>},
    {DRM_IOCTL_I915_GETPARAM, "GETPARAM", run<getparam>},
    {DRM_IOCTL_I915_QUERY, "QUERY", run<query>, Feature::Query},
    {DRM_IOCTL_I915_GEM_GET_APERTURE, "GEM_GET_APERTURE", run<get_aperture>},
    {DRM_IOCTL_I915_REG_READ, "REG_READ", run<reg_read>},
    {DRM_IOCTL_I915_GEM_CONTEXT_CREATE, "GEM_CONTEXT_CREATE", run<context_create>},
    {DRM_IOCTL_I915_GEM_CONTEXT_DESTROY, "GEM_CONTEXT_DESTROY", run<context_destroy>},
    {DRM_IOCTL_I915_GEM_CONTEXT_GETPARAM, "GEM_CONTEXT_GETPARAM", run<context_getparam>},
    {DRM_IOCTL_I915_GEM_CONTEXT_SETPARAM, "GEM_CONTEXT_SETPARAM", run<context_setparam>},
    {DRM_IOCTL_I915_GEM_VM_CREATE, "GEM_VM_CREATE", run<vm_create>, Feature::Vm},
    {DRM_IOCTL_I915_GEM_VM_DESTROY, "GEM_VM_DESTROY", run<vm_destroy>, Feature::Vm},
    {DRM_IOCTL_SYNCOBJ_CREATE, "SYNCOBJ_CREATE", run<syncobj_create>, Feature::Syncobj},
    {DRM_IOCTL_SYNCOBJ_DESTROY, "SYNCOBJ_DESTROY", run<syncobj_destroy>, Feature::Syncobj},
    {DRM_IOCTL_SYNCOBJ_WAIT, "SYNCOBJ_WAIT", run<syncobj_wait>, Feature::Syncobj},
    {DRM_IOCTL_SYNCOBJ_RESET, "SYNCOBJ_RESET", run<syncobj_reset>, Feature::Syncobj},
    {DRM_IOCTL_SYNCOBJ_SIGNAL, "SYNCOBJ_SIGNAL", run<syncobj_signal>, Feature::Syncobj},
    {DRM_IOCTL_SYNCOBJ_HANDLE_TO_FD, "SYNCOBJ_HANDLE_TO_FD", run<syncobj_handle_to_fd>, Feature::Syncobj},
    {DRM_IOCTL_SYNCOBJ_FD_TO_HANDLE, "SYNCOBJ_FD_TO_HANDLE", run<syncobj_fd_to_handle>, Feature::Syncobj},
    {DRM_IOCTL_SYNCOBJ_TIMELINE_WAIT, "SYNCOBJ_TIMELINE_WAIT", refuse_timelines},
    {DRM_IOCTL_SYNCOBJ_TIMELINE_SIGNAL, "SYNCOBJ_TIMELINE_SIGNAL", refuse_timelines},
    {DRM_IOCTL_SYNCOBJ_QUERY, "SYNCOBJ_QUERY", refuse_timelines},
    {DRM_IOCTL_SYNCOBJ_TRANSFER, "SYNCOBJ_TRANSFER", refuse_timelines},
    {DRM_IOCTL_I915_PERF_OPEN, "PERF_OPEN", refuse_perf},
    {DRM_IOCTL_I915_PERF_ADD_CONFIG, "PERF_ADD_CONFIG", refuse_perf},
    {DRM_IOCTL_I915_PERF_REMOVE_CONFIG, "PERF_REMOVE_CONFIG", refuse_perf},
    {DRM_IOCTL_GET_MAGIC, "GET_MAGIC", refuse_on_render_node},
    {DRM_IOCTL_AUTH_MAGIC, "AUTH_MAGIC", refuse_on_render_node},
    {DRM_IOCTL_GEM_FLINK, "GEM_FLINK", refuse_on_render_node},
    {DRM_IOCTL_GEM_OPEN, "GEM_OPEN", refuse_on_render_node},
};

constexpr std::string_view kMmap = "MMAP";

void inject_faults(Device& device, std::string_view name) {
  const std::vector<Fault>& faults = device.machine.settings.faults;
  for (size_t i = 0; i < faults.size(); ++i) {
    const Fault& fault = faults[i];
    if (fault.call != name && fault.call != "*") {
      if (fault.call != kMmap && std::ranges::find(kIoctls, fault.call, &Ioctl::name) == std::end(kIoctls)) {
        stop(fmt::format("CRULLER_SIM_FAIL: there is no call named '{}'", fault.call));
      }
      continue;
    }
    // A signal can interrupt an ioctl, but not mmap().
    if (name == kMmap && fault.error == EINTR) continue;
    const uint64_t count = ++device.fault_counts[i];
    if (count == fault.number) report(fmt::format("injected {} into {}", strerrorname_np(fault.error), name));
    const bool fails = fault.when == Fault::When::Once   ? count == fault.number
                       : fault.when == Fault::When::From ? count >= fault.number
                                                         : count % fault.number == 0;
    require(!fails, fault.error, "injected");
  }
}

template <typename Body>
int enter_kernel(Device& device, ino_t inode, std::string_view name, Body body) {
  Refusal outcome{0, ""};
  try {
    Lock lock(device.mutex);
    std::shared_ptr<File>& slot = device.files[inode];
    if (!slot) slot = std::make_shared<File>();
    const std::shared_ptr<File> file = slot;
    Call call{device, *file, lock};
    inject_faults(device, name);
    body(call);
  } catch (const Refusal& refusal) {
    outcome = refusal;
  } catch (const std::bad_alloc&) {
    outcome = {ENOMEM, "out of host memory"};
  } catch (Violation& violation) {
    violation.add_context("ioctl", std::string(name));
    stop(violation.what());
  } catch (const std::exception& error) {
    stop(error.what());
  }
  if (device.machine.settings.log_ioctls) {
    report(outcome.error == 0 ? name
                              : fmt::format("{}: {} ({})", name, strerrorname_np(outcome.error), outcome.reason));
  }
  return outcome.error;
}

}  // namespace

int ioctl(Device& device, ino_t file, unsigned long request, void* argument) {
  const auto number = [](const Ioctl& entry) { return _IOC_NR(entry.request); };
  const Ioctl* entry = std::ranges::find(kIoctls, _IOC_NR(request), number);
  if (entry == std::end(kIoctls)) {
    stop(Violation(kUnsupported, fmt::format("DRM ioctl number {:#x}", _IOC_NR(request))).what());
  }
  return enter_kernel(device, file, entry->name, [&](Call& call) {
    require(!entry->feature || call.has(*entry->feature), EINVAL, "this kernel lacks it");
    entry->run(call, request, argument);
  });
}

int mmap(Device& device, ino_t file, void*& address, size_t size, int protection, int flags, off_t offset) {
  return enter_kernel(device, file, kMmap,
                      [&](Call& call) { address = map_object(call, address, size, protection, flags, offset); });
}

std::optional<int> shared_file_ioctl(Device& device, int fd, unsigned long request, void* argument) {
  if (request == SYNC_IOC_FILE_INFO) {
    const std::optional<int> status = sync_file_status(fd);
    if (!status) return {};
    auto& info = *static_cast<sync_file_info*>(argument);
    if (info.num_fences != 0) stop(Violation(kUnsupported, "a list of a sync file's fences").what());
    info = {.name = "i915", .status = *status, .num_fences = 1};
    return 0;
  }
  struct stat status{};
  if (request != DMA_BUF_IOCTL_SYNC || fstat(fd, &status) != 0) return {};
  Lock lock(device.mutex);
  const auto found = device.dma_bufs.find(status.st_ino);
  if (found == device.dma_bufs.end()) return {};
  if (const std::shared_ptr<Object> object = found->second.lock()) device.engine.wait(lock, object->last_use);
  return 0;
}

}  // namespace cruller::sim::i915
