// Back ends that poolproof does not list: say what one has, and it is a target like any other.
//
// This header needs only the standard library. `<poolproof/description_file.hpp>` reads JSON.
#pragma once

#include <poolproof/core/standard.hpp>
#ifdef POOLPROOF_HAS_CXX20

#include <algorithm>
#include <list>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include <poolproof/description_types.hpp>
#include <poolproof/every_size.hpp>
#include <poolproof/rewrites/features.hpp>
#include <poolproof/runtimes/described/descriptor.hpp>
#include <poolproof/targets.hpp>
#include <poolproof/text/scan.hpp>

namespace poolproof {

/// The names that `Description::operators` takes. Others make no difference to any answer.
[[nodiscard]] inline std::vector<std::string> describable_operators() {
  std::vector<std::string> names;
  for (const detail::rewrites::Feature& feature : detail::rewrites::features) {
    const std::string_view word = feature.name;
    const bool is_modelled =
        !word.ends_with("LpPool") && word != "MaxUnpool" &&
        !detail::described_rules::has(detail::onnx_rules::untried_features, word);
    if (is_modelled && word.find(' ') == std::string_view::npos) names.emplace_back(word);
  }
  return names;
}

namespace detail::described_rules {

inline Status check_name(const std::string& text) {
  const auto is_plain = [](char c) { return is_name_character(c) || c == '-' || c == '.'; };
  if (text.empty() || text.size() > 40 || !std::all_of(text.begin(), text.end(), is_plain))
    return invalid({"name"}, " must have 1 to 40 letters, digits, '-', '_' and '.'");
  for (const Target& runtime : known_runtimes()) {
    if (runtime_info(runtime).name == detail::lower(text))
      return invalid({"name"}, " is ", in_quotes(text), ", which is one of poolproof's targets");
  }
  return {};
}

/// Each entry of `list` must be one of `allowed`, and among the operators.
inline Status check_operators(std::string_view key, const std::vector<std::string>& list,
                              const std::vector<std::string>& allowed, const Description& d) {
  for (const std::string& entry : list) {
    if (!has(allowed, entry)) {
      return invalid({key}, " has ", in_quotes(entry), ", which poolproof has no use for there",
                     suggestion(entry, allowed));
    }
    if (!has(d.operators, entry)) return invalid({key}, " has ", entry, ", but operators does not");
  }
  return {};
}

inline Status check(const Description& d) {
  POOLPROOF_TRY(check_name(d.name));
  if (d.operators.empty()) return invalid({"operators"}, " is empty");
  POOLPROOF_TRY(check_operators("operators", d.operators, describable_operators(), d));
  POOLPROOF_TRY(check_operators("dilations", d.dilations,
                                {"AveragePool", "MaxPool", "Conv", "ConvTranspose"}, d));
  POOLPROOF_TRY(check_operators("groups", d.groups, {"Conv", "ConvTranspose"}, d));
  const auto is_rank = [](int rank) { return rank >= 1 && rank <= max_spatial_rank; };
  if (d.ranks.empty() || !std::all_of(d.ranks.begin(), d.ranks.end(), is_rank))
    return invalid({"ranks"}, " must list some of 1, 2 and 3");
  if (d.rounding.empty()) return invalid({"rounding"}, " is empty");
  if (d.divisors.empty()) return invalid({"divisors"}, " is empty");
  if (has(d.rounding, Rounding::ceil) && d.pads == Pads::same_valid)
    return invalid({"rounding"}, " has ceil, but pads is same_valid, which decides the size");
  if (d.last_window != LastWindow::dropped && !has(d.rounding, Rounding::ceil))
    return invalid({"last_window"}, " is ", name(d.last_window), ", but rounding has no ceil");
  if (d.output_padding && !has(d.operators, "ConvTranspose"))
    return invalid({"output_padding"}, " is true, but operators has no ConvTranspose");
  return check_range({"min_window"}, d.min_window, 1);
}

}  // namespace detail::described_rules

/// The target for a description, or an error that names the member at fault. Its evidence is
/// `reported`, and it covers float32. A copy of each different description is kept until the
/// program ends, so the target is a plain value.
[[nodiscard]] inline Result<Target> described_target(const Description& description) {
  using detail::described_rules::Described;
  POOLPROOF_TRY(detail::described_rules::check(description));
  static std::mutex guard;
  // Never destroyed: a target may be used from a static destructor.
  static auto& kept = *new std::list<Described>();  // NOLINT(bugprone-unhandled-exception-at-new)
  const std::scoped_lock lock(guard);
  for (const Described& known : kept) {
    if (known.description == description) return detail::TargetAccess::make(&known);
  }
  return detail::TargetAccess::make(&kept.emplace_back(description));
}

/// Null for one of poolproof's own targets.
[[nodiscard]] inline const Description* description_of(const Target& target) {
  return target.is_described() ? &detail::described_rules::description_in(target) : nullptr;
}

/// What to put in a described back end's descriptor for the layer as it stands. `compare` tells
/// whether that is right, and each layer of a `rewrite` comes with its own.
[[nodiscard]] inline Result<Parameters> parameters_for(const Layer& layer, const ShapeRange& input,
                                                       const Target& target) {
  if (!target.is_described())
    return Error::invalid({"target"}, " is ", runtime_info(target).name,
                          ", which is not described");
  POOLPROOF_TRY(detail::check_shape_range(input));
  const Target on = target_for_range(target, layer, input);
  // The greatest size has room for a window, if any has.
  Shape shape = input.clamped().max;
  for (int i = 0; i < shape.size() && i < 2; ++i) shape[i] = input.min[i];
  const Result<Plan> planned = plan(layer, shape, on);
  POOLPROOF_TRY(planned);
  POOLPROOF_TRY(planned->check_has_shape());
  POOLPROOF_TRY(detail::add_batch_axis(layer, shape));
  const Result<Layer> written = detail::onnx_layer_for(layer, shape);
  POOLPROOF_TRY(written);
  detail::Node node;
  POOLPROOF_TRY(detail::read_layer_node(*written, shape, on.opset(), {}, node));
  const Result<Plan> text = detail::onnx_rules::plan(node, on);
  POOLPROOF_TRY(text);
  const Description& description = *description_of(on);
  return detail::described_rules::lower(description,
                                        {node, on, description.name, *text, Evidence::reported});
}

/// "kernel 3x3, strides 2x2, ...", without what is neutral or not the ONNX operator's. The wording
/// may change.
[[nodiscard]] inline std::string to_string(const Parameters& p, std::string_view op_type) {
  std::string text;
  const auto add = [&](std::string_view key, std::string_view value) {
    text.append(text.empty() ? "" : ", ").append(key).append(" ").append(value);
  };
  const auto add_list = [&](std::string_view key, const Dims& values, Index neutral) {
    std::string list;
    for (const Index value : values)
      list.append(list.empty() ? "" : "x").append(std::to_string(value));
    if (!detail::all_equal(values, neutral)) add(key, list);
  };
  add_list("kernel", p.kernel, 0);
  add_list("strides", p.strides, 0);
  add_list("dilations", p.dilations, 1);
  if (p.padding == PaddingMode::explicit_pads) {
    add_list("pads_begin", p.pads_begin, -1);
    add_list("pads_end", p.pads_end, -1);
    if (op_type.ends_with("Pool")) add("rounding", name(p.rounding));
  } else {
    add("padding", name(p.padding));
  }
  if (op_type == "AveragePool") add("divisor", name(p.divisor));
  add_list("groups", p.groups, 1);
  add_list("output_padding", p.output_padding, 0);
  return text;
}

}  // namespace poolproof

#endif
