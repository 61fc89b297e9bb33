#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "abi/sampler.h"
#include "src/runtime/context.h"

namespace cruller::runtime {

class Sampler : public ApiObject<cl_sampler, ObjectKind::Sampler, CL_INVALID_SAMPLER> {
 public:
  struct Description {
    cl_bool is_normalized = CL_TRUE;
    cl_addressing_mode address_mode = CL_ADDRESS_CLAMP;
    cl_filter_mode filter_mode = CL_FILTER_NEAREST;
    std::vector<cl_sampler_properties> properties;
  };

  Sampler(Context& context, Description description) : context_(context), description_(std::move(description)) {}

  Context& context() const { return *context_; }
  const Description& description() const { return description_; }

  // As OpenCL C's CLK_ flags, which list the address modes in the API's order.
  uint32_t bits() const {
    return (description_.is_normalized ? abi::kNormalizedCoordinates : 0) |
           (description_.address_mode - CL_ADDRESS_NONE) * abi::kAddressClampToEdge |
           (description_.filter_mode == CL_FILTER_LINEAR ? abi::kFilterLinear : abi::kFilterNearest);
  }

 private:
  Ref<Context> context_;
  Description description_;
};

}  // namespace cruller::runtime
