// GPU addresses to host memory, for the objects of one submission.
//
// Every lookup says what it is for, which is how the flush rules learn of reads and writes. A Span stays
// valid for the whole launch, so keep it and look up again only on a miss, with one Span for each Access.
#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <vector>

namespace cruller::sim {

// The path that an access takes; each has its own cache.
enum class Access : uint8_t {
  Command,       // Read by the command streamer itself.
  CommandWrite,  // Written by it.
  State,         // Binding tables, surface and sampler states, border colours.
  Instruction,
  Sampler,
  Constant,     // The constant cache's data port.
  DataRead,     // The data cache: untyped, typed, A64 and scratch messages.
  DataWrite,    // Atomics too.
  RenderWrite,  // The render cache: typed writes on Ivy Bridge and Bay Trail.
};

constexpr bool is_write(Access access) {
  return access == Access::CommandWrite || access == Access::DataWrite || access == Access::RenderWrite;
}

// GPU addresses [address, address + size) lie at `host`.
struct Span {
  uint64_t address = 0;
  uint64_t size = 0;
  std::byte* host = nullptr;

  bool contains(uint64_t at, uint64_t bytes) const { return at - address < size && bytes <= size - (at - address); }
  std::byte* at(uint64_t gpu_address) const { return host + (gpu_address - address); }
  bool empty() const { return size == 0; }
};

struct Binding {
  Span span;
  uint32_t handle = 0;
  bool read_only = false;
};

struct Use {
  Span span;
  Access access;
  bool whole_object;  // The range is only a bound: the access named no surface.
};

// Lookups are thread-safe. Addresses are compared on their low 48 bits, and a Span keeps the caller's upper bits.
class AddressSpace {
 public:
  AddressSpace() = default;
  explicit AddressSpace(std::vector<Binding> bindings);

  // The whole object that holds `address`. Throws a Violation if no object of the submission does.
  Span object_at(uint64_t address, Access access);

  // For a surface or a kernel: the range, cut short where its object ends. Empty if no object holds `address`,
  // which is harmless until something is read or written there: use object_at() for what falls outside.
  Span range(uint64_t address, uint64_t size, Access access);

  // Exactly these bytes, or a Violation.
  std::byte* bytes(uint64_t address, uint64_t size, Access access);

  // Like object_at(), but empty on a miss, and no use is recorded.
  Span peek(uint64_t address) const;

  // What has been looked up since the last call.
  std::vector<Use> take_uses();

 private:
  const Binding* find(uint64_t address) const;
  void record(const Binding& binding, const Use& use);

  std::vector<Binding> bindings_;  // Sorted by address.
  std::mutex uses_mutex_;
  std::vector<Use> uses_;
};

}  // namespace cruller::sim
