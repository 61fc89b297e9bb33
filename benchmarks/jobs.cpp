// Whole jobs through the API, with whichever driver the environment selects. jobs.py compares drivers.
//
// Usage: jobs NAME SCALE FILE    Runs one job at SCALE times its usual size, and writes the seconds to FILE.
#include <fmt/core.h>

#include <chrono>
#include <fstream>
#include <functional>
#include <map>
#include <vector>

#include "utests/support/session.h"

namespace {

using namespace cruller::harness;

// A job prepares, and gives the part that is timed.
using Timed = std::function<void()>;
using Job = Timed (*)(const Session&, size_t scale);

constexpr size_t kOrigin[] = {0, 0, 0};

std::string mixing_function(size_t index) {
  return fmt::format(
      "uint mix{0}(uint x) {{ for (int i = 0; i < {1}; ++i) x = rotate(x * {0}1u, 7u) ^ (x >> 3); return x; }}\n",
      index, index % 5 + 1);
}

cl_program compile(const Session& session, const std::string& source) {
  const char* text = source.c_str();
  cl_program unit = create(clCreateProgramWithSource, session.context, 1, &text, nullptr);
  check(clCompileProgram(unit, 0, nullptr, "", 0, nullptr, nullptr, nullptr, nullptr));
  return unit;
}

Timed compile_and_link(const Session& session, size_t scale) {
  return [&session, count = 10 * scale] {
    std::vector<cl_program> units;
    std::string declarations;
    std::string calls;
    for (size_t i = 1; i < count; ++i) {
      units.push_back(compile(session, mixing_function(i)));
      declarations += fmt::format("uint mix{}(uint);\n", i);
      calls += fmt::format("x = mix{}(x);\n", i);
    }
    units.push_back(
        compile(session, declarations + "kernel void all(global uint* p) { uint x = *p;" + calls + "*p = x; }"));
    create(clCreateKernel,
           create(clLinkProgram, session.context, 0, nullptr, "", units.size(), units.data(), nullptr, nullptr), "all");
  };
}

Timed load_binary(const Session& session, size_t scale) {
  const size_t count = 10 * scale;
  std::string source;
  for (size_t i = 1; i <= count; ++i) {
    source += mixing_function(i) + fmt::format("kernel void k{0}(global uint* p) {{ *p = mix{0}(*p); }}\n", i);
  }
  cl_program built = session.build(source.c_str());
  size_t size = 0;
  check(clGetProgramInfo(built, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, nullptr));
  std::vector<unsigned char> binary(size);
  unsigned char* target = binary.data();
  check(clGetProgramInfo(built, CL_PROGRAM_BINARIES, sizeof target, static_cast<void*>(&target), nullptr));
  return [&session, binary, size, count] {
    const unsigned char* bytes = binary.data();
    cl_program program = create(clCreateProgramWithBinary, session.context, 1, &session.device, &size, &bytes, nullptr);
    check(clBuildProgram(program, 0, nullptr, "", nullptr, nullptr));
    std::vector<cl_kernel> kernels(count);
    check(clCreateKernelsInProgram(program, count, kernels.data(), nullptr));
  };
}

Timed print(const Session& session, size_t scale) {
  cl_kernel kernel = create(clCreateKernel, session.build(R"(
    kernel void report() {
      const int i = get_global_id(0);
      printf("item %6d of %s: %8.3f %v4hlx\n", i, "many", i * 0.37f, (uint4)(i, i * 3, i * 5, i * 7));
    })"),
                            "report");
  return [&session, kernel, scale] { launch(session.queue, kernel, 4096 * scale); };
}

template <typename Data, cl_int (*kEnqueue)(cl_command_queue, Data&)>
Timed transfer(const Session& session, size_t scale) {
  return [queue = session.queue, data = Data(session, scale)]() mutable { check(kEnqueue(queue, data)); };
}

// A photograph of one megapixel for each unit of scale, as darktable holds it.
struct Picture {
  Picture(const Session& session, size_t scale) : region{1024, 1024 * scale, 1}, host(region[0] * region[1] * 4, 0.5F) {
    const cl_image_format format{CL_RGBA, CL_FLOAT};
    const cl_image_desc shape{CL_MEM_OBJECT_IMAGE2D, region[0], region[1]};
    for (cl_mem& image : images) {
      image = create(clCreateImage, session.context, CL_MEM_COPY_HOST_PTR, &format, &shape, host.data());
    }
  }

  size_t region[3];
  std::vector<float> host;
  cl_mem images[2] = {};
};

cl_int write_image(cl_command_queue queue, Picture& p) {
  return clEnqueueWriteImage(queue, p.images[0], CL_TRUE, kOrigin, p.region, 0, 0, p.host.data(), 0, nullptr, nullptr);
}
cl_int read_image(cl_command_queue queue, Picture& p) {
  return clEnqueueReadImage(queue, p.images[0], CL_TRUE, kOrigin, p.region, 0, 0, p.host.data(), 0, nullptr, nullptr);
}
cl_int copy_image(cl_command_queue queue, Picture& p) {
  return clEnqueueCopyImage(queue, p.images[0], p.images[1], kOrigin, kOrigin, p.region, 0, nullptr, nullptr);
}
cl_int fill_image(cl_command_queue queue, Picture& p) {
  return clEnqueueFillImage(queue, p.images[0], p.host.data(), kOrigin, p.region, 0, nullptr, nullptr);
}

// Rows of 1,000 bytes from the middle of a matrix, at no useful alignment: a megabyte for each unit of scale.
struct Matrix {
  static constexpr size_t kPitch = 1283;
  static constexpr size_t kCorner[] = {37, 2, 0};

  Matrix(const Session& session, size_t scale) : region{1000, 1000 * scale, 1}, host(kPitch * (region[1] + 128), 1) {
    for (cl_mem& buffer : buffers) {
      buffer = create(clCreateBuffer, session.context, CL_MEM_COPY_HOST_PTR, host.size(), host.data());
    }
  }

  size_t region[3];
  std::vector<char> host;
  cl_mem buffers[2] = {};
};

cl_int read_rectangle(cl_command_queue queue, Matrix& m) {
  return clEnqueueReadBufferRect(queue, m.buffers[0], CL_TRUE, Matrix::kCorner, kOrigin, m.region, Matrix::kPitch, 0, 0,
                                 0, m.host.data(), 0, nullptr, nullptr);
}
cl_int copy_rectangle(cl_command_queue queue, Matrix& m) {
  return clEnqueueCopyBufferRect(queue, m.buffers[0], m.buffers[1], Matrix::kCorner, kOrigin, m.region, Matrix::kPitch,
                                 0, 0, 0, 0, nullptr, nullptr);
}
cl_int copy_buffer(cl_command_queue queue, Matrix& m) {
  return clEnqueueCopyBuffer(queue, m.buffers[0], m.buffers[1], 0, 0, m.region[0] * m.region[1], 0, nullptr, nullptr);
}
template <size_t kPatternBytes>
cl_int fill_buffer(cl_command_queue queue, Matrix& m) {
  return clEnqueueFillBuffer(queue, m.buffers[0], m.host.data(), kPatternBytes, kPatternBytes, 1024 * m.region[1], 0,
                             nullptr, nullptr);
}

// Layers of launches on `width` queues, each waiting for the whole layer before. A user event holds the first.
template <size_t kWidth>
Timed event_graph(const Session& session, size_t scale) {
  cl_kernel kernel = create(clCreateKernel, session.build("kernel void touch(global int* p) { *p = 1; }"), "touch");
  set_arguments(kernel, session.new_buffer(4));
  std::vector<cl_command_queue> queues(kWidth + 1);
  for (cl_command_queue& queue : queues) queue = session.new_queue();
  return [&session, kernel, queues, launches = 1000 * scale] {
    cl_event gate = create(clCreateUserEvent, session.context);
    check(clRetainEvent(gate));
    std::vector<cl_event> layer = {gate};
    const size_t items = 1;
    for (size_t launched = 0; launched < launches;) {
      std::vector<cl_event> next(kWidth);
      for (cl_event& event : next) {
        check(clEnqueueNDRangeKernel(queues[launched++ % queues.size()], kernel, 1, nullptr, &items, nullptr,
                                     layer.size(), layer.data(), &event));
      }
      for (cl_event event : layer) check(clReleaseEvent(event));
      layer = next;
    }
    check(clSetUserEventStatus(gate, CL_COMPLETE));
    check(clWaitForEvents(layer.size(), layer.data()));
  };
}

}  // namespace

int main(int argc, char** argv) try {
  const std::map<std::string, Job> jobs = {
      {"compile-and-link", compile_and_link},
      {"load-binary", load_binary},
      {"printf", print},
      {"write-image", transfer<Picture, write_image>},
      {"read-image", transfer<Picture, read_image>},
      {"copy-image", transfer<Picture, copy_image>},
      {"fill-image", transfer<Picture, fill_image>},
      {"read-rectangle", transfer<Matrix, read_rectangle>},
      {"copy-rectangle", transfer<Matrix, copy_rectangle>},
      {"copy-buffer", transfer<Matrix, copy_buffer>},
      {"fill-bytes", transfer<Matrix, fill_buffer<1>>},
      {"fill-pattern", transfer<Matrix, fill_buffer<128>>},
      {"event-chain", event_graph<1>},
      {"event-layers", event_graph<10>},
  };
  if (argc != 4) throw std::runtime_error("usage: jobs NAME SCALE FILE");
  const Session session;
  const Timed timed = jobs.at(argv[1])(session, std::stoul(argv[2]));
  check(clFinish(session.queue));
  const auto start = std::chrono::steady_clock::now();
  timed();
  check(clFinish(session.queue));
  std::ofstream(argv[3]) << std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "jobs: %s\n", error.what());
  return 1;
}
