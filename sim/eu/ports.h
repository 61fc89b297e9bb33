// What the threads of one host thread know of memory: surfaces, objects and the image unit.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "sim/eu/image_unit.h"
#include "sim/eu/launch.h"
#include "sim/eu/message.h"

namespace cruller::sim::eu {

class Ports {
 public:
  explicit Ports(const Launch& launch) : launch_(launch) {}

  // A window is a run of a message's own addresses that is known to be in bounds. It starts empty.
  static uint16_t window_index(const Send& send, unsigned salt);
  const Span& window(const Send& send) const { return windows_[send.window]; }

  // Null if the bytes are out of bounds, where reads give zero and writes are dropped. Moves the window there.
  // Throws a Violation if they are in bounds and in no object.
  std::byte* locate(const Send& send, uint64_t address, unsigned bytes) {
    const Span& span = windows_[send.window];
    return span.contains(address, bytes) ? span.at(address) : move_window(send, address, bytes);
  }

  // Makes a work-group's local memory the current one.
  void use_local_memory(std::span<std::byte> memory);

  ImageUnit& image_unit();

 private:
  static constexpr unsigned kPaths = 3;  // Read, write and constant read.
  static constexpr unsigned kSurfaces = 256;
  static constexpr unsigned kStatelessWindows = 32;

  struct Object {
    Span span;
    Access access;
  };

  std::byte* move_window(const Send& send, uint64_t address, unsigned bytes);
  const Heap& surface(uint8_t index);
  Heap read_surface(uint8_t index) const;
  Span object_at(uint64_t address, Access access);

  const Launch& launch_;
  std::array<Span, (kSurfaces + 2 * kStatelessWindows) * kPaths> windows_ = {};
  std::array<std::optional<Heap>, kSurfaces> surfaces_;
  std::vector<Object> objects_;
  std::unique_ptr<ImageUnit> image_unit_;
};

}  // namespace cruller::sim::eu
