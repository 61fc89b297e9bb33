// Kernel objects and their arguments.
#include "src/runtime/kernel.h"

#include <algorithm>
#include <cstring>

#include "src/api/call.h"
#include "src/runtime/image.h"
#include "src/runtime/sampler.h"

using namespace cruller;
using namespace cruller::api;
using abi::ArgumentKind;

namespace {

Ref<Kernel> create_kernel(const Kernel::Attachment& attachment, size_t index) {
  auto kernel = make_ref<Kernel>(attachment, KernelCall(attachment.built(), index));
  kernel->handle();
  return kernel;
}

void check_size(const abi::Argument& argument, size_t size, size_t expected) {
  require(size == expected, CL_INVALID_ARG_SIZE, "argument '{} {}' takes {} bytes, not {}", argument.type_name,
          argument.name, expected, size);
}

void check_present(const abi::Argument& argument, const void* value) {
  require(value, CL_INVALID_ARG_VALUE, "the value of argument '{}' is null", argument.name);
}

// The application's value may be anywhere, so it may be misaligned.
template <typename T>
T& object_argument(const Kernel& kernel, const abi::Argument& argument, size_t size, const void* value) {
  typename T::Handle handle = nullptr;
  check_size(argument, size, sizeof(void*));
  check_present(argument, value);
  std::memcpy(static_cast<void*>(&handle), value, sizeof(void*));
  T& object = lookup<T>(handle);
  require(&object.context() == &kernel.context(), T::kInvalidCode, "argument '{}' belongs to another context",
          argument.name);
  return object;
}

Buffer* buffer_argument(const Kernel& kernel, const abi::Argument& argument, size_t size, const void* value) {
  check_size(argument, size, sizeof(cl_mem));
  static constexpr cl_mem kNull = nullptr;
  if (!value || std::memcmp(value, static_cast<const void*>(&kNull), sizeof(cl_mem)) == 0) return nullptr;
  return &object_argument<Buffer>(kernel, argument, size, value);
}

Image* image_argument(const Kernel& kernel, const abi::Argument& argument, size_t size, const void* value) {
  Image& image = object_argument<Image>(kernel, argument, size, value);
  require(image.type() == argument.image_type, CL_INVALID_MEM_OBJECT, "argument '{}' needs an {}", argument.name,
          argument.type_name);
  require(!image.format().is_planar() && !(image.flags() & CL_MEM_NO_ACCESS_INTEL), CL_INVALID_ARG_VALUE,
          "argument '{}' is an image that kernels cannot use; an NV12 image is used through its planes", argument.name);
  require(argument.access == abi::Access::WriteOnly || !(image.flags() & CL_MEM_WRITE_ONLY), CL_INVALID_ARG_VALUE,
          "the kernel reads argument '{}', but the image is CL_MEM_WRITE_ONLY", argument.name);
  require(argument.access == abi::Access::ReadOnly || !(image.flags() & CL_MEM_READ_ONLY), CL_INVALID_ARG_VALUE,
          "the kernel writes argument '{}', but the image is CL_MEM_READ_ONLY", argument.name);
  return &image;
}

void check_svm_pointer(const Kernel& kernel, const void* pointer, cl_int code) {
  require(!pointer || kernel.context().svm().find(pointer), code, "{} is not in an SVM allocation of this context",
          pointer);
}

Kernel& lookup_svm_kernel(cl_kernel handle) {
  Kernel& kernel = lookup<Kernel>(handle);
  require(kernel.context().device().has_svm(), CL_INVALID_OPERATION, "the device has no shared virtual memory");
  return kernel;
}

}  // namespace

cl_kernel clCreateKernel(cl_program program, const char* name, cl_int* error) {
  return api_create(error, [&] {
    const Kernel::Attachment attachment(lookup<Program>(program));
    require(name, CL_INVALID_VALUE, "the kernel's name is null");
    const std::span<const abi::Kernel> kernels = attachment.built()->kernels();
    const auto found = std::ranges::find(kernels, std::string_view(name), &abi::Kernel::name);
    require(found != kernels.end(), CL_INVALID_KERNEL_NAME, "the program has no kernel named '{}'", name);
    return publish(create_kernel(attachment, found - kernels.begin()));
  });
}

cl_int clCreateKernelsInProgram(cl_program program, cl_uint capacity, cl_kernel* handles, cl_uint* count_out) {
  return api_call([&] {
    const Kernel::Attachment attachment(lookup<Program>(program));
    const size_t count = attachment.built()->kernels().size();
    if (handles) {
      require(capacity >= count, CL_INVALID_VALUE, "there are {} kernels and room for {}", count, capacity);
      std::vector<Ref<Kernel>> kernels;
      for (size_t i = 0; i < count; ++i) kernels.push_back(create_kernel(attachment, i));
      std::ranges::transform(kernels, handles, publish<Kernel>);
    }
    if (count_out) *count_out = count;
  });
}

cl_kernel clCloneKernel(cl_kernel handle, cl_int* error) {
  return api_create(error, [&] {
    Kernel& kernel = lookup<Kernel>(handle);
    return publish(make_ref<Kernel>(kernel.attachment(), kernel.call()));
  });
}

cl_int clRetainKernel(cl_kernel kernel) { return api_retain<Kernel>(kernel); }

cl_int clReleaseKernel(cl_kernel kernel) { return api_release<Kernel>(kernel); }

cl_int clSetKernelArg(cl_kernel handle, cl_uint index, size_t size, const void* value) {
  return api_call([&] {
    Kernel& kernel = lookup<Kernel>(handle);
    const abi::Argument& argument = kernel.argument(index);
    KernelCall& call = kernel.call();
    switch (argument.kind) {
      case ArgumentKind::Value:
        check_present(argument, value);
        check_size(argument, size, argument.size);
        return call.set_value(index, value);
      case ArgumentKind::GlobalPointer:
      case ArgumentKind::ConstantPointer: return call.set_memory(index, buffer_argument(kernel, argument, size, value));
      case ArgumentKind::LocalPointer:
        require(!value, CL_INVALID_ARG_VALUE, "argument '{}' is in local memory, so its value must be null",
                argument.name);
        require(size != 0, CL_INVALID_ARG_SIZE, "argument '{}' is in local memory, so it needs a size", argument.name);
        return call.set_number(index, size);
      case ArgumentKind::Image: return call.set_memory(index, image_argument(kernel, argument, size, value));
      case ArgumentKind::Sampler:
        return call.set_number(index, object_argument<Sampler>(kernel, argument, size, value).bits());
    }
  });
}

cl_int clSetKernelArgSVMPointer(cl_kernel handle, cl_uint index, const void* pointer) {
  return api_call([&] {
    Kernel& kernel = lookup_svm_kernel(handle);
    const abi::Argument& argument = kernel.argument(index);
    require(argument.kind == ArgumentKind::GlobalPointer || argument.kind == ArgumentKind::ConstantPointer,
            CL_INVALID_ARG_VALUE, "argument '{}' is not a global or constant pointer", argument.name);
    check_svm_pointer(kernel, pointer, CL_INVALID_ARG_VALUE);
    kernel.call().set_svm_pointer(index, pointer);
  });
}

cl_int clSetKernelExecInfo(cl_kernel handle, cl_kernel_exec_info name, size_t size, const void* value) {
  return api_call([&] {
    Kernel& kernel = lookup_svm_kernel(handle);
    require(value || size == 0, CL_INVALID_VALUE, "the value is null");
    switch (name) {
      case CL_KERNEL_EXEC_INFO_SVM_PTRS: {
        require(size % sizeof(void*) == 0, CL_INVALID_VALUE, "{} bytes are not a list of pointers", size);
        const std::span pointers(static_cast<const void* const*>(value), size / sizeof(void*));
        for (const void* pointer : pointers) check_svm_pointer(kernel, pointer, CL_INVALID_VALUE);
        return kernel.call().set_indirect_svm_pointers({pointers.begin(), pointers.end()});
      }
      case CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM:
        require(size == sizeof(cl_bool), CL_INVALID_VALUE, "{} bytes are not a cl_bool", size);
        return require(!*static_cast<const cl_bool*>(value), CL_INVALID_OPERATION,
                       "the device has no fine-grained system SVM");
      default: fail(CL_INVALID_VALUE, "{:#x} is not a kind of execution info", name);
    }
  });
}
