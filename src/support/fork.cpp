#include "src/support/fork.h"

#include <pthread.h>

#include <utility>

namespace cruller::support {
namespace {

constinit std::mutex list_mutex;
constinit ForkSafeMutex* newest = nullptr;

}  // namespace

ForkSafeMutex::ForkSafeMutex() {
  [[maybe_unused]] static const int registered = pthread_atfork(before_fork, after_fork, [] {
    ++Origin::forks;
    after_fork();
  });
  const std::lock_guard guard(list_mutex);
  older_ = std::exchange(newest, this);
}

ForkSafeMutex::~ForkSafeMutex() {
  const std::lock_guard guard(list_mutex);
  ForkSafeMutex** link = &newest;
  while (*link != this) link = &(*link)->older_;
  *link = older_;
}

void ForkSafeMutex::before_fork() {
  list_mutex.lock();
  for (ForkSafeMutex* mutex = newest; mutex; mutex = mutex->older_) mutex->lock();
}

void ForkSafeMutex::after_fork() {
  for (ForkSafeMutex* mutex = newest; mutex; mutex = mutex->older_) mutex->unlock();
  list_mutex.unlock();
}

}  // namespace cruller::support
