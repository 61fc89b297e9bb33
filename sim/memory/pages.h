// Host memory behind GEM objects, and the program's mappings of it.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>

namespace cruller::sim {

inline constexpr uint64_t kPageBytes = 4096;

// A range of a memory file, with the simulator's own view of it.
struct Window;

// Zeroed, shareable pages. Most are slices of one sparse file, so making them takes no system call.
// Failures are thrown as std::bad_alloc.
class Pages {
 public:
  Pages(std::shared_ptr<Window> window, uint64_t offset, uint64_t size);
  Pages(const Pages&) = delete;
  ~Pages();

  // The whole of a file, which stands for a dma-buf. Takes the descriptor over.
  static std::shared_ptr<Pages> adopt(int fd, uint64_t size);

  std::byte* host();
  uint64_t size() const { return size_; }

  // The descriptor of a file that holds these pages alone, or -1.
  int own_file() const;

 private:
  friend class MappingTable;

  std::shared_ptr<Window> window_;
  uint64_t offset_;  // In the window.
  uint64_t size_;
  bool touched_ = false;
};

class PageAllocator {
 public:
  std::shared_ptr<Pages> allocate(uint64_t size);

  // For the child of a fork, which must not hand out the same pages as its parent.
  void start_afresh() { window_.reset(); }

 private:
  std::shared_ptr<Window> window_;
  uint64_t used_ = 0;
};

// A mapping keeps its pages alive after the object is closed, as it does in the kernel.
class MappingTable {
 public:
  // Like mmap().
  void* map(const std::shared_ptr<Pages>& pages, void* address, size_t size, int protection, int flags, off_t offset);

  // To be called before a range is unmapped or mapped over.
  void forget(const void* address, size_t size);

  // Moves pages, with their mappings, into a file of their own. Nothing may be writing to them.
  void give_own_file(Pages& pages);

  // Held across fork().
  void lock() { mutex_.lock(); }
  void unlock() { mutex_.unlock(); }

 private:
  struct Mapping {
    std::shared_ptr<Pages> pages;
    uint64_t offset;
    size_t size;
    int protection;
  };

  std::mutex mutex_;
  std::map<uintptr_t, Mapping> mappings_;
};

// Whether this thread is inside the table. The mmap() and munmap() calls that it makes there are not the program's.
bool inside_mapping_table();

}  // namespace cruller::sim
