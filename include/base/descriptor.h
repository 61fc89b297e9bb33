// File descriptors, and whole reads and writes that survive signals.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace cruller {

// Owns a file descriptor. A negative number stands for none.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_ = -1;
};

// Appends to `bytes` until it has grown by `count` or the input ends. False, with errno set, on an error.
bool read_up_to(int descriptor, size_t count, std::string& bytes);
bool write_all(int descriptor, std::string_view bytes);

// Gives nothing, with errno set, for a file that cannot be read or holds more than `limit` bytes.
std::optional<std::string> read_file(const std::string& path, size_t limit);

}  // namespace cruller
