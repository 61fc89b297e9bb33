#pragma once

#include <cstddef>
#include <vector>

namespace cruller {

// A vector that only an enum of its own can index, so that indices of different kinds cannot be confused.
template <typename Index, typename T>
class IndexVector {
 public:
  IndexVector() = default;
  explicit IndexVector(size_t size, const T& value = T()) : items_(size, value) {}

  decltype(auto) operator[](Index index) { return items_[static_cast<size_t>(index)]; }
  decltype(auto) operator[](Index index) const { return items_[static_cast<size_t>(index)]; }

  Index add(T item) {
    items_.push_back(std::move(item));
    return static_cast<Index>(items_.size() - 1);
  }
  void resize(size_t size, const T& value = T()) { items_.resize(size, value); }
  size_t size() const { return items_.size(); }

  auto begin() { return items_.begin(); }
  auto end() { return items_.end(); }
  auto begin() const { return items_.begin(); }
  auto end() const { return items_.end(); }

  // For `for (Index index : vector.indices())`. Items added meanwhile are not visited.
  struct Indices {
    struct Iterator {
      size_t at;
      Index operator*() const { return static_cast<Index>(at); }
      void operator++() { ++at; }
      bool operator==(const Iterator&) const = default;
    };
    size_t count;
    Iterator begin() const { return {0}; }
    Iterator end() const { return {count}; }
  };
  Indices indices() const { return {size()}; }

 private:
  std::vector<T> items_;
};

}  // namespace cruller
