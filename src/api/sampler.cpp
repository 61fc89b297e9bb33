#include "src/runtime/sampler.h"

#include <set>

#include "src/api/call.h"
#include "src/api/info.h"

using namespace cruller::api;

namespace {

cl_sampler create_sampler(Context& context, cl_ulong is_normalized, cl_ulong address_mode, cl_ulong filter_mode,
                          std::vector<cl_sampler_properties> properties = {}) {
  require(is_normalized <= CL_TRUE, CL_INVALID_VALUE, "{} is neither CL_TRUE nor CL_FALSE", is_normalized);
  require(address_mode >= CL_ADDRESS_NONE && address_mode <= CL_ADDRESS_MIRRORED_REPEAT, CL_INVALID_VALUE,
          "{:#x} is not an addressing mode", address_mode);
  require(filter_mode == CL_FILTER_NEAREST || filter_mode == CL_FILTER_LINEAR, CL_INVALID_VALUE,
          "{:#x} is not a filter mode", filter_mode);
  return publish(make_ref<Sampler>(
      context, Sampler::Description{static_cast<cl_bool>(is_normalized), static_cast<cl_addressing_mode>(address_mode),
                                    static_cast<cl_filter_mode>(filter_mode), std::move(properties)}));
}

}  // namespace

cl_sampler clCreateSampler(cl_context context, cl_bool is_normalized, cl_addressing_mode address_mode,
                           cl_filter_mode filter_mode, cl_int* error) {
  return api_create(error,
                    [&] { return create_sampler(lookup<Context>(context), is_normalized, address_mode, filter_mode); });
}

cl_sampler clCreateSamplerWithProperties(cl_context handle, const cl_sampler_properties* properties, cl_int* error) {
  return api_create(error, [&] {
    Context& context = lookup<Context>(handle);
    const Sampler::Description defaults;
    cl_ulong is_normalized = defaults.is_normalized;
    cl_ulong address_mode = defaults.address_mode;
    cl_ulong filter_mode = defaults.filter_mode;
    std::set<cl_sampler_properties> seen;
    const cl_sampler_properties* next = properties;
    for (; next && next[0]; next += 2) {
      require(seen.insert(next[0]).second, CL_INVALID_VALUE, "sampler property {:#x} is given twice", next[0]);
      switch (next[0]) {
        case CL_SAMPLER_NORMALIZED_COORDS: is_normalized = next[1]; break;
        case CL_SAMPLER_ADDRESSING_MODE: address_mode = next[1]; break;
        case CL_SAMPLER_FILTER_MODE: filter_mode = next[1]; break;
        default: fail(CL_INVALID_VALUE, "{:#x} is not a sampler property", next[0]);
      }
    }
    return create_sampler(context, is_normalized, address_mode, filter_mode, {properties, next ? next + 1 : next});
  });
}

cl_int clRetainSampler(cl_sampler sampler) { return api_retain<Sampler>(sampler); }

cl_int clReleaseSampler(cl_sampler sampler) { return api_release<Sampler>(sampler); }

cl_int clGetSamplerInfo(cl_sampler handle, cl_sampler_info name, size_t capacity, void* target, size_t* size_out) {
  return api_call([&] {
    const Sampler& sampler = lookup<Sampler>(handle);
    const InfoReply reply(capacity, target, size_out);
    switch (name) {
      case CL_SAMPLER_REFERENCE_COUNT: return reply.value<cl_uint>(sampler.reference_count());
      case CL_SAMPLER_CONTEXT: return reply.value<cl_context>(sampler.context().handle());
      case CL_SAMPLER_NORMALIZED_COORDS: return reply.value<cl_bool>(sampler.description().is_normalized);
      case CL_SAMPLER_ADDRESSING_MODE: return reply.value<cl_addressing_mode>(sampler.description().address_mode);
      case CL_SAMPLER_FILTER_MODE: return reply.value<cl_filter_mode>(sampler.description().filter_mode);
      case CL_SAMPLER_PROPERTIES: return reply.array(sampler.description().properties);
      default: reject_query(name);
    }
  });
}
