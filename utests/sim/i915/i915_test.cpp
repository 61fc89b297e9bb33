// The simulated kernel as a program meets it: through libdrm and the preloaded shim.
#include <fcntl.h>
#include <gtest/gtest.h>
#include <i915_drm.h>
#include <linux/sync_file.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
#include <xf86drm.h>

#include <cstring>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "hw/commands.h"
#include "hw/registers.h"

namespace cruller::sim {
namespace {

using namespace hw;
using Objects = std::vector<drm_i915_gem_exec_object2>;
using Environment = std::map<std::string, std::string>;

constexpr uint32_t kEnd = MiBatchBufferEnd::kHeader;
constexpr uint64_t kPinned = EXEC_OBJECT_PINNED | EXEC_OBJECT_SUPPORTS_48B_ADDRESS;
constexpr uint64_t kTarget = 0x200000;

template <typename T>
uint64_t address_of(T* pointer) {
  return reinterpret_cast<uint64_t>(pointer);
}

struct Node {
  ~Node() { close(fd); }

  template <typename Args>
  int call(unsigned long request, Args&& args) const {
    return ioctl(fd, request, &args) == 0 ? 0 : errno;
  }

  uint32_t create(uint64_t size = 4096) const {
    drm_i915_gem_create args{.size = size};
    EXPECT_EQ(call(DRM_IOCTL_I915_GEM_CREATE, args), 0);
    return args.handle;
  }

  uint32_t* map(uint32_t handle, uint64_t kind = I915_MMAP_OFFSET_WB, size_t size = 4096) const {
    drm_i915_gem_mmap_offset args{.handle = handle, .flags = kind};
    EXPECT_EQ(call(DRM_IOCTL_I915_GEM_MMAP_OFFSET, args), 0);
    return static_cast<uint32_t*>(mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, off_t(args.offset)));
  }

  uint32_t batch(std::vector<uint32_t> words = {kEnd}) const {
    const uint32_t handle = create();
    EXPECT_EQ(
        call(DRM_IOCTL_I915_GEM_PWRITE,
             drm_i915_gem_pwrite{.handle = handle, .size = words.size() * 4, .data_ptr = address_of(words.data())}),
        0);
    return handle;
  }

  uint32_t store_batch(uint64_t address, uint32_t value, Isa isa = Isa::Gen9) const {
    std::vector<uint32_t> words(5, kEnd);
    Packed<MiStoreDataImm>(isa)
        .set(MiStoreDataImm::kAddress, address)
        .set(MiStoreDataImm::kImmediateData, value)
        .write(words.data());
    return batch(words);
  }

  int submit(Objects& objects, drm_i915_gem_execbuffer2& args) const {
    args.buffers_ptr = address_of(objects.data());
    args.buffer_count = objects.size();
    return call(DRM_IOCTL_I915_GEM_EXECBUFFER2_WR, args);
  }
  int submit(Objects objects, drm_i915_gem_execbuffer2&& args = {}) const { return submit(objects, args); }

  // Has the GPU write a value to the start of an object.
  int store(uint32_t handle, uint32_t value, drm_i915_gem_execbuffer2&& args = {}) const {
    Objects objects = {{.handle = handle, .offset = kTarget, .flags = kPinned | EXEC_OBJECT_WRITE},
                       {.handle = store_batch(kTarget, value)}};
    return submit(objects, args);
  }

  int wait(uint32_t handle, int64_t timeout_ns = -1) const {
    return call(DRM_IOCTL_I915_GEM_WAIT, drm_i915_gem_wait{.bo_handle = handle, .timeout_ns = timeout_ns});
  }

  void move_to_cpu(uint32_t handle, bool write) const {
    EXPECT_EQ(call(DRM_IOCTL_I915_GEM_SET_DOMAIN,
                   drm_i915_gem_set_domain{handle, I915_GEM_DOMAIN_CPU, write ? I915_GEM_DOMAIN_CPU : 0U}),
              0);
  }

  int parameter(int name) const {
    int value = 0;
    const int error = call(DRM_IOCTL_I915_GETPARAM, drm_i915_getparam{name, &value});
    return error == 0 ? value : -error;
  }

  int fd = open("/dev/dri/renderD128", O_RDWR | O_CLOEXEC);
};

// Settings are read when a process first meets the GPU, so each test has a process of its own. Gives its exit status.
int in_child(const Environment& settings, const std::function<void()>& body) {
  std::fflush(stdout);
  const pid_t child = fork();
  if (child == 0) {
    for (const auto& [name, value] : settings) setenv(("CRULLER_SIM_" + name).c_str(), value.c_str(), 1);
    body();
    std::fflush(stdout);
    _exit(testing::Test::HasFailure() ? 1 : 0);
  }
  int status = 0;
  waitpid(child, &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

void with_node(const Environment& settings, const std::function<void(const Node&)>& body, int status = 0) {
  // This test must never reach a real GPU.
  ASSERT_NE(std::getenv("CRULLER_SIM_GPU"), nullptr) << "run it under cruller simulate";
  EXPECT_EQ(in_child(settings, [&] { body(Node()); }), status);
}

TEST(Discovery, LibdrmFindsOneGpu) {
  with_node({{"GPU", "0x0412"}}, [](const Node& node) {
    drmDevicePtr devices[4];
    ASSERT_EQ(drmGetDevices2(0, devices, 4), 1);
    EXPECT_EQ(devices[0]->deviceinfo.pci->vendor_id, 0x8086);
    EXPECT_EQ(devices[0]->deviceinfo.pci->device_id, 0x0412);
    EXPECT_STREQ(devices[0]->nodes[DRM_NODE_RENDER], "/dev/dri/renderD128");
    EXPECT_STREQ(drmGetVersion(node.fd)->name, "i915");
    EXPECT_EQ(node.parameter(I915_PARAM_EU_TOTAL), 20);
  });
}

TEST(Discovery, FusedUnitsAreReported) {
  with_node({{"FUSED", "1"}}, [](const Node& node) {
    EXPECT_EQ(node.parameter(I915_PARAM_EU_TOTAL), 23);
    EXPECT_EQ(node.parameter(I915_PARAM_SUBSLICE_MASK), 0b1110);
  });
}

TEST(Gem, HandlesBelongToAnOpenFileAndItsDuplicates) {
  with_node({}, [](const Node& node) {
    const uint32_t handle = node.create();
    EXPECT_EQ(Node().wait(handle), ENOENT);
    EXPECT_EQ(Node{dup(node.fd)}.wait(handle), 0);
    EXPECT_EQ(node.call(DRM_IOCTL_GEM_CLOSE, drm_gem_close{handle}), 0);
    EXPECT_EQ(node.call(DRM_IOCTL_GEM_CLOSE, drm_gem_close{handle}), EINVAL);
    EXPECT_EQ(node.call(DRM_IOCTL_I915_GEM_CREATE, drm_i915_gem_create{}), EINVAL);
  });
}

TEST(Gem, AMappingOutlivesItsHandleAndPartsOfItself) {
  with_node({}, [](const Node& node) {
    const uint32_t handle = node.create(3 * 4096UL);
    uint32_t* words = node.map(handle, I915_MMAP_OFFSET_WB, 3 * 4096UL);
    words[0] = words[2048] = 7;
    node.call(DRM_IOCTL_GEM_CLOSE, drm_gem_close{handle});
    munmap(words + 1024, 4096);
    EXPECT_EQ(words[0], 7U);
    munmap(words, 4096);
    EXPECT_EQ(words[2048], 7U);
    EXPECT_EQ(*node.map(node.create()), 0U);
  });
}

TEST(Gem, UserMemoryIsCheckedWhenItIsFirstUsed) {
  with_node({}, [](const Node& node) {
    auto* page = static_cast<uint32_t*>(mmap(nullptr, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    drm_i915_gem_userptr args{.user_ptr = address_of(page) + 4, .user_size = 4096};
    EXPECT_EQ(node.call(DRM_IOCTL_I915_GEM_USERPTR, args), EINVAL);
    args.user_ptr -= 4;
    ASSERT_EQ(node.call(DRM_IOCTL_I915_GEM_USERPTR, args), 0);
    mprotect(page, 4096, PROT_READ | PROT_WRITE);
    EXPECT_EQ(node.store(args.handle, 5), 0);
    node.wait(args.handle);
    EXPECT_EQ(*page, 5U);
    ASSERT_EQ(node.call(DRM_IOCTL_I915_GEM_USERPTR, args), 0);
    munmap(page, 4096);
    EXPECT_EQ(node.submit({{.handle = args.handle}}), EFAULT);
  });
}

TEST(Gem, ADmaBufIsSharedByFilesAndMappings) {
  with_node({}, [](const Node& node) {
    const uint32_t handle = node.create();
    uint32_t* words = node.map(handle);
    words[1] = 11;
    int fd = -1;
    ASSERT_EQ(drmPrimeHandleToFD(node.fd, handle, DRM_CLOEXEC | DRM_RDWR, &fd), 0);
    EXPECT_EQ(lseek(fd, 0, SEEK_END), 4096);
    uint32_t again = 0;
    ASSERT_EQ(drmPrimeFDToHandle(node.fd, fd, &again), 0);
    EXPECT_EQ(again, handle);
    const Node other;
    ASSERT_EQ(drmPrimeFDToHandle(other.fd, fd, &again), 0);
    other.store(again, 12);
    node.wait(handle);
    EXPECT_EQ(words[0], 12U);
    EXPECT_EQ(static_cast<uint32_t*>(mmap(nullptr, 4096, PROT_READ, MAP_SHARED, fd, 0))[1], 11U);
  });
}

TEST(Coherence, WithNoSharedCacheTheCpuSeesOnlyWhatWasFlushed) {
  with_node({{"GPU", "bxt"}}, [](const Node& node) {
    const uint32_t handle = node.create();
    uint32_t* cached = node.map(handle);
    const uint32_t* uncached = node.map(handle, I915_MMAP_OFFSET_WC);
    cached[1] = 1;
    EXPECT_EQ(uncached[1], 0U);
    node.store(handle, 2);
    node.wait(handle);
    EXPECT_EQ(uncached[1], 1U);
    EXPECT_EQ(cached[0], 0U);
    node.move_to_cpu(handle, true);
    EXPECT_EQ(cached[0], 2U);

    // A line that both sides write loses the GPU's part.
    node.store(handle, 3);
    node.wait(handle);
    cached[1] = 4;
    node.move_to_cpu(handle, false);
    EXPECT_EQ(uncached[0], 2U);
  });
}

TEST(Coherence, ASnoopedObjectHasOneView) {
  with_node({{"GPU", "bxt"}}, [](const Node& node) {
    const uint32_t handle = node.create();
    const uint32_t* cached = node.map(handle);
    EXPECT_EQ(node.call(DRM_IOCTL_I915_GEM_SET_CACHING, drm_i915_gem_caching{handle, I915_CACHING_CACHED}), 0);
    node.store(handle, 2);
    node.wait(handle);
    EXPECT_EQ(*cached, 2U);
  });
}

TEST(Coherence, ABatchLeftInTheCpuCacheStopsTheRun) {
  const auto rewrite_batch = [](const Node& node) {
    const uint32_t batch = node.batch();
    uint32_t* words = node.map(batch);
    node.submit({{.handle = batch}});
    words[1] = kEnd;
    node.submit({{.handle = batch}});
  };
  with_node({{"GPU", "chv"}}, rewrite_batch, 70);
  with_node({{"GPU", "chv"}, {"CLFLUSH", "1"}}, rewrite_batch);
}

TEST(Execbuffer, RefusesWhatTheKernelRefuses) {
  with_node({{"MEMORY_MB", "1"}}, [](const Node& node) {
    const uint32_t batch = node.batch();
    const uint32_t data = node.create(8192);
    const auto pinned = [&](uint64_t offset, uint64_t flags = kPinned) {
      return node.submit(
          {{.handle = data, .offset = offset, .flags = flags}, {.handle = batch, .offset = 0x2000, .flags = kPinned}});
    };
    EXPECT_EQ(pinned(0), 0);
    EXPECT_EQ(pinned(0x1000), ENOSPC);
    EXPECT_EQ(pinned(0x8010), EINVAL);
    EXPECT_EQ(pinned(0x8000'0000'0000), EINVAL);
    EXPECT_EQ(pinned(0xffff'8000'0000'0000), 0);
    EXPECT_EQ(pinned(0x1'0000'0000, EXEC_OBJECT_PINNED), EINVAL);
    EXPECT_EQ(node.submit({}), EINVAL);
    EXPECT_EQ(node.submit({{.handle = 99}}), ENOENT);
    EXPECT_EQ(node.submit({{.handle = batch}, {.handle = batch}}), EINVAL);
    EXPECT_EQ(node.submit({{.handle = batch, .alignment = 3}}), EINVAL);
    EXPECT_EQ(node.submit({{.handle = batch, .flags = EXEC_OBJECT_WRITE}}), EINVAL);
    EXPECT_EQ(node.submit({{.handle = batch}}, {.batch_len = 4}), EINVAL);
    EXPECT_EQ(node.submit({{.handle = batch}}, {.batch_start_offset = 4096}), EINVAL);
    EXPECT_EQ(node.submit({{.handle = batch}}, {.flags = I915_EXEC_BLT}), EINVAL);
    EXPECT_EQ(node.submit({{.handle = batch}}, {.flags = I915_EXEC_SECURE}), EPERM);
    EXPECT_EQ(node.submit({{.handle = batch}}, {.rsvd1 = 5}), ENOENT);
    EXPECT_EQ(node.submit({{.handle = node.create(2 << 20)}, {.handle = batch}}), ENOMEM);
  });
}

TEST(Execbuffer, RelocationsFollowAnObjectThatMoves) {
  with_node({{"GPU", "hsw"}, {"MOVE", "1"}}, [](const Node& node) {
    const uint32_t data = node.create();
    drm_i915_gem_relocation_entry relocation{
        .target_handle = data, .offset = 8, .write_domain = I915_GEM_DOMAIN_RENDER};
    Objects objects = {{.handle = data}, {node.store_batch(0, 6, Isa::Gen75), 1, address_of(&relocation)}};
    drm_i915_gem_execbuffer2 args{.flags = I915_EXEC_NO_RELOC};
    for (const uint32_t index : {1, 2}) {
      const uint64_t before = objects[0].offset;
      relocation.delta = index * 4;
      ASSERT_EQ(node.submit(objects, args), 0);
      node.wait(data);
      EXPECT_NE(objects[0].offset, before);
      EXPECT_EQ(relocation.presumed_offset, objects[0].offset);
      EXPECT_EQ(node.map(data)[index], 6U);
    }
    relocation.offset = 4094;
    EXPECT_EQ(node.submit(objects, args), EINVAL);
    relocation.target_handle = 99;
    EXPECT_EQ(node.submit(objects, args), ENOENT);
    EXPECT_EQ(node.submit({{.handle = node.create(3UL << 30)}, {.handle = node.batch()}}), ENOSPC);
  });
}

TEST(Execbuffer, TheGen7ParserDecidesWhoMayWriteRegisters) {
  with_node({{"GPU", "ivb"}}, [](const Node& node) {
    const auto read_back = [&](uint32_t also_written, uint32_t value) {
      const uint32_t data = node.create();
      const uint32_t batch = node.batch({MiLoadRegisterImm::kHeader | 3, also_written, 0, L3Control2::kOffset, value,
                                         MiStoreRegisterMem::kHeader | 1, L3Control2::kOffset, kTarget, kEnd});
      EXPECT_EQ(node.submit({{.handle = data, .offset = kTarget, .flags = kPinned}, {.handle = batch}}), 0);
      node.wait(data);
      return *node.map(data);
    };
    EXPECT_EQ(read_back(L3Control3::kOffset, 1), 1U);
    EXPECT_EQ(read_back(kGeneralPurposeRegisters, 2), 1U);
    EXPECT_EQ(node.submit({{.handle = node.batch({0, 0, kEnd})}}, {.batch_len = 8}), EINVAL);
  });
}

TEST(Fences, SignalWhenTheirBatchEnds) {
  with_node({{"DELAY_MS", "20"}}, [](const Node& node) {
    const uint32_t data = node.create();
    drm_i915_gem_exec_fence fence{.flags = I915_EXEC_FENCE_SIGNAL};
    ASSERT_EQ(drmSyncobjCreate(node.fd, 0, &fence.handle), 0);
    EXPECT_EQ(drmSyncobjWait(node.fd, &fence.handle, 1, 0, 0, nullptr), -EINVAL);
    EXPECT_EQ(drmSyncobjWait(node.fd, &fence.handle, 1, 0, DRM_SYNCOBJ_WAIT_FLAGS_WAIT_FOR_SUBMIT, nullptr), -ETIME);
    node.store(data, 1, {.num_cliprects = 1, .cliprects_ptr = address_of(&fence), .flags = I915_EXEC_FENCE_ARRAY});
    EXPECT_EQ(drmSyncobjWait(node.fd, &fence.handle, 1, INT64_MAX, 0, nullptr), 0);
    EXPECT_EQ(*node.map(data), 1U);

    drm_i915_gem_execbuffer2 args{.flags = I915_EXEC_FENCE_OUT};
    Objects objects = {{.handle = data, .offset = kTarget, .flags = kPinned}, {.handle = node.store_batch(kTarget, 2)}};
    ASSERT_EQ(node.submit(objects, args), 0);
    pollfd file{.fd = static_cast<int>(args.rsvd2 >> 32), .events = POLLIN};
    EXPECT_EQ(poll(&file, 1, -1), 1);
    EXPECT_EQ(*node.map(data), 2U);
    sync_file_info info{};
    EXPECT_EQ(ioctl(file.fd, SYNC_IOC_FILE_INFO, &info), 0);
    EXPECT_EQ(info.status, 1);
    EXPECT_EQ(node.store(data, 3, {.flags = I915_EXEC_FENCE_IN, .rsvd2 = static_cast<uint64_t>(file.fd)}), 0);
    EXPECT_EQ(node.store(data, 3, {.flags = I915_EXEC_FENCE_IN, .rsvd2 = static_cast<uint64_t>(node.fd)}), EINVAL);
  });
}

TEST(Faults, LateCompletion) {
  with_node({{"DELAY_MS", "1000000"}}, [](const Node& node) {
    const uint32_t data = node.create();
    node.store(data, 1);
    drm_i915_gem_busy busy{.handle = data};
    node.call(DRM_IOCTL_I915_GEM_BUSY, busy);
    EXPECT_EQ(busy.busy, 0x10001U);
    EXPECT_EQ(node.wait(data, 1'000'000), ETIME);
    EXPECT_EQ(*node.map(data), 0U);
  });
}

TEST(Faults, ChosenCallsFail) {
  with_node({{"FAIL", "ENOMEM:GEM_CREATE:2,EINTR:GEM_WAIT:2%,ENOSPC:*:7+"}}, [](const Node& node) {
    std::vector<int> errors;
    for (int i = 0; i < 3; ++i) errors.push_back(node.call(DRM_IOCTL_I915_GEM_CREATE, drm_i915_gem_create{.size = 1}));
    for (int i = 0; i < 9; ++i) errors.push_back(node.wait(1));
    EXPECT_EQ(errors, (std::vector{0, ENOMEM, 0, 0, EINTR, 0, EINTR, 0, EINTR, 0, EINTR, ENOSPC}));
  });
}

TEST(Faults, AnOlderKernel) {
  with_node({{"LACK", "softpin,mmap-offset,query"}}, [](const Node& node) {
    EXPECT_EQ(node.parameter(I915_PARAM_HAS_EXEC_SOFTPIN), -EINVAL);
    EXPECT_EQ(node.parameter(I915_PARAM_MMAP_GTT_VERSION), 2);
    EXPECT_EQ(node.call(DRM_IOCTL_I915_QUERY, drm_i915_query{}), EINVAL);
    EXPECT_EQ(node.store(node.create(), 1), EINVAL);
  });
}

TEST(Faults, AHangBansOnlyItsOwnContext) {
  with_node({}, [](const Node& node) {
    drm_i915_gem_context_create context{};
    ASSERT_EQ(node.call(DRM_IOCTL_I915_GEM_CONTEXT_CREATE, context), 0);
    node.call(DRM_IOCTL_I915_GEM_CONTEXT_SETPARAM,
              drm_i915_gem_context_param{.ctx_id = context.ctx_id, .param = I915_CONTEXT_PARAM_RECOVERABLE});
    const uint32_t loop = node.batch({MiBatchBufferStart::kHeader | 0x101, kTarget, 0});
    EXPECT_EQ(node.submit({{.handle = loop, .offset = kTarget, .flags = kPinned}}, {.rsvd1 = context.ctx_id}), 0);
    EXPECT_EQ(node.wait(loop), 0);
    drm_i915_reset_stats stats{.ctx_id = context.ctx_id};
    node.call(DRM_IOCTL_I915_GET_RESET_STATS, stats);
    EXPECT_EQ(stats.batch_active, 1U);
    EXPECT_EQ(node.store(node.create(), 1, {.rsvd1 = context.ctx_id}), EIO);
    EXPECT_EQ(node.store(node.create(), 1), 0);
  });
}

TEST(Faults, AnUnknownIoctlStopsTheRun) {
  with_node({}, [](const Node& node) { node.call(DRM_IOCTL_I915_GEM_PIN, drm_i915_gem_pin{}); }, 70);
}

TEST(Process, BothSidesOfAForkKeepWorking) {
  with_node({}, [](const Node& node) {
    const uint32_t shared = node.create();
    node.store(shared, 1);
    node.wait(shared);
    const auto use_gpu = [&] {
      const uint32_t own = node.create();
      EXPECT_EQ(*node.map(own), 0U);
      node.store(own, 2);
      node.wait(own);
      EXPECT_EQ(*node.map(own), 2U);
      EXPECT_EQ(*node.map(shared), 1U);
      node.call(DRM_IOCTL_GEM_CLOSE, drm_gem_close{shared});
    };
    EXPECT_EQ(in_child({}, use_gpu), 0);
    use_gpu();
  });
}

}  // namespace
}  // namespace cruller::sim
