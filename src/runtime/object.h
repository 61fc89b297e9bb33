// Reference counts, and the handles by which applications know objects.
//
// A handle points to a slot in a table, never to the object. Slots are never freed, so the ICD loader can always
// read a stale handle's dispatch pointer, and they are reused late, so a stale handle is recognised as such.
#pragma once

#include <CL/cl.h>

#include <atomic>
#include <concepts>
#include <cstdint>
#include <utility>

namespace cruller::runtime {

enum class ObjectKind : uint8_t { None, Platform, Device, Context, Queue, Memory, Sampler, Program, Kernel, Event };

class Object;

struct HandleSlot {
  const void* dispatch;  // First, as cl_khr_icd requires.
  Object* object;
  std::atomic<ObjectKind> kind;
  std::atomic<uint32_t> generation;  // Rises each time the slot is given up.
  HandleSlot* next_free;
};

// Called once, before any handle is made.
void set_dispatch_table(const void* table);

// The live object of this kind that `handle` names, or null. Any value at all is safe to pass.
Object* find_object(const void* handle, ObjectKind kind);

// An object lives while the application or a Ref holds it, and its handle is valid for as long.
class Object {
 public:
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;

  void add_reference() { references_.fetch_add(1, std::memory_order_relaxed); }
  void drop_reference() {
    if (references_.fetch_sub(1, std::memory_order_acq_rel) == 1) destroy();
  }

  // The application's references. release() is false if it holds none.
  void retain();
  bool release();
  cl_uint reference_count() const { return application_references_.load(std::memory_order_relaxed); }

 protected:
  Object() = default;
  virtual ~Object();

  // Runs when the application gives up its last reference.
  virtual void on_last_release() noexcept {}

  // Made on first use, since most events never need one.
  HandleSlot* slot(ObjectKind kind) { return slot_ ? slot_ : make_slot(kind); }

 private:
  HandleSlot* make_slot(ObjectKind kind);
  void destroy();

  std::atomic<uint32_t> references_{0};  // One for each Ref, and one for all of the application's.
  std::atomic<uint32_t> application_references_{0};
  HandleSlot* slot_ = nullptr;
};

// The base of each API type: `class Sampler : public ApiObject<cl_sampler, ObjectKind::Sampler, CL_INVALID_SAMPLER>`.
template <typename HandleType, ObjectKind Kind, cl_int InvalidCode>
class ApiObject : public Object {
 public:
  using Handle = HandleType;
  static constexpr ObjectKind kKind = Kind;
  static constexpr cl_int kInvalidCode = InvalidCode;

  Handle handle() { return reinterpret_cast<Handle>(slot(Kind)); }
};

// The driver's own hold on an object.
template <typename T>
class Ref {
 public:
  Ref() = default;
  Ref(T* object) : object_(object) {
    if (object_) object_->add_reference();
  }
  Ref(T& object) : Ref(&object) {}
  Ref(const Ref& other) : Ref(other.object_) {}
  Ref(Ref&& other) noexcept : object_(std::exchange(other.object_, nullptr)) {}
  template <std::derived_from<T> U>
  Ref(const Ref<U>& other) : Ref(other.get()) {}
  ~Ref() {
    if (object_) object_->drop_reference();
  }
  Ref& operator=(Ref other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }

  T* get() const { return object_; }
  T* operator->() const { return object_; }
  T& operator*() const { return *object_; }
  explicit operator bool() const { return object_ != nullptr; }

 private:
  T* object_ = nullptr;
};

template <typename T>
Ref(T&) -> Ref<T>;

// Remembers an object that has a handle, without keeping it alive.
template <typename T>
class WeakRef {
 public:
  WeakRef() = default;
  explicit WeakRef(T& object)
      : slot_(reinterpret_cast<const HandleSlot*>(object.handle())), generation_(slot_->generation) {}

  explicit operator bool() const { return slot_ != nullptr; }
  // Null once the object is gone.
  T* get() const { return slot_->generation == generation_ ? static_cast<T*>(slot_->object) : nullptr; }

 private:
  const HandleSlot* slot_ = nullptr;
  uint32_t generation_ = 0;
};

template <typename T, typename... Args>
Ref<T> make_ref(Args&&... args) {
  return Ref<T>(new T(std::forward<Args>(args)...));
}

}  // namespace cruller::runtime
