// Tensors as plain lists of doubles in N, C, spatial order, which hold every value of the suite
// exactly. Grading works on these, so it is written once for all types and layouts.
#pragma once

#include <vector>

#include <poolproof/tensor.hpp>

#include "conformance/catalogue.hpp"

namespace poolproof::conformance::internal {

using Cells = std::vector<double>;

/// What a layer reads. `weight` and `bias` are empty where it has none.
struct Operands {
  Cells input;
  Cells weight;
  Cells bias;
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

/// The data of a case, which follows from its name.
[[nodiscard]] Operands operands_of(const Recipe& recipe);

[[nodiscard]] Cells cells_of(const Tensor& tensor);

/// Requires one cell per element, within the range of an integer type.
[[nodiscard]] Tensor tensor_of(const Cells& cells, const Shape& shape, Format format);

}  // namespace poolproof::conformance::internal
