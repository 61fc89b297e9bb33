#include "sim/memory/pages.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <new>
#include <utility>

#include "base/bits.h"

namespace cruller::sim {
namespace {

constexpr uint64_t kWindowBytes = 64 << 20;
constexpr uint64_t kSharedFileBytes = uint64_t{1} << 62;  // Offsets are never used twice.

struct MemoryFile {
  MemoryFile(int descriptor, bool sliced) : fd(descriptor), is_sliced(sliced) {}
  MemoryFile(const MemoryFile&) = delete;
  ~MemoryFile() { close(fd); }

  int fd;
  bool is_sliced;
  pid_t owner = getpid();
};

// `ulimit -f` applies to memory files too.
uint64_t largest_file_bytes() {
  rlimit limit{};
  getrlimit(RLIMIT_FSIZE, &limit);
  return std::min<uint64_t>(kSharedFileBytes, limit.rlim_cur);
}

int create_memory_file(uint64_t size) {
  if (size > largest_file_bytes()) throw std::bad_alloc();
  const int fd = memfd_create("i915-gem", MFD_CLOEXEC);
  if (fd < 0) throw std::bad_alloc();
  if (ftruncate(fd, static_cast<off_t>(size)) == 0) return fd;
  close(fd);
  throw std::bad_alloc();
}

thread_local bool inside_table = false;

class TableLock {
 public:
  explicit TableLock(std::mutex& mutex) : lock_(mutex) { inside_table = true; }
  ~TableLock() { inside_table = false; }

 private:
  std::lock_guard<std::mutex> lock_;
};

}  // namespace

struct Window {
  Window(std::shared_ptr<MemoryFile> memory_file, uint64_t file_offset, uint64_t bytes)
      : file(std::move(memory_file)), offset(file_offset), size(bytes) {
    void* view = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file->fd, static_cast<off_t>(offset));
    if (view == MAP_FAILED) throw std::bad_alloc();
    host = static_cast<std::byte*>(view);
  }
  Window(const Window&) = delete;
  ~Window() {
    // Nothing of the program's is mapped here, so the table need not hear of it.
    const bool was_inside = std::exchange(inside_table, true);
    munmap(host, size);
    inside_table = was_inside;
  }

  std::shared_ptr<MemoryFile> file;
  uint64_t offset;
  uint64_t size;
  std::byte* host;
};

Pages::Pages(std::shared_ptr<Window> window, uint64_t offset, uint64_t size)
    : window_(std::move(window)), offset_(offset), size_(size) {}

Pages::~Pages() {
  const MemoryFile& file = *window_->file;
  if (!touched_ || !file.is_sliced || file.owner != getpid()) return;
  fallocate(file.fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(window_->offset + offset_),
            static_cast<off_t>(size_));
}

std::shared_ptr<Pages> Pages::adopt(int fd, uint64_t size) {
  return std::make_shared<Pages>(std::make_shared<Window>(std::make_shared<MemoryFile>(fd, false), 0, size), 0, size);
}

std::byte* Pages::host() {
  touched_ = true;
  return window_->host + offset_;
}

int Pages::own_file() const { return window_->file->is_sliced ? -1 : window_->file->fd; }

std::shared_ptr<Pages> PageAllocator::allocate(uint64_t size) {
  if (!window_ || size > window_->size - used_) {
    const uint64_t file_bytes = std::max(size, largest_file_bytes());
    const uint64_t bytes = std::clamp(kWindowBytes, size, file_bytes);
    const uint64_t end = window_ ? window_->offset + window_->size : 0;
    const bool has_room = window_ && end + bytes <= file_bytes;
    const auto file = has_room ? window_->file : std::make_shared<MemoryFile>(create_memory_file(file_bytes), true);
    window_ = std::make_shared<Window>(file, has_room ? end : 0, bytes);
    used_ = 0;
  }
  return std::make_shared<Pages>(window_, std::exchange(used_, used_ + size), size);
}

bool inside_mapping_table() { return inside_table; }

void* MappingTable::map(const std::shared_ptr<Pages>& pages, void* address, size_t size, int protection, int flags,
                        off_t offset) {
  if ((flags & MAP_FIXED) != 0) forget(address, size);
  const TableLock lock(mutex_);
  const Window& window = *pages->window_;
  pages->touched_ = true;
  void* result = mmap(address, size, protection, flags, window.file->fd,
                      static_cast<off_t>(window.offset + pages->offset_) + offset);
  if (result == MAP_FAILED) return result;
  mappings_[reinterpret_cast<uintptr_t>(result)] = {pages, static_cast<uint64_t>(offset), align_up(size, kPageBytes),
                                                    protection};
  return result;
}

void MappingTable::forget(const void* address, size_t size) {
  const auto start = reinterpret_cast<uintptr_t>(address);
  const uintptr_t end = start + align_up(size, kPageBytes);
  const TableLock lock(mutex_);
  auto next = mappings_.upper_bound(start);
  if (next != mappings_.begin()) --next;
  while (next != mappings_.end() && next->first < end) {
    const auto current = next++;
    const uintptr_t from = current->first;
    Mapping& mapping = current->second;
    const uintptr_t to = from + mapping.size;
    if (to <= start) continue;
    if (to > end) mappings_[end] = {mapping.pages, mapping.offset + (end - from), to - end, mapping.protection};
    if (from < start) {
      mapping.size = start - from;
    } else {
      mappings_.erase(current);
    }
  }
}

void MappingTable::give_own_file(Pages& pages) {
  if (pages.own_file() >= 0) return;
  const std::shared_ptr<Pages> moved = Pages::adopt(create_memory_file(pages.size_), pages.size_);
  const TableLock lock(mutex_);
  if (pages.touched_) std::memcpy(moved->host(), pages.host(), pages.size_);
  for (const auto& [address, mapping] : mappings_) {
    if (mapping.pages.get() != &pages) continue;
    if (mmap(reinterpret_cast<void*>(address), mapping.size, mapping.protection, MAP_SHARED | MAP_FIXED,
             moved->own_file(), static_cast<off_t>(mapping.offset)) == MAP_FAILED) {
      throw std::bad_alloc();
    }
  }
  std::swap(pages.window_, moved->window_);
  std::swap(pages.offset_, moved->offset_);
}

}  // namespace cruller::sim
