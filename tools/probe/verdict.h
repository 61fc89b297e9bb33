// cruller-probe makes the OpenCL calls of `cruller doctor`, which so outlives a missing loader, a crash or a hang.
//
//   cruller-probe steps        prints the names of the self-test's steps, simplest first
//   cruller-probe drivers      prints the file of each Cruller that the ICD loader offers
//   cruller-probe test STEP    runs one step, and explains a failure on standard error
#pragma once

namespace cruller::probe {

// Its exit status.
enum class Verdict { Passed, Failed, WrongResult, GpuReset };

}  // namespace cruller::probe
