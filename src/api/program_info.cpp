// Queries about programs and their builds.
#include <cstring>

#include "abi/binary.h"
#include "src/api/call.h"
#include "src/api/info.h"
#include "src/runtime/program.h"

using namespace cruller;
using namespace cruller::api;

namespace {

// The specification has this query strip NULs.
std::string source_text(const Program& program) {
  std::string text;
  for (const std::string& string : program.source()) text += string;
  std::erase(text, '\0');
  return text;
}

std::string binary_of(const Program& program) {
  const Program::Product product = program.state().product;
  return product ? abi::write_binary(*product) : "";
}

void copy_binary(const Program& program, const InfoReply& reply) {
  auto* const targets = static_cast<unsigned char**>(reply.reserve(sizeof(unsigned char*)));
  if (!targets || !targets[0]) return;
  const std::string binary = binary_of(program);
  std::memcpy(targets[0], binary.data(), binary.size());
}

std::shared_ptr<BuiltProgram> checked_executable(const Program& program) {
  std::shared_ptr<BuiltProgram> built = program.state().built;
  require(built != nullptr, CL_INVALID_PROGRAM_EXECUTABLE, "the program has not been built into an executable");
  return built;
}

std::string kernel_names(const BuiltProgram& built) {
  std::string names;
  for (const abi::Kernel& kernel : built.kernels()) names += (names.empty() ? "" : ";") + kernel.name;
  return names;
}

cl_program_binary_type binary_type(const abi::Program* product) {
  if (!product) return CL_PROGRAM_BINARY_TYPE_NONE;
  if (product->kind == abi::ProgramKind::Object) return CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT;
  return product->kind == abi::ProgramKind::Library ? CL_PROGRAM_BINARY_TYPE_LIBRARY
                                                    : CL_PROGRAM_BINARY_TYPE_EXECUTABLE;
}

}  // namespace

cl_int clGetProgramInfo(cl_program handle, cl_program_info name, size_t capacity, void* target, size_t* size_out) {
  return api_call([&] {
    const Program& program = lookup<Program>(handle);
    const InfoReply reply(capacity, target, size_out);
    switch (name) {
      case CL_PROGRAM_REFERENCE_COUNT: return reply.value<cl_uint>(program.reference_count());
      case CL_PROGRAM_CONTEXT: return reply.value<cl_context>(program.context().handle());
      case CL_PROGRAM_NUM_DEVICES: return reply.value<cl_uint>(1);
      case CL_PROGRAM_DEVICES: return reply.value<cl_device_id>(program.context().device().handle());
      case CL_PROGRAM_SOURCE: return reply.text(source_text(program));
      case CL_PROGRAM_IL: return reply.array(program.il() ? std::string_view(program.il()->bytes()) : "");
      case CL_PROGRAM_BINARY_SIZES: return reply.value<size_t>(binary_of(program).size());
      case CL_PROGRAM_BINARIES: return copy_binary(program, reply);
      case CL_PROGRAM_NUM_KERNELS: return reply.value<size_t>(checked_executable(program)->kernels().size());
      case CL_PROGRAM_KERNEL_NAMES: return reply.text(kernel_names(*checked_executable(program)));
      case CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT:
      case CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT: checked_executable(program); return reply.value<cl_bool>(CL_FALSE);
      default: reject_query(name);
    }
  });
}

cl_int clGetProgramBuildInfo(cl_program handle, cl_device_id device, cl_program_build_info name, size_t capacity,
                             void* target, size_t* size_out) {
  return api_call([&] {
    const Program& program = lookup<Program>(handle);
    require(&lookup<Device>(device) == &program.context().device(), CL_INVALID_DEVICE,
            "the device is not the program's");
    const Program::State state = program.state();
    const InfoReply reply(capacity, target, size_out);
    switch (name) {
      case CL_PROGRAM_BUILD_STATUS: return reply.value<cl_build_status>(state.status);
      case CL_PROGRAM_BUILD_OPTIONS: return reply.text(state.options);
      case CL_PROGRAM_BUILD_LOG: return reply.text(state.log);
      case CL_PROGRAM_BINARY_TYPE: return reply.value<cl_program_binary_type>(binary_type(state.product.get()));
      case CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE:
        return reply.value<size_t>(state.built ? state.built->program_data().variable_bytes : 0);
      default: reject_query(name);
    }
  });
}
