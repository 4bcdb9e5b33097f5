// Comparisons and rewrites. Each is a C struct at the start of an object that owns its parts.
#include <list>
#include <memory>
#include <vector>

#include <poolproof/every_size.hpp>
#include <poolproof/onnx_types.hpp>
#include <poolproof/rewrite.hpp>

#include "c_api/handles.hpp"

using namespace poolproof;
using namespace poolproof::c_api;

namespace {

struct OwnedComparison : poolproof_comparison {
  std::string sentence;
  std::string sizes;
};

struct OwnedNode : poolproof_node {
  std::vector<const char*> names;
  std::vector<poolproof_attribute> values;
  poolproof_parameters descriptor{};
};

struct OwnedRewrite : poolproof_rewrite {
  explicit OwnedRewrite(Rewrite given) : poolproof_rewrite{}, rewrite(std::move(given)) {}

  Rewrite rewrite;
  std::string listing;
  std::list<OwnedNode> owned_nodes;
  std::list<poolproof_constant> owned_constants;
  std::vector<const poolproof_node*> node_list;
  std::vector<const poolproof_constant*> constant_list;
};

poolproof_attribute view(const RewriteAttribute& attribute) {
  poolproof_attribute c{};
  c.name = attribute.name.c_str();
  if (const auto* integer = std::get_if<Index>(&attribute.value)) {
    c.type = POOLPROOF_INT;
    c.integer = *integer;
  } else if (const auto* list = std::get_if<std::vector<Index>>(&attribute.value)) {
    c.type = POOLPROOF_INTS;
    c.integers = list->data();
    c.count = list->size();
  } else if (const auto* real = std::get_if<float>(&attribute.value)) {
    c.type = POOLPROOF_REAL;
    c.real = *real;
  } else {
    c.type = POOLPROOF_TEXT;
    c.text = std::get<std::string>(attribute.value).c_str();
  }
  return c;
}

poolproof_constant view(const RewriteConstant& constant) {
  const bool is_real = is_floating(constant.dtype);
  return {constant.name.c_str(),
          onnx_type(constant.dtype),
          to_c(constant.shape),
          is_real ? nullptr : constant.integers.data(),
          is_real ? constant.reals.data() : nullptr,
          is_real ? constant.reals.size() : constant.integers.size()};
}

void fill(OwnedNode& c, const RewriteNode& node) {
  for (const auto* names : {&node.inputs, &node.outputs}) {
    for (const std::string& name : *names) c.names.push_back(name.c_str());
  }
  for (const RewriteAttribute& attribute : node.attributes) c.values.push_back(view(attribute));
  if (const std::optional<Parameters>& p = node.parameters) {
    c.descriptor = {to_c(p->kernel),    to_c(p->strides),
                    to_c(p->dilations), to_c(p->pads_begin),
                    to_c(p->pads_end),  to_c(p->output_padding),
                    c_name(p->padding), c_name(p->rounding),
                    c_name(p->divisor), p->groups};
  }
  static_cast<poolproof_node&>(c) = {node.op_type.c_str(),
                                     node.domain.c_str(),
                                     c.names.data(),
                                     node.inputs.size(),
                                     c.names.data() + node.inputs.size(),
                                     node.outputs.size(),
                                     c.values.data(),
                                     c.values.size(),
                                     node.parameters ? &c.descriptor : nullptr,
                                     node.is_folded ? 1 : 0};
}

std::unique_ptr<OwnedRewrite> owned(Rewrite found) {
  auto c = std::make_unique<OwnedRewrite>(std::move(found));
  const Rewrite& rewrite = c->rewrite;
  c->listing = to_string(rewrite);
  for (const RewriteNode& node : rewrite.nodes()) {
    fill(c->owned_nodes.emplace_back(), node);
    c->node_list.push_back(&c->owned_nodes.back());
  }
  for (const RewriteConstant& constant : rewrite.constants())
    c->constant_list.push_back(&c->owned_constants.emplace_back(view(constant)));
  static_cast<poolproof_rewrite&>(*c) = {
      rewrite.needed() ? 1 : 0,    rewrite.name().c_str(),  rewrite.description().c_str(),
      c_name(rewrite.exactness()), c->listing.c_str(),      c->node_list.data(),
      c->node_list.size(),         c->constant_list.data(), c->constant_list.size()};
  return c;
}

}  // namespace

poolproof_error* poolproof_compare(const poolproof_layer* layer, const poolproof_range* input,
                                   const poolproof_target* expected, const poolproof_target* actual,
                                   int32_t dtype, poolproof_comparison** comparison) {
  return guarded([&] {
    poolproof_comparison*& result = required(comparison, "comparison");
    const Layer& given = required(layer, "layer").layer;
    const Target there = required(actual, "actual").target;
    const Target here = expected != nullptr ? expected->target : own_target(given, there.opset());
    const RangeComparison found =
        compare_every_size(given, read_range(input, "input"), here, there, {read_dtype(dtype)})
            .value();
    auto c = std::make_unique<OwnedComparison>();
    c->sentence = explain(found.representative(), "on " + to_string(here), "on " + actual->text);
    c->sizes = found.condition();
    static_cast<poolproof_comparison&>(*c) = {
        is_finding(found.verdict()) ? 1 : 0,
        c_name(found.verdict()),
        c_name(found.cause()),
        c_name(found.evidence()),
        c->sentence.c_str(),
        c->sizes.c_str(),
        to_c(found.smallest_counterexample().value_or(Shape{}))};
    result = c.release();
  });
}

void poolproof_comparison_free(poolproof_comparison* comparison) {
  delete static_cast<OwnedComparison*>(comparison);
}

poolproof_error* poolproof_rewrite_create(const poolproof_layer* layer,
                                          const poolproof_range* input,
                                          const poolproof_target* expected,
                                          const poolproof_target* target, int32_t dtype,
                                          uint32_t flags, poolproof_rewrite** rewrite) {
  return guarded([&] {
    poolproof_rewrite*& result = required(rewrite, "rewrite");
    check_flags(flags,
                POOLPROOF_EXACT | POOLPROOF_NO_BIAS | POOLPROOF_FINITE_INPUTS | POOLPROOF_PORTABLE);
    const RewriteOptions options{
        .exact = (flags & POOLPROOF_EXACT) != 0,
        .dtype = read_dtype(dtype),
        .bias = (flags & POOLPROOF_NO_BIAS) == 0,
        .finite_inputs = (flags & POOLPROOF_FINITE_INPUTS) != 0,
        .portable = (flags & POOLPROOF_PORTABLE) != 0,
        .expected = expected != nullptr ? std::optional(expected->target) : std::nullopt};
    const Layer& given = required(layer, "layer").layer;
    const Target on = required(target, "target").target;
    result =
        owned(poolproof::rewrite(given, read_range(input, "input"), on, options).value()).release();
  });
}

void poolproof_rewrite_free(poolproof_rewrite* rewrite) {
  delete static_cast<OwnedRewrite*>(rewrite);
}
