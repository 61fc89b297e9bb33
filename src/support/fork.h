// A forked child shares the parent's render node and mappings, so it must leave alone whatever it inherited on the GPU.
#pragma once

#include <atomic>
#include <mutex>

namespace cruller::support {

// Remembers which process an object was made in.
class Origin {
 public:
  bool is_inherited() const { return forks_at_birth_ != forks.load(std::memory_order_relaxed); }

  // How many forks lie between the process that loaded the driver and this one.
  static inline std::atomic<unsigned> forks = 0;

 private:
  unsigned forks_at_birth_ = forks.load(std::memory_order_relaxed);
};

// Guards state that a child goes on using, so no thread may hold it across a fork. Of two that are held at once, the
// one made later is locked first.
class ForkSafeMutex : public std::mutex {
 public:
  ForkSafeMutex();
  ~ForkSafeMutex();

 private:
  static void before_fork();
  static void after_fork();

  ForkSafeMutex* older_;
};

}  // namespace cruller::support
