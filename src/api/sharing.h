// cl_khr_external_memory_dma_buf and cl_intel_va_api_media_sharing, as the other entry points meet them.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "src/api/info.h"
#include "src/runtime/memory.h"
#include "src/runtime/queue.h"

namespace cruller::api {

// The properties of a new buffer or image.
class MemoryProperties {
 public:
  MemoryProperties(const runtime::Context& context, const cl_mem_properties* properties);

  // To report as CL_MEM_PROPERTIES.
  const std::vector<cl_mem_properties>& list() const { return list_; }
  bool has_dma_buf() const { return descriptor_.has_value(); }

  // Takes the first bytes of the dma-buf, and with them the descriptor, for the object that is described.
  runtime::Allocation import(runtime::Device& device, runtime::Memory::Description& description, size_t bytes) const;

 private:
  std::vector<cl_mem_properties> list_;
  std::optional<int> descriptor_;
};

// False if the name is not that of the context property for a VADisplay.
bool check_va_display_property(cl_context_properties name, cl_context_properties value);

// Answers the queries of a platform, device, memory object or image that these extensions add. False for any other.
bool sharing_platform_info(cl_platform_info name, const InfoReply& reply);
bool sharing_device_info(cl_device_info name, const InfoReply& reply);
bool sharing_memory_info(const runtime::Memory& memory, cl_mem_info name, const InfoReply& reply);
bool sharing_image_info(const runtime::Memory& image, cl_image_info name, const InfoReply& reply);

// The checked list of an acquire or a release: of VA-API surfaces, or else of objects in dma-bufs.
using SharedObjects = std::vector<runtime::Ref<runtime::Memory>>;
SharedObjects shared_objects(const runtime::Queue& queue, cl_uint count, const cl_mem* handles, bool are_surfaces);

// Null if these extensions have no such function.
void* find_sharing_function(std::string_view name);

}  // namespace cruller::api
