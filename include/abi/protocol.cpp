#include "abi/protocol.h"

#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "abi/limits.h"

namespace cruller::abi {
namespace {

constexpr Magic kMessageMagic = {'C', 'R', 'U', 'L', 'M', 'S', 'G', '\n'};

using JobDescriptors = std::array<int, 2>;

// One byte, with room for a job's descriptors. See cmsg(3).
struct JobPacket {
  JobPacket() = default;
  JobPacket(const JobPacket&) = delete;

  char byte = 0;
  iovec data{&byte, 1};
  alignas(cmsghdr) char control[CMSG_SPACE(sizeof(JobDescriptors))]{};
  msghdr header{.msg_iov = &data, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof control};
};

}  // namespace

Dependency observe(const std::string& path, std::string& contents) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return {path};
  if (S_ISDIR(status.st_mode)) return {path, Dependency::State::Directory};
  // Reading a pipe or a device might never end.
  errno = EINVAL;
  auto bytes = S_ISREG(status.st_mode) ? read_file(path, kMaxSourceBytes) : std::nullopt;
  if (!bytes) return {path};
  contents = std::move(*bytes);
  return {path, Dependency::State::File, digest(contents)};
}

bool send_job(int control, const JobChannel& job) {
  const JobDescriptors descriptors = {job.stream.get(), job.directory.get()};
  JobPacket packet;
  cmsghdr* rights = CMSG_FIRSTHDR(&packet.header);
  rights->cmsg_level = SOL_SOCKET;
  rights->cmsg_type = SCM_RIGHTS;
  rights->cmsg_len = CMSG_LEN(sizeof descriptors);
  std::memcpy(CMSG_DATA(rights), descriptors.data(), sizeof descriptors);
  return TEMP_FAILURE_RETRY(sendmsg(control, &packet.header, MSG_NOSIGNAL)) == 1;
}

std::optional<JobChannel> receive_job(int control) {
  JobPacket packet;
  if (TEMP_FAILURE_RETRY(recvmsg(control, &packet.header, 0)) != 1) return std::nullopt;
  JobDescriptors descriptors;
  const cmsghdr* rights = CMSG_FIRSTHDR(&packet.header);
  if (!rights || rights->cmsg_type != SCM_RIGHTS || rights->cmsg_len != CMSG_LEN(sizeof descriptors)) {
    return std::nullopt;
  }
  std::memcpy(descriptors.data(), CMSG_DATA(rights), sizeof descriptors);
  return JobChannel{Descriptor(descriptors[0]), Descriptor(descriptors[1])};
}

bool send_message(int stream, std::string_view payload) {
  const std::string message = seal(kMessageMagic, payload);
  for (std::string_view rest = message; !rest.empty();) {
    const ssize_t sent = TEMP_FAILURE_RETRY(send(stream, rest.data(), rest.size(), MSG_NOSIGNAL));
    if (sent < 0) return false;
    rest.remove_prefix(sent);
  }
  return true;
}

std::optional<std::string> receive_message(int stream) {
  std::string message;
  if (!read_up_to(stream, kEnvelopeBytes, message)) return std::nullopt;
  const std::optional<size_t> size = announced_size(kMessageMagic, message);
  if (!size || !read_up_to(stream, *size, message) || !unseal(kMessageMagic, message)) return std::nullopt;
  message.erase(0, kEnvelopeBytes);
  return message;
}

}  // namespace cruller::abi
