// The three parts of the doctor's report. The first two return whether the self-test has what it needs.
#pragma once

#include <filesystem>

#include "tools/doctor/probe.h"
#include "tools/doctor/report.h"

namespace cruller::doctor {

// The GPU, its render node and the kernel.
bool check_machine(Report& report);

// The loader, the driver and its registration, the compiler and the cache.
bool check_installation(Report& report, const std::filesystem::path& driver, const Probe& probe);

void run_self_test(Report& report, const std::filesystem::path& driver, const Probe& probe);

}  // namespace cruller::doctor
