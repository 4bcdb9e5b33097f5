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
#include <poolproof/translate.hpp>

#include "conformance/catalogue.hpp"
#include "conformance/generation.hpp"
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
Result<Layer> layer_named(std::string_view text, const Shape& weight) {
  return parse_layer(text, weight);
}
Result<Shape> shape_named(std::string_view text) { return parse_shape(text); }
Result<DType> dtype_named(std::string_view text) { return parse_dtype(text); }
Result<Target> target_named(std::string_view text) { return parse_target(text); }
std::vector<Target> all_targets(int opset, bool optimize) { return every_target(opset, optimize); }

const Store& CaseData::filled() const {
  std::call_once(store->is_filled, [&] {
    const detail::DefaultFloatState state;
    auto& [input, weight, bias, indices] = store->operands;
    if (!store->is_given) {
      store->operands = operands_of(recipe);
      if (recipe.is_unpool()) add_indices(recipe, plan, store->operands);
    }
    const Format dense{recipe.format.dtype};
    Tensors& tensors = store->tensors;
    tensors.input = tensor_of(input, recipe.input, recipe.format);
    if (recipe.is_conv()) tensors.weight = tensor_of(weight, weight_shape(recipe), dense);
    if (recipe.bias) tensors.bias = tensor_of(bias, recipe.output_channels, dense);
    if (element_size(dense.dtype) == 2) {
      // Not every kind of data is exact in 16 bits.
      input = cells_of(tensors.input);
      weight = cells_of(tensors.weight);
      bias = cells_of(tensors.bias);
    }
    if (recipe.is_unpool())
      tensors.indices = tensor_of(indices, recipe.input, {DType::int64, recipe.format.layout});
  });
  return *store;
}

Result<Case> case_of(const Recipe& recipe, const Target& claim, Promise promise,
                     int suite_version) {
  const detail::DefaultFloatState state;
  const Result<Plan> planned = plan_of(recipe, claim, recipe.format.dtype);
  POOLPROOF_TRY(planned);
  if (planned->doubt() == Cause::no_rule) POOLPROOF_TRY(planned->check_has_shape());
  return Access::make_case({recipe, layer_of(recipe), claim, *planned,
                            weaker(promise, planned->promise()), suite_version});
}

Result<std::pair<Recipe, Target>> own_recipe(const Layer& layer, Shape input,
                                             const CaseOptions& options) {
  const detail::DefaultFloatState state;
  const Target claim = options.claim.value_or(own_target(layer));
  const Format format = {options.dtype.value_or(default_dtype(layer)), options.layout};
  POOLPROOF_TRY(detail::add_batch_axis(layer, input));
  const Result<Plan> asked = plan(layer, input, claim, format);
  POOLPROOF_TRY(asked);
  if (asked->shows(Cause::divisor_override_dropped)) {
    return Error::unsupported({"divisor_override"}, " is given, but an ONNX node has none");
  }
  if (asked->output_shape().size() != input.size()) {
    return Error::unsupported({"claim"}, " gives this layer no whole shape");
  }
  const Result<Layer> spoken =
      runtime_info(claim).dialect == Dialect::onnx ? to_onnx(layer, input) : to_torch(layer, input);
  POOLPROOF_TRY(spoken);
  Recipe recipe = recipe_of(*spoken, *asked);
  if (options.bias && !recipe.is_conv()) {
    return Error::invalid({"bias"}, " is given, but ", function_name(recipe), " has none");
  }
  recipe.bias = options.bias;
  recipe.seed = std::to_string(options.seed);
  recipe.name = options.name;
  return std::pair(recipe, claim);
}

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
const Tensor& Case::input() const { return data_->filled().tensors.input; }
const Tensor& Case::weight() const { return data_->filled().tensors.weight; }
const Tensor& Case::bias() const { return data_->filled().tensors.bias; }
const Tensor& Case::indices() const { return data_->filled().tensors.indices; }
const Target& Case::claim() const { return data_->claim; }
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

Result<std::vector<Case>> select(const std::vector<Case>& all, const Options& options) {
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
    if (matches++ % options.shards != options.shard - 1) continue;
    internal::CaseData data = internal::Access::data(all[i]);
    data.promise = weaker(data.promise, options.promise);
    selection.push_back(internal::Access::make_case(std::move(data)));
  }
  if (matches > 0 || all.empty()) return selection;
  return Error::invalid({"filter"}, " leaves no case. Names look like ", all.front().name());
}

Result<std::vector<Case>> cases(const Target& claim, const Options& options) {
  if (options.suite_version < 1 || options.suite_version > internal::newest_suite_version) {
    return Error::unsupported({"suite_version"}, " is ", options.suite_version,
                              ", but this release has 1 to ", internal::newest_suite_version);
  }
  std::vector<Case> accepted;
  std::optional<Error> first_refusal;
  for (const Recipe& recipe :
       internal::catalogue(runtime_info(claim).dialect, options.suite_version)) {
    Result<Case> made = case_of(recipe, claim, Promise::bits, options.suite_version);
    if (made) {
      accepted.push_back(*std::move(made));
    } else if (!first_refusal) {
      first_refusal = made.error();
    }
  }
  if (accepted.empty()) return *first_refusal;
  return select(accepted, options);
}

}  // namespace poolproof::conformance
