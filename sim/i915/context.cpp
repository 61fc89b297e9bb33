// Contexts and address spaces: gem/i915_gem_context.c.
#include "sim/i915/handlers.h"

namespace cruller::sim::i915 {
namespace {

void set_engines(Context& context, const drm_i915_gem_context_param& args) {
  constexpr uint32_t kHeader = sizeof(i915_context_param_engines);
  constexpr uint32_t kEntry = sizeof(i915_engine_class_instance);
  require(args.size >= kHeader && (args.size - kHeader) % kEntry == 0, EINVAL, "size");
  const unsigned count = (args.size - kHeader) / kEntry;
  require(count <= I915_EXEC_RING_MASK + 1, EINVAL, "too many engines");
  const auto& map = *user_pointer<i915_context_param_engines>(args.value);
  require(map.extensions == 0, EINVAL, "extensions");
  for (unsigned i = 0; i < count; ++i) {
    require(map.engines[i].engine_class == I915_ENGINE_CLASS_RENDER && map.engines[i].engine_instance == 0, ENOENT,
            "no such engine");
  }
  context.engine_count = count;
}

void set_parameter(Call& call, Context& context, const drm_i915_gem_context_param& args) {
  if (args.param == I915_CONTEXT_PARAM_ENGINES && call.has(Feature::Engines)) return set_engines(context, args);
  require(args.param != I915_CONTEXT_PARAM_SSEU, ENODEV, "slices cannot be switched off");
  require(args.size == 0, EINVAL, "size");
  switch (args.param) {
    case I915_CONTEXT_PARAM_NO_ERROR_CAPTURE: context.no_error_capture = args.value != 0; break;
    case I915_CONTEXT_PARAM_BANNABLE: require(args.value != 0, EPERM, "needs CAP_SYS_ADMIN"); break;
    case I915_CONTEXT_PARAM_RECOVERABLE:
      require(call.has(Feature::ContextRecoverable), EINVAL, "this kernel lacks it");
      context.recoverable = args.value != 0;
      break;
    case I915_CONTEXT_PARAM_PERSISTENCE:
      require(args.value != 0 || call.machine().isa > hw::Isa::Gen8, ENODEV, "no preemption");
      context.persistent = args.value != 0;
      break;
    case I915_CONTEXT_PARAM_PRIORITY: {
      const auto priority = static_cast<int64_t>(args.value);
      require(call.has(Feature::Scheduler) && !call.machine().is_gen7(), ENODEV, "no scheduler");
      require(priority >= I915_CONTEXT_MIN_USER_PRIORITY && priority <= I915_CONTEXT_MAX_USER_PRIORITY, EINVAL,
              "range");
      require(priority <= I915_CONTEXT_DEFAULT_PRIORITY, EPERM, "needs CAP_SYS_NICE");
      context.priority = priority;
      break;
    }
    case I915_CONTEXT_PARAM_VM:
      require(call.has(Feature::Vm), EINVAL, "this kernel lacks it");
      require(!call.machine().is_gen7(), ENODEV, "one address space for all");
      call.file.vms.get(args.value);
      break;
    default: throw Refusal{EINVAL, "unknown parameter"};
  }
}

uint32_t new_vm(Call& call) {
  require(call.has(Feature::Vm), EINVAL, "this kernel lacks it");
  require(!call.machine().is_gen7(), ENODEV, "one address space for all");
  return call.file.vms.add(std::make_shared<Vm>());
}

}  // namespace

void context_create(Call& call, drm_i915_gem_context_create_ext& args) {
  require((args.flags & I915_CONTEXT_CREATE_FLAGS_UNKNOWN) == 0, EINVAL, "flags");
  require(args.flags == 0 || call.has(Feature::ContextCreateExt), EINVAL, "this kernel lacks it");
  auto context = std::make_shared<Context>();
  for (uint64_t next = (args.flags & I915_CONTEXT_CREATE_FLAGS_USE_EXTENSIONS) != 0 ? args.extensions : 0; next != 0;) {
    const auto& extension = *user_pointer<drm_i915_gem_context_create_ext_setparam>(next);
    require(extension.base.name == I915_CONTEXT_CREATE_EXT_SETPARAM && extension.param.ctx_id == 0, EINVAL,
            "unknown extension");
    set_parameter(call, *context, extension.param);
    next = extension.base.next_extension;
  }
  args.ctx_id = call.file.contexts.add(std::move(context));
}

void context_destroy(Call& call, drm_i915_gem_context_destroy& args) {
  require(args.pad == 0, EINVAL, "padding");
  // The queued work of a context that is not persistent dies with it.
  const auto context = call.file.contexts.get(args.ctx_id);
  context->banned |= !context->persistent;
  call.file.contexts.remove(args.ctx_id);
}

void context_getparam(Call& call, drm_i915_gem_context_param& args) {
  const auto context = call.file.context(args.ctx_id);
  switch (args.param) {
    case I915_CONTEXT_PARAM_GTT_SIZE:
      require(call.has(Feature::GttSize), EINVAL, "this kernel lacks it");
      args.value = call.machine().address_space_bytes();
      break;
    case I915_CONTEXT_PARAM_NO_ERROR_CAPTURE: args.value = context->no_error_capture; break;
    case I915_CONTEXT_PARAM_BANNABLE: args.value = 1; break;
    case I915_CONTEXT_PARAM_RECOVERABLE:
      require(call.has(Feature::ContextRecoverable), EINVAL, "this kernel lacks it");
      args.value = context->recoverable;
      break;
    case I915_CONTEXT_PARAM_PERSISTENCE: args.value = context->persistent; break;
    case I915_CONTEXT_PARAM_PRIORITY: args.value = context->priority; break;
    case I915_CONTEXT_PARAM_VM: args.value = new_vm(call); break;
    default: throw Refusal{EINVAL, "unknown parameter"};
  }
  args.size = 0;
}

void context_setparam(Call& call, drm_i915_gem_context_param& args) {
  set_parameter(call, *call.file.context(args.ctx_id), args);
}

// Each reset is of one engine, and spares other contexts. Only an administrator is told the GPU's own count.
void get_reset_stats(Call& call, drm_i915_reset_stats& args) {
  require(args.flags == 0 && args.pad == 0, EINVAL, "flags");
  args.batch_active = call.file.context(args.ctx_id)->hangs.size();
  args.reset_count = args.batch_pending = 0;
}

void vm_create(Call& call, drm_i915_gem_vm_control& args) {
  require(args.flags == 0 && args.extensions == 0, EINVAL, "flags");
  args.vm_id = new_vm(call);
}

void vm_destroy(Call& call, drm_i915_gem_vm_control& args) {
  require(args.flags == 0 && args.extensions == 0, EINVAL, "flags");
  call.file.vms.remove(args.vm_id);
}

}  // namespace cruller::sim::i915
