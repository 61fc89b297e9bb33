// The messages that reach images.
#pragma once

#include <bit>
#include <cstdint>
#include <memory>

#include "sim/eu/image_unit.h"
#include "sim/rules/violation.h"

namespace cruller::sim::sampler {

class Bindings;

// For eu::Launch::make_image_unit.
std::unique_ptr<eu::ImageUnit> make_image_unit(const eu::Launch& launch);

void run_sampler_message(const eu::Message& message, Bindings& bindings);
// Typed reads, writes and atomics, and media blocks.
void run_data_port_message(const eu::Message& message, Bindings& bindings);

inline constexpr Rule kImageMessageLayout{"image-message-layout",
                                          "Mesa 24.3, brw_lower_logical_sends.cpp and elk_lower_logical_sends.cpp"};
inline constexpr unsigned kRegisterDwords = 8;

// Calls `visit` with the number of each set bit, from the lowest.
void for_each_bit(uint32_t mask, const auto& visit) {
  for (; mask; mask &= mask - 1) visit(static_cast<unsigned>(std::countr_zero(mask)));
}

}  // namespace cruller::sim::sampler
