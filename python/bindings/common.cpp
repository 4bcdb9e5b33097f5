#include "common.hpp"

#include <algorithm>
#include <cstdint>

#include <poolproof/layer.hpp>

namespace poolproof::python {
namespace {

/// Anything with `__index__` but a truth value. One past 64 bits saturates, so that the rules
/// refuse it by name.
std::optional<Index> read_integer(nb::handle object) noexcept {
  if (PyBool_Check(object.ptr())) return {};
  const auto integer = nb::steal(PyNumber_Index(object.ptr()));
  if (!integer.is_valid()) {
    PyErr_Clear();
    return {};
  }
  int overflow = 0;
  const Index value = PyLong_AsLongLongAndOverflow(integer.ptr(), &overflow);
  return overflow != 0 ? overflow * INT64_MAX : std::max(value, -INT64_MAX);
}

/// Calls `read` on the items, up to the one that makes a `Dims` truncated. False if that fails or
/// there is no sequence.
template <class Read>
bool read_items(nb::handle object, Read read) noexcept {
  if (PyUnicode_Check(object.ptr()) || PyBytes_Check(object.ptr())) return false;
  const Py_ssize_t count = PySequence_Size(object.ptr());
  bool ok = count >= 0;
  for (Py_ssize_t i = 0; ok && i < std::min<Py_ssize_t>(count, Dims::capacity + 1); ++i) {
    const auto item = nb::steal(PySequence_GetItem(object.ptr(), i));
    ok = item.is_valid() && read(item);
  }
  PyErr_Clear();
  return ok;
}

}  // namespace

nb::str text_of(std::string_view text) {
  PyObject* string =
      PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "replace");
  if (string == nullptr) throw nb::python_error();
  return nb::steal<nb::str>(string);
}

nb::object tuple_of(const Dims& values) {
  nb::list items;
  for (const Index value : values) {
    items.append(value == torch::none ? nb::none() : nb::cast(value));
  }
  return nb::tuple(items);
}

nb::object tuple_of(const ShapeRange& range) {
  nb::list items;
  for (int i = 0; i < range.min.size(); ++i) {
    const Index low = range.min[i];
    items.append(low == range.max[i] ? nb::cast(low) : tuple_of(Dims{low, range.max[i]}));
  }
  return nb::tuple(items);
}

std::optional<Dims> read_dims(nb::handle object) noexcept {
  if (const std::optional<Index> single = read_integer(object)) return Dims(*single);
  Dims values;
  const bool ok = read_items(object, [&](nb::handle item) {
    const std::optional<Index> value = item.is_none() ? torch::none : read_integer(item);
    values.push_back(value.value_or(0));
    return value.has_value();
  });
  return ok ? std::optional(values) : std::nullopt;
}

std::optional<ShapeRange> read_range(nb::handle object) noexcept {
  ShapeRange range;
  const bool ok = read_items(object, [&](nb::handle item) {
    const Dims ends =
        item.is_none() ? Dims{1, max_dynamic_extent} : read_dims(item).value_or(Dims{});
    if (ends.empty() || ends.size() > 2) return false;
    range.min.push_back(ends[0]);
    range.max.push_back(ends[ends.size() - 1]);
    return true;
  });
  return ok ? std::optional(range) : std::nullopt;
}

}  // namespace poolproof::python
