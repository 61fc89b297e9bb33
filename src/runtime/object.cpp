#include "src/runtime/object.h"

#include <array>

#include "src/support/fork.h"

namespace cruller::runtime {
namespace {

constinit const void* dispatch_table = nullptr;

// Slots come in chunks, each twice as large as the one before, so a handle is checked against few ranges.
class HandleTable {
 public:
  bool contains(const void* handle) const {
    for (unsigned chunk = 0; chunk < chunks_.size(); ++chunk) {
      const HandleSlot* first = chunks_[chunk].load(std::memory_order_acquire);
      if (!first) break;
      const uintptr_t offset = reinterpret_cast<uintptr_t>(handle) - reinterpret_cast<uintptr_t>(first);
      if (offset < chunk_slots(chunk) * sizeof(HandleSlot)) return offset % sizeof(HandleSlot) == 0;
    }
    return false;
  }

  HandleSlot* take() {
    const std::lock_guard lock(mutex_);
    if (free_count_ > kQuarantine) {
      --free_count_;
      return std::exchange(oldest_free_, oldest_free_->next_free);
    }
    if (unused_ == unused_end_) add_chunk();
    unused_->dispatch = dispatch_table;
    return unused_++;
  }

  void give_back(HandleSlot* slot) {
    const std::lock_guard lock(mutex_);
    (free_count_++ == 0 ? oldest_free_ : newest_free_->next_free) = slot;
    newest_free_ = slot;
  }

 private:
  // How many other objects must be destroyed before a stale handle can name a new one.
  static constexpr size_t kQuarantine = 1024;

  static constexpr size_t chunk_slots(unsigned chunk) { return 2 * kQuarantine << chunk; }

  void add_chunk() {
    std::atomic<HandleSlot*>& chunk = chunks_.at(chunk_count_);
    unused_ = new HandleSlot[chunk_slots(chunk_count_)]();
    unused_end_ = unused_ + chunk_slots(chunk_count_++);
    chunk.store(unused_, std::memory_order_release);
  }

  std::array<std::atomic<HandleSlot*>, 22> chunks_{};
  support::ForkSafeMutex mutex_;
  unsigned chunk_count_ = 0;
  HandleSlot* unused_ = nullptr;
  HandleSlot* unused_end_ = nullptr;
  HandleSlot* oldest_free_ = nullptr;
  HandleSlot* newest_free_ = nullptr;
  size_t free_count_ = 0;
};

// Never destroyed, so handles stay good while the process exits.
HandleTable& table = *new HandleTable;

}  // namespace

void set_dispatch_table(const void* dispatch) { dispatch_table = dispatch; }

Object* find_object(const void* handle, ObjectKind kind) {
  if (!table.contains(handle)) return nullptr;
  const auto* slot = static_cast<const HandleSlot*>(handle);
  return slot->kind.load(std::memory_order_acquire) == kind ? slot->object : nullptr;
}

Object::~Object() {
  if (!slot_) return;
  slot_->kind.store(ObjectKind::None, std::memory_order_relaxed);
  table.give_back(slot_);
}

HandleSlot* Object::make_slot(ObjectKind kind) {
  slot_ = table.take();
  slot_->object = this;
  slot_->kind.store(kind, std::memory_order_release);
  return slot_;
}

void Object::destroy() {
  // The handle dies first, so that a destructor callback cannot reach half an object.
  if (slot_) {
    slot_->kind.store(ObjectKind::None, std::memory_order_relaxed);
    slot_->generation.fetch_add(1, std::memory_order_relaxed);
  }
  delete this;
}

void Object::retain() {
  if (application_references_.fetch_add(1, std::memory_order_relaxed) == 0) add_reference();
}

bool Object::release() {
  uint32_t count = application_references_.load(std::memory_order_relaxed);
  do {
    if (count == 0) return false;
  } while (!application_references_.compare_exchange_weak(count, count - 1, std::memory_order_acq_rel));
  if (count == 1) {
    on_last_release();
    drop_reference();
  }
  return true;
}

}  // namespace cruller::runtime
