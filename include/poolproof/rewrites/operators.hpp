// The operators that rewrites are made of, and where each may be used.
#pragma once

#include <string_view>
#include <vector>

#include <poolproof/result.hpp>
#include <poolproof/runtimes/registry.hpp>

namespace poolproof::detail::rewrites {

/// Arithmetic broadcasts from this opset on, and runtimes load no earlier one reliably.
inline constexpr int oldest_opset = 7;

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
    const Runtime& runtime = runtime_of(target);
    if (runtime.has_feature(name, target.version())) return {};
    return no_rewrite("target", "it would need ", name, ", which this ", runtime.info.title,
                      " is not known to support");
  }
  return no_rewrite("target", name, " is not in the table of operators");
}

/// The targets that one rewrite has to serve, all at one opset. There is at least one.
using Targets = std::vector<Target>;

inline Status check_feature(std::string_view name, const Targets& targets) {
  for (const Target& target : targets) POOLPROOF_TRY(check_feature(name, target));
  return {};
}

}  // namespace poolproof::detail::rewrites
