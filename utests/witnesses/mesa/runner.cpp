// Runs one Vulkan compute shader on the first device, for the Python tests beside it.
// Images are written and read through mapped memory, since a copy command would make the driver draw.
#include <vulkan/vulkan.h>

#include <cstring>
#include <functional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

// As in vulkan.py.
struct Binding {
  std::byte* data;
  uint32_t size_bytes;
  VkDescriptorType type;
  VkFormat format;
  uint32_t width;
  uint32_t height;
  VkImageTiling tiling;  // A tiled image is the shader's own: its contents are not copied.
  VkFilter filter;
  VkSamplerAddressMode address_mode;
};

void check(VkResult result, const char* call) {
  if (result != VK_SUCCESS) throw std::runtime_error(std::string(call) + " gave " + std::to_string(result));
}

struct Gpu {
  VkInstance instance = nullptr;
  VkDevice device = nullptr;
  VkQueue queue = nullptr;
  uint32_t memory_type = 0;
  VkPhysicalDeviceProperties properties{};

  Gpu() {
    const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_1};
    const VkInstanceCreateInfo instance_info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                             .pApplicationInfo = &application};
    check(vkCreateInstance(&instance_info, nullptr, &instance), "vkCreateInstance");
    uint32_t count = 1;
    VkPhysicalDevice physical = nullptr;
    check(vkEnumeratePhysicalDevices(instance, &count, &physical), "vkEnumeratePhysicalDevices");
    if (count == 0) throw std::runtime_error("there is no Vulkan device");
    vkGetPhysicalDeviceProperties(physical, &properties);

    VkPhysicalDeviceMemoryProperties memory;
    vkGetPhysicalDeviceMemoryProperties(physical, &memory);
    while ((memory.memoryTypes[memory_type].propertyFlags & VK_MEMORY_PROPERTY_HOST_COHERENT_BIT) == 0) ++memory_type;

    VkPhysicalDeviceFeatures features;
    vkGetPhysicalDeviceFeatures(physical, &features);
    const float priority = 1;
    const VkDeviceQueueCreateInfo queue_info{
        .sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, .queueCount = 1, .pQueuePriorities = &priority};
    const VkDeviceCreateInfo device_info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                         .queueCreateInfoCount = 1,
                                         .pQueueCreateInfos = &queue_info,
                                         .pEnabledFeatures = &features};
    check(vkCreateDevice(physical, &device_info, nullptr, &device), "vkCreateDevice");
    vkGetDeviceQueue(device, 0, 0, &queue);
  }
};

const Gpu& gpu() {
  static const Gpu instance;
  return instance;
}

class Dispatch {
 public:
  explicit Dispatch(std::span<const Binding> bindings) : bindings_(bindings), resources_(bindings.size()) {}
  Dispatch(const Dispatch&) = delete;
  Dispatch& operator=(const Dispatch&) = delete;
  ~Dispatch() {
    for (; !cleanups_.empty(); cleanups_.pop_back()) cleanups_.back()();
  }

  void run(std::span<const uint32_t> spirv, const uint32_t* groups) {
    for (size_t i = 0; i < bindings_.size(); ++i) {
      bindings_[i].format == VK_FORMAT_UNDEFINED ? make_buffer(bindings_[i], resources_[i])
                                                 : make_image(bindings_[i], resources_[i]);
    }
    make_descriptors();
    copy_rows([](std::byte* host, std::byte* mapped, size_t bytes) { std::memcpy(mapped, host, bytes); });
    submit(make_pipeline(spirv), groups);
    copy_rows([](std::byte* host, std::byte* mapped, size_t bytes) { std::memcpy(host, mapped, bytes); });
  }

 private:
  struct Resource {
    std::byte* mapped = nullptr;
    size_t pitch_bytes = 0;
    VkImage image = nullptr;
    VkDescriptorBufferInfo buffer_info{};
    VkDescriptorImageInfo image_info{};
  };

  template <typename Info, typename Handle>
  Handle make(VkResult (*create)(VkDevice, const Info*, const VkAllocationCallbacks*, Handle*),
              void (*destroy)(VkDevice, Handle, const VkAllocationCallbacks*), const std::type_identity_t<Info>& info) {
    Handle handle = nullptr;
    check(create(device_, &info, nullptr, &handle),
          ("creating from structure type " + std::to_string(info.sType)).c_str());
    cleanups_.emplace_back([=, this] { destroy(device_, handle, nullptr); });
    return handle;
  }

  VkDeviceMemory allocate(VkDeviceSize bytes, Resource& resource) {
    VkDeviceMemory memory = make(vkAllocateMemory, vkFreeMemory,
                                 {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                  .allocationSize = bytes,
                                  .memoryTypeIndex = gpu().memory_type});
    check(vkMapMemory(device_, memory, 0, VK_WHOLE_SIZE, 0, reinterpret_cast<void**>(&resource.mapped)), "vkMapMemory");
    return memory;
  }

  void make_buffer(const Binding& binding, Resource& resource) {
    VkBuffer buffer = make(vkCreateBuffer, vkDestroyBuffer,
                           {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                            .size = binding.size_bytes,
                            .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT});
    VkMemoryRequirements needs;
    vkGetBufferMemoryRequirements(device_, buffer, &needs);
    check(vkBindBufferMemory(device_, buffer, allocate(needs.size, resource), 0), "vkBindBufferMemory");
    resource.buffer_info = {buffer, 0, VK_WHOLE_SIZE};
  }

  void make_image(const Binding& binding, Resource& resource) {
    const bool sampled = binding.type == VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER;
    resource.image = make(vkCreateImage, vkDestroyImage,
                          {.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                           .flags = VK_IMAGE_CREATE_ALIAS_BIT,  // No compression, which is set up by drawing.
                           .imageType = VK_IMAGE_TYPE_2D,
                           .format = binding.format,
                           .extent = {binding.width, binding.height, 1},
                           .mipLevels = 1,
                           .arrayLayers = 1,
                           .samples = VK_SAMPLE_COUNT_1_BIT,
                           .tiling = binding.tiling,
                           .usage = sampled ? VK_IMAGE_USAGE_SAMPLED_BIT : VK_IMAGE_USAGE_STORAGE_BIT,
                           .initialLayout = VK_IMAGE_LAYOUT_PREINITIALIZED});
    VkMemoryRequirements needs;
    vkGetImageMemoryRequirements(device_, resource.image, &needs);
    check(vkBindImageMemory(device_, resource.image, allocate(needs.size, resource), 0), "vkBindImageMemory");
    if (binding.tiling == VK_IMAGE_TILING_LINEAR) {
      const VkImageSubresource colour{.aspectMask = VK_IMAGE_ASPECT_COLOR_BIT};
      VkSubresourceLayout layout;
      vkGetImageSubresourceLayout(device_, resource.image, &colour, &layout);
      resource.mapped += layout.offset;
      resource.pitch_bytes = layout.rowPitch;
    }
    resource.image_info.imageLayout = VK_IMAGE_LAYOUT_GENERAL;
    resource.image_info.imageView = make(vkCreateImageView, vkDestroyImageView,
                                         {.sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
                                          .image = resource.image,
                                          .viewType = VK_IMAGE_VIEW_TYPE_2D,
                                          .format = binding.format,
                                          .subresourceRange = kWholeImage});
    if (!sampled) return;
    resource.image_info.sampler = make(vkCreateSampler, vkDestroySampler,
                                       {.sType = VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO,
                                        .magFilter = binding.filter,
                                        .minFilter = binding.filter,
                                        .addressModeU = binding.address_mode,
                                        .addressModeV = binding.address_mode});
  }

  void make_descriptors() {
    std::vector<VkDescriptorSetLayoutBinding> slots;
    std::vector<VkDescriptorPoolSize> sizes;
    for (uint32_t i = 0; i < bindings_.size(); ++i) {
      slots.push_back({i, bindings_[i].type, 1, VK_SHADER_STAGE_COMPUTE_BIT});
      sizes.push_back({bindings_[i].type, 1});
    }
    const auto count = static_cast<uint32_t>(slots.size());
    VkDescriptorSetLayout set_layout = make(vkCreateDescriptorSetLayout, vkDestroyDescriptorSetLayout,
                                            {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                             .bindingCount = count,
                                             .pBindings = slots.data()});
    layout_ =
        make(vkCreatePipelineLayout, vkDestroyPipelineLayout,
             {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, .setLayoutCount = 1, .pSetLayouts = &set_layout});
    VkDescriptorPool pool = make(vkCreateDescriptorPool, vkDestroyDescriptorPool,
                                 {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                  .maxSets = 1,
                                  .poolSizeCount = count,
                                  .pPoolSizes = sizes.data()});
    const VkDescriptorSetAllocateInfo set_info{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                               .descriptorPool = pool,
                                               .descriptorSetCount = 1,
                                               .pSetLayouts = &set_layout};
    check(vkAllocateDescriptorSets(device_, &set_info, &set_), "vkAllocateDescriptorSets");
    for (uint32_t i = 0; i < count; ++i) {
      const VkWriteDescriptorSet write{.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                       .dstSet = set_,
                                       .dstBinding = i,
                                       .descriptorCount = 1,
                                       .descriptorType = bindings_[i].type,
                                       .pImageInfo = &resources_[i].image_info,
                                       .pBufferInfo = &resources_[i].buffer_info};
      vkUpdateDescriptorSets(device_, 1, &write, 0, nullptr);
    }
  }

  VkPipeline make_pipeline(std::span<const uint32_t> spirv) {
    VkShaderModule shader = make(
        vkCreateShaderModule, vkDestroyShaderModule,
        {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, .codeSize = spirv.size_bytes(), .pCode = spirv.data()});
    const VkComputePipelineCreateInfo info{.sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
                                           .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                                                     .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                                                     .module = shader,
                                                     .pName = "main"},
                                           .layout = layout_};
    VkPipeline pipeline = nullptr;
    check(vkCreateComputePipelines(device_, nullptr, 1, &info, nullptr, &pipeline), "vkCreateComputePipelines");
    cleanups_.emplace_back([=, this] { vkDestroyPipeline(device_, pipeline, nullptr); });
    return pipeline;
  }

  void submit(VkPipeline pipeline, const uint32_t* groups) {
    VkCommandPool pool =
        make(vkCreateCommandPool, vkDestroyCommandPool, {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO});
    const VkCommandBufferAllocateInfo info{
        .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, .commandPool = pool, .commandBufferCount = 1};
    VkCommandBuffer commands = nullptr;
    check(vkAllocateCommandBuffers(device_, &info, &commands), "vkAllocateCommandBuffers");
    const VkCommandBufferBeginInfo begin{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    check(vkBeginCommandBuffer(commands, &begin), "vkBeginCommandBuffer");
    for (const Resource& resource : resources_) {
      if (resource.image == nullptr) continue;
      const VkImageMemoryBarrier to_general{.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                            .dstAccessMask = VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT,
                                            .oldLayout = VK_IMAGE_LAYOUT_PREINITIALIZED,
                                            .newLayout = VK_IMAGE_LAYOUT_GENERAL,
                                            .image = resource.image,
                                            .subresourceRange = kWholeImage};
      vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_HOST_BIT, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, 0, 0, nullptr, 0,
                           nullptr, 1, &to_general);
    }
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
    vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, layout_, 0, 1, &set_, 0, nullptr);
    vkCmdDispatch(commands, groups[0], groups[1], groups[2]);
    const VkMemoryBarrier to_host{.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                                  .srcAccessMask = VK_ACCESS_SHADER_WRITE_BIT,
                                  .dstAccessMask = VK_ACCESS_HOST_READ_BIT};
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &to_host, 0,
                         nullptr, 0, nullptr);
    check(vkEndCommandBuffer(commands), "vkEndCommandBuffer");
    const VkSubmitInfo submission{
        .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands};
    check(vkQueueSubmit(gpu().queue, 1, &submission, nullptr), "vkQueueSubmit");
    check(vkQueueWaitIdle(gpu().queue), "vkQueueWaitIdle");
  }

  void copy_rows(void (*copy)(std::byte* host, std::byte* mapped, size_t bytes)) {
    for (size_t i = 0; i < bindings_.size(); ++i) {
      const Binding& binding = bindings_[i];
      if (binding.tiling != VK_IMAGE_TILING_LINEAR) continue;
      const size_t row_bytes = binding.size_bytes / binding.height;
      for (size_t y = 0; y < binding.height; ++y) {
        copy(binding.data + y * row_bytes, resources_[i].mapped + y * resources_[i].pitch_bytes, row_bytes);
      }
    }
  }

  static constexpr VkImageSubresourceRange kWholeImage{VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1};

  VkDevice device_ = gpu().device;
  std::span<const Binding> bindings_;
  std::vector<Resource> resources_;
  std::vector<std::function<void()>> cleanups_;
  VkPipelineLayout layout_ = nullptr;
  VkDescriptorSet set_ = nullptr;
};

}  // namespace

// Gives null, or what went wrong.
extern "C" __attribute__((visibility("default"))) const char* run_shader(const uint32_t* spirv, uint32_t words,
                                                                         const Binding* bindings, uint32_t count,
                                                                         const uint32_t* groups) {
  static std::string problem;
  try {
    constexpr uint32_t kIntel = 0x8086;
    if (gpu().properties.vendorID != kIntel) throw std::runtime_error("the Vulkan device is not Intel's");
    Dispatch({bindings, count}).run({spirv, words}, groups);
    return nullptr;
  } catch (const std::exception& error) {
    problem = error.what();
    return problem.c_str();
  }
}
