#include "cli/operand.hpp"

#include <filesystem>
#include <utility>

#include <poolproof/parse.hpp>

#include "support/npy.hpp"
#include "support/values.hpp"

namespace poolproof::cli {

Result<Operand> Operand::read(std::string_view role, const std::string& text) {
  const Result<Shape> shape = parse_shape(text);
  if (shape) return Operand(*shape);
  std::error_code ignored;
  const bool is_path = detail::lower(text).ends_with(".npy") ||
                       text.find('/') != std::string::npos ||
                       std::filesystem::exists(text, ignored);
  if (!is_path) {
    return Error::invalid({role}, " is neither a file nor a shape: ", shape.error().message());
  }
  Result<Tensor> tensor = support::read_npy(text);
  POOLPROOF_TRY(tensor);
  Operand operand(tensor->shape());
  operand.stored_ = *std::move(tensor);
  return operand;
}

std::optional<DType> Operand::stored_dtype() const {
  return stored_ ? std::optional(stored_->dtype()) : std::nullopt;
}

Result<Tensor> Operand::take(Format format) && {
  Result<Tensor> tensor = stored_ ? Result<Tensor>(*std::move(stored_))
                                  : support::counting_tensor(shape_, format.dtype);
  if (tensor && tensor->dtype() != format.dtype) tensor = support::convert(*tensor, format.dtype);
  if (tensor && format.layout != Layout::contiguous) tensor = tensor->with_layout(format.layout);
  return tensor;
}

}  // namespace poolproof::cli
