#include "src/compile/compiler.h"

#include <dlfcn.h>
#include <pthread.h>

#include <climits>
#include <cstdlib>

#include "abi/serialize.h"
#include "src/compile/cache.h"
#include "src/compile/client.h"
#include "src/support/settings.h"
#include "src/support/trace.h"

namespace cruller::compile {
namespace {

char library_path[PATH_MAX];

// The library may have been loaded by a relative path, and the application may change directory later.
[[gnu::constructor]] void locate_library() {
  Dl_info library{};
  if (dladdr(library_path, &library) == 0 || !realpath(library.dli_fname, library_path)) library_path[0] = '\0';
}

Client& client() {
  // Never destroyed: another thread may be building while the process exits.
  static Client* const instance = [] {
    const std::string library = library_file();
    auto* made = new Client(library.substr(0, library.rfind('/') + 1) + "cruller-compiler");
    pthread_atfork([] { client().before_fork(); }, [] { client().after_fork_in_parent(); },
                   [] { client().after_fork_in_child(); });
    return made;
  }();
  return *instance;
}

}  // namespace

std::string library_file() { return library_path; }

void start_compiler() { client().start(); }

abi::Response run(const abi::Request& request) {
  const std::string bytes = abi::serialize(request);
  const std::optional<Cache> cache = configured_cache();
  if (std::optional<abi::Response> response = cache ? cache->find(bytes) : std::nullopt) return std::move(*response);

  const support::TraceSpan span("build", "cruller-compiler");
  abi::Response response = client().run(bytes);
  if (cache) cache->store(bytes, response);
  return response;
}

abi::CodeOptions configured_code_options() {
  const support::Settings& settings = support::settings();
  return {.simd_width = settings.simd_width, .force_spills = settings.force_spills, .verify = settings.verify};
}

}  // namespace cruller::compile
