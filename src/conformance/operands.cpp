#include "conformance/operands.hpp"

#include <cfloat>
#include <cmath>
#include <type_traits>

#include <poolproof/core/elements.hpp>

namespace poolproof::conformance::internal {
namespace {

/// Calls `visit(cell, element)`: each position in N, C, spatial order, and the same in memory.
template <class Visit>
void for_each_element(const Shape& shape, Index size, Layout layout, const Visit& visit) {
  if (layout == Layout::contiguous || shape.size() < 3 || size == 0) {
    for (Index i = 0; i < size; ++i) visit(static_cast<std::size_t>(i), i);
    return;
  }
  const Index image = size / shape[0];
  const Index plane = image / shape[1];
  std::size_t cell = 0;
  for (Index first = 0; first < size; first += image) {
    for (Index channel = 0; channel < shape[1]; ++channel) {
      for (Index i = 0; i < plane; ++i) visit(cell++, first + i * shape[1] + channel);
    }
  }
}

}  // namespace

double Precision::roundoff() const { return std::ldexp(1.0, -digits); }

Precision precision_of(DType dtype) {
  if (dtype == DType::float16) return {11, 0x1p-14, 65504};
  if (dtype == DType::bfloat16) return {8, FLT_MIN, 0x1.fep127};
  if (dtype == DType::float32) return {FLT_MANT_DIG, FLT_MIN, FLT_MAX};
  return {DBL_MANT_DIG, DBL_MIN, DBL_MAX};
}

Cells cells_of(const Tensor& tensor) {
  return cells_of(tensor.view(), tensor.shape(), tensor.format().layout);
}

Cells cells_of(ConstView view, const Shape& shape, Layout layout) {
  Cells cells(static_cast<std::size_t>(view.size()));
  detail::with_element_type(view.dtype(), [&]<class T>(std::type_identity<T>) {
    const T* elements = view.as<T>();
    for_each_element(shape, view.size(), layout, [&](std::size_t cell, Index element) {
      cells[cell] = static_cast<double>(static_cast<detail::Wide<T>>(elements[element]));
    });
  });
  return cells;
}

Tensor tensor_of(const Cells& cells, const Shape& shape, Format format) {
  Tensor tensor = Tensor::zeros(shape, format).value();
  detail::with_element_type(format.dtype, [&]<class T>(std::type_identity<T>) {
    T* elements = tensor.view().as<T>();
    for_each_element(shape, tensor.size(), format.layout, [&](std::size_t cell, Index element) {
      elements[element] = static_cast<T>(static_cast<detail::Wide<T>>(cells[cell]));
    });
  });
  return tensor;
}

}  // namespace poolproof::conformance::internal
