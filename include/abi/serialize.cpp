// A structure is a FlatBuffers table whose field ids follow its members' order. Driving the
// library from the structures, not from a schema, keeps each of them declared once.
//
// StoredProgram, Unit and UnitOptions are in users' files: their members may only be appended to.
#include "abi/serialize.h"

#include <flatbuffers/flatbuffers.h>

#include <algorithm>
#include <concepts>
#include <stdexcept>
#include <tuple>
#include <type_traits>

#include "abi/binary.h"
#include "abi/limits.h"
#include "abi/protocol.h"

namespace cruller::abi {
namespace {

namespace fb = flatbuffers;

template <typename T, typename U>
concept Is = std::same_as<std::remove_const_t<T>, U>;

auto members(Is<Argument> auto& x) {
  return std::tie(x.kind, x.size, x.alignment, x.image_type, x.access, x.is_const, x.is_restrict, x.is_volatile,
                  x.may_write, x.name, x.type_name);
}
auto members(Is<Constant> auto& x) { return std::tie(x.kind, x.index, x.source_offset, x.size, x.offset); }
auto members(Is<Surface> auto& x) { return std::tie(x.kind, x.argument); }
auto members(Is<Sampler> auto& x) { return std::tie(x.is_argument, x.value); }
auto members(Is<Code> auto& x) {
  return std::tie(x.bytes, x.simd_width, x.local_id_dimensions, x.scratch_bytes, x.uses_barrier, x.instructions,
                  x.registers, x.spills);
}
auto members(Is<Kernel> auto& x) {
  return std::tie(x.name, x.attributes, x.arguments, x.constants, x.surfaces, x.samplers, x.constant_bytes,
                  x.local_bytes, x.private_bytes, x.required_local_size, x.required_simd_width, x.required_sub_groups,
                  x.needs_uniform_groups, x.observes_groups, x.uses_printf, x.uses_stateless, x.code);
}
auto members(Is<ProgramData> auto& x) { return std::tie(x.initial_bytes, x.size, x.variable_bytes, x.self_pointers); }
auto members(Is<PrintfArgument> auto& x) { return std::tie(x.kind, x.element_bytes, x.lanes, x.literal); }
auto members(Is<PrintfCall> auto& x) { return std::tie(x.format, x.arguments); }
auto members(Is<Executable> auto& x) { return std::tie(x.kernels, x.data, x.printf_calls); }
auto members(Is<UnitOptions> auto& x) {
  return std::tie(x.disable_optimizations, x.fast_math, x.denormals_are_zero, x.correctly_rounded_divide,
                  x.ignores_link_options);
}
auto members(Is<Unit> auto& x) { return std::tie(x.name, x.bitcode, x.options); }
auto members(Is<Program> auto& x) { return std::tie(x.kind, x.units, x.gpu, x.executable); }
auto members(Is<StoredProgram> auto& x) { return std::tie(x.kind, x.units, x.gpu, x.compiler_id, x.executable); }
auto members(Is<SourceFile> auto& x) { return std::tie(x.name, x.text); }
auto members(Is<Source> auto& x) { return std::tie(x.file, x.headers, x.clang_arguments, x.options, x.language); }
auto members(Is<CodeOptions> auto& x) { return std::tie(x.all_stateless, x.simd_width, x.force_spills, x.verify); }
auto members(Is<Request> auto& x) {
  return std::tie(x.compiler_id, x.kind, x.source, x.units, x.gpu, x.code, x.listing, x.known_simd_widths);
}
auto members(Is<Dependency> auto& x) { return std::tie(x.path, x.state, x.digest); }
auto members(Is<Response> auto& x) { return std::tie(x.program, x.log, x.listing, x.dependencies, x.is_repeatable); }

struct AnyMember {
  template <typename T>
  operator T() const;
  template <typename T>
  operator std::optional<T>() const;
};

template <typename T, size_t... kIndex>
constexpr bool takes_initializers(std::index_sequence<kIndex...>) {
  return requires { T{(void(kIndex), AnyMember{})...}; };
}

// Calls visit(member, slot) for each member of a structure.
template <typename T, typename Visit>
void for_each_member(T& value, Visit visit) {
  constexpr size_t kCount = std::tuple_size_v<decltype(members(value))>;
  static_assert(!takes_initializers<std::remove_const_t<T>>(std::make_index_sequence<kCount + 1>()),
                "this structure has gained a member: add it to its members() above");
  fb::voffset_t id = 0;
  std::apply([&](auto&... member) { (visit(member, fb::FieldIndexToOffset(id++)), ...); }, members(value));
}

template <typename T>
concept Scalar = std::is_integral_v<T> || std::is_enum_v<T>;
template <typename T>
concept Sequence = requires(T& x) { x.data(); };
template <typename T>
concept Optional = requires(T& x) { x.has_value(); };

// Flags and enumerations are one byte on the wire.
template <Scalar T>
using Wire = std::conditional_t<sizeof(T) == 1, uint8_t, T>;

class Writer {
 public:
  template <typename T>
  std::string finish(const T& root) {
    builder_.Finish(write(root));
    return {reinterpret_cast<const char*>(builder_.GetBufferPointer()), builder_.GetSize()};
  }

 private:
  template <typename T>
  fb::Offset<void> write(const T& value) {
    if constexpr (Scalar<T>) {
      return 0;
    } else if constexpr (Optional<T>) {
      return value ? write(*value) : 0;
    } else if constexpr (!Sequence<T>) {
      return write_table(value);
    } else if constexpr (Scalar<typename T::value_type>) {
      using Element = Wire<typename T::value_type>;
      // The library does not check its own limit of 2 GiB.
      if (builder_.GetSize() + value.size() * sizeof(Element) > kMaxMessageBytes) {
        throw std::length_error("the program is too large to store");
      }
      if (value.empty()) return 0;
      return builder_.CreateVector(reinterpret_cast<const Element*>(value.data()), value.size()).Union();
    } else {
      std::vector<fb::Offset<void>> elements;
      for (const auto& element : value) {
        const fb::Offset<void> offset = write(element);
        elements.push_back(offset.IsNull() ? builder_.CreateVector(std::vector<uint8_t>()).Union() : offset);
      }
      return builder_.CreateVector(elements).Union();
    }
  }

  template <typename T>
  fb::Offset<void> write_table(const T& value) {
    std::vector<fb::Offset<void>> children;
    for_each_member(value, [&](const auto& member, fb::voffset_t) { children.push_back(write(member)); });
    const fb::uoffset_t start = builder_.StartTable();
    auto child = children.begin();
    for_each_member(value, [&]<typename M>(const M& member, fb::voffset_t slot) {
      if constexpr (Scalar<M>) builder_.AddElement<Wire<M>>(slot, static_cast<Wire<M>>(member), 0);
      builder_.AddOffset(slot, *child++);
    });
    return builder_.EndTable(start);
  }

  fb::FlatBufferBuilder builder_;
};

class Reader {
 public:
  // `bytes` is aligned to 8.
  explicit Reader(std::string_view bytes)
      : start_(reinterpret_cast<const uint8_t*>(bytes.data())),
        verifier_(start_, bytes.size(), /*max_depth=*/16, /*max_tables=*/bytes.size()),
        unread_bytes_(bytes.size()) {}

  // Reads what the offset stored at `position` points to.
  template <typename T>
  bool follow(size_t position, T& value) {
    const fb::uoffset_t offset = verifier_.VerifyOffset(position);
    return offset != 0 && read(start_ + position + offset, value);
  }

 private:
  template <typename T>
  bool read(const uint8_t* at, T& value) {
    if constexpr (Optional<T>) {
      return read(at, value.emplace());
    } else if constexpr (Sequence<T>) {
      return read_sequence(at, value);
    } else {
      if (!verifier_.VerifyTableStart(at)) return false;
      const auto& table = *reinterpret_cast<const fb::Table*>(at);
      bool ok = true;
      for_each_member(value, [&](auto& member, fb::voffset_t slot) { ok = ok && read_member(table, slot, member); });
      return ok && verifier_.EndTable();
    }
  }

  template <typename T>
  bool read_member(const fb::Table& table, fb::voffset_t slot, T& member) {
    if constexpr (Scalar<T>) {
      if (!table.VerifyField<Wire<T>>(verifier_, slot, sizeof(T))) return false;
      member = static_cast<T>(table.GetField<Wire<T>>(slot, 0));
      return true;
    } else {
      if constexpr (requires { member.clear(); }) member.clear();
      const uint8_t* field = table.GetAddressOf(slot);
      return !field || follow(field - start_, member);
    }
  }

  template <typename T>
  bool read_sequence(const uint8_t* at, T& value) {
    using Element = typename T::value_type;
    constexpr size_t kElementBytes = Scalar<Element> ? sizeof(Element) : sizeof(fb::uoffset_t);
    if (!verifier_.VerifyVectorOrString(at, kElementBytes)) return false;
    const size_t count = fb::ReadScalar<fb::uoffset_t>(at);
    const uint8_t* elements = at + sizeof(fb::uoffset_t);
    // Offsets that share a target could otherwise make a small input decode to a huge value.
    if (count * kElementBytes > unread_bytes_) return false;
    unread_bytes_ -= count * kElementBytes;

    if constexpr (Scalar<Element>) {
      if constexpr (requires { value.resize(count); }) value.resize(count);
      if (value.size() != count) return false;
      std::copy_n(elements, count * kElementBytes, reinterpret_cast<uint8_t*>(value.data()));
    } else {
      for (size_t i = 0; i < count; ++i) {
        if (!follow(elements - start_ + i * kElementBytes, value.emplace_back())) return false;
      }
    }
    return true;
  }

  const uint8_t* start_;
  fb::Verifier verifier_;
  size_t unread_bytes_;
};

}  // namespace

template <typename T>
std::string serialize(const T& value) {
  return Writer().finish(value);
}

template <typename T>
std::optional<T> deserialize(std::string_view bytes) {
  if (bytes.size() > kMaxMessageBytes) return std::nullopt;
  std::string aligned;
  if (reinterpret_cast<uintptr_t>(bytes.data()) % alignof(uint64_t) != 0) bytes = aligned.assign(bytes);
  T value;
  if (!Reader(bytes).follow(0, value)) return std::nullopt;
  return value;
}

template std::string serialize(const Request&);
template std::string serialize(const Response&);
template std::string serialize(const Executable&);
template std::string serialize(const Kernel&);
template std::string serialize(const StoredProgram&);
template std::optional<Request> deserialize(std::string_view);
template std::optional<Response> deserialize(std::string_view);
template std::optional<Executable> deserialize(std::string_view);
template std::optional<Kernel> deserialize(std::string_view);
template std::optional<StoredProgram> deserialize(std::string_view);

}  // namespace cruller::abi
