#include "base/descriptor.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

namespace cruller {

Descriptor::~Descriptor() {
  if (number_ < 0) return;
  const int error = errno;
  close(number_);
  errno = error;
}

bool read_up_to(int descriptor, size_t count, std::string& bytes) {
  // Growing in steps keeps a false `count` from costing memory.
  constexpr size_t kFirstStep = 16 << 10;
  size_t filled = bytes.size();
  const size_t end = filled + count;
  ssize_t got = 1;
  while (filled < end && got > 0) {
    if (filled == bytes.size()) bytes.resize(std::min(end, std::max(bytes.capacity(), 2 * filled + kFirstStep)));
    got = TEMP_FAILURE_RETRY(read(descriptor, bytes.data() + filled, bytes.size() - filled));
    if (got > 0) filled += got;
  }
  bytes.resize(filled);
  return got >= 0;
}

bool write_all(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(write(descriptor, bytes.data(), bytes.size()));
    if (written < 0) return false;
    bytes.remove_prefix(written);
  }
  return true;
}

std::optional<std::string> read_file(const std::string& path, size_t limit) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0) return std::nullopt;
  std::string bytes;
  if (static_cast<size_t>(status.st_size) <= limit) {
    bytes.reserve(status.st_size + 1);
    if (!read_up_to(file.get(), limit + 1, bytes)) return std::nullopt;
    if (bytes.size() <= limit) return bytes;
  }
  errno = EFBIG;
  return std::nullopt;
}

}  // namespace cruller
