// The checks that every back end makes before it touches a buffer.
#pragma once

#include <cstdint>
#include <string_view>

#include <poolproof/plan.hpp>
#include <poolproof/result.hpp>
#include <poolproof/view.hpp>

namespace poolproof::detail {

struct ViewAccess {
  static const Dims& extents(const ConstView& view) { return view.extents_; }
  static Index row_length(const ConstView& view) { return view.row_length_; }
  static bool dense(const ConstView& view) { return view.dense_; }
};

/// A shape's sizes in the order in which `layout` stores them, slowest first.
constexpr Dims memory_order(const Shape& shape, Layout layout) {
  if (layout == Layout::contiguous || shape.size() < 3) return shape;
  Dims sizes = shape[0];
  for (int i = 2; i < shape.size(); ++i) sizes.push_back(shape[i]);
  sizes.push_back(shape[1]);
  return sizes;
}

/// Whether `actual` is `expected`, once leading sizes of 1 are set aside.
constexpr bool same_extents(const Dims& actual, const Dims& expected) {
  for (int back = 1; back <= max(actual.size(), expected.size()); ++back) {
    const auto at = [&](const Dims& d) { return back <= d.size() ? d[d.size() - back] : 1; };
    if (at(actual) != at(expected)) return false;
  }
  return true;
}

inline std::uintptr_t address(const ConstView& view) {
  return reinterpret_cast<std::uintptr_t>(view.data());
}

inline Status check_view(std::string_view role, const ConstView& view, const Shape& shape,
                         Format format) {
  const Index count = element_count(shape);
  if (view.size() != count) {
    return invalid({role}, " has ", view.size(), " elements, but its shape ", shape, " needs ",
                   count);
  }
  if (count == 0) return {};
  if (view.dtype() != format.dtype) {
    return invalid({role}, " holds ", name(view.dtype()), ", but the plan needs ",
                   name(format.dtype));
  }
  const Index size = element_size(format.dtype);
  if (count > INT64_MAX / size) return invalid({role}, " has more bytes than memory can hold");
  if (view.data() == nullptr) return invalid({role}, " is a null pointer");
  if (address(view) % static_cast<std::uintptr_t>(size) != 0) {
    return invalid({role}, " is not aligned to its element size, ", size, " bytes");
  }
  if (!ViewAccess::dense(view)) return invalid({role}, " is strided, but must be dense");
  const Dims expected = memory_order(shape, format.layout);
  const Dims& extents = ViewAccess::extents(view);
  if (extents.size() > 1 && !same_extents(extents, expected)) {
    return invalid({role}, " is stored as ", extents, ", slowest axis first, but the plan needs ",
                   expected, " (Eigen tensors are column-major unless told otherwise)");
  }
  if (const Index row = ViewAccess::row_length(view); row != 0) {
    Index trailing = 1;
    for (int i = expected.size() - 1; i >= 0 && trailing < row; --i) trailing *= expected[i];
    if (trailing != row) {
      return invalid({role}, " is a matrix stored in runs of ", row, ", which do not fit ",
                     expected, " (Eigen matrices are column-major unless told otherwise)");
    }
  }
  return {};
}

inline Status check_apart(std::string_view written, const ConstView& a, std::string_view other,
                          const ConstView& b) {
  const auto end = [](const ConstView& view) {
    return address(view) + static_cast<std::uintptr_t>(view.size() * element_size(view.dtype()));
  };
  if (a.size() == 0 || b.size() == 0 || end(a) <= address(b) || end(b) <= address(a)) return {};
  return invalid({written}, " overlaps ", other, " in memory");
}

/// `indices` may be absent even if the plan has them.
inline Status check_pool_buffers(const Plan& plan, const ConstView& input, const ConstView& output,
                                 const ConstView& indices) {
  POOLPROOF_TRY(plan.check_has_values());
  if (!PlanAccess::is_pool(plan)) return invalid({"plan"}, " is not one for pooling");
  POOLPROOF_TRY(check_view("input", input, plan.input_shape(), plan.format()));
  POOLPROOF_TRY(check_view("output", output, plan.output_shape(), plan.format()));
  POOLPROOF_TRY(check_apart("output", output, "input", input));
  if (indices.absent()) return {};
  if (!plan.has_indices()) return invalid({"indices"}, " is given, but the layer returns none");
  POOLPROOF_TRY(
      check_view("indices", indices, plan.output_shape(), {DType::int64, plan.format().layout}));
  POOLPROOF_TRY(check_apart("indices", indices, "input", input));
  return check_apart("indices", indices, "output", output);
}

inline Status check_unpool_buffers(const Plan& plan, const ConstView& input,
                                   const ConstView& indices, const ConstView& output) {
  POOLPROOF_TRY(plan.check_has_values());
  if (plan.operation() != Operation::max_unpool)
    return invalid({"plan"}, " is not one for unpooling");
  POOLPROOF_TRY(check_view("input", input, plan.input_shape(), plan.format()));
  POOLPROOF_TRY(
      check_view("indices", indices, plan.input_shape(), {DType::int64, plan.format().layout}));
  POOLPROOF_TRY(check_view("output", output, plan.output_shape(), plan.format()));
  POOLPROOF_TRY(check_apart("output", output, "input", input));
  return check_apart("output", output, "indices", indices);
}

/// `bias` may be absent.
inline Status check_conv_transpose_buffers(const Plan& plan, const ConstView& input,
                                           const ConstView& weight, const ConstView& bias,
                                           const ConstView& output) {
  POOLPROOF_TRY(plan.check_has_values());
  if (plan.operation() != Operation::conv_transpose) {
    return invalid({"plan"}, " is not one for ConvTranspose");
  }
  const Format dense{plan.format().dtype};
  POOLPROOF_TRY(check_view("input", input, plan.input_shape(), plan.format()));
  POOLPROOF_TRY(check_view("weight", weight, plan.weight_shape(), dense));
  POOLPROOF_TRY(check_view("output", output, plan.output_shape(), plan.format()));
  if (!bias.absent()) {
    POOLPROOF_TRY(check_view("bias", bias, plan.output_channels(), dense));
  }
  POOLPROOF_TRY(check_apart("output", output, "input", input));
  POOLPROOF_TRY(check_apart("output", output, "weight", weight));
  return check_apart("output", output, "bias", bias);
}

}  // namespace poolproof::detail
