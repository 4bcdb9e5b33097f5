// What every binding shares: conversions for poolproof's small values.
//
// A failed `Result` needs no handling: reading its value raises `poolproof.Error` in Python.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include <poolproof/cause.hpp>
#include <poolproof/dims.hpp>
#include <poolproof/format.hpp>
#include <poolproof/result.hpp>

namespace poolproof::python {

namespace nb = nanobind;
using namespace nb::literals;

/// Raises `poolproof.Error`.
[[noreturn]] inline void raise(const Error& error) { throw BadResult(error); }

/// A Python string. Bytes that are not UTF-8, as at the end of a shortened message, become U+FFFD.
[[nodiscard]] nb::str text_of(std::string_view text);

/// A tuple of integers, with `None` for `torch::none`.
[[nodiscard]] nb::object tuple_of(const Dims& values);

/// A tuple with an integer for each fixed axis and `(min, max)` for the others.
[[nodiscard]] nb::object tuple_of(const ShapeRange& range);

/// Reads one integer, or a sequence of integers and `None`. Nothing if it is neither.
[[nodiscard]] std::optional<Dims> read_dims(nb::handle object) noexcept;

/// Reads a sequence of integers, `(min, max)` pairs and `None`, which stands for `?`.
[[nodiscard]] std::optional<ShapeRange> read_range(nb::handle object) noexcept;

/// An enumeration that reaches Python as the string that its `name` function gives.
template <class Enum>
concept NamedEnum = std::is_enum_v<Enum> && requires(Enum value) {
  { name(value) } -> std::same_as<std::string_view>;
};

/// `name`, for nanobind's namespace, where that word is taken.
[[nodiscard]] std::string_view spelling(NamedEnum auto value) { return name(value); }

}  // namespace poolproof::python

// NOLINTBEGIN(readability-identifier-naming): the names are nanobind's.
namespace nanobind::detail {

/// Only element types and layouts are also read from Python.
template <poolproof::python::NamedEnum Enum>
struct type_caster<Enum, enable_if_t<std::is_enum_v<Enum>>> {
  NB_TYPE_CASTER(Enum, const_name("str"))

  bool from_python(handle object, std::uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    constexpr bool is_dtype = std::same_as<Enum, poolproof::DType>;
    static_assert(is_dtype || std::same_as<Enum, poolproof::Layout>);
    std::string_view text;
    if (!try_cast(object, text, false)) return false;
    for (std::size_t i = 0; i < (is_dtype ? std::size(poolproof::all_dtypes) : 2); ++i) {
      value = static_cast<Enum>(i);
      if (poolproof::python::spelling(value) == text) return true;
    }
    return false;
  }

  static handle from_cpp(Enum from, rv_policy /*policy*/, cleanup_list* /*cleanup*/) {
    return poolproof::python::text_of(poolproof::python::spelling(from)).release();
  }
};

template <>
struct type_caster<poolproof::Dims> {
  NB_TYPE_CASTER(poolproof::Dims,
                 io_name("int | collections.abc.Sequence[int | None]", "tuple[int, ...]"))

  bool from_python(handle object, std::uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    const std::optional<Value> read = poolproof::python::read_dims(object);
    value = read.value_or(Value{});
    return read.has_value();
  }

  static handle from_cpp(const Value& from, rv_policy /*policy*/, cleanup_list* /*cleanup*/) {
    return poolproof::python::tuple_of(from).release();
  }
};

template <>
struct type_caster<poolproof::ShapeRange> {
  NB_TYPE_CASTER(poolproof::ShapeRange,
                 io_name("collections.abc.Sequence[int | tuple[int, int] | None]",
                         "tuple[int | tuple[int, int], ...]"))

  bool from_python(handle object, std::uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    const std::optional<Value> read = poolproof::python::read_range(object);
    value = read.value_or(Value{});
    return read.has_value();
  }

  static handle from_cpp(const Value& from, rv_policy /*policy*/, cleanup_list* /*cleanup*/) {
    return poolproof::python::tuple_of(from).release();
  }
};

}  // namespace nanobind::detail
// NOLINTEND(readability-identifier-naming)
