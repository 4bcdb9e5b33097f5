// NumPy arrays and DLPack tensors as the views that kernels take.
#pragma once

#include <string_view>

#include <poolproof/format.hpp>
#include <poolproof/tensor.hpp>
#include <poolproof/view.hpp>

#include "common.hpp"

namespace poolproof::python {

/// A dense NumPy array, with its shape in N, C, spatial order. Its views stay valid without the
/// GIL for as long as it lives; making, copying and destroying it need the GIL.
class Array {
 public:
  /// No array. Its views are absent.
  Array() = default;

  /// Borrows a NumPy array or a DLPack tensor, or converts anything else that NumPy can. Elements
  /// are copied only if they are not dense in `layout`, aligned and in the machine's byte order.
  /// `argument` names the object in errors.
  [[nodiscard]] static Array read(nb::handle object, std::string_view argument,
                                  Layout layout = Layout::contiguous);

  /// The same, in the layout that PyTorch would compute in for the object's strides. Only an
  /// object with `batched_rank` axes can be channels-last.
  [[nodiscard]] static Array read_in_own_layout(nb::handle object, std::string_view argument,
                                                int batched_rank);

  /// A new array whose elements are not yet set.
  [[nodiscard]] static Array empty(const Shape& shape, Format format = {});

  /// A new array with a copy of the elements, which are stored in `layout`.
  [[nodiscard]] static Array copy_of(ConstView elements, const Shape& shape,
                                     Layout layout = Layout::contiguous);

  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] Format format() const { return format_; }
  [[nodiscard]] ConstView view() const { return view_; }

  /// Only for an array from `empty`.
  [[nodiscard]] View writable_view() const { return view_; }

  /// The NumPy array.
  [[nodiscard]] const nb::object& object() const { return object_; }

 private:
  Array(nb::object array, Format format);

  nb::object object_;
  Shape shape_;
  Format format_;
  View view_;
};

/// Whether an object is not contiguous, and its channels are its fastest axis in memory.
[[nodiscard]] bool has_adjacent_channels(nb::handle object, std::string_view argument,
                                         int spatial_rank, bool must_be_dense);

/// A NumPy array of the same elements, which shares their memory if it can.
nb::object as_numpy(nb::handle object, std::string_view argument);

}  // namespace poolproof::python
