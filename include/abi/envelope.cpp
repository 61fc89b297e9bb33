#include "abi/envelope.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <bit>
#include <cstring>
#include <stdexcept>

#include "abi/limits.h"

namespace cruller::abi {
namespace {

constexpr uint32_t kVersion = 1;

struct Header {
  Magic magic;
  uint32_t version;
  uint32_t payload_bytes;
  Digest checksum;
};
static_assert(sizeof(Header) == kEnvelopeBytes && std::endian::native == std::endian::little);

std::optional<Header> read_header(const Magic& magic, std::string_view bytes) {
  Header header;
  if (bytes.size() < sizeof header) return std::nullopt;
  std::memcpy(&header, bytes.data(), sizeof header);
  if (header.magic != magic || header.version != kVersion || header.payload_bytes > kMaxMessageBytes) {
    return std::nullopt;
  }
  return header;
}

}  // namespace

Digest digest(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return {hash.low64, hash.high64};
}

std::string seal(const Magic& magic, std::string_view payload) {
  if (payload.size() > kMaxMessageBytes) throw std::length_error("the program is too large to store");
  const Header header{magic, kVersion, static_cast<uint32_t>(payload.size()), digest(payload)};
  std::string bytes;
  bytes.reserve(sizeof header + payload.size());
  bytes.append(reinterpret_cast<const char*>(&header), sizeof header).append(payload);
  return bytes;
}

std::optional<std::string_view> unseal(const Magic& magic, std::string_view bytes) {
  const std::optional<Header> header = read_header(magic, bytes);
  if (!header) return std::nullopt;
  // Some applications store a binary with padding or a terminator, so more bytes may follow.
  const std::string_view payload = bytes.substr(sizeof(Header), header->payload_bytes);
  if (payload.size() != header->payload_bytes || digest(payload) != header->checksum) return std::nullopt;
  return payload;
}

std::optional<size_t> announced_size(const Magic& magic, std::string_view bytes) {
  const std::optional<Header> header = read_header(magic, bytes);
  return header ? std::optional<size_t>(header->payload_bytes) : std::nullopt;
}

}  // namespace cruller::abi
