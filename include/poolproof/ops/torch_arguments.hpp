// PyTorch's arguments with one value for each axis, checked.
#pragma once

#include <string_view>

#include <poolproof/core/checks.hpp>
#include <poolproof/layer.hpp>
#include <poolproof/result.hpp>

namespace poolproof::detail {

/// Spreads a single value over every axis, and checks that each is at least `least`.
constexpr Status per_axis(std::string_view attribute, Dims& values, int rank, Index least) {
  if (values.empty()) return invalid({attribute}, " is missing");
  if (values.size() == 1) values = Dims::repeat(rank, values[0]);
  if (values.size() != rank) {
    return invalid({attribute}, " is ", values, ", but a ", rank, "-D layer takes ",
                   rank == 1 ? "" : "1 or ", rank, rank == 1 ? " value" : " values");
  }
  return check_values(attribute, values, least);
}

/// The attributes that sliding pools share, with one value per axis once checked.
struct Kernel {
  Dims kernel_size;
  Dims stride;
  Dims padding;
  Dims dilation;
  bool ceil_mode;

  constexpr Status spread(int rank) {
    if (stride.empty()) stride = kernel_size;
    POOLPROOF_TRY(per_axis("kernel_size", kernel_size, rank, 1));
    POOLPROOF_TRY(per_axis("stride", stride, rank, 1));
    POOLPROOF_TRY(per_axis("padding", padding, rank, 0));
    POOLPROOF_TRY(per_axis("dilation", dilation, rank, 1));
    return check_kernel("kernel_size", kernel_size, dilation);
  }
};

/// Resolves `None` and spreads a single value over every axis.
constexpr Status resolve_output_size(Dims& output_size, const Shape& input) {
  const int rank = input.size() - 2;
  if (output_size.size() == 1) output_size = Dims::repeat(rank, output_size[0]);
  for (int i = 0; i < min(rank, output_size.size()); ++i) {
    if (output_size[i] == torch::none) output_size[i] = input[i + 2];
  }
  POOLPROOF_TRY(per_axis("output_size", output_size, rank, 0));
  for (int i = 0; i < rank; ++i) {
    if (product_overflows(output_size[i], input[i + 2])) {
      return unsupported({"output_size", i}, " is ", output_size[i], " on an input of ",
                         input[i + 2], ", whose product overflows ", Index{INT64_MAX});
    }
  }
  return {};
}

/// Checks a convolution's weight, and spreads its stride and dilation over every axis.
template <class Options>
constexpr Status spread_convolution(Options& o, int rank) {
  POOLPROOF_TRY(check_weight(o.weight, rank, "groups", o.groups));
  POOLPROOF_TRY(per_axis("stride", o.stride, rank, 1));
  POOLPROOF_TRY(per_axis("dilation", o.dilation, rank, 1));
  return check_kernel("kernel_size", spatial_sizes(o.weight), o.dilation);
}

}  // namespace poolproof::detail
