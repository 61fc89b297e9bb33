// Creating, building, compiling and linking programs.
#include "src/runtime/program.h"

#include "abi/binary.h"
#include "abi/protocol.h"
#include "src/api/call.h"
#include "src/compile/requests.h"

using namespace cruller;
using namespace cruller::api;

namespace {

using Notify = void(CL_CALLBACK*)(cl_program, void*);

void check_devices(const Context& context, cl_uint count, const cl_device_id* devices) {
  require((count == 0) == (devices == nullptr), CL_INVALID_VALUE, "the device list and its length disagree");
  for (cl_device_id device : std::span(devices, count)) {
    require(&lookup<Device>(device) == &context.device(), CL_INVALID_DEVICE, "the device is not the context's");
  }
}

void check_notify(Notify notify, const void* user_data) {
  require(notify || !user_data, CL_INVALID_VALUE, "user_data is given without a callback");
}

std::string text_or_empty(const char* text) { return text ? text : ""; }

std::vector<abi::SourceFile> checked_headers(cl_uint count, const cl_program* headers, const char** names) {
  require((count == 0) == (headers == nullptr) && (count == 0) == (names == nullptr), CL_INVALID_VALUE,
          "the headers, their names and their number disagree");
  std::vector<abi::SourceFile> files;
  for (cl_uint i = 0; i < count; ++i) {
    const Program& header = lookup<Program>(headers[i]);
    require(names[i] != nullptr, CL_INVALID_VALUE, "header {} has no name", i);
    require(!header.source().empty(), CL_INVALID_OPERATION, "header {} has no source", i);
    files.push_back({names[i], compile::join_source(header.source())});
  }
  return files;
}

std::vector<Program::Product> checked_link_inputs(cl_uint count, const cl_program* handles) {
  require(count != 0 && handles, CL_INVALID_VALUE, "there are no programs to link");
  std::vector<Program::Product> inputs;
  for (cl_program handle : std::span(handles, count)) {
    Program::State state = lookup<Program>(handle).state();
    require(
        state.status != CL_BUILD_IN_PROGRESS && state.product && state.product->kind != abi::ProgramKind::Executable,
        CL_INVALID_OPERATION, "input {} is not a compiled object or a library", inputs.size() + 1);
    inputs.push_back(std::move(state.product));
  }
  return inputs;
}

}  // namespace

cl_program clCreateProgramWithSource(cl_context handle, cl_uint count, const char** strings, const size_t* lengths,
                                     cl_int* error) {
  return api_create(error, [&] {
    Context& context = lookup<Context>(handle);
    require(count != 0 && strings, CL_INVALID_VALUE, "there are no strings");
    std::vector<std::string> source;
    for (cl_uint i = 0; i < count; ++i) {
      require(strings[i] != nullptr, CL_INVALID_VALUE, "string {} is null", i);
      source.push_back(lengths && lengths[i] != 0 ? std::string(strings[i], lengths[i]) : strings[i]);
    }
    return publish(make_ref<Program>(context, std::move(source)));
  });
}

cl_program clCreateProgramWithBinary(cl_context handle, cl_uint count, const cl_device_id* devices,
                                     const size_t* lengths, const unsigned char** binaries, cl_int* statuses,
                                     cl_int* error) {
  return api_create(error, [&] {
    Context& context = lookup<Context>(handle);
    require(count != 0, CL_INVALID_VALUE, "there are no devices");
    check_devices(context, count, devices);
    require(lengths && binaries, CL_INVALID_VALUE, "there are no binaries");

    // A context has one device, which the list may repeat.
    std::optional<abi::Program> binary;
    cl_int worst = CL_SUCCESS;
    for (cl_uint i = 0; i < count; ++i) {
      const bool is_given = lengths[i] != 0 && binaries[i];
      if (is_given) binary = abi::read_binary({reinterpret_cast<const char*>(binaries[i]), lengths[i]});
      const cl_int status = !is_given ? CL_INVALID_VALUE : binary ? CL_SUCCESS : CL_INVALID_BINARY;
      if (statuses) statuses[i] = status;
      if (worst == CL_SUCCESS) worst = status;
    }
    require(worst == CL_SUCCESS, worst, "a binary is missing, damaged or not Cruller's");
    return publish(make_ref<Program>(context, std::make_shared<const abi::Program>(std::move(*binary))));
  });
}

cl_program clCreateProgramWithIL(cl_context handle, const void* il, size_t length, cl_int* error) {
  return api_create(error, [&] {
    Context& context = lookup<Context>(handle);
    require(il && length != 0, CL_INVALID_VALUE, "there is no module");
    try {
      return publish(make_ref<Program>(context, compile::SpirvModule({static_cast<const char*>(il), length})));
    } catch (const compile::SpirvError& problem) {
      fail(CL_INVALID_VALUE, "{}", problem.what());
    }
  });
}

cl_program clCreateProgramWithBuiltInKernels(cl_context context, cl_uint count, const cl_device_id* devices,
                                             const char*, cl_int* error) {
  return api_create(error, [&]() -> cl_program {
    check_devices(lookup<Context>(context), count, devices);
    fail(CL_INVALID_VALUE, "the device has no built-in kernels");
  });
}

cl_int clRetainProgram(cl_program program) { return api_retain<Program>(program); }

cl_int clReleaseProgram(cl_program program) { return api_release<Program>(program); }

cl_int clBuildProgram(cl_program handle, cl_uint device_count, const cl_device_id* devices, const char* options,
                      Notify notify, void* user_data) {
  return api_call([&] {
    const Ref program = lookup<Program>(handle);
    check_devices(program->context(), device_count, devices);
    check_notify(notify, user_data);
    const bool succeeded = program->build(text_or_empty(options));
    if (notify) notify(handle, user_data);
    require(succeeded, CL_BUILD_PROGRAM_FAILURE, "see the build log");
  });
}

cl_int clCompileProgram(cl_program handle, cl_uint device_count, const cl_device_id* devices, const char* options,
                        cl_uint header_count, const cl_program* headers, const char** header_names, Notify notify,
                        void* user_data) {
  return api_call([&] {
    const Ref program = lookup<Program>(handle);
    check_devices(program->context(), device_count, devices);
    check_notify(notify, user_data);
    std::vector<abi::SourceFile> files;
    if (!program->il()) files = checked_headers(header_count, headers, header_names);
    const bool succeeded = program->compile(text_or_empty(options), std::move(files));
    if (notify) notify(handle, user_data);
    require(succeeded, CL_COMPILE_PROGRAM_FAILURE, "see the build log");
  });
}

cl_program clLinkProgram(cl_context handle, cl_uint device_count, const cl_device_id* devices, const char* options,
                         cl_uint input_count, const cl_program* inputs, Notify notify, void* user_data, cl_int* error) {
  // A link that began returns its program even if it failed, so that the log can be read.
  cl_program linked = nullptr;
  const cl_int code = api_call([&] {
    Context& context = lookup<Context>(handle);
    check_devices(context, device_count, devices);
    check_notify(notify, user_data);
    const Ref<Program> program = make_ref<Program>(context);
    const bool succeeded = program->link(text_or_empty(options), checked_link_inputs(input_count, inputs));
    linked = publish(program);
    if (notify) notify(linked, user_data);
    require(succeeded, CL_LINK_PROGRAM_FAILURE, "see the build log");
  });
  if (error) *error = code;
  return linked;
}

cl_int clSetProgramReleaseCallback(cl_program program, Notify, void*) {
  return api_call([&] {
    lookup<Program>(program);
    fail(CL_INVALID_OPERATION, "program-scope variables have no destructors");
  });
}

cl_int clSetProgramSpecializationConstant(cl_program program, cl_uint spec_id, size_t size, const void* value) {
  return api_call([&] { lookup<Program>(program).specialize(spec_id, size, value); });
}

// The compiler's process leaves by itself when it is idle.
cl_int clUnloadPlatformCompiler(cl_platform_id platform) {
  return api_call([&] { lookup<Platform>(platform); });
}

cl_int clUnloadCompiler() { return CL_SUCCESS; }
