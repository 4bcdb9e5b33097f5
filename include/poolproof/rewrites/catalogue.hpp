// The catalogue in its order, and the choice among the entries that apply.
#pragma once

#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include <poolproof/rewrites/convolution.hpp>
#include <poolproof/rewrites/floor_pool.hpp>
#include <poolproof/rewrites/pad_fusion.hpp>
#include <poolproof/rewrites/quantized.hpp>
#include <poolproof/rewrites/scatter.hpp>
#include <poolproof/rewrites/simpler_layers.hpp>
#include <poolproof/rewrites/whole_windows.hpp>
#include <poolproof/text.hpp>

namespace poolproof::detail::rewrites {

/// The one node that an exporter would write, if it is the same at every size.
inline std::optional<Layer> plain_node(const Problem& problem) {
  const Result<Layer> node = onnx_layer_for(problem.layer, problem.expected.front().input_shape());
  const bool steady = node && problem.everywhere([&](const Plan& plan) {
    const Result<Layer> here = onnx_layer_for(problem.layer, plan.input_shape());
    return here && *here == *node;
  });
  if (!steady) return {};
  return *node;
}

inline bool fusion_does_harm(const Problem& problem) {
  std::vector<Target> judges;
  if (problem.options.portable) judges = other_judges(problem.opset());
  judges.insert(judges.end(), problem.targets.begin(), problem.targets.end());
  return std::any_of(judges.begin(), judges.end(), [&](const Target& judge) {
    return is_finding(find_fusion(problem, judge).verdict());
  });
}

inline Exactness plain_exactness(const Problem& problem, const Layer& node) {
  if (problem.layer.operation() == Operation::max_unpool) return Exactness::bit_identical;
  if (problem.is_maximum()) {
    return is_floating(problem.options.dtype) ? Exactness::finite_only : Exactness::bit_identical;
  }
  const bool fused = std::ranges::any_of(
      problem.targets, [&](const Target& target) { return find_fusion(problem, target).fused(); });
  const bool identical = !fused && problem.everywhere([&](const Plan& expected) {
    return holds_on_targets(node, expected.input_shape(), problem.targets, problem.options.dtype,
                            [&](const Plan& actual) {
                              const Result<Comparison> found = compare(expected, actual);
                              return found && found->verdict() == Verdict::identical &&
                                     actual.promise() == Promise::bits;
                            });
  });
  return identical ? Exactness::bit_identical : Exactness::rounding;
}

inline Result<Rewrite> plain(const Problem& problem, const Layer& node) {
  Draft draft(problem, false);
  const Dims& zero_pad = problem.options.zero_pad;
  if (!zero_pad.empty()) draft.x = draft.graph.pad(draft.x, pads_for_all_axes(zero_pad));
  std::vector<Value> results =
      add_layer(draft.graph, node, problem.input, node_inputs(draft, problem), problem.growth());
  number_indices_as_layer(draft, problem, results);
  return draft.finish(results, "plain", "The plain node is already right.",
                      plain_exactness(problem, node));
}

/// Whether a rewrite gives all that was asked for.
inline bool suffices(const Rewrite& rewrite, const RewriteOptions& options) {
  if (rewrite.exactness() == Exactness::finite_only) return options.finite_inputs;
  return !options.exact || rewrite.exactness() == Exactness::bit_identical;
}

/// In the catalogue's order. The last is the most general, so its failure is the one to report.
inline std::vector<Result<Rewrite>> pool_candidates(const Problem& problem,
                                                    const PoolGeometry& geometry) {
  std::vector<Result<Rewrite>> found;
  if (!problem.is_maximum()) {
    for (const Counting counting :
         {Counting::input, Counting::all_pads, Counting::zero_border, Counting::no_pads}) {
      found.push_back(floor_average_pool(problem, geometry, counting));
    }
    found.push_back(problem.options.exact ? ordered_sum(problem, geometry)
                                          : per_axis(problem, geometry, false));
    return found;
  }
  for (const bool guarded : {false, true}) {
    if (guarded && !is_floating(problem.options.dtype)) break;
    for (const bool real_pads : {false, true})
      found.push_back(floor_max_pool(problem, geometry, guarded, real_pads));
    found.push_back(per_axis(problem, geometry, guarded));
  }
  if (problem.has_indices()) found.push_back(indexed_maximum(problem, geometry));
  return found;
}

/// The cheapest that suffices. Failing that, and unless bits were asked for, the cheapest.
inline Result<Rewrite> choose(const std::vector<Result<Rewrite>>& candidates,
                              const RewriteOptions& options) {
  const Rewrite* best = nullptr;
  const auto order = [&](const Rewrite& r) {
    const auto is_real = [](const auto& constant) { return is_floating(constant.dtype); };
    const bool typed =
        options.any_float_type && std::any_of(r.constants().begin(), r.constants().end(), is_real);
    return std::tuple(!suffices(r, options), typed, r.cost());
  };
  for (const Result<Rewrite>& candidate : candidates) {
    if (!candidate || (options.exact && !suffices(*candidate, options))) continue;
    if (best == nullptr || order(*candidate) < order(*best)) best = &*candidate;
  }
  if (best == nullptr) return candidates.back();
  return *best;
}

inline Status check_target_takes_rewrites(const Target& target, const Problem& problem) {
  if (runtime_info(target).float32_only && problem.options.dtype != DType::float32) {
    return no_rewrite("dtype", "the rules for ", runtime_info(target).title,
                      " cover float32 alone");
  }
  if (target.opset() < oldest_opset) {
    return no_rewrite("opset", "the opset is ", target.opset(), ", but rewrites need at least ",
                      oldest_opset);
  }
  if (target.is_described()) return {};
  const Result<Plan> probe = plan(onnx::GlobalAveragePool{}, {1, 1, 1}, target);
  if (!probe) return no_rewrite("opset", probe.error().message());
  return {};
}

inline Result<Rewrite> pooling(const Problem& problem) {
  const Result<PoolGeometry> geometry = pool_geometry(problem);
  POOLPROOF_TRY(geometry);
  return choose(pool_candidates(problem, *geometry), problem.options);
}

inline Result<Rewrite> lp_pooling(Problem problem) {
  if (problem.options.exact) POOLPROOF_TRY(check_bits_are_reachable(problem));
  problem.norm = PlanAccess::pool(problem.expected.front());
  return pooling(problem);
}

/// It stays quantised if it can. Otherwise the float node is rewritten, between the scales.
inline Result<Rewrite> quantized_pooling(const Problem& problem) {
  const Result<PoolGeometry> geometry = pool_geometry(problem);
  POOLPROOF_TRY(geometry);
  for (const Counting counting : {Counting::input, Counting::all_pads, Counting::zero_border}) {
    if (problem.options.exact) break;
    if (Result<Rewrite> found = quantized_floor_pool(problem, *geometry, counting)) return found;
  }
  const auto [pool, quantization] = parts_of(problem.layer);
  RewriteOptions options = problem.options;
  options.dtype = DType::float32;
  Result<Problem> real = make_problem(pool, problem.input, problem.targets, options);
  POOLPROOF_TRY(real);
  real->scales = Scales{quantization, problem.options.dtype};
  return pooling(*real);
}

inline Result<Rewrite> whole_layer(const Problem& problem) {
  switch (problem.layer.operation()) {
    case Operation::conv:
    case Operation::conv_transpose:
      if (problem.options.exact) POOLPROOF_TRY(check_bits_are_reachable(problem));
      return convolution(problem);
    case Operation::lp_pool:
      return lp_pooling(problem);
    case Operation::max_unpool:
      return scatter(problem);
    case Operation::average_pool:
    case Operation::max_pool:
      break;
  }
  return problem.layer.is_quantized() ? quantized_pooling(problem) : pooling(problem);
}

inline Result<Rewrite> solve(const Problem& problem) {
  const RewriteOptions& options = problem.options;
  // No model holds a node for adaptive max pooling, so there is none to leave as it is.
  const bool may_stay = !options.exact && !problem.layer.is<torch::AdaptiveMaxPool>();
  if (const std::optional<Layer> node = plain_node(problem)) {
    const Result<Cause> fault = find_fault(problem.layer, problem.input, problem.baseline,
                                           problem.targets, options.dtype, options.portable);
    POOLPROOF_TRY(fault);
    if (*fault == Cause::none && !fusion_does_harm(problem)) {
      Result<Rewrite> as_it_is = plain(problem, *node);
      if (as_it_is && (may_stay || suffices(*as_it_is, options))) return as_it_is;
    }
  }
  for (const Target& target : problem.targets)
    POOLPROOF_TRY(check_target_takes_rewrites(target, problem));
  if (element_count(problem.expected.front().input_shape()) == 0 ||
      element_count(problem.expected.front().output_shape()) == 0) {
    return no_rewrite("input", "the input or the output is empty");
  }
  const std::optional<Result<Rewrite>> assembled = from_simpler_layers(problem);
  if (assembled && *assembled) return *assembled;
  const Result<Rewrite> whole = whole_layer(problem);
  return whole || !assembled ? whole : *assembled;
}

inline Result<Rewrite> solve(const Layer& layer, const ShapeRange& input, const Targets& targets,
                             const RewriteOptions& options) {
  const Result<Problem> problem = make_problem(layer, input, targets, options);
  POOLPROOF_TRY(problem);
  return solve(*problem);
}

/// Names the one target, or else the two, that are to blame for the `failure` on all of them.
inline Error blame_targets(const Layer& layer, const ShapeRange& input, const Targets& targets,
                           const RewriteOptions& options, const Error& failure) {
  const auto reason = [](const Error& error) {
    return error.message().substr(error.message().find(": ") + 2);
  };
  for (const Target& target : targets) {
    const Result<Rewrite> found = solve(layer, input, {target}, options);
    if (!found) return no_rewrite("target", "on ", to_string(target), ", ", reason(found.error()));
  }
  for (auto a = targets.begin(); a != targets.end(); ++a) {
    for (auto b = a + 1; b != targets.end(); ++b) {
      const Result<Rewrite> found = solve(layer, input, {*a, *b}, options);
      if (found) continue;
      return no_rewrite("target", to_string(*a), " and ", to_string(*b),
                        " cannot both be served: ", reason(found.error()));
    }
  }
  return no_rewrite("target",
                    "any two of the targets can be served, but not all: ", reason(failure));
}

}  // namespace poolproof::detail::rewrites
