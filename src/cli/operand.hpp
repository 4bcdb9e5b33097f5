// A tensor on the command line: a .npy file, or a shape that stands for 1, 2, 3, ...
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <poolproof/tensor.hpp>

namespace poolproof::cli {

class Operand {
 public:
  explicit Operand(const Shape& shape) : shape_(shape) {}

  /// Reads a file at once, but makes no values for a shape. `role` names the argument in errors.
  [[nodiscard]] static Result<Operand> read(std::string_view role, const std::string& text);

  [[nodiscard]] const Shape& shape() const { return shape_; }

  /// A file's element type.
  [[nodiscard]] std::optional<DType> stored_dtype() const;

  /// The values in `format`.
  [[nodiscard]] Result<Tensor> take(Format format) &&;

 private:
  Shape shape_;
  std::optional<Tensor> stored_;
};

}  // namespace poolproof::cli
