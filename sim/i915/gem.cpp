// Objects: gem/i915_gem_{create,userptr,mman,domain,tiling,busy,wait}.c, i915_gem.c and drm_prime.c.
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <string>

#include "sim/i915/handlers.h"
#include "sim/memory/swizzle.h"
#include "sim/rules/violation.h"

namespace cruller::sim::i915 {
namespace {

constexpr uint64_t kMaxObjectBytes = uint64_t{INT32_MAX} * kPageBytes;

// An offset for mmap() is made of the handle and the kind of mapping, so it needs no table.
constexpr uint64_t kFirstMmapOffset = uint64_t{1} << 32;
constexpr uint64_t kMmapKinds = I915_MMAP_OFFSET_UC + 1;

std::shared_ptr<Object> make_object(const Call& call, std::shared_ptr<Pages> pages) {
  auto object = std::make_shared<Object>();
  object->size = pages->size();
  object->pages = std::move(pages);
  object->caching = call.machine().has_llc() ? I915_CACHING_CACHED : I915_CACHING_NONE;
  return object;
}

uint32_t create(Call& call, __u64& size) {
  require(size != 0, EINVAL, "empty object");
  require(size <= kMaxObjectBytes, E2BIG, "object too large");
  size = align_up<uint64_t>(size, kPageBytes);
  return call.file.objects.add(make_object(call, call.device.pages.allocate(size)));
}

void* map(Call& call, Object& object, bool write_back, void* address, size_t size, int protection, int flags,
          uint64_t offset) {
  const Machine& machine = call.machine();
  const bool separate =
      write_back && !machine.has_llc() && object.caching == I915_CACHING_NONE && !machine.settings.trust_clflush;
  if (separate && !object.cpu_cache) {
    object.cpu_cache = std::make_unique<CpuCache>(object.pages, call.device.pages.allocate(object.size));
  }
  void* result = call.device.mappings.map(separate ? object.cpu_cache->lines() : object.pages, address, size,
                                          protection, flags, static_cast<off_t>(offset));
  require(result != MAP_FAILED, errno, "mmap failed");
  return result;
}

bool within(const Object& object, uint64_t offset, uint64_t size) {
  return offset <= object.size && size <= object.size - offset;
}

uint32_t swizzle_mode(const Call& call, uint32_t tiling) {
  if (tiling == I915_TILING_NONE || !swizzles_tiles(call.device.machine.platform)) return I915_BIT_6_SWIZZLE_NONE;
  return tiling == I915_TILING_X ? I915_BIT_6_SWIZZLE_9_10 : I915_BIT_6_SWIZZLE_9;
}

int reopen(int fd, int flags) { return open(("/proc/self/fd/" + std::to_string(fd)).c_str(), flags); }

}  // namespace

void gem_create(Call& call, drm_i915_gem_create& args) { args.handle = create(call, args.size); }

void gem_create_ext(Call& call, drm_i915_gem_create_ext& args) {
  require(args.flags == 0, EINVAL, "flags");
  for (uint64_t next = args.extensions; next != 0;) {
    const auto& extension = *user_pointer<drm_i915_gem_create_ext_memory_regions>(next);
    require(extension.base.name != I915_GEM_CREATE_EXT_PROTECTED_CONTENT, ENODEV, "no protected content");
    require(extension.base.name == I915_GEM_CREATE_EXT_MEMORY_REGIONS && extension.num_regions == 1, EINVAL,
            "unknown extension");
    const auto& region = *user_pointer<drm_i915_gem_memory_class_instance>(extension.regions);
    require(region.memory_class == I915_MEMORY_CLASS_SYSTEM && region.memory_instance == 0, EINVAL, "no such region");
    next = extension.base.next_extension;
  }
  args.handle = create(call, args.size);
}

void gem_userptr(Call& call, drm_i915_gem_userptr& args) {
  const uint32_t known =
      I915_USERPTR_READ_ONLY | I915_USERPTR_UNSYNCHRONIZED | (call.has(Feature::UserptrProbe) ? I915_USERPTR_PROBE : 0);
  require((args.flags & ~known) == 0, EINVAL, "flags");
  require(args.user_size <= kMaxObjectBytes, E2BIG, "object too large");
  require(args.user_size != 0 && (args.user_ptr | args.user_size) % kPageBytes == 0, EINVAL, "not whole pages");
  require((args.flags & I915_USERPTR_UNSYNCHRONIZED) == 0, ENODEV, "unsynchronised");
  auto object = std::make_shared<Object>();
  object->size = args.user_size;
  object->user_memory = reinterpret_cast<std::byte*>(args.user_ptr);
  object->read_only = (args.flags & I915_USERPTR_READ_ONLY) != 0;
  // has_read_only, in gt/gen8_ppgtt.c.
  const bool can_protect = call.machine().isa == hw::Isa::Gen8 || call.machine().isa == hw::Isa::Gen9;
  require(!object->read_only || can_protect, ENODEV, "no read-only pages");
  if ((args.flags & I915_USERPTR_PROBE) != 0) {
    require(msync(object->user_memory, object->size, MS_ASYNC) == 0, EFAULT, "memory not mapped");
  }
  args.handle = call.file.objects.add(std::move(object));
}

// Stands for pin_user_pages(). Linux before 5.14 cannot populate, and there only holes are found.
void check_user_memory(Object& object) {
  if (object.pages || object.user_memory_checked) return;
  static const bool can_populate = madvise(nullptr, 0, MADV_POPULATE_READ) == 0;
  const int advice = object.read_only ? MADV_POPULATE_READ : MADV_POPULATE_WRITE;
  require(msync(object.user_memory, object.size, MS_ASYNC) == 0 &&
              (!can_populate || madvise(object.user_memory, object.size, advice) == 0),
          EFAULT, "user memory is not mapped, or not writable");
  object.user_memory_checked = true;
}

void gem_close(Call& call, drm_gem_close& args) { call.file.objects.remove(args.handle, EINVAL); }

void gem_mmap(Call& call, drm_i915_gem_mmap& args) {
  // A kernel from before the flags field ignores it.
  const uint64_t flags = call.has(Feature::MmapWriteCombined) ? args.flags : 0;
  require((flags & ~I915_MMAP_WC) == 0, EINVAL, "flags");
  const auto object = call.file.objects.get(args.handle);
  require(object->pages != nullptr, ENXIO, "no file behind the object");
  require(within(*object, args.offset, args.size), EINVAL, "outside the object");
  args.addr_ptr = reinterpret_cast<uint64_t>(
      map(call, *object, flags == 0, nullptr, args.size, PROT_READ | PROT_WRITE, MAP_SHARED, args.offset));
}

void gem_mmap_offset(Call& call, drm_i915_gem_mmap_offset& args) {
  // To an older kernel this is GEM_MMAP_GTT, whose structure ends before the flags.
  const bool is_new = call.has(Feature::MmapOffset);
  const uint64_t kind = is_new ? args.flags : I915_MMAP_OFFSET_GTT;
  require(!is_new || args.extensions == 0, EINVAL, "extensions");
  require(kind != I915_MMAP_OFFSET_FIXED, ENODEV, "only for discrete GPUs");
  require(kind < kMmapKinds, EINVAL, "flags");
  require(call.file.objects.get(args.handle)->pages != nullptr, ENODEV, "a userptr object cannot be mapped");
  args.offset = kFirstMmapOffset + (args.handle * kMmapKinds + kind) * kPageBytes;
}

void* map_object(Call& call, void* address, size_t size, int protection, int flags, uint64_t offset) {
  const uint64_t index = (offset - kFirstMmapOffset) / kPageBytes;
  const auto object = call.file.objects.get(index / kMmapKinds, EINVAL);
  require(object->pages && size <= object->size, EINVAL, "outside the object");
  if (index % kMmapKinds == I915_MMAP_OFFSET_GTT && object->tiling != I915_TILING_NONE) {
    throw Violation(kUnsupported, "a detiling mapping through the aperture");
  }
  return map(call, *object, index % kMmapKinds == I915_MMAP_OFFSET_WB, address, size, protection, flags, 0);
}

void gem_pread(Call& call, drm_i915_gem_pread& args) {
  if (args.size == 0) return;
  const auto object = call.file.objects.get(args.handle);
  require(object->pages && within(*object, args.offset, args.size), EINVAL, "outside the object");
  call.wait(object->last_write);
  if (object->cpu_cache) object->cpu_cache->flush();
  std::memcpy(user_pointer<void>(args.data_ptr), object->host() + args.offset, args.size);
}

void gem_pwrite(Call& call, drm_i915_gem_pwrite& args) {
  if (args.size == 0) return;
  const auto object = call.file.objects.get(args.handle);
  require(object->pages && within(*object, args.offset, args.size), EINVAL, "outside the object");
  call.wait(object->last_use);
  if (object->cpu_cache) object->cpu_cache->flush();
  std::memcpy(object->host() + args.offset, user_pointer<void>(args.data_ptr), args.size);
  if (object->cpu_cache) object->cpu_cache->flush();
}

void gem_set_domain(Call& call, drm_i915_gem_set_domain& args) {
  constexpr uint32_t kCpuDomains = I915_GEM_DOMAIN_CPU | I915_GEM_DOMAIN_GTT | I915_GEM_DOMAIN_WC;
  require(((args.read_domains | args.write_domain) & ~kCpuDomains) == 0, EINVAL, "a GPU domain");
  require(args.write_domain == 0 || args.read_domains == args.write_domain, EINVAL, "writes a domain it does not read");
  if (args.read_domains == 0) return;
  const auto object = call.file.objects.get(args.handle);
  call.wait(args.write_domain != 0 ? object->last_use : object->last_write);
  check_user_memory(*object);
  if (args.read_domains == I915_GEM_DOMAIN_CPU) {
    object->enter_cpu_domain(args.write_domain != 0);
  } else {
    object->leave_cpu_domain();
  }
}

// It flushes only what is on a display.
void gem_sw_finish(Call& call, drm_i915_gem_sw_finish& args) { call.file.objects.get(args.handle); }

void gem_set_caching(Call& call, drm_i915_gem_caching& args) {
  require(args.caching <= I915_CACHING_DISPLAY, EINVAL, "unknown caching");
  const auto object = call.file.objects.get(args.handle);
  const uint32_t caching = args.caching == I915_CACHING_CACHED ? I915_CACHING_CACHED : I915_CACHING_NONE;
  if (caching == object->caching) return;
  require(object->pages != nullptr, ENXIO, "a userptr object is always snooped");
  call.wait(object->last_use);
  if (object->cpu_cache) {
    // Snooping makes the CPU's view the only one.
    object->cpu_cache->flush();
    object->pages = object->cpu_cache->lines();
    object->cpu_cache.reset();
  }
  object->caching = caching;
}

void gem_get_caching(Call& call, drm_i915_gem_caching& args) {
  args.caching = call.file.objects.get(args.handle)->caching;
}

void gem_set_tiling(Call& call, drm_i915_gem_set_tiling& args) {
  const auto object = call.file.objects.get(args.handle);
  require(object->pages != nullptr, ENXIO, "a userptr object cannot be tiled");
  require(args.tiling_mode <= I915_TILING_LAST, EINVAL, "unknown tiling");
  if (args.tiling_mode == I915_TILING_NONE) {
    args.stride = 0;
  } else {
    const uint32_t tile_width = args.tiling_mode == I915_TILING_Y ? 128 : 512;
    require(args.stride != 0 && args.stride % tile_width == 0 && args.stride <= 256 << 10, EINVAL, "stride");
  }
  object->tiling = args.tiling_mode;
  object->stride = args.stride;
  args.swizzle_mode = swizzle_mode(call, args.tiling_mode);
}

void gem_get_tiling(Call& call, drm_i915_gem_get_tiling& args) {
  args.tiling_mode = call.file.objects.get(args.handle)->tiling;
  args.swizzle_mode = args.phys_swizzle_mode = swizzle_mode(call, args.tiling_mode);
}

// There is no memory pressure here, so nothing is ever purged.
void gem_madvise(Call& call, drm_i915_gem_madvise& args) {
  require(args.madv == I915_MADV_WILLNEED || args.madv == I915_MADV_DONTNEED, EINVAL, "unknown advice");
  call.file.objects.get(args.handle);
  args.retained = 1;
}

void gem_busy(Call& call, drm_i915_gem_busy& args) {
  const auto object = call.file.objects.get(args.handle);
  const Engine& engine = call.device.engine;
  args.busy = (engine.is_signalled(object->last_use) ? 0 : 0x10000 << I915_ENGINE_CLASS_RENDER) |
              (engine.is_signalled(object->last_write) ? 0 : I915_ENGINE_CLASS_RENDER + 1);
}

void gem_wait(Call& call, drm_i915_gem_wait& args) {
  require(args.flags == 0, EINVAL, "flags");
  const Fence fence = call.file.objects.get(args.bo_handle)->last_use;
  if (call.device.engine.is_signalled(fence)) return;
  if (args.timeout_ns < 0) return call.wait(fence);
  const auto start = Clock::now();
  const auto timeout = std::chrono::nanoseconds(std::min<int64_t>(args.timeout_ns, INT64_MAX / 2));
  const bool done =
      call.device.engine.wait_until(call.lock, start + timeout, [&] { return call.device.engine.is_signalled(fence); });
  args.timeout_ns = std::max<int64_t>(0, args.timeout_ns - std::chrono::nanoseconds(Clock::now() - start).count());
  require(done, ETIME, "still busy");
}

// A dma-buf is a memory file, so it can be mapped, measured and sent to another process.
void prime_handle_to_fd(Call& call, drm_prime_handle& args) {
  require((args.flags & ~(DRM_CLOEXEC | DRM_RDWR)) == 0, EINVAL, "flags");
  const auto object = call.file.objects.get(args.handle);
  require(object->pages != nullptr, EINVAL, "a userptr object cannot be exported");
  while (object->pages->own_file() < 0 && !call.device.engine.is_signalled(object->last_use)) {
    call.wait(object->last_use);
  }
  call.device.mappings.give_own_file(*object->pages);
  // The flags are those of open(), so without DRM_RDWR the file is read-only: i915_gem_prime_export().
  args.fd = reopen(object->pages->own_file(), static_cast<int>(args.flags));
  struct stat status{};
  require(args.fd >= 0 && fstat(args.fd, &status) == 0, EMFILE, "no descriptors left");
  std::erase_if(call.device.dma_bufs, [](const auto& entry) { return entry.second.expired(); });
  call.device.dma_bufs[status.st_ino] = object;
}

void prime_fd_to_handle(Call& call, drm_prime_handle& args) {
  struct stat status{};
  require(fstat(args.fd, &status) == 0, EBADF, "not a descriptor");
  const bool is_memory_file = fcntl(args.fd, F_GET_SEALS) >= 0;
  require(is_memory_file && status.st_size != 0 && status.st_size % kPageBytes == 0, EINVAL, "not a dma-buf");
  std::shared_ptr<Object> object = call.device.dma_bufs[status.st_ino].lock();
  if (!object) {
    const int fd = reopen(args.fd, O_RDWR | O_CLOEXEC);
    require(fd >= 0, EMFILE, "no descriptors left");
    call.device.dma_bufs[status.st_ino] = object = make_object(call, Pages::adopt(fd, status.st_size));
  }
  // A file has one handle for a buffer, however often it is imported.
  args.handle = call.file.objects.handle_of(object.get());
  if (args.handle == 0) args.handle = call.file.objects.add(object);
}

}  // namespace cruller::sim::i915
