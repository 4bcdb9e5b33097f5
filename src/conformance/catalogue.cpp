#include "conformance/catalogue.hpp"

#include <utility>

namespace poolproof::conformance::internal {
namespace {

/// Whether some convention may give it no output: a window that does not fit the padded input, or
/// pads that crop all of it.
bool may_be_empty(const Recipe& r) {
  bool empty = element_count(r.input) == 0;
  for (int a = 0; a < r.kernel.size(); ++a) {
    const Index size = r.input[a + 2];
    const bool is_same =
        r.auto_pad == onnx::AutoPad::same_upper || r.auto_pad == onnx::AutoPad::same_lower;
    const Index pads = r.auto_pad == onnx::AutoPad::notset ? r.begins[a] + r.ends[a] : 0;
    if (r.is_pool() || r.operation == Operation::conv) {
      // SAME makes room for the undilated kernel at least.
      empty = empty || (is_same ? size + r.kernel[a] - 1 : size + pads) < r.extent(a);
    } else {
      empty = empty || (size - 1) * r.strides[a] + r.extent(a) + r.output_padding[a] <= pads;
    }
  }
  return empty;
}

}  // namespace

Recipe sliding(Operation operation, const Axes& axes, bool ceil_mode) {
  Recipe r{.operation = operation, .input = {1, 1}, .ceil_mode = ceil_mode ? 1 : 0};
  r.data = operation == Operation::average_pool ? Data::counting
           : operation == Operation::max_pool   ? Data::mixed_signs
                                                : Data::small;
  for (const Axis& axis : axes) {
    r.input.push_back(axis.input);
    r.kernel.push_back(axis.kernel);
    r.strides.push_back(axis.stride);
    r.begins.push_back(axis.begin);
    r.ends.push_back(axis.end);
    r.dilations.push_back(axis.dilation);
    r.output_padding.push_back(axis.output_padding);
  }
  return r;
}

Recipe adaptive(Operation operation, const Dims& inputs, const Dims& outputs) {
  Recipe r = sliding(operation, {});
  for (const Index size : inputs) r.input.push_back(size);
  r.output_size = outputs;
  return r;
}

onnx::Quantization some_scales(Random& random, DType dtype) {
  constexpr double scales[] = {0.0625, 0.05, 0.047, 0.1};
  const Index middle = dtype == DType::int8 ? 0 : 128;
  onnx::Quantization q;
  q.y_scale = q.x_scale = scales[random.between(0, 3)];
  q.y_zero_point = q.x_zero_point = middle + random.between(-20, 20);
  if (random.one_in(3)) return q;
  q.y_scale = scales[random.between(0, 3)];
  q.y_zero_point = middle + random.between(-20, 20);
  return q;
}

void Group::add(Recipe recipe) {
  recipe.dialect = dialect_;
  if (!has_words_for(recipe)) return;
  recipe.name = name_in(name_, recipe);
  const int number = ++counts_[recipe.name];
  recipe.name.append(".").append(std::to_string(number));
  recipes_.push_back(std::move(recipe));
}

std::vector<Recipe> catalogue(Dialect dialect, int suite_version) {
  std::vector<Recipe> all = first_suite(dialect);
  if (suite_version == 1) return all;
  add_later_operators(dialect, all);
  add_real_sizes(dialect, all);
  // Libraries die on these, so they come last, in a group of their own.
  std::vector<Recipe> recipes;
  for (const Recipe& recipe : all) {
    if (!may_be_empty(recipe)) recipes.push_back(recipe);
  }
  Group empty("empty", dialect, recipes);
  for (const bool has_no_input : {true, false}) {
    for (const Recipe& recipe : all) {
      if (may_be_empty(recipe) && (element_count(recipe.input) == 0) == has_no_input)
        empty.add(recipe);
    }
  }
  return recipes;
}

}  // namespace poolproof::conformance::internal
