// The process that does one job, under the limits of abi/limits.h.
#pragma once

#include "abi/protocol.h"

namespace cruller::worker {

// The exit status of a job that gave up and said why on its standard error.
inline constexpr int kGaveUp = 3;

// Exits with status 0 only after it has responded.
[[noreturn]] void do_job(const abi::JobChannel& channel);

}  // namespace cruller::worker
