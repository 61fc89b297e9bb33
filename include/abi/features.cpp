#include "abi/features.h"

#include <algorithm>
#include <span>

namespace cruller::abi {
namespace {

struct Row {
  Feature feature;
  bool hw::Platform::* needs = nullptr;
};

// A row is added only when all of its feature works.
constexpr Row kExtensions[] = {
    {{"cl_khr_icd"}},
    {{"cl_khr_extended_versioning"}},
    {{"cl_khr_create_command_queue"}},
    {{"cl_khr_il_program"}},
    {{"cl_khr_spirv_linkonce_odr"}},
    {{"cl_khr_spirv_no_integer_wrap_decoration"}},
    {{"cl_khr_suggested_local_work_size"}},
    {{"cl_khr_device_uuid"}},
    {{"cl_khr_pci_bus_info"}},
    {{"cl_intel_device_attribute_query"}},
    {{"cl_khr_3d_image_writes"}},
    {{"cl_khr_depth_images"}},
    {{"cl_khr_image2d_from_buffer"}},
    {{"cl_khr_external_memory"}},
    {{"cl_khr_external_memory_dma_buf"}},
    {{"cl_intel_planar_yuv"}},
    {{"cl_intel_va_api_media_sharing"}},
    {{"cl_khr_byte_addressable_store"}},
    {{"cl_khr_global_int32_base_atomics"}},
    {{"cl_khr_global_int32_extended_atomics"}},
    {{"cl_khr_local_int32_base_atomics"}},
    {{"cl_khr_local_int32_extended_atomics"}},
    {{"cl_khr_int64_base_atomics"}, &hw::Platform::has_a64_messages},
    {{"cl_khr_int64_extended_atomics"}, &hw::Platform::has_a64_messages},
    {{"cl_khr_fp16"}, &hw::Platform::has_fp16},
    {{"cl_khr_fp64"}, &hw::Platform::has_fp64},
    {{"cl_khr_extended_bit_ops"}},
    {{"cl_khr_integer_dot_product", 2}},
    {{"cl_khr_subgroups"}},
    {{"cl_khr_subgroup_ballot"}},
    {{"cl_khr_subgroup_extended_types"}},
    {{"cl_khr_subgroup_non_uniform_vote"}},
    {{"cl_khr_subgroup_rotate"}},
    {{"cl_khr_subgroup_shuffle"}},
    {{"cl_khr_subgroup_shuffle_relative"}},
    {{"cl_intel_required_subgroup_size"}},
    {{"cl_intel_subgroups"}},
    {{"cl_intel_subgroups_char"}},
    {{"cl_intel_subgroups_long"}},
    {{"cl_intel_subgroups_short", 1, 1}},
    {{"cl_intel_media_block_io"}},
};

constexpr Row kLanguageFeatures[] = {
    {{"__opencl_c_images", 3}},
    {{"__opencl_c_3d_image_writes", 3}},
    {{"__opencl_c_read_write_images", 3}},
    {{"__opencl_c_int64", 3}},
    {{"__opencl_c_fp64", 3}, &hw::Platform::has_fp64},
    {{"__opencl_c_atomic_order_acq_rel", 3}},
    {{"__opencl_c_atomic_order_seq_cst", 3}},
    {{"__opencl_c_atomic_scope_device", 3}},
    {{"__opencl_c_generic_address_space", 3}},
    {{"__opencl_c_program_scope_global_variables", 3}},
    {{"__opencl_c_integer_dot_product_input_4x8bit", 3}},
    {{"__opencl_c_integer_dot_product_input_4x8bit_packed", 3}},
    {{"__opencl_c_subgroups", 3}},
    {{"__opencl_c_work_group_collective_functions", 3}},
};

bool applies(const Row& row, const hw::Platform& platform) { return !row.needs || platform.*row.needs; }

std::vector<Feature> select(std::span<const Row> rows, const hw::Platform& platform) {
  std::vector<Feature> features;
  for (const Row& row : rows) {
    if (applies(row, platform)) features.push_back(row.feature);
  }
  return features;
}

}  // namespace

std::vector<Feature> extensions(const hw::Platform& platform) { return select(kExtensions, platform); }

std::vector<Feature> language_features(const hw::Platform& platform) { return select(kLanguageFeatures, platform); }

bool offers(const hw::Platform& platform, std::string_view name) {
  const auto matches = [&](const Row& row) { return row.feature.name == name && applies(row, platform); };
  return std::ranges::any_of(kExtensions, matches) || std::ranges::any_of(kLanguageFeatures, matches);
}

}  // namespace cruller::abi
