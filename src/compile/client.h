// The connection to cruller-compiler.
#pragma once

#include <sys/types.h>

#include <mutex>
#include <optional>
#include <string>

#include "abi/protocol.h"
#include "base/descriptor.h"

namespace cruller::compile {

// Starts the server when it is needed, and again whenever it has gone. Any thread may call it.
class Client {
 public:
  explicit Client(std::string executable) : executable_(std::move(executable)) {}

  // Lets the server load while the caller does something else.
  void start();

  // Takes a serialised request. Whatever goes wrong comes back as a failed job with a log.
  abi::Response run(std::string_view request);

  // For pthread_atfork. A forked child starts a server of its own.
  void before_fork();
  void after_fork_in_parent();
  void after_fork_in_child();

 private:
  // These throw std::system_error.
  void spawn();
  Descriptor open_job();

  std::string executable_;
  std::mutex mutex_;
  Descriptor control_;
  pid_t server_ = 0;
};

}  // namespace cruller::compile
