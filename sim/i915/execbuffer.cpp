// Submission: gem/i915_gem_execbuffer.c. Looks the objects up, places them, applies relocations and queues the batch.
#include <fcntl.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "hw/layout.h"
#include "sim/i915/handlers.h"
#include "sim/rules/violation.h"

namespace cruller::sim::i915 {
namespace {

constexpr Rule kBatchInCpuCache{"batch-in-cpu-cache", "i915, gem/i915_gem_domain.c and i915_gem_clflush.c"};

constexpr uint64_t k4GiB = uint64_t{1} << 32;
constexpr uint64_t kLowestAddress = 256 << 10;

uint64_t canonical(uint64_t address) { return sign_extend(address, hw::kAddressBits); }

struct Entry {
  drm_i915_gem_exec_object2* user;
  std::shared_ptr<Object> object;
  uint64_t size = 0;  // With its padding.
  uint64_t address = 0;
  bool written = false;

  bool pinned() const { return (user->flags & EXEC_OBJECT_PINNED) != 0; }
};

// The addresses that one submission has given out.
class Occupancy {
 public:
  // The end of a range that is in the way, or zero.
  uint64_t obstacle(uint64_t address, uint64_t size) const {
    const auto next = first_ending_after(address);
    return next != ranges_.end() && next->start < address + size ? next->end : 0;
  }

  void take(uint64_t address, uint64_t size) { ranges_.insert(first_ending_after(address), {address, address + size}); }

  // The first gap from `address` on, or zero.
  uint64_t find(uint64_t address, uint64_t size, uint64_t alignment, uint64_t limit) const {
    while (address != 0) {
      address = align_up(address, alignment);
      if (address > limit || size > limit - address) break;
      const uint64_t end = obstacle(address, size);
      if (end == 0) return address;
      address = end;
    }
    return 0;
  }

 private:
  struct Range {
    uint64_t start;
    uint64_t end;
  };

  std::vector<Range>::const_iterator first_ending_after(uint64_t address) const {
    return std::ranges::upper_bound(ranges_, address, {}, &Range::end);
  }

  std::vector<Range> ranges_;
};

class Submission {
 public:
  Submission(Call& call, drm_i915_gem_execbuffer2& args) : call_(call), machine_(call.machine()), args_(args) {}

  void run() {
    check_arguments();
    look_up_objects();
    look_up_fences();
    if (!place(false)) require(place(true), ENOSPC, "the objects do not fit in the address space");
    // The kernel flushes before it writes relocations.
    for (const Entry& entry : entries_) entry.object->leave_cpu_domain();
    relocate();
    submit();
  }

 private:
  bool has_flag(uint64_t flag) const { return (args_.flags & flag) != 0; }
  const Entry& batch() const { return has_flag(I915_EXEC_BATCH_FIRST) ? entries_.front() : entries_.back(); }

  void check_arguments();
  void look_up_objects();
  void look_up_fences();
  uint64_t limit(const Entry& entry) const;
  bool place(bool afresh);
  Entry& target_of(const drm_i915_gem_relocation_entry& relocation);
  void relocate();
  Batch checked_batch() const;
  void submit();

  Call& call_;
  const Machine& machine_;
  drm_i915_gem_execbuffer2& args_;
  std::shared_ptr<Context> context_;
  std::vector<Entry> entries_;
  std::vector<std::pair<uint32_t, uint32_t>> index_by_handle_;  // Sorted.
  std::vector<std::shared_ptr<Syncobj>> signals_;
};

void Submission::check_arguments() {
  uint64_t illegal = __I915_EXEC_UNKNOWN_FLAGS | I915_EXEC_CONSTANTS_MASK | I915_EXEC_RESOURCE_STREAMER |
                     I915_EXEC_BSD_MASK | I915_EXEC_USE_EXTENSIONS | I915_EXEC_FENCE_SUBMIT;
  if (!call_.has(Feature::BatchFirst)) illegal |= I915_EXEC_BATCH_FIRST;
  if (!call_.has(Feature::SyncFile)) illegal |= I915_EXEC_FENCE_IN | I915_EXEC_FENCE_OUT;
  if (!call_.has(Feature::Syncobj)) illegal |= I915_EXEC_FENCE_ARRAY;
  if (!machine_.is_gen7()) illegal |= I915_EXEC_GEN7_SOL_RESET;
  require(args_.buffer_count >= 1 && args_.buffer_count <= INT32_MAX, EINVAL, "no objects");
  require(!has_flag(illegal), EINVAL, "flags");
  require(has_flag(I915_EXEC_FENCE_ARRAY) || (args_.num_cliprects == 0 && args_.cliprects_ptr == 0), EINVAL,
          "cliprects");
  require(args_.DR1 == 0 && (args_.DR4 == 0 || args_.DR4 == ~0U), EINVAL, "DR1 or DR4");
  require((args_.batch_start_offset | args_.batch_len) % 8 == 0, EINVAL, "batch offset or length is no multiple of 8");
  require(!has_flag(I915_EXEC_SECURE), machine_.isa == hw::Isa::Gen11 ? ENODEV : EPERM, "secure batch");

  context_ = call_.file.context(i915_execbuffer2_get_context_id(args_));
  const uint64_t engine = args_.flags & I915_EXEC_RING_MASK;
  require(engine < context_->engine_count.value_or(I915_EXEC_RENDER + 1), EINVAL, "no such engine");
  require(!context_->banned, EIO, "the context is banned");
}

void Submission::look_up_objects() {
  uint64_t illegal = static_cast<uint64_t>(__EXEC_OBJECT_UNKNOWN_FLAGS);
  if (!machine_.is_gen7()) illegal |= EXEC_OBJECT_NEEDS_GTT;
  if (!call_.has(Feature::Softpin)) illegal |= EXEC_OBJECT_PINNED;
  uint64_t resident_bytes = 0;
  entries_.reserve(args_.buffer_count);
  index_by_handle_.reserve(args_.buffer_count);
  for (auto& user : std::span(user_pointer<drm_i915_gem_exec_object2>(args_.buffers_ptr), args_.buffer_count)) {
    index_by_handle_.emplace_back(user.handle, entries_.size());
    Entry& entry = entries_.emplace_back(Entry{&user, call_.file.objects.get(user.handle)});
    const uint64_t padded = (user.flags & EXEC_OBJECT_PAD_TO_SIZE) != 0 ? user.pad_to_size : 0;
    require((user.flags & illegal) == 0, EINVAL, "object flags");
    require(user.alignment == 0 || std::has_single_bit(user.alignment), EINVAL, "alignment");
    require(!entry.pinned() || user.offset == canonical(align_down<uint64_t>(user.offset, kPageBytes)), EINVAL,
            "a pinned address is not a canonical page address");
    require(padded % kPageBytes == 0, EINVAL, "padding");
    check_user_memory(*entry.object);
    entry.size = std::max(entry.object->size, padded);
    entry.written = (user.flags & EXEC_OBJECT_WRITE) != 0;
    resident_bytes += entry.object->size;
  }
  std::ranges::sort(index_by_handle_);
  const auto handle = &std::pair<uint32_t, uint32_t>::first;
  require(std::ranges::adjacent_find(index_by_handle_, {}, handle) == index_by_handle_.end(), EINVAL,
          "an object is listed twice");
  require(!batch().written, EINVAL, "the batch is marked as written");
  const uint64_t size = batch().object->size;
  require(args_.batch_start_offset < size && args_.batch_len <= size - args_.batch_start_offset, EINVAL,
          "the batch passes the end of its object");
  require(resident_bytes <= machine_.settings.memory_bytes, ENOMEM, "the objects do not fit in memory");
}

// With one engine that runs in order, the fence of a sync object needs no waiting for.
void Submission::look_up_fences() {
  if (has_flag(I915_EXEC_FENCE_IN)) {
    require(sync_file_status(static_cast<int>(args_.rsvd2)).has_value(), EINVAL, "not a sync file");
  }
  if (!has_flag(I915_EXEC_FENCE_ARRAY) || args_.num_cliprects == 0) return;
  for (const auto& fence : std::span(user_pointer<drm_i915_gem_exec_fence>(args_.cliprects_ptr), args_.num_cliprects)) {
    require((fence.flags & __I915_EXEC_FENCE_UNKNOWN_FLAGS) == 0, EINVAL, "fence flags");
    auto syncobj = call_.file.syncobjs.get(fence.handle);
    require((fence.flags & I915_EXEC_FENCE_WAIT) == 0 || syncobj->fence, EINVAL, "the sync object has no fence");
    if ((fence.flags & I915_EXEC_FENCE_SIGNAL) != 0) signals_.push_back(std::move(syncobj));
  }
}

uint64_t Submission::limit(const Entry& entry) const {
  const bool anywhere = (entry.user->flags & EXEC_OBJECT_SUPPORTS_48B_ADDRESS) != 0;
  return anywhere ? machine_.address_space_bytes() : std::min(machine_.address_space_bytes(), k4GiB - kPageBytes);
}

// An object stays where it was if it can. A new one never gets the address that the program presumed for it.
bool Submission::place(bool afresh) {
  Occupancy occupancy;
  for (Entry& entry : entries_) {
    if (!entry.pinned()) continue;
    entry.address = entry.user->offset & low_bits(hw::kAddressBits);
    require(entry.size <= limit(entry) && entry.address <= limit(entry) - entry.size, EINVAL,
            "a pinned address is out of range");
    require(entry.address % std::max<uint64_t>(entry.user->alignment, 1) == 0, EINVAL,
            "a pinned address is misaligned");
    require(occupancy.obstacle(entry.address, entry.size) == 0, ENOSPC, "pinned objects overlap");
    occupancy.take(entry.address, entry.size);
  }
  uint64_t& next = call_.device.next_address;
  if (afresh) next = 0;
  for (const bool keep : {true, false}) {
    for (Entry& entry : entries_) {
      if (entry.pinned() || (!keep && entry.address != 0)) continue;
      const uint64_t alignment = std::max<uint64_t>(entry.user->alignment, kPageBytes);
      const auto find = [&](uint64_t from) { return occupancy.find(from, entry.size, alignment, limit(entry)); };
      if (keep) {
        const uint64_t old = afresh || machine_.settings.move_objects ? 0 : entry.object->address;
        entry.address = find(old) == old ? old : 0;
      } else {
        entry.address = find(std::max(next, kLowestAddress));
        if (entry.address == 0) entry.address = find(kLowestAddress);
        if (entry.address == 0) return false;
        next = entry.address + entry.size + (afresh ? 0 : kPageBytes);  // A gap shows up overruns.
      }
      if (entry.address != 0) occupancy.take(entry.address, entry.size);
    }
  }
  return true;
}

Entry& Submission::target_of(const drm_i915_gem_relocation_entry& relocation) {
  if (has_flag(I915_EXEC_HANDLE_LUT)) {
    require(relocation.target_handle < entries_.size(), ENOENT, "a relocation's target is not listed");
    return entries_[relocation.target_handle];
  }
  const auto found = std::ranges::lower_bound(index_by_handle_, std::pair(relocation.target_handle, 0U));
  require(found != index_by_handle_.end() && found->first == relocation.target_handle, ENOENT,
          "a relocation's target is not listed");
  return entries_[found->second];
}

void Submission::relocate() {
  const auto moved = [](const Entry& entry) { return entry.user->offset != canonical(entry.address); };
  if (has_flag(I915_EXEC_NO_RELOC) && std::ranges::none_of(entries_, moved)) return;
  constexpr uint32_t kGpuDomains = I915_GEM_DOMAIN_RENDER | I915_GEM_DOMAIN_SAMPLER | I915_GEM_DOMAIN_COMMAND |
                                   I915_GEM_DOMAIN_INSTRUCTION | I915_GEM_DOMAIN_VERTEX;
  const uint64_t width = machine_.is_gen7() ? 4 : 8;
  for (const Entry& entry : entries_) {
    if (entry.user->relocation_count == 0) continue;
    auto* first = user_pointer<drm_i915_gem_relocation_entry>(entry.user->relocs_ptr);
    for (drm_i915_gem_relocation_entry& relocation : std::span(first, entry.user->relocation_count)) {
      Entry& target = target_of(relocation);
      require(std::popcount(relocation.write_domain) <= 1, EINVAL, "a relocation has several write domains");
      require(((relocation.read_domains | relocation.write_domain) & ~kGpuDomains) == 0, EINVAL,
              "a relocation has a CPU domain");
      target.written |= relocation.write_domain != 0;
      if (relocation.presumed_offset == canonical(target.address)) continue;
      require(relocation.offset <= entry.object->size - width, EINVAL, "a relocation is outside its object");
      require(relocation.offset % 4 == 0, EINVAL, "a relocation is misaligned");
      call_.wait(entry.object->last_use);
      const uint64_t value = canonical(target.address + static_cast<int32_t>(relocation.delta));
      std::memcpy(entry.object->host() + relocation.offset, &value, width);
      relocation.presumed_offset = canonical(target.address);
    }
  }
}

Batch Submission::checked_batch() const {
  const Object& object = *batch().object;
  const uint64_t start = args_.batch_start_offset;
  if (object.cpu_cache && object.cpu_cache->is_dirty(start)) {
    throw Violation(kBatchInCpuCache,
                    "the batch was written through a write-back mapping, and the kernel was not told. The simulator "
                    "cannot see clflush: set CRULLER_SIM_CLFLUSH=1 for a driver that uses it");
  }
  Batch result{batch().address + start};
  if (machine_.is_gen7()) {
    const uint64_t length = args_.batch_len != 0 ? args_.batch_len : object.size - start;
    result.may_write_registers =
        passes_command_parser(machine_, {reinterpret_cast<const uint32_t*>(object.host() + start), length / 4});
  }
  return result;
}

void Submission::submit() {
  Engine& engine = call_.device.engine;
  Request request{.context = context_, .batch = checked_batch()};
  const Fence fence = engine.next_fence();
  request.objects.reserve(entries_.size());
  request.bindings.reserve(entries_.size());
  if (has_flag(I915_EXEC_FENCE_IN)) {
    request.awaited_fd = fcntl(static_cast<int>(args_.rsvd2), F_DUPFD_CLOEXEC, 0);
    require(request.awaited_fd >= 0, EMFILE, "no descriptors left");
  }
  for (Entry& entry : entries_) {
    Object& object = *entry.object;
    if (!entry.pinned()) entry.user->offset = canonical(entry.address);
    object.address = entry.address;
    object.last_use = fence;
    if (entry.written) object.last_write = fence;
    request.bindings.push_back({{entry.address, object.size, object.host()}, entry.user->handle, object.read_only});
    request.objects.push_back(std::move(entry.object));
  }
  for (const auto& syncobj : signals_) syncobj->fence = fence;
  engine.submit(call_.lock, std::move(request));
  if (!signals_.empty()) engine.notify();
  if (has_flag(I915_EXEC_FENCE_OUT)) {
    const int fd = engine.make_sync_file(fence);
    require(fd >= 0, EMFILE, "no descriptors left");
    args_.rsvd2 = static_cast<uint32_t>(args_.rsvd2) | static_cast<uint64_t>(fd) << 32;
  }
}

}  // namespace

void execbuffer(Call& call, drm_i915_gem_execbuffer2& args) { Submission(call, args).run(); }

}  // namespace cruller::sim::i915
