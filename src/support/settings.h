// Every environment variable that the driver reads. docs/settings.md explains them to users.
#pragma once

#include <cstdint>
#include <string>

namespace cruller::support {

// One row for each setting: type, member, variable, default.
#define CRULLER_SETTINGS(SETTING)                                \
  SETTING(std::string, log, "CRULLER_LOG", "")                   \
  SETTING(std::string, trace, "CRULLER_TRACE", "")               \
  SETTING(uint32_t, batch_threads, "CRULLER_BATCH_THREADS", 0)   \
  SETTING(bool, cache, "CRULLER_CACHE", true)                    \
  SETTING(std::string, cache_directory, "CRULLER_CACHE_DIR", "") \
  SETTING(bool, self_test, "CRULLER_SELF_TEST", true)            \
  SETTING(uint32_t, simd_width, "CRULLER_SIMD", 0)               \
  SETTING(bool, force_spills, "CRULLER_FORCE_SPILLS", false)     \
  SETTING(bool, verify, "CRULLER_VERIFY", false)

struct Settings {
#define CRULLER_DECLARE_SETTING(Type, member, variable, fallback) Type member = fallback;
  CRULLER_SETTINGS(CRULLER_DECLARE_SETTING)
#undef CRULLER_DECLARE_SETTING
};

// Read once. A value that cannot be understood is reported on stderr, and the default stays.
const Settings& settings();

}  // namespace cruller::support
