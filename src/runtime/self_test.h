// The first-use check, which keeps a GPU that computes wrongly from doing so in silence.
#pragma once

namespace cruller::runtime {

class Device;

// Runs a short kernel, unless the cache remembers a pass for this GPU, Linux and driver. Explains a failure on
// standard error.
bool passes_self_test(Device& device);

}  // namespace cruller::runtime
