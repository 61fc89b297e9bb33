#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <utility>

namespace cruller::runtime {

// Calls the application's functions when it is destroyed, newest first. Any thread may add one.
class DestructorCallbacks {
 public:
  DestructorCallbacks() = default;
  DestructorCallbacks(const DestructorCallbacks&) = delete;
  DestructorCallbacks& operator=(const DestructorCallbacks&) = delete;

  ~DestructorCallbacks() {
    for (std::unique_ptr<Node> node(newest_.load()); node; node.reset(node->older)) node->callback();
  }

  void add(std::function<void()> callback) {
    auto* node = new Node{std::move(callback), nullptr};
    node->older = newest_.exchange(node);
  }

 private:
  struct Node {
    std::function<void()> callback;
    Node* older;
  };
  std::atomic<Node*> newest_ = nullptr;
};

}  // namespace cruller::runtime
