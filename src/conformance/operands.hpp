// Tensors as plain lists of doubles in N, C, spatial order, which hold every value of the suite
// exactly. Grading works on these, so it is written once for all types and layouts.
#pragma once

#include <vector>

#include <poolproof/tensor.hpp>

namespace poolproof::conformance::internal {

using Cells = std::vector<double>;

/// What a layer reads. Parts that it does not have are empty.
struct Operands {
  Cells input;
  Cells weight;
  Cells bias;
  Cells indices;
};

/// What a layer writes. Parts that were not given are empty.
struct Output {
  Shape shape;
  Cells values{};
  Cells indices{};
};

/// The limits of a floating-point type.
struct Precision {
  int digits;
  double smallest_normal;
  double largest;

  /// The largest relative error of one rounding.
  [[nodiscard]] double roundoff() const;
};

[[nodiscard]] Precision precision_of(DType dtype);

[[nodiscard]] Cells cells_of(const Tensor& tensor);

/// Requires a dense view with one element per cell.
[[nodiscard]] Cells cells_of(ConstView view, const Shape& shape, Layout layout);

/// Requires one cell per element, within the range of an integer type. 16-bit types are rounded
/// by way of float32.
[[nodiscard]] Tensor tensor_of(const Cells& cells, const Shape& shape, Format format);

}  // namespace poolproof::conformance::internal
