// What rewrites are made of: operators, and uses of them that not every runtime gets right.
#pragma once

#include <string_view>

namespace poolproof::detail::rewrites {

/// An operator, or a use of one that is not available wherever the operator is.
struct Feature {
  std::string_view name;
  int opset;
};

inline constexpr Feature features[] = {
    {"Abs", 1},
    {"Add", 1},
    {"AveragePool", 1},
    {"Cast", 1},
    {"Cast of bfloat16", 13},
    {"Cast to float64", 13},
    {"Concat", 1},
    {"Conv", 1},
    {"ConvTranspose", 1},
    {"CumSum", 11},
    {"DequantizeLinear", 10},
    {"Div", 1},
    {"Div of integers", 7},
    {"Expand", 8},
    {"Gather", 1},
    {"Gather of one row", 1},
    {"GlobalAveragePool", 1},
    {"GlobalLpPool", 2},
    {"GlobalMaxPool", 1},
    {"Greater", 9},
    {"Greater that is false for NaN", 9},
    {"Identity", 1},
    {"Less", 9},
    {"LpPool", 2},
    {"MaxPool", 1},
    {"MaxUnpool", 9},
    {"Mul", 1},
    {"Mul of dynamic sizes", 7},
    {"Pad", 1},
    {"Pad beyond zeros on the last two axes", 1},
    {"Pad of integers", 11},
    {"Pad of more than five axes", 1},
    {"Pad with -infinity", 1},
    {"Pow", 7},
    {"Pow of negative numbers", 7},
    {"QLinearAveragePool", 10},
    {"QLinearGlobalAveragePool", 10},
    {"QuantizeLinear", 10},
    {"Range", 11},
    {"ReduceMax", 1},
    {"ReduceMax of integers", 9},
    {"ReduceMean", 1},
    {"ReduceSum", 1},
    {"Reshape", 5},
    {"Reshape of dynamic sizes", 5},
    {"ScatterElements", 11},
    {"Shape", 1},
    {"Slice", 1},
    {"Sqrt", 1},
    {"Squeeze", 1},
    {"Sub", 1},
    {"Transpose", 1},
    {"Unsqueeze", 1},
    {"Unsqueeze of a dynamic batch", 1},
    {"Where", 9},
};

}  // namespace poolproof::detail::rewrites
