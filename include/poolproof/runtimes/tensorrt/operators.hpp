// What TensorRT's parser has of the operators that rewrites are made of.
#pragma once

#include <string_view>

#include <poolproof/target.hpp>

namespace poolproof::detail::tensorrt_rules {

struct Supported {
  std::string_view feature;
  /// The oldest parser that is known to have it, from its table of operators or its source.
  Version since;
};

inline constexpr Supported supported[] = {
    {"Abs", {5, 0}},
    {"Add", {5, 0}},
    {"AveragePool", {5, 0}},
    {"Cast", {5, 1}},
    {"Concat", {5, 0}},
    {"Conv", {5, 0}},
    {"ConvTranspose", {5, 0}},
    {"CumSum", {7, 2}},
    {"DequantizeLinear", {8, 0}},
    {"Div", {5, 0}},
    {"Div of integers", {7, 0}},
    {"Expand", {8, 0}},
    {"Gather", {5, 0}},
    {"Gather of one row", {5, 0}},
    {"GlobalAveragePool", {5, 0}},
    {"GlobalLpPool", {7, 0}},
    {"GlobalMaxPool", {5, 0}},
    {"Greater", {7, 0}},
    {"Greater that is false for NaN", {7, 0}},
    {"Identity", {5, 0}},
    {"Less", {7, 0}},
    {"LpPool", {7, 2}},
    {"MaxPool", {5, 0}},
    {"Mul", {5, 0}},
    {"Mul of dynamic sizes", {8, 0}},
    {"Pad", {5, 0}},
    {"Pad beyond zeros on the last two axes", {8, 2}},
    {"Pad of more than five axes", {8, 2}},
    {"Pad with -infinity", {8, 2}},
    {"Pow", {5, 0}},
    {"Pow of negative numbers", {5, 0}},
    {"QuantizeLinear", {8, 0}},
    {"Range", {7, 0}},
    {"ReduceMax", {5, 0}},
    {"ReduceMean", {5, 0}},
    {"ReduceSum", {5, 0}},
    {"Reshape", {5, 0}},
    {"Reshape of dynamic sizes", {8, 0}},
    {"ScatterElements", {8, 4}},
    {"Shape", {8, 0}},  // Listed earlier, but for static shapes only.
    {"Slice", {5, 0}},
    {"Sqrt", {5, 0}},
    {"Squeeze", {5, 0}},
    {"Sub", {5, 0}},
    {"Transpose", {5, 0}},
    {"Unsqueeze", {5, 0}},
    {"Unsqueeze of a dynamic batch", {8, 0}},
    {"Where", {7, 0}},
};

constexpr bool has_feature(std::string_view feature, Version version) {
  for (const Supported& entry : supported) {
    if (entry.feature == feature) return at_least(version, entry.since);
  }
  return false;
}

}  // namespace poolproof::detail::tensorrt_rules
