// The operators that rewrites are made of, and where each may be used.
#pragma once

#include <string_view>

#include <poolproof/result.hpp>
#include <poolproof/target.hpp>

namespace poolproof::detail::rewrites {

/// Arithmetic broadcasts from this opset on, and ONNX Runtime runs no earlier one.
inline constexpr int oldest_opset = 7;

/// Stands for no release: no table of the parser's operators that was read lists it.
inline constexpr Version never = {1000, 0};

/// An operator, or a use of one that is not available wherever the operator is.
struct Feature {
  std::string_view name;
  int opset;
  Version tensorrt;
};

/// The TensorRT column is the oldest of the parser's operator tables 5.1, 8.0 and 8.4 that has it.
inline constexpr Feature features[] = {
    {"Abs", 1, {5, 0}},
    {"Add", 1, {5, 0}},
    {"AveragePool", 1, {5, 0}},
    {"Cast", 1, {5, 1}},
    {"Cast of bfloat16", 13, never},
    {"Concat", 1, {5, 0}},
    {"Conv", 1, {5, 0}},
    {"ConvTranspose", 1, {5, 0}},
    {"CumSum", 11, {8, 0}},
    {"Div", 1, {5, 0}},
    {"Gather", 1, {5, 0}},
    {"GlobalAveragePool", 1, {5, 0}},
    {"GlobalMaxPool", 1, {5, 0}},
    {"Greater", 9, {8, 0}},
    {"Identity", 1, {5, 0}},
    {"Less", 9, {8, 0}},
    {"MaxPool", 1, {5, 0}},
    {"Mul", 1, {5, 0}},
    {"Pad", 1, {5, 0}},
    {"Pad beyond zeros on the last two axes", 1, {8, 4}},
    {"Range", 11, {8, 0}},
    {"ReduceMax", 1, {5, 0}},
    {"ReduceMax of integers", 9, never},
    {"ReduceMean", 1, {5, 0}},
    {"ReduceSum", 1, {5, 0}},
    {"Reshape", 5, {5, 0}},
    {"Shape", 1, {8, 0}},  // Listed earlier, but for static shapes only.
    {"Slice", 1, {5, 0}},
    {"Squeeze", 1, {5, 0}},
    {"Sub", 1, {5, 0}},
    {"Transpose", 1, {5, 0}},
    {"Unsqueeze", 1, {5, 0}},
    {"Where", 9, {8, 0}},
};

/// The error that says why there is no rewrite.
template <class... Parts>
constexpr Error no_rewrite(std::string_view attribute, const Parts&... parts) {
  return {ErrorKind::unsupported, Cause::none, attribute, "no rewrite: ", parts...};
}

constexpr Status check_feature(std::string_view name, const Target& target) {
  for (const Feature& feature : features) {
    if (feature.name != name) continue;
    if (target.opset() < feature.opset) {
      return no_rewrite("opset", "it would need ", name, " from opset ", feature.opset,
                        ", but the opset is ", target.opset());
    }
    const bool listed = feature.tensorrt != never && at_least(target.version(), feature.tensorrt);
    if (target.framework() != Framework::tensorrt || listed) return {};
    return no_rewrite("target", "it would need ", name,
                      ", which this TensorRT's parser is not known to support");
  }
  return no_rewrite("target", name, " is not in the table of operators");
}

}  // namespace poolproof::detail::rewrites
