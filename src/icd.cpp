// The ICD's face: the dispatch table, and the three symbols that loaders look for (see exports.map).
#include <CL/cl_icd.h>

#include <string_view>
#include <tuple>

#include "src/api/call.h"
#include "src/api/sharing.h"
#include "src/runtime/device.h"

using namespace cruller::api;

namespace {

// Loaders call through the table without looking, so the entries of extensions that are not offered must refuse.
template <typename Result, typename... Parameters>
Result refuse(Parameters... parameters) {
  const cl_int code = api_call([] { fail(CL_INVALID_OPERATION, "the driver does not offer it"); }, "an extension");
  if constexpr (std::is_pointer_v<Result>) {
    if (cl_int* error = std::get<sizeof...(Parameters) - 1>(std::tuple(parameters...))) *error = code;
    return nullptr;
  } else {
    return code;
  }
}

constexpr cl_icd_dispatch make_table() {
  cl_icd_dispatch table{};
#define CRULLER_ENTRY(name) table.name = name
  CRULLER_ENTRY(clGetPlatformIDs);
  CRULLER_ENTRY(clGetPlatformInfo);
  CRULLER_ENTRY(clGetDeviceIDs);
  CRULLER_ENTRY(clGetDeviceInfo);
  CRULLER_ENTRY(clCreateContext);
  CRULLER_ENTRY(clCreateContextFromType);
  CRULLER_ENTRY(clRetainContext);
  CRULLER_ENTRY(clReleaseContext);
  CRULLER_ENTRY(clGetContextInfo);
  CRULLER_ENTRY(clCreateCommandQueue);
  CRULLER_ENTRY(clRetainCommandQueue);
  CRULLER_ENTRY(clReleaseCommandQueue);
  CRULLER_ENTRY(clGetCommandQueueInfo);
  CRULLER_ENTRY(clSetCommandQueueProperty);
  CRULLER_ENTRY(clCreateBuffer);
  CRULLER_ENTRY(clCreateImage2D);
  CRULLER_ENTRY(clCreateImage3D);
  CRULLER_ENTRY(clRetainMemObject);
  CRULLER_ENTRY(clReleaseMemObject);
  CRULLER_ENTRY(clGetSupportedImageFormats);
  CRULLER_ENTRY(clGetMemObjectInfo);
  CRULLER_ENTRY(clGetImageInfo);
  CRULLER_ENTRY(clCreateSampler);
  CRULLER_ENTRY(clRetainSampler);
  CRULLER_ENTRY(clReleaseSampler);
  CRULLER_ENTRY(clGetSamplerInfo);
  CRULLER_ENTRY(clCreateProgramWithSource);
  CRULLER_ENTRY(clCreateProgramWithBinary);
  CRULLER_ENTRY(clRetainProgram);
  CRULLER_ENTRY(clReleaseProgram);
  CRULLER_ENTRY(clBuildProgram);
  CRULLER_ENTRY(clUnloadCompiler);
  CRULLER_ENTRY(clGetProgramInfo);
  CRULLER_ENTRY(clGetProgramBuildInfo);
  CRULLER_ENTRY(clCreateKernel);
  CRULLER_ENTRY(clCreateKernelsInProgram);
  CRULLER_ENTRY(clRetainKernel);
  CRULLER_ENTRY(clReleaseKernel);
  CRULLER_ENTRY(clSetKernelArg);
  CRULLER_ENTRY(clGetKernelInfo);
  CRULLER_ENTRY(clGetKernelWorkGroupInfo);
  CRULLER_ENTRY(clWaitForEvents);
  CRULLER_ENTRY(clGetEventInfo);
  CRULLER_ENTRY(clRetainEvent);
  CRULLER_ENTRY(clReleaseEvent);
  CRULLER_ENTRY(clGetEventProfilingInfo);
  CRULLER_ENTRY(clFlush);
  CRULLER_ENTRY(clFinish);
  CRULLER_ENTRY(clEnqueueReadBuffer);
  CRULLER_ENTRY(clEnqueueWriteBuffer);
  CRULLER_ENTRY(clEnqueueCopyBuffer);
  CRULLER_ENTRY(clEnqueueReadImage);
  CRULLER_ENTRY(clEnqueueWriteImage);
  CRULLER_ENTRY(clEnqueueCopyImage);
  CRULLER_ENTRY(clEnqueueCopyImageToBuffer);
  CRULLER_ENTRY(clEnqueueCopyBufferToImage);
  CRULLER_ENTRY(clEnqueueMapBuffer);
  CRULLER_ENTRY(clEnqueueMapImage);
  CRULLER_ENTRY(clEnqueueUnmapMemObject);
  CRULLER_ENTRY(clEnqueueNDRangeKernel);
  CRULLER_ENTRY(clEnqueueTask);
  CRULLER_ENTRY(clEnqueueNativeKernel);
  CRULLER_ENTRY(clEnqueueMarker);
  CRULLER_ENTRY(clEnqueueWaitForEvents);
  CRULLER_ENTRY(clEnqueueBarrier);
  CRULLER_ENTRY(clGetExtensionFunctionAddress);
  CRULLER_ENTRY(clSetEventCallback);
  CRULLER_ENTRY(clCreateSubBuffer);
  CRULLER_ENTRY(clSetMemObjectDestructorCallback);
  CRULLER_ENTRY(clCreateUserEvent);
  CRULLER_ENTRY(clSetUserEventStatus);
  CRULLER_ENTRY(clEnqueueReadBufferRect);
  CRULLER_ENTRY(clEnqueueWriteBufferRect);
  CRULLER_ENTRY(clEnqueueCopyBufferRect);
  CRULLER_ENTRY(clCreateSubDevices);
  CRULLER_ENTRY(clRetainDevice);
  CRULLER_ENTRY(clReleaseDevice);
  CRULLER_ENTRY(clCreateImage);
  CRULLER_ENTRY(clCreateProgramWithBuiltInKernels);
  CRULLER_ENTRY(clCompileProgram);
  CRULLER_ENTRY(clLinkProgram);
  CRULLER_ENTRY(clUnloadPlatformCompiler);
  CRULLER_ENTRY(clGetKernelArgInfo);
  CRULLER_ENTRY(clEnqueueFillBuffer);
  CRULLER_ENTRY(clEnqueueFillImage);
  CRULLER_ENTRY(clEnqueueMigrateMemObjects);
  CRULLER_ENTRY(clEnqueueMarkerWithWaitList);
  CRULLER_ENTRY(clEnqueueBarrierWithWaitList);
  CRULLER_ENTRY(clGetExtensionFunctionAddressForPlatform);
  CRULLER_ENTRY(clCreateCommandQueueWithProperties);
  CRULLER_ENTRY(clCreatePipe);
  CRULLER_ENTRY(clGetPipeInfo);
  CRULLER_ENTRY(clSVMAlloc);
  CRULLER_ENTRY(clSVMFree);
  CRULLER_ENTRY(clEnqueueSVMFree);
  CRULLER_ENTRY(clEnqueueSVMMemcpy);
  CRULLER_ENTRY(clEnqueueSVMMemFill);
  CRULLER_ENTRY(clEnqueueSVMMap);
  CRULLER_ENTRY(clEnqueueSVMUnmap);
  CRULLER_ENTRY(clCreateSamplerWithProperties);
  CRULLER_ENTRY(clSetKernelArgSVMPointer);
  CRULLER_ENTRY(clSetKernelExecInfo);
  CRULLER_ENTRY(clCloneKernel);
  CRULLER_ENTRY(clCreateProgramWithIL);
  CRULLER_ENTRY(clEnqueueSVMMigrateMem);
  CRULLER_ENTRY(clGetDeviceAndHostTimer);
  CRULLER_ENTRY(clGetHostTimer);
  CRULLER_ENTRY(clGetKernelSubGroupInfo);
  CRULLER_ENTRY(clSetDefaultDeviceCommandQueue);
  CRULLER_ENTRY(clSetProgramReleaseCallback);
  CRULLER_ENTRY(clSetProgramSpecializationConstant);
  CRULLER_ENTRY(clCreateBufferWithProperties);
  CRULLER_ENTRY(clCreateImageWithProperties);
  CRULLER_ENTRY(clSetContextDestructorCallback);
#undef CRULLER_ENTRY
  table.clGetKernelSubGroupInfoKHR = clGetKernelSubGroupInfo;
  table.clRetainDeviceEXT = clRetainDevice;
  table.clReleaseDeviceEXT = clReleaseDevice;
  table.clCreateFromGLBuffer = refuse;
  table.clCreateFromGLTexture2D = refuse;
  table.clCreateFromGLTexture3D = refuse;
  table.clCreateFromGLRenderbuffer = refuse;
  table.clGetGLObjectInfo = refuse;
  table.clGetGLTextureInfo = refuse;
  table.clEnqueueAcquireGLObjects = refuse;
  table.clEnqueueReleaseGLObjects = refuse;
  table.clGetGLContextInfoKHR = refuse;
  table.clCreateSubDevicesEXT = refuse;
  table.clCreateEventFromGLsyncKHR = refuse;
  table.clCreateFromGLTexture = refuse;
  table.clCreateFromEGLImageKHR = refuse;
  table.clEnqueueAcquireEGLObjectsKHR = refuse;
  table.clEnqueueReleaseEGLObjectsKHR = refuse;
  table.clCreateEventFromEGLSyncKHR = refuse;
  return table;
}

constexpr cl_icd_dispatch kTable = make_table();

[[gnu::constructor]] void install_table() { set_dispatch_table(&kTable); }

}  // namespace

[[gnu::visibility("default")]] cl_int clIcdGetPlatformIDsKHR(cl_uint capacity, cl_platform_id* platforms,
                                                             cl_uint* count) {
  return clGetPlatformIDs(capacity, platforms, count);
}

[[gnu::visibility("default")]] void* clGetExtensionFunctionAddress(const char* name) {
  const std::pair<std::string_view, void*> functions[] = {
      {"clIcdGetPlatformIDsKHR", reinterpret_cast<void*>(clIcdGetPlatformIDsKHR)},
      {"clGetPlatformInfo", reinterpret_cast<void*>(clGetPlatformInfo)},
      {"clCreateCommandQueueWithPropertiesKHR", reinterpret_cast<void*>(clCreateCommandQueueWithProperties)},
      {"clCreateProgramWithILKHR", reinterpret_cast<void*>(clCreateProgramWithIL)},
      {"clGetKernelSubGroupInfoKHR", reinterpret_cast<void*>(clGetKernelSubGroupInfo)},
      {"clGetKernelSuggestedLocalWorkSizeKHR", reinterpret_cast<void*>(clGetKernelSuggestedLocalWorkSizeKHR)},
  };
  for (const auto& [known, address] : functions) {
    if (name && known == name) return address;
  }
  return name ? find_sharing_function(name) : nullptr;
}

void* clGetExtensionFunctionAddressForPlatform(cl_platform_id platform, const char* name) {
  return try_lookup<Platform>(platform) ? clGetExtensionFunctionAddress(name) : nullptr;
}
