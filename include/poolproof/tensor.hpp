// A tensor that owns its elements, for tools and tests. Kernels need only views.
#pragma once

#include <poolproof/core/standard.hpp>
#ifdef POOLPROOF_HAS_CXX20

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <utility>

#include <poolproof/core/checks.hpp>
#include <poolproof/format.hpp>
#include <poolproof/plan.hpp>
#include <poolproof/result.hpp>
#include <poolproof/view.hpp>

namespace poolproof {

/// A dense tensor on the heap. It can be moved; `with_layout` makes a copy.
class Tensor {
 public:
  /// No tensor. Its views are absent.
  Tensor() = default;

  /// A tensor of zeros, or an error if the shape is invalid or there is no memory for it.
  [[nodiscard]] static Result<Tensor> zeros(const Shape& shape, Format format = {}) {
    POOLPROOF_TRY(detail::check_shape("tensor", shape));
    Tensor tensor;
    tensor.shape_ = shape;
    tensor.format_ = format;
    tensor.size_ = element_count(shape);
    const auto count = static_cast<std::size_t>(detail::max(tensor.size_, 1));
    tensor.data_.reset(std::calloc(count, static_cast<std::size_t>(element_size(format.dtype))));
    if (tensor.data_ != nullptr) return tensor;
    return Error(ErrorKind::system, Cause::none, "tensor", "there is no memory for a ",
                 name(format.dtype), " tensor of shape ", shape);
  }

  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] Format format() const { return format_; }
  [[nodiscard]] DType dtype() const { return format_.dtype; }

  /// The number of elements.
  [[nodiscard]] Index size() const { return size_; }
  [[nodiscard]] std::size_t size_in_bytes() const {
    return static_cast<std::size_t>(size_ * element_size(dtype()));
  }

  [[nodiscard]] View view() { return {data_.get(), size_, dtype()}; }
  [[nodiscard]] ConstView view() const { return {data_.get(), size_, dtype()}; }
  operator View() & { return view(); }
  operator ConstView() const { return view(); }

  /// A copy with the same elements, stored in `layout`. Axis 1 is taken for the channels.
  [[nodiscard]] Result<Tensor> with_layout(Layout layout) const {
    if (data_ == nullptr) return Tensor();
    Result<Tensor> copy = zeros(shape_, {dtype(), layout});
    if (!copy || size_ == 0) return copy;
    const auto* from = static_cast<const std::byte*>(data_.get());
    auto* to = static_cast<std::byte*>(copy->data_.get());
    if (layout == format_.layout || shape_.size() < 3) {
      std::memcpy(to, from, size_in_bytes());
      return copy;
    }
    // Either way, each image is a matrix to transpose.
    const Index image = size_ / shape_[0];
    const Index rows = layout == Layout::channels_last ? shape_[1] : image / shape_[1];
    const Index columns = image / rows;
    const Index width = element_size(dtype());
    for (Index first = 0; first < size_; first += image) {
      for (Index row = 0; row < rows; ++row) {
        for (Index column = 0; column < columns; ++column, from += width) {
          std::copy_n(from, width, to + (first + column * rows + row) * width);
        }
      }
    }
    return copy;
  }

 private:
  struct Free {
    void operator()(void* data) const { std::free(data); }
  };

  std::unique_ptr<void, Free> data_;
  Shape shape_;
  Format format_;
  Index size_ = 0;
};

}  // namespace poolproof

#endif
