// The image surfaces and samplers of one launch, each decoded when a message first names it.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>

#include "sim/eu/launch.h"
#include "sim/sampler/filter.h"
#include "sim/sampler/surface.h"

namespace cruller::sim::sampler {

class Bindings {
 public:
  explicit Bindings(const eu::Launch& launch) : launch_(launch) {}

  const eu::Launch& launch() const { return launch_; }
  hw::Isa isa() const { return launch_.platform->isa; }

  // `access` is that of the sampler, or a read or write by the data port.
  Surface& surface(uint32_t index, Access access);
  // `offset` is from the dynamic state base. The border colour depends on whether the surface holds integers.
  const Filter& filter(uint32_t offset, bool for_integers);

  // How many different lines the surfaces have touched since the last call; zero without statistics.
  unsigned take_line_count();

 private:
  template <typename Layout>
  hw::Packed<Layout> read_state(uint64_t address);

  const eu::Launch& launch_;
  std::array<std::array<std::unique_ptr<Surface>, 256>, 3> surfaces_;
  std::map<std::pair<uint32_t, bool>, Filter> filters_;
  TouchedLines lines_;
};

}  // namespace cruller::sim::sampler
