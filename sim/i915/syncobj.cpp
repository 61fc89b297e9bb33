// Binary sync objects: drm_syncobj.c.
#include <algorithm>

#include "sim/i915/handlers.h"
#include "sim/rules/violation.h"

namespace cruller::sim::i915 {
namespace {

std::vector<std::shared_ptr<Syncobj>> find_all(Call& call, uint64_t handles, uint32_t count) {
  require(count != 0, EINVAL, "no handles");
  std::vector<std::shared_ptr<Syncobj>> syncobjs;
  for (const uint32_t handle : std::span(user_pointer<uint32_t>(handles), count)) {
    syncobjs.push_back(call.file.syncobjs.get(handle));
  }
  return syncobjs;
}

void replace_fences(Call& call, const drm_syncobj_array& args, std::optional<Fence> fence) {
  require(args.pad == 0, EINVAL, "padding");
  for (const auto& syncobj : find_all(call, args.handles, args.count_handles)) syncobj->fence = fence;
  call.device.engine.notify();
}

}  // namespace

void syncobj_create(Call& call, drm_syncobj_create& args) {
  require((args.flags & ~DRM_SYNCOBJ_CREATE_SIGNALED) == 0, EINVAL, "flags");
  auto syncobj = std::make_shared<Syncobj>();
  if (args.flags != 0) syncobj->fence = 0;
  args.handle = call.file.syncobjs.add(std::move(syncobj));
}

void syncobj_destroy(Call& call, drm_syncobj_destroy& args) {
  require(args.pad == 0, EINVAL, "padding");
  call.file.syncobjs.remove(args.handle, EINVAL);
}

void syncobj_wait(Call& call, drm_syncobj_wait& args) {
  require((args.flags & ~(DRM_SYNCOBJ_WAIT_FLAGS_WAIT_ALL | DRM_SYNCOBJ_WAIT_FLAGS_WAIT_FOR_SUBMIT)) == 0, EINVAL,
          "flags");
  const auto syncobjs = find_all(call, args.handles, args.count_handles);
  for (const auto& syncobj : syncobjs) {
    require(syncobj->fence || (args.flags & DRM_SYNCOBJ_WAIT_FLAGS_WAIT_FOR_SUBMIT) != 0, EINVAL, "no fence");
  }
  // A wait keeps the first fence that it sees in each object.
  std::vector<std::optional<Fence>> fences(syncobjs.size());
  const auto signalled = [&](std::optional<Fence> fence) { return fence && call.device.engine.is_signalled(*fence); };
  const auto ready = [&] {
    for (size_t i = 0; i < fences.size(); ++i) fences[i] = fences[i] ? fences[i] : syncobjs[i]->fence;
    return (args.flags & DRM_SYNCOBJ_WAIT_FLAGS_WAIT_ALL) != 0 ? std::ranges::all_of(fences, signalled)
                                                               : std::ranges::any_of(fences, signalled);
  };
  // The timeout is a time on CLOCK_MONOTONIC, as steady_clock's are.
  const Clock::time_point deadline(std::chrono::nanoseconds(args.timeout_nsec));
  require(call.device.engine.wait_until(call.lock, deadline, ready), ETIME, "not signalled");
  args.first_signaled = std::ranges::find_if(fences, signalled) - fences.begin();
}

void syncobj_reset(Call& call, drm_syncobj_array& args) { replace_fences(call, args, std::nullopt); }

void syncobj_signal(Call& call, drm_syncobj_array& args) { replace_fences(call, args, 0); }

void syncobj_handle_to_fd(Call& call, drm_syncobj_handle& args) {
  if (args.flags == 0) throw Violation(kUnsupported, "a sync object shared other than as a sync file");
  require(args.flags == DRM_SYNCOBJ_HANDLE_TO_FD_FLAGS_EXPORT_SYNC_FILE && args.pad == 0, EINVAL, "flags");
  const std::optional<Fence> fence = call.file.syncobjs.get(args.handle)->fence;
  require(fence.has_value(), EINVAL, "no fence");
  args.fd = call.device.engine.make_sync_file(*fence);
  require(args.fd >= 0, EMFILE, "no descriptors left");
}

// The file may come from another process, whose fences have no number here, so the import waits for it.
void syncobj_fd_to_handle(Call& call, drm_syncobj_handle& args) {
  if (args.flags == 0) throw Violation(kUnsupported, "a sync object shared other than as a sync file");
  require(args.flags == DRM_SYNCOBJ_FD_TO_HANDLE_FLAGS_IMPORT_SYNC_FILE && args.pad == 0, EINVAL, "flags");
  require(sync_file_status(args.fd).has_value(), EINVAL, "not a sync file");
  const auto syncobj = call.file.syncobjs.get(args.handle);
  call.lock.unlock();
  wait_for_sync_file(args.fd);
  call.lock.lock();
  syncobj->fence = 0;
  call.device.engine.notify();
}

}  // namespace cruller::sim::i915
