// The runtime that a description stands for.
#pragma once

#include <string_view>
#include <utility>

#include <poolproof/runtimes/described/lowering.hpp>
#include <poolproof/runtimes/onnx/departures.hpp>

namespace poolproof::detail::described_rules {

/// It refers to its own text, so it stays where it is made.
struct Described : Runtime {
  explicit Described(Description given);
  Described(const Described&) = delete;
  Described(Described&&) = delete;
  Described& operator=(const Described&) = delete;
  Described& operator=(Described&&) = delete;
  ~Described() = default;

  Description description;
};

/// Requires a described target.
inline const Description& description_in(const Target& target) {
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-static-cast-downcast): no other kind is made.
  return static_cast<const Described*>(TargetAccess::runtime(target))->description;
}

inline Result<Plan> plan_layer(Reading& r) {
  const Description& d = description_in(r.target);
  const Node& node = r.node;
  const Result<Parameters> p = lower(d, r);
  POOLPROOF_TRY(p);
  if (node.operation == Operation::conv_transpose) return r.as_written();
  for (int i = 0; i < node.rank(); ++i) {
    const Slide slide = slide_of(node, *p, i);
    const Index outputs = outputs_of(d, node, *p, i);
    r.set_windows(i, slide, outputs);
    // A description does not say what a window without input gives.
    const Index begun = min(outputs, wanted_outputs(node, i));
    if (node.is_pool() && begun > 0 && find_empty_window(slide.axis(begun)) >= 0)
      return r.unknown();
  }
  if (node.is_average()) {
    r.pool.divisor = p->divisor == Counted::input ? Divisor::real_taps : Divisor::padded_taps;
    if (p->divisor == Counted::kernel) r.count_whole_kernel();
  }
  return r.finish();
}

inline Result<Plan> plan(const Node& node, const Target& target) {
  const onnx_rules::Departures rules = {.framework = Framework::described,
                                        .title = description_in(target).name,
                                        .recorded = {},
                                        .scope = {},
                                        .pool = plan_layer,
                                        .conv = plan_layer,
                                        .conv_transpose = plan_layer,
                                        .unpool = onnx_rules::lacks_operator,
                                        .size_dependence = nullptr,
                                        .lacks = {}};
  return onnx_rules::plan_with(rules, node, target, Evidence::reported);
}

inline SizeDependence size_dependence(const Node& node, const Target& target) {
  // SAME stands in for ceil_mode only at the sizes where it pads nothing in front.
  const bool may_be_same = description_in(target).pads == Pads::same_valid && node.ceil_mode != 0;
  return {.short_inputs = true, .remainders = may_be_same};
}

/// A feature is an operator, or a use of the one that its name starts with.
inline bool has_feature(std::string_view feature, const Target& target) {
  const Description& d = description_in(target);
  const std::string_view op_type = feature.substr(0, feature.find(' '));
  const bool only_reshapes = op_type == "Squeeze" || op_type == "Unsqueeze";
  if (!has(d.operators, op_type) && !(only_reshapes && has(d.operators, "Reshape")))
    return op_type == "Identity";
  if (has(onnx_rules::untried_features, feature) || feature.ends_with("NaN")) return false;
  if (feature.ends_with("dynamic sizes") || feature.ends_with("integers"))
    return has(d.operators, "Shape");
  return op_type != "Pad" || feature == op_type || d.pad_any_value;
}

inline Described::Described(Description given)
    : Runtime{.info = {.name = {},
                       .title = {},
                       .dialect = Dialect::onnx,
                       .kind = RuntimeKind::implementation,
                       .releases = {},
                       .lists_releases = false,
                       .by_default = false,
                       .portable = false,
                       .has_optimizer = false,
                       .infers_shapes = false,
                       .scope = "the back end as the user described it",
                       .float32_only = true},
              .evidence = [](const Target&) { return Evidence::reported; },
              .plan = plan_node<described_rules::plan>,
              .size_dependence = described_rules::size_dependence,
              .has_feature = described_rules::has_feature,
              .adds_in_order = false,
              .fuse_pad = nullptr,
              .quantized = std::nullopt,
              .newest_ir_version = nullptr},
      description(std::move(given)) {
  info.name = info.title = description.name;
}

}  // namespace poolproof::detail::described_rules
