// The render node of an i915 GPU, and what the kernel says about it.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>

#include "base/descriptor.h"
#include "hw/devices.h"
#include "src/i915/address_space.h"
#include "src/i915/render_nodes.h"

namespace cruller::i915 {

// The units that are not fused off.
struct Topology {
  unsigned slice_ids = 0;  // One more than the highest slice.
  unsigned subslices = 0;
  unsigned eus = 0;
};

class Drm {
 public:
  // The first GPU that the driver serves, or null. Other GPUs are not even opened.
  static std::unique_ptr<Drm> open_first();
  // Throws std::system_error if the node does not open, and std::runtime_error if it is of no use to the driver.
  static std::unique_ptr<Drm> open(const RenderNode& node);

  Drm(Descriptor file, const hw::Device& model, RenderNode node);

  int descriptor() const { return file_.get(); }
  const RenderNode& node() const { return node_; }
  const hw::Device& model() const { return model_; }
  AddressSpace& addresses() { return addresses_; }
  bool has_mmap_offset() const { return has_mmap_offset_; }
  // Where all processes share one address space, ours are only notional, and the kernel patches in the true ones.
  bool relocates() const { return !model_.platform->has_private_address_space; }
  // Whether every CPU address is a possible GPU address too.
  bool mirrors_cpu_addresses() const { return addresses_.size() >= uint64_t{1} << 47; }

  // Whether another descriptor is of one of this GPU's nodes.
  bool is_device_of(int descriptor) const;

  // The same handle each time, until it is closed. Nothing if the descriptor is not a dma-buf.
  std::optional<uint32_t> handle_of(int dma_buf) const;

  // Whether the GPU flips bit 6 of tiled addresses, which depends on the machine's memory. Throws std::system_error.
  bool swizzles_tiles() const;

  Topology topology() const;
  uint32_t timestamp_hz() const;
  std::optional<uint64_t> read_timestamp() const;
  std::optional<unsigned> max_frequency_mhz() const;

  // Both retry interrupted calls. The first returns 0 or an errno; the second throws std::system_error.
  int try_request(unsigned long code, void* argument) const;
  void request(unsigned long code, void* argument, const char* name) const;

 private:
  std::optional<int> parameter(int name) const;
  const char* missing_feature() const;
  std::optional<Topology> query_topology() const;
  uint64_t address_space_size() const;

  Descriptor file_;
  const hw::Device& model_;
  RenderNode node_;
  AddressSpace addresses_;
  bool has_mmap_offset_;
  mutable std::atomic<int> swizzle_mode_ = -1;  // Of Y tiles, once asked.
};

}  // namespace cruller::i915
