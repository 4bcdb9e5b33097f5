// Layers, shapes, targets and comparisons as text, in the words of `<poolproof/parse.hpp>`.
#pragma once

#include <iterator>
#include <string>

#include <poolproof/compare.hpp>
#include <poolproof/detail/layer_text.hpp>
#include <poolproof/layer.hpp>
#include <poolproof/target.hpp>

namespace poolproof {

/// "1x3x32x32".
[[nodiscard]] inline std::string to_string(const Shape& shape) { return detail::join(shape, "x"); }

/// "1x3x?x32..512".
[[nodiscard]] inline std::string to_string(const ShapeRange& range) {
  std::string text;
  for (int i = 0; i < range.min.size(); ++i) {
    if (i > 0) text += 'x';
    if (range.min[i] == 1 && range.max[i] == max_dynamic_extent) {
      text += '?';
      continue;
    }
    text += std::to_string(range.min[i]);
    if (range.max[i] != range.min[i]) text.append("..").append(std::to_string(range.max[i]));
  }
  return text;
}

/// The layer as a call, with its defaults filled in, also for attributes that a node lacks.
[[nodiscard]] inline std::string to_string(const Layer& layer) {
  return layer.visit([&](const auto& o) { return detail::call_text(o, layer.spatial_rank()); });
}

/// "1.23.2", or as many parts as were given.
[[nodiscard]] inline std::string to_string(Version version) {
  Dims parts;
  for (const int part : {version.major, version.minor, version.patch}) {
    if (part == Version::any) break;
    parts.push_back(part);
  }
  return detail::join(parts, ".");
}

/// "onnxruntime@1.23.2". A runtime without a version is written as the newest known one. The opset
/// and the optimiser setting are not part of the name.
[[nodiscard]] inline std::string to_string(const Target& target) {
  Version version = target.version();
  if (version.major == Version::any && target.framework() == Framework::onnxruntime) {
    version = detail::ort_rules::find_runtime(version).version;
  } else if (version.major == Version::any && target.framework() == Framework::tensorrt) {
    version.major = *std::rbegin(detail::tensorrt_rules::known_majors);
  }
  std::string text(name(target.framework()));
  if (version.major != Version::any) text.append("@").append(to_string(version));
  return text;
}

namespace detail {

/// "rows", "columns", and so on, for spatial `axis` of `rank`.
inline std::string axis_noun(int axis, int rank) {
  constexpr const char* nouns[] = {"slices", "rows", "columns"};
  return rank == 1 ? "cells" : nouns[3 - rank + axis];
}

inline std::string taps_text(Window window) {
  if (window.count == 0) return "none";
  std::string text = std::to_string(window.first);
  if (window.count == 1) return text;
  text.append(" to ").append(std::to_string(window.first + (window.count - 1) * window.step));
  if (window.step > 1) text.append(" in steps of ").append(std::to_string(window.step));
  return text;
}

inline std::string witness_text(const Comparison& comparison) {
  const Shape shape = comparison.expected().output_shape();
  const Dims& at = comparison.witness();
  bool last = true;
  for (int i = 0; i < at.size(); ++i)
    last = last && at[i] == shape[shape.size() - at.size() + i] - 1;
  return last ? "The last window" : std::string("The window at (").append(join(at, ", ")) + ")";
}

/// The difference itself, with its numbers; empty where the cause says all.
inline std::string difference_text(const Comparison& c, const std::string& here,
                                   const std::string& there) {
  const Plan& a = c.expected();
  const Plan& b = *c.actual();
  const auto both = [&](const std::string& first, const std::string& second) {
    return first + " " + here + " and " + second + " " + there;
  };
  if (c.verdict() == Verdict::shape) {
    return std::string("The output is ")
        .append(both(to_string(a.output_shape()), to_string(b.output_shape())));
  }
  if (c.verdict() == Verdict::divisor) {
    const auto by = [&](const Plan& plan) {
      return std::string("by ").append(std::to_string(plan.divisor(c.witness()).value_or(0)));
    };
    return witness_text(c) + " is divided " + both(by(a), by(b));
  }
  if (c.verdict() != Verdict::windows || c.cause() == Cause::empty_window) return {};
  const int axis = c.axis().value_or(0);
  const std::string noun = axis_noun(axis, a.spatial_rank());
  if (PlanAccess::is_pool(a)) {
    const auto reads = [&](const Plan& plan) {
      return taps_text(plan.window(axis, c.witness()[axis]).value_or(Window{}));
    };
    const bool one = a.window(axis, c.witness()[axis]).value_or(Window{}).count == 1;
    return witness_text(c) + " reads " + noun.substr(0, noun.size() - (one ? 1 : 0)) + " " +
           both(reads(a), reads(b));
  }
  const auto begin = [&](const Plan& plan) {
    return std::to_string(plan.margins(axis).value_or(Margins{}).begin);
  };
  return std::string("The number of leading ").append(noun) +
         (a.operation() == Operation::conv ? " padded is " : " cropped is ") +
         both(begin(a), begin(b));
}

inline std::string agreement_text(const Comparison& c) {
  const Promise least = std::max(c.expected().promise(), c.actual()->promise());
  if (least == Promise::shape) return "The output shapes agree; there are no values to compare.";
  if (c.verdict() == Verdict::identical) {
    if (least == Promise::windows) return "The windows agree; there are no values to compare.";
    if (c.expected().operation() != Operation::max_pool) return "The outputs agree bit for bit.";
    return "The outputs agree bit for bit on finite input; NaN and the sign of zero may differ.";
  }
  if (!PlanAccess::is_pool(c.expected())) {
    return "The sizes and margins agree; no order of additions is portable for a convolution.";
  }
  return std::string(describe(c.cause()));
}

}  // namespace detail

/// The comparison in one sentence, with its numbers. `here` and `there` name the two sides, such as
/// "in PyTorch". The wording may change between releases; test `verdict()` and `cause()` instead.
[[nodiscard]] inline std::string explain(const Comparison& comparison,
                                         const std::string& here = "here",
                                         const std::string& there = "there") {
  if (!comparison.actual()) return std::string(comparison.actual().error().message()) + ".";
  if (!is_finding(comparison.verdict())) return detail::agreement_text(comparison);
  std::string why(describe(comparison.cause()));
  std::string what = detail::difference_text(comparison, here, there);
  if (what.empty()) return why;
  if (comparison.cause() <= Cause::other_divisor) return what + ".";
  // Lower the first letter of an ordinary word, but not of SAME or AveragePool.
  const std::size_t second_capital = why.find_first_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ", 1);
  if (why[0] >= 'A' && why[0] <= 'Z' && second_capital > why.find(' ')) {
    why[0] = static_cast<char>(why[0] - 'A' + 'a');
  }
  return what + ": " + why;
}

}  // namespace poolproof
