// From the catalogue and a claim to the cases that a kernel is given.
#include <algorithm>
#include <cstring>

#include <poolproof/compare.hpp>
#include <poolproof/conformance.hpp>
#include <poolproof/core/buffers.hpp>
#include <poolproof/core/float_state.hpp>
#include <poolproof/parse.hpp>
#include <poolproof/rules.hpp>
#include <poolproof/targets.hpp>
#include <poolproof/text.hpp>

#include "conformance/internal.hpp"

namespace poolproof::conformance {
namespace internal {

Result<Plan> plan_of(const Recipe& recipe, const Target& target, DType dtype) {
  return plan(layer_of(recipe), recipe.input, target, {dtype, recipe.format.layout});
}

std::pair<Verdict, Cause> difference(const Plan& expected, const Plan& actual) {
  const Result<Comparison> comparison = compare(expected, actual);
  if (!comparison) return {Verdict::refused, Cause::none};
  return {comparison->verdict(), comparison->cause()};
}

bool was_run(const Target& target) {
  return evidence_of(Target(target.framework())) == Evidence::measured;
}

std::string layer_text(const Layer& layer) { return to_string(layer); }
std::string shape_text(const Shape& shape) { return shape.empty() ? "()" : to_string(shape); }
std::string target_text(const Target& target) { return to_string(target); }
std::string releases_text(const std::vector<Target>& releases) {
  return to_string(releases, ListStyle::prose);
}
const RuntimeInfo& info_of(const Target& target) { return runtime_info(target); }
Result<Target> target_named(std::string_view text) { return parse_target(text); }
std::vector<Target> all_targets(int opset, bool optimize) { return known_targets(opset, optimize); }

}  // namespace internal

namespace {

using internal::Recipe;

/// Which cases have one of `texts` in their name. A whole name picks that case alone, since it is
/// often a part of others too.
std::vector<bool> named_by(const std::vector<std::string>& texts, const std::vector<Case>& all) {
  std::vector<bool> named(all.size());
  for (const std::string& text : texts) {
    const bool whole =
        std::any_of(all.begin(), all.end(), [&](const Case& c) { return c.name() == text; });
    for (std::size_t i = 0; i < all.size(); ++i) {
      const std::string& name = all[i].name();
      if (whole ? name == text : name.find(text) != std::string::npos) named[i] = true;
    }
  }
  return named;
}

Case make_case(const Recipe& recipe, const Target& claim, const Plan& plan, Promise promise) {
  internal::CaseData data{recipe,
                          layer_of(recipe),
                          claim,
                          plan,
                          weaker(promise, plan.promise()),
                          operands_of(recipe),
                          {},
                          {},
                          {}};
  const Format dense{recipe.format.dtype};
  data.input = internal::tensor_of(data.operands.input, recipe.input, recipe.format);
  if (!recipe.is_pool()) {
    data.weight = internal::tensor_of(data.operands.weight, weight_shape(recipe), dense);
  }
  if (recipe.bias) {
    data.bias = internal::tensor_of(data.operands.bias, recipe.output_channels, dense);
  }
  return internal::Access::make_case(std::move(data));
}

/// A flat copy, or no tensor for an absent view.
Result<Tensor> copy_of(std::string_view role, ConstView view) {
  if (view.absent()) return Tensor();
  if (view.data() == nullptr) return Error::invalid({role}, " is a null pointer");
  if (!detail::ViewAccess::dense(view)) {
    return Error::invalid({role}, " is strided, but must be dense");
  }
  Result<Tensor> copy = Tensor::zeros(view.size(), {view.dtype()});
  if (copy) std::memcpy(copy->view().data(), view.data(), copy->size_in_bytes());
  return copy;
}

}  // namespace

const std::string& Case::name() const { return data_->recipe.name; }
const Layer& Case::layer() const { return data_->layer; }
Format Case::format() const { return data_->recipe.format; }
const Tensor& Case::input() const { return data_->input; }
const Tensor& Case::weight() const { return data_->weight; }
const Tensor& Case::bias() const { return data_->bias; }
const Plan& Case::plan() const { return data_->plan; }
bool Case::needs_values() const { return has_values(data_->promise); }

Answer::Answer(const Shape& shape, ConstView values, ConstView indices)
    : kind_(Kind::views), shape_(shape) {
  Result<Tensor> values_copy = copy_of("values", values);
  Result<Tensor> indices_copy = copy_of("indices", indices);
  if (!values_copy || !indices_copy) {
    kind_ = Kind::error;
    reason_ = (values_copy ? indices_copy : values_copy).error().message();
    return;
  }
  values_ = *std::move(values_copy);
  indices_ = *std::move(indices_copy);
}

Answer::Answer(Tensor values, Tensor indices)
    : kind_(Kind::tensors),
      shape_(values.shape()),
      values_(std::move(values)),
      indices_(std::move(indices)) {}

Answer::Answer(std::string reason, Kind kind) : kind_(kind), reason_(std::move(reason)) {}
Answer Answer::unsupported(std::string reason) { return {std::move(reason), Kind::unsupported}; }
Answer Answer::error(std::string reason) { return {std::move(reason), Kind::error}; }

Result<std::vector<Case>> internal::select(const std::vector<Case>& all, const Options& options) {
  if (options.shard < 1 || options.shard > options.shards) {
    return Error::invalid({"shard"}, " is ", options.shard, " of ", options.shards,
                          ", but must be from 1 to the number of shards");
  }
  const std::vector<bool> wanted = named_by(options.filter, all);
  const std::vector<bool> excluded = named_by(options.exclude, all);
  std::vector<Case> selection;
  int matches = 0;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (excluded[i] || (!wanted[i] && !options.filter.empty())) continue;
    if (matches++ % options.shards == options.shard - 1) selection.push_back(all[i]);
  }
  if (matches > 0 || all.empty()) return selection;
  return Error::invalid({"filter"}, " leaves no case. Names look like ", all.front().name());
}

Result<std::vector<Case>> cases(const Target& claim, const Options& options) {
  if (options.suite_version < 1 || options.suite_version > internal::newest_suite_version) {
    return Error::unsupported({"suite_version"}, " is ", options.suite_version,
                              ", but this release has only ", internal::newest_suite_version);
  }
  const detail::DefaultFloatState state;
  std::vector<Case> accepted;
  std::optional<Error> first_refusal;
  for (const Recipe& recipe : internal::catalogue(runtime_info(claim).dialect)) {
    const Result<Plan> plan = plan_of(recipe, claim, recipe.format.dtype);
    if (plan) {
      accepted.push_back(make_case(recipe, claim, *plan, options.promise));
    } else if (!first_refusal) {
      first_refusal = plan.error();
    }
  }
  if (accepted.empty()) return *first_refusal;
  return internal::select(accepted, options);
}

}  // namespace poolproof::conformance
