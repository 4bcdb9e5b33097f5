// Writes nodes in the form that the target's opset has for them, and counts what they cost.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <poolproof/onnx_types.hpp>
#include <poolproof/rewrite_types.hpp>
#include <poolproof/rewrites/operators.hpp>

namespace poolproof::detail::rewrites {

using Integers = std::vector<Index>;
using Attributes = std::vector<RewriteAttribute>;

// Made from bits, so that a consumer's -ffast-math has nothing to assume about them.
inline double minus_infinity() { return std::bit_cast<double>(std::uint64_t{0xFFF0} << 48U); }
inline double not_a_number() { return std::bit_cast<double>(std::uint64_t{0x7FF8} << 48U); }

inline Integers integers_of(const Dims& values) { return {values.begin(), values.end()}; }

/// first, first + step, and so on: `count` values.
inline Integers sequence(Index first, Index count, Index step = 1) {
  Integers values;
  for (Index i = 0; i < count; ++i) values.push_back(first + i * step);
  return values;
}

/// A tensor of the graph under construction.
struct Value {
  std::string name;
  double size = 0;  ///< Its elements, as a multiple of the input's. Tables count as nothing.
};

/// After a failure it goes on accepting nodes, and `finish` reports the first failure.
class Builder {
 public:
  Builder(Targets targets, DType dtype) : targets_(std::move(targets)), dtype_(dtype) {
    graph_.opset_ = targets_.front().opset();
  }

  [[nodiscard]] int opset() const { return graph_.opset_; }

  /// The element type in which values are computed and real constants are stored.
  [[nodiscard]] DType dtype() const { return dtype_; }

  /// The size of the largest tensor so far.
  [[nodiscard]] double peak() const { return peak_; }

  void require(const Status& status) {
    if (status_ && !status) status_ = status;
  }
  void require_feature(std::string_view feature) {
    if (!folding_) require(check_feature(feature, targets_));
  }

  [[nodiscard]] const Targets& targets() const { return targets_; }

  /// Whether the nodes that follow are `RewriteNode::is_folded`.
  void set_folding(bool folding) { folding_ = folding; }

  /// Adds the nodes of another rewrite for the same targets, and returns its first output.
  Value splice(const Rewrite& part, const std::vector<Value>& inputs) {
    std::vector<std::pair<std::string, std::string>> names;
    names.reserve(inputs.size());
    for (std::size_t i = 0; i < inputs.size(); ++i)
      names.emplace_back(part.inputs()[i], inputs[i].name);
    for (const RewriteConstant& each : part.constants())
      names.emplace_back(each.name, constant(each).name);
    const auto ours = [&](const std::string& name) {
      return std::ranges::find(names, name, &std::pair<std::string, std::string>::first)->second;
    };
    for (RewriteNode each : part.nodes()) {
      std::ranges::transform(each.inputs, each.inputs.begin(), ours);
      names.emplace_back(each.outputs[0], next_name());
      each.outputs = {names.back().second};
      graph_.nodes_.push_back(std::move(each));
    }
    graph_.cost_ += part.cost() * inputs[0].size;
    return {ours(part.outputs()[0]), inputs[0].size};
  }

  Value input(const std::string& name, double size) {
    graph_.inputs_.push_back(name);
    return {name, size};
  }

  Value integers(const Shape& shape, Integers values) {
    return constant({.name = {}, .shape = shape, .integers = std::move(values)});
  }
  Value integer(Index value) { return integers({}, {value}); }
  Value list(const Integers& values) { return integers(static_cast<Index>(values.size()), values); }

  Value reals(const Shape& shape, std::vector<double> values) {
    return constant({.name = {}, .dtype = dtype_, .shape = shape, .reals = std::move(values)});
  }
  Value real(double value) { return reals({}, {value}); }

  /// A scalar of a given type, such as a scale or a zero point.
  Value scalar(DType dtype, double value) {
    if (is_floating(dtype)) return constant({.name = {}, .dtype = dtype, .reals = {value}});
    return constant({.name = {}, .dtype = dtype, .integers = {static_cast<Index>(value)}});
  }

  /// A node whose output has `growth` times the elements of its largest input.
  Value node(std::string_view op_type, const std::vector<Value>& inputs, Attributes attributes = {},
             double growth = 1) {
    require_feature(op_type);
    RewriteNode added{std::string(op_type), {}, {}, std::move(attributes)};
    double largest = 0;
    for (const Value& value : inputs) {
      added.inputs.push_back(value.name);
      largest = std::max(largest, value.size);
    }
    const Value output = {next_name(), largest * growth};
    added.outputs = {output.name};
    added.is_folded = folding_;
    graph_.nodes_.push_back(std::move(added));
    graph_.cost_ += cost_of(op_type, largest, output.size);
    peak_ = std::max(peak_, output.size);
    return output;
  }

  /// Moves the latest node out of ONNX's own domain.
  void set_domain(std::string_view domain) { graph_.nodes_.back().domain = domain; }

  void set_parameters(const Parameters& parameters) {
    graph_.nodes_.back().parameters = parameters;
  }

  /// Gives the latest node a second output of the same size as its first.
  Value second_output(const Value& first) {
    graph_.nodes_.back().outputs.push_back(first.name + "_indices");
    return {graph_.nodes_.back().outputs.back(), first.size};
  }

  Value cast(const Value& x, DType to) { return node("Cast", {x}, {{"to", Index{onnx_type(to)}}}); }

  /// `pads` has the begins of all axes, then the ends. The new cells hold 0 or -infinity, or
  /// the lowest float32 for a target that cannot take that.
  Value pad(const Value& x, const Integers& pads, bool with_minus_infinity = false) {
    const std::size_t rank = pads.size() / 2;
    bool simple = !with_minus_infinity;
    for (std::size_t i = 0; i + 2 < rank; ++i) simple = simple && pads[i] + pads[rank + i] == 0;
    if (!simple) require_feature("Pad beyond zeros on the last two axes");
    const float low = check_feature("Pad with -infinity", targets_)
                          ? std::bit_cast<float>(std::uint32_t{0xFF80} << 16U)
                          : std::numeric_limits<float>::lowest();
    if (rank > 5) require_feature("Pad of more than five axes");
    // Not every converter takes the default for granted.
    Attributes attributes = {{"mode", std::string("constant")}};
    if (opset() >= 11) {
      if (!with_minus_infinity) return node("Pad", {x, list(pads)}, attributes);
      return node("Pad", {x, list(pads), real(low)}, attributes);
    }
    attributes.push_back({"pads", pads});
    if (with_minus_infinity) attributes.push_back({"value", low});
    return node("Pad", {x}, attributes);
  }

  Value slice(const Value& x, const Integers& starts, const Integers& ends, const Integers& axes,
              double growth = 1) {
    if (opset() >= 10) return node("Slice", {x, list(starts), list(ends), list(axes)}, {}, growth);
    return node("Slice", {x}, {{"starts", starts}, {"ends", ends}, {"axes", axes}}, growth);
  }

  Value reduce(std::string_view op_type, const Value& x, const Integers& axes, bool keepdims,
               double growth = 1) {
    return with_axes(op_type, op_type == "ReduceSum" ? 13 : 18, x, axes,
                     {{"keepdims", Index{keepdims ? 1 : 0}}}, growth);
  }

  Value unsqueeze(const Value& x, const Integers& axes) {
    return axes.empty() ? x : with_axes("Unsqueeze", 13, x, axes, {}, 1);
  }
  Value squeeze(const Value& x, const Integers& axes) {
    return with_axes("Squeeze", 13, x, axes, {}, 1);
  }

  /// Names the results "Y" and "Indices", and hands the graph over.
  Result<Rewrite> finish(const std::vector<Value>& results, std::string_view name,
                         std::string description, Exactness exactness) {
    for (const Value& result : results) {
      const bool is_input = result.name == graph_.inputs_.front();
      graph_.outputs_.emplace_back(graph_.outputs_.empty() ? "Y" : "Indices");
      rename(is_input ? node("Identity", {result}).name : result.name, graph_.outputs_.back());
    }
    POOLPROOF_TRY(status_);
    if (std::ssize(graph_.nodes_) > max_rewrite_nodes || stored_ > max_rewrite_constants) {
      return too_large();
    }
    graph_.name_ = name;
    graph_.description_ = std::move(description);
    graph_.exactness_ = exactness;
    return std::move(graph_);
  }

  static Error too_large() {
    return no_rewrite("input", "it would have more than ", max_rewrite_nodes, " nodes or ",
                      max_rewrite_constants, " constant values");
  }

 private:
  [[nodiscard]] std::string next_name() const {
    return "t" + std::to_string(graph_.nodes_.size() + 1);
  }

  static double cost_of(std::string_view op_type, double read, double written) {
    for (const std::string_view view : {"Reshape", "Shape", "Squeeze", "Unsqueeze"}) {
      if (op_type == view) return 0;
    }
    return op_type == "Slice" || op_type == "Gather" ? written : std::max(read, written);
  }

  static bool same_values(const RewriteConstant& a, const RewriteConstant& b) {
    const auto same_bits = [](double x, double y) {
      return std::bit_cast<std::uint64_t>(x) == std::bit_cast<std::uint64_t>(y);
    };
    return a.dtype == b.dtype && a.shape == b.shape && a.integers == b.integers &&
           std::equal(a.reals.begin(), a.reals.end(), b.reals.begin(), b.reals.end(), same_bits);
  }

  Value constant(RewriteConstant added) {
    for (const RewriteConstant& known : graph_.constants_) {
      if (same_values(known, added)) return {known.name};
    }
    added.name = "c" + std::to_string(graph_.constants_.size() + 1);
    stored_ += element_count(added.shape);
    graph_.constants_.push_back(std::move(added));
    return {graph_.constants_.back().name};
  }

  /// `axes` is an input from opset `input_from` on, and an attribute before.
  Value with_axes(std::string_view op_type, int input_from, const Value& x, const Integers& axes,
                  Attributes attributes, double growth) {
    if (opset() >= input_from) return node(op_type, {x, list(axes)}, attributes, growth);
    attributes.push_back({"axes", axes});
    return node(op_type, {x}, attributes, growth);
  }

  void rename(const std::string& from, const std::string& to) {
    for (RewriteNode& each : graph_.nodes_) {
      std::replace(each.inputs.begin(), each.inputs.end(), from, to);
      std::replace(each.outputs.begin(), each.outputs.end(), from, to);
    }
  }

  Targets targets_;
  DType dtype_;
  Rewrite graph_;
  Status status_;
  Index stored_ = 0;
  double peak_ = 0;
  bool folding_ = false;
};

}  // namespace poolproof::detail::rewrites
