#include "array.hpp"

#include <cstdint>
#include <cstring>
#include <utility>

#include <nanobind/ndarray.h>

#include <poolproof/core/checks.hpp>

namespace poolproof::python {
namespace {

nb::module_ numpy() { return nb::module_::import_("numpy"); }

nb::object numpy_dtype(DType dtype) {
  if (dtype == DType::bfloat16) return nb::module_::import_("ml_dtypes").attr("bfloat16");
  return nb::cast(dtype);
}

Error unsupported_type(std::string_view argument, std::string_view type) {
  return Error::unsupported(
      {argument}, " has the element type ", type,
      ", but poolproof takes float32, float64, float16, bfloat16, int64, int8 and uint8");
}

/// NumPy has no bfloat16 of its own, so such a tensor crosses as 16-bit integers.
nb::object from_dlpack(nb::handle tensor, std::string_view argument) {
  nb::ndarray<nb::ro> source;
  if (!nb::try_cast(tensor, source, false) || source.device_type() != nb::device::cpu::value) {
    raise(Error::unsupported({argument}, " is not a dense tensor in the CPU's memory"));
  }
  const bool is_bfloat16 =
      source.dtype().code == static_cast<std::uint8_t>(nb::dlpack::dtype_code::Bfloat);
  // NumPy would fail on complex halves, and on the later codes: floats of 8 bits and fewer.
  if (source.dtype().code >= static_cast<std::uint8_t>(nb::dlpack::dtype_code::Complex) &&
      source.dtype().code != static_cast<std::uint8_t>(nb::dlpack::dtype_code::Bool))
    raise(unsupported_type(argument, nb::repr(tensor.attr("dtype")).c_str()));
  if (!is_bfloat16) return numpy().attr("from_dlpack")(tensor);
  if (source.ndim() > Dims::capacity) raise(Error::unsupported({argument}, " has too many axes"));
  std::size_t shape[Dims::capacity] = {};
  for (std::size_t i = 0; i < source.ndim(); ++i) shape[i] = source.shape(i);
  const nb::capsule owner(new nb::ndarray<nb::ro>(source), [](void* kept) noexcept {
    delete static_cast<nb::ndarray<nb::ro>*>(kept);
  });
  nb::ndarray<nb::numpy, const std::uint16_t> bits(static_cast<const std::uint16_t*>(source.data()),
                                                   source.ndim(), shape, owner,
                                                   source.stride_ptr());
  return bits.cast().attr("view")(numpy_dtype(DType::bfloat16));
}

DType element_type(nb::handle array, std::string_view argument) {
  const nb::object name = array.attr("dtype").attr("type").attr("__name__");
  DType dtype{};
  if (nb::try_cast(name, dtype)) return dtype;
  // On some systems long and long long are two types with one name, which is slower to get.
  const nb::object canonical = array.attr("dtype").attr("name");
  if (nb::try_cast(canonical, dtype)) return dtype;
  raise(unsupported_type(argument, nb::cast<std::string_view>(canonical)));
}

/// The axes from the slowest in memory to the fastest.
Dims memory_order(int rank, Layout layout) {
  const bool moves_channels = layout == Layout::channels_last && rank > 2;
  Dims order;
  for (int i = 0; i < rank; ++i) {
    if (i != 1 || !moves_channels) order.push_back(i);
  }
  if (moves_channels) order.push_back(1);
  return order;
}

/// Takes an array with its axes in `order` back to N, C, spatial order.
nb::object restore_axes(nb::handle stored, const Dims& order) {
  Dims inverse = order;
  for (int i = 0; i < order.size(); ++i) inverse[static_cast<int>(order[i])] = i;
  return stored.attr("transpose")(inverse);
}

/// PyTorch looks at the order of the strides, not at whether the tensor is dense. Where sizes of 1
/// leave that order open, the strides of those axes still decide.
Layout layout_of(const Shape& shape, const Dims& strides) {
  const Dims order = memory_order(shape.size(), Layout::channels_last);
  Index least = strides[1];
  if (least <= 0) return Layout::contiguous;
  for (int i = order.size() - 1; i >= 0; --i) {
    const int axis = static_cast<int>(order[i]);
    const bool only_batch_left = axis == 0 && least == strides[1];
    if (shape[axis] == 0 || strides[axis] < least || only_batch_left) return Layout::contiguous;
    if (__builtin_mul_overflow(strides[axis], shape[axis], &least)) return Layout::contiguous;
  }
  return Layout::channels_last;
}

}  // namespace

nb::object as_numpy(nb::handle object, std::string_view argument) {
  if (nb::isinstance(object, numpy().attr("ndarray")) || !nb::hasattr(object, "__dlpack__")) {
    return numpy().attr("asarray")(object);
  }
  // A PyTorch tensor refuses DLPack while autograd tracks it, and DLPack drops a pending negation.
  auto tensor = nb::borrow(object);
  for (const char* method : {"detach", "resolve_neg"}) {
    if (nb::hasattr(tensor, method)) tensor = tensor.attr(method)();
  }
  return from_dlpack(tensor, argument);
}

Array::Array(nb::object array, Format format)
    : object_(std::move(array)), shape_(nb::cast<Shape>(object_.attr("shape"))), format_(format) {
  const nb::object address = object_.attr("__array_interface__")["data"][0];
  view_ = View(PyLong_AsVoidPtr(address.ptr()), element_count(shape_), format.dtype);
}

Array Array::read(nb::handle object, std::string_view argument, Layout layout) {
  const nb::object array = as_numpy(object, argument);
  const DType dtype = element_type(array, argument);
  if (const auto rank = nb::cast<int>(array.attr("ndim")); rank > Dims::capacity) {
    raise(
        Error::unsupported({argument}, " has ", rank, " axes, but the limit is ", Dims::capacity));
  }
  const auto shape = nb::cast<Shape>(array.attr("shape"));
  detail::check_shape(argument, shape).value();
  const Dims order = memory_order(shape.size(), layout);
  const nb::object stored = array.attr("transpose")(order);
  const nb::object flags = stored.attr("flags");
  if (nb::cast<bool>(flags.attr("c_contiguous")) && nb::cast<bool>(flags.attr("aligned")) &&
      nb::cast<bool>(array.attr("dtype").attr("isnative"))) {
    return {array, {dtype, layout}};
  }
  return {restore_axes(stored.attr("astype")(numpy_dtype(dtype), "C"), order), {dtype, layout}};
}

Array Array::read_in_own_layout(nb::handle object, std::string_view argument, int batched_rank) {
  const nb::object array = as_numpy(object, argument);
  const auto shape = nb::cast<Shape>(array.attr("shape"));
  if (shape.size() != batched_rank || batched_rank < 3) return read(array, argument);
  return read(array, argument, layout_of(shape, nb::cast<Dims>(array.attr("strides"))));
}

bool has_adjacent_channels(nb::handle object, std::string_view argument, int spatial_rank,
                           bool must_be_dense) {
  const nb::object array = as_numpy(object, argument);
  const auto shape = nb::cast<Shape>(array.attr("shape"));
  const auto strides = nb::cast<Dims>(array.attr("strides"));
  const int channels = shape.size() - spatial_rank - 1;
  if (shape[channels] < 2 || strides[channels] != nb::cast<Index>(array.attr("itemsize")))
    return false;
  for (int i = channels + 1; i < shape.size(); ++i) {
    if (shape[i] > 1 && strides[i] <= strides[channels]) return false;
  }
  const auto is_dense = [](const nb::object& a) {
    return nb::cast<bool>(a.attr("flags").attr("c_contiguous"));
  };
  return !is_dense(array) &&
         (!must_be_dense || is_dense(numpy().attr("moveaxis")(array, channels, -1)));
}

Array Array::empty(const Shape& shape, Format format) {
  detail::check_shape("output", shape).value();
  const Dims order = memory_order(shape.size(), format.layout);
  Shape stored;
  for (const Index axis : order) stored.push_back(shape[static_cast<int>(axis)]);
  const nb::object array = numpy().attr("empty")(stored, numpy_dtype(format.dtype));
  return {format.layout == Layout::contiguous ? array : restore_axes(array, order), format};
}

Array Array::copy_of(ConstView elements, const Shape& shape, Layout layout) {
  Array array = empty(shape, {elements.dtype(), layout});
  if (elements.size() != array.view_.size()) {
    raise(
        Error::invalid({"shape"}, " is ", shape, ", but there are ", elements.size(), " elements"));
  }
  if (elements.size() > 0) {
    std::memcpy(array.view_.data(), elements.data(),
                static_cast<std::size_t>(elements.size() * element_size(elements.dtype())));
  }
  return array;
}

}  // namespace poolproof::python
