// Shows the program one GPU, the simulated one, in /dev/dri and sysfs.
//
// Those paths lead into a tree of plain files beside this library (sysroot.cmake makes it). The node itself, and the
// file that holds the PCI id, are made when they are opened.

// The fortified headers define some of these functions inline.
#undef _FORTIFY_SOURCE

#include <dirent.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <string_view>

#include "sim/shim/node.h"

namespace cruller::sim::shim {
namespace {

#define PCI_DEVICE "/sys/devices/pci0000:00/0000:00:02.0"

constexpr std::string_view kFolders[] = {"/dev/dri", "/sys/class/drm", "/sys/bus/pci/devices", PCI_DEVICE};
constexpr std::string_view kCharacterDevices = "/sys/dev/char/226:";

struct Link {
  std::string_view path;
  std::string_view target;
};

// Real links would form cycles, and trap whatever copies the tree. A link here may lead to one below it.
constexpr Link kLinks[] = {
    {"/dev/dri/by-path/pci-0000:00:02.0-render", "/dev/dri/renderD128"},
    {"/sys/dev/char/226:128", PCI_DEVICE "/drm/renderD128"},
    {"/sys/class/drm/renderD128", PCI_DEVICE "/drm/renderD128"},
    {"/sys/class/drm/card0", PCI_DEVICE "/drm/card0"},
    {"/sys/bus/pci/devices/0000:00:02.0", PCI_DEVICE},
    {PCI_DEVICE "/drm/renderD128/device", PCI_DEVICE},
    {PCI_DEVICE "/drm/card0/device", PCI_DEVICE},
    {PCI_DEVICE "/subsystem", "/sys/bus/pci"},
    {PCI_DEVICE "/driver", "/sys/bus/pci/drivers/i915"},
};

bool is_under(std::string_view path, std::string_view folder) {
  return path.starts_with(folder) && (path.size() == folder.size() || path[folder.size()] == '/');
}

const std::string& sysroot() {
  static const std::string* const root = [] {
    Dl_info self{};
    dladdr(reinterpret_cast<void*>(&open_node), &self);
    char library[PATH_MAX] = "";
    const std::string_view path = CRULLER_NEXT(realpath)(self.dli_fname, library) != nullptr ? library : "";
    return new std::string(std::string(path.substr(0, path.rfind('/'))) + "/sysroot");
  }();
  return *root;
}

bool is_hidden(std::string_view path) {
  const Reach reach = machine().settings.reach;
  return reach == Reach::NoGpu || (reach == Reach::NoNode && is_under(path, "/dev/dri"));
}

// A path as the C library should see it.
class Path {
 public:
  explicit Path(const char* path) : original_(path) {
    if (path == nullptr) return;
    const std::string_view text = path;
    const auto holds = [&](std::string_view folder) { return is_under(text, folder); };
    if (std::ranges::none_of(kFolders, holds) && !text.starts_with(kCharacterDevices)) return;
    redirected_ = is_hidden(text) ? "/absent" : text;
    for (const Link& link : kLinks) {
      if (!is_under(redirected_, link.path)) continue;
      if (link_ == nullptr && redirected_ == link.path) link_ = &link;
      redirected_.replace(0, link.path.size(), link.target);
    }
    redirected_.insert(0, sysroot());
  }

  // Null unless the path names a link.
  const Link* link() const { return link_; }

  operator const char*() const { return redirected_.empty() ? original_ : redirected_.c_str(); }

  // Where it leads, as the program should see it. Empty for a path that is not ours.
  std::string resolve() const {
    char resolved[PATH_MAX];
    if (redirected_.empty() || CRULLER_NEXT(realpath)(redirected_.c_str(), resolved) == nullptr) return {};
    return resolved + (std::string_view(resolved).starts_with(sysroot()) ? sysroot().size() : 0);
  }

  bool is_node() const { return resolve() == "/dev/dri/renderD128"; }
  bool is_pci_id() const { return resolve() == PCI_DEVICE "/device"; }

 private:
  const char* original_;
  std::string redirected_;
  const Link* link_ = nullptr;
};

int open_pci_id() {
  const int fd = memfd_create("device", MFD_CLOEXEC);
  if (fd < 0) return fd;
  dprintf(fd, "0x%04x\n", machine().settings.claimed_pci_id.value_or(machine().device.pci_id));
  lseek(fd, 0, SEEK_SET);
  return fd;
}

void disguise(struct stat& status) {
  status.st_mode = S_IFCHR | 0666;
  status.st_rdev = makedev(kNodeMajor, kNodeMinor);
  status.st_nlink = 1;
}

int after_stat(int result, const Path& path, struct stat* status) {
  if (result != 0 || !S_ISREG(status->st_mode)) return result;
  if (is_node_file(*status) || path.is_node()) disguise(*status);
  return result;
}

int open_at(int folder, const char* name, int flags, mode_t mode) {
  const Path path(name);
  if (path.is_node()) return open_node(flags);
  return path.is_pci_id() ? open_pci_id() : CRULLER_NEXT(openat)(folder, path, flags, mode);
}

mode_t mode_argument(int flags, va_list rest) {
  return (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;
}

}  // namespace

CRULLER_INTERPOSE int open(const char* name, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const mode_t mode = mode_argument(flags, rest);
  va_end(rest);
  return open_at(AT_FDCWD, name, flags, mode);
}

CRULLER_INTERPOSE int openat(int folder, const char* name, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const mode_t mode = mode_argument(flags, rest);
  va_end(rest);
  return open_at(folder, name, flags, mode);
}

CRULLER_INTERPOSE int __open_2(const char* name, int flags) { return open_at(AT_FDCWD, name, flags, 0); }

CRULLER_INTERPOSE int __openat_2(int folder, const char* name, int flags) { return open_at(folder, name, flags, 0); }

CRULLER_INTERPOSE FILE* fopen(const char* name, const char* mode) {
  const Path path(name);
  if (path.is_node()) return fdopen(open_node(0), mode);
  return path.is_pci_id() ? fdopen(open_pci_id(), mode) : CRULLER_NEXT(fopen)(path, mode);
}

CRULLER_INTERPOSE DIR* opendir(const char* name) { return CRULLER_NEXT(opendir)(Path(name)); }

CRULLER_INTERPOSE int scandir(const char* name, dirent*** entries, int (*filter)(const dirent*),
                              int (*compare)(const dirent**, const dirent**)) {
  return CRULLER_NEXT(scandir)(Path(name), entries, filter, compare);
}

CRULLER_INTERPOSE int access(const char* name, int mode) noexcept {
  const Path path(name);
  // An installed tree is not writable, but the node is.
  return CRULLER_NEXT(access)(path, path.is_node() ? mode & ~W_OK : mode);
}

CRULLER_INTERPOSE int faccessat(int folder, const char* name, int mode, int flags) noexcept {
  const Path path(name);
  return CRULLER_NEXT(faccessat)(folder, path, path.is_node() ? mode & ~W_OK : mode, flags);
}

CRULLER_INTERPOSE ssize_t readlink(const char* name, char* target, size_t size) noexcept {
  const Path path(name);
  if (path.link() == nullptr) return CRULLER_NEXT(readlink)(path, target, size);
  return static_cast<ssize_t>(path.link()->target.copy(target, size));
}

CRULLER_INTERPOSE ssize_t getxattr(const char* name, const char* key, void* value, size_t size) noexcept {
  return CRULLER_NEXT(getxattr)(Path(name), key, value, size);
}

CRULLER_INTERPOSE ssize_t lgetxattr(const char* name, const char* key, void* value, size_t size) noexcept {
  return CRULLER_NEXT(lgetxattr)(Path(name), key, value, size);
}

CRULLER_INTERPOSE char* realpath(const char* name, char* target) noexcept {
  const Path path(name);
  const std::string resolved = path.resolve();
  if (resolved.empty()) return CRULLER_NEXT(realpath)(path, target);
  return target != nullptr ? std::strcpy(target, resolved.c_str()) : strdup(resolved.c_str());
}

CRULLER_INTERPOSE char* __realpath_chk(const char* name, char* target, size_t) noexcept {
  return realpath(name, target);
}

CRULLER_INTERPOSE int fstatat(int folder, const char* name, struct stat* status, int flags) noexcept {
  const Path path(name);
  return after_stat(CRULLER_NEXT(fstatat)(folder, path, status, flags), path, status);
}

CRULLER_INTERPOSE int stat(const char* name, struct stat* status) noexcept {
  return fstatat(AT_FDCWD, name, status, 0);
}

CRULLER_INTERPOSE int lstat(const char* name, struct stat* status) noexcept {
  return fstatat(AT_FDCWD, name, status, AT_SYMLINK_NOFOLLOW);
}

CRULLER_INTERPOSE int fstat(int fd, struct stat* status) noexcept {
  return after_stat(CRULLER_NEXT(fstat)(fd, status), Path(nullptr), status);
}

CRULLER_INTERPOSE int statx(int folder, const char* name, int flags, unsigned mask, struct statx* status) noexcept {
  const Path path(name);
  const int result = CRULLER_NEXT(statx)(folder, path, flags, mask, status);
  if (result == 0 && S_ISREG(status->stx_mode) && path.is_node()) {
    status->stx_mode = S_IFCHR | 0666;
    status->stx_rdev_major = kNodeMajor;
    status->stx_rdev_minor = kNodeMinor;
  }
  return result;
}

}  // namespace cruller::sim::shim
