// Layers, shapes, targets and comparisons as text, in the words of `<poolproof/parse.hpp>`.
#pragma once

#include <poolproof/core/standard.hpp>
#ifdef POOLPROOF_HAS_CXX20

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include <poolproof/compare.hpp>
#include <poolproof/layer.hpp>
#include <poolproof/targets.hpp>
#include <poolproof/text/layer_text.hpp>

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
[[nodiscard]] inline std::string to_string(const Layer& layer) { return detail::call_text(layer); }

/// "1.23.2", or as many parts as were given.
[[nodiscard]] inline std::string to_string(Version version) {
  Dims parts;
  for (const int part : {version.major, version.minor, version.patch}) {
    if (part == Version::any) break;
    parts.push_back(part);
  }
  return detail::join(parts, ".");
}

/// "NAME@1.23.2". Without a version, a runtime that lists its releases is written as the newest.
/// The opset and the optimiser setting are not part of the name.
[[nodiscard]] inline std::string to_string(const Target& target) {
  const RuntimeInfo& info = runtime_info(target);
  Version version = target.version();
  if (version.major == Version::any && info.lists_releases) version = info.releases.back();
  std::string text(info.name);
  if (version.major != Version::any) text.append("@").append(to_string(version));
  return text;
}

/// How `to_string` writes a list of targets. Later releases add to the end.
enum class ListStyle : std::uint8_t {
  names,   ///< As on the command line: "onnx, NAME@1.19.2 to 1.26.0".
  titles,  ///< "ONNX text, TITLE 1.19.2 to 1.26.0".
  /// For one runtime, by minor versions: "TITLE up to 1.26", "TITLE 1.21 to 1.24 and from 1.30", or
  /// just "TITLE" for all of its releases.
  prose,
};

namespace detail {

inline std::string titled(const Target& target) {
  std::string text(runtime_info(target).title);
  if (target.version() != Version{}) text.append(" ").append(to_string(target.version()));
  return text;
}

/// A run of releases in `ListStyle::prose`. Empty if it is all of them.
inline std::string run_in_prose(const Target& first, const Target& last) {
  const std::vector<Target> known = releases_of(first);
  const auto minor = [](const Target& t) {
    return to_string(Version{t.version().major, t.version().minor});
  };
  if (last == known.back()) return first == known.front() ? "" : "from " + minor(first);
  if (minor(first) == minor(last)) return minor(first);
  return (first == known.front() ? "up" : minor(first)) + " to " + minor(last);
}

}  // namespace detail

/// Several targets, where neighbours among a runtime's listed releases form a range.
[[nodiscard]] inline std::string to_string(const std::vector<Target>& targets, ListStyle style) {
  const auto follows = [](const Target& a, const Target& b) {
    const std::vector<Target> known = releases_of(a);
    const auto place = std::find(known.begin(), known.end(), a);
    return known.end() - place > 1 && place[1] == b;
  };
  std::string text;
  for (std::size_t first = 0, last = 0; first < targets.size(); first = ++last) {
    while (last + 1 < targets.size() && follows(targets[last], targets[last + 1])) ++last;
    if (style == ListStyle::prose) {
      const std::string run = detail::run_in_prose(targets[first], targets[last]);
      if (first == 0) text = runtime_info(targets[0]).title;
      if (!run.empty()) text.append(first == 0 ? " " : " and ").append(run);
      continue;
    }
    text.append(first > 0 ? ", " : "");
    text += style == ListStyle::names ? to_string(targets[first]) : detail::titled(targets[first]);
    if (last > first) text.append(" to ").append(to_string(targets[last].version()));
  }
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
  if (c.verdict() == Verdict::divisor && a.operation() == Operation::lp_pool) {
    const auto by = [&](const Plan& plan) {
      const Index cells = element_count(plan.kernel());
      const Index divisor = plan.divisor(c.witness()).value_or(cells);
      return divisor == cells ? "by 1"
                              : "by " + std::to_string(cells) + "/" + std::to_string(divisor);
    };
    return witness_text(c) + "'s sum of powers is scaled " + both(by(a), by(b));
  }
  if (c.verdict() == Verdict::divisor) {
    const auto by = [&](const Plan& plan) {
      return std::string("by ").append(std::to_string(plan.divisor(c.witness()).value_or(0)));
    };
    return witness_text(c) + " is divided " + both(by(a), by(b));
  }
  if (c.verdict() != Verdict::windows || c.cause() == Cause::empty_window ||
      cause_info(c.cause()).beyond_windows || a.operation() == Operation::max_unpool)
    return {};
  if (a.norm() != b.norm())
    return "The order of the norm is " + both(real_text(*a.norm()), real_text(*b.norm()));
  if (PlanAccess::is_pool(a) &&
      !PlanAccess::pool(a).quantizer.has_scales_of(PlanAccess::pool(b).quantizer))
    return "The scales or zero points differ";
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
  if (a.dilation() != b.dilation())
    return "The dilation is " + both(join(a.dilation(), "x"), join(b.dilation(), "x"));
  const auto begin = [&](const Plan& plan) {
    return std::to_string(plan.margins(axis).value_or(Margins{}).begin);
  };
  return std::string("The number of leading ").append(noun) +
         (a.operation() == Operation::conv ? " padded is " : " cropped is ") +
         both(begin(a), begin(b));
}

inline std::string agreement_text(const Comparison& c) {
  if (c.compared() == Compared::shapes)
    return "The output shapes agree; there are no values to compare.";
  if (c.verdict() == Verdict::identical) {
    if (c.compared() == Compared::windows)
      return "The windows agree; there are no values to compare.";
    if (c.expected().operation() != Operation::max_pool) return "The outputs agree bit for bit.";
    return "The outputs agree bit for bit on finite input; NaN and the sign of zero may differ.";
  }
  if (!PlanAccess::is_pool(c.expected())) {
    return "The sizes and margins agree; no order of additions is portable for a convolution.";
  }
  if (c.expected().is_quantized())
    return "The windows and divisors agree, but an output may round to the neighbouring integer.";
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
  if (cause_info(comparison.cause()).catch_all) return what + ".";
  // Lower the first letter of an ordinary word, but not of SAME or AveragePool.
  const std::size_t second_capital = why.find_first_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ", 1);
  if (why[0] >= 'A' && why[0] <= 'Z' && second_capital > why.find(' ')) {
    why[0] = static_cast<char>(why[0] - 'A' + 'a');
  }
  return what + ": " + why;
}

}  // namespace poolproof

#endif
