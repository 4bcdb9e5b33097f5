#include "conformance/shrink.hpp"

#include <algorithm>
#include <cstdlib>
#include <set>
#include <tuple>
#include <utility>

namespace poolproof::conformance::internal {
namespace {

constexpr std::size_t most_calls = 3000;

auto size_of(const Case& c) {
  const Recipe& r = Access::data(c).recipe;
  const Index inputs = element_count(r.input);
  Index attributes = r.groups + std::abs(r.ceil_mode);
  for (const Dims& list : {r.kernel, r.strides, r.begins, r.ends, r.dilations, r.output_padding}) {
    for (const Index value : list) attributes += std::abs(value);
  }
  for (const bool is_special :
       {r.count_include_pad, r.divisor_override.has_value(), r.indices, r.column_major, r.bias,
        r.auto_pad != onnx::AutoPad::notset, !r.output_size.empty(),
        r.format.dtype != DType::float32, r.format.layout != Layout::contiguous,
        r.data != Data::counting, r.seed != "0"}) {
    attributes += is_special ? 1 : 0;
  }
  const Index weights = r.is_conv() ? element_count(weight_shape(r)) : 0;
  // An empty tensor makes a poor example, however small it is.
  return std::tuple(inputs == 0, inputs, weights + element_count(c.plan().output_shape()),
                    attributes);
}

/// Values from `least` to below `value`, rising. A fault need not show at every size past its
/// first, so they are all the small ones and those around powers of two, before the halving steps.
std::set<Index> values_below(Index value, Index least) {
  std::set<Index> values;
  for (Index small = least; small <= 9; ++small) values.insert(small);
  for (Index power = 16; power <= value; power *= 2) values.insert({power - 1, power, power + 1});
  for (Index step = value / 2; step >= 1; step /= 2) values.insert(value - step);
  values.erase(values.lower_bound(value), values.end());
  return values;
}

class Shrinker {
 public:
  Shrinker(Case failing, const std::function<bool(const Case&)>& still_fails)
      : best_(std::move(failing)), still_fails_(still_fails) {}

  void run() {
    for (improved_ = true; std::exchange(improved_, false);) {
      lower(1, [](Recipe& r) -> Index& { return r.input[0]; });
      shrink_channels();
      for (int a = 0; a < recipe().rank(); ++a) {
        lower(1, [a](Recipe& r) -> Index& { return r.input[a + 2]; });
        if (!recipe().output_size.empty())
          lower(1, [a](Recipe& r) -> Index& { return r.output_size[a]; });
      }
      if (!recipe().is_adaptive()) {
        shrink_windows(0, recipe().rank());
        for (int a = 0; a < recipe().rank(); ++a) shrink_windows(a, a + 1);
      }
      simplify();
    }
  }

 private:
  [[nodiscard]] const Recipe& recipe() const { return Access::data(best_).recipe; }

  /// Whether the edited recipe is smaller and still fails. It then is the best.
  template <class Edit>
  bool attempt(const Edit& edit) {
    const CaseData& now = Access::data(best_);
    Recipe r = now.recipe;
    if (r.seed.empty()) r.seed = r.name;
    edit(r);
    if (tried_.size() >= most_calls || !has_words_for(r)) return false;
    r.name = name_in("shrunk", r) + "." + std::to_string(tried_.size() + 1);
    const Result<Case> made = case_of(r, now.claim, now.promise);
    if (!made || !is_smaller(*made, best_)) return false;
    // A kernel that mishandles these does so for another reason.
    const auto is_degenerate = [](const Plan& plan) {
      return element_count(plan.output_shape()) <= 0 || plan.has_empty_window();
    };
    if (is_degenerate(made->plan()) && !is_degenerate(now.plan)) return false;
    if (!tried_.insert(made->line()).second || !still_fails_(Access::transient(*made)))
      return false;
    best_ = *made;
    improved_ = true;
    return true;
  }

  /// Tries `set(recipe, value)` with rising values, and starts again after each success.
  template <class Set>
  void descend(Index value, Index least, const Set& set) {
    for (const Index less : values_below(value, least)) {
      if (attempt([&](Recipe& r) { set(r, less); })) return descend(less, least, set);
    }
  }

  template <class Member>
  void lower(Index least, const Member& member) {
    Recipe now = recipe();
    descend(member(now), least, [&](Recipe& r, Index value) { member(r) = value; });
  }

  void shrink_channels() {
    if (!recipe().is_conv()) return lower(1, [](Recipe& r) -> Index& { return r.input[1]; });
    descend(recipe().groups, 1, [](Recipe& r, Index groups) {
      r.input[1] = r.input[1] / r.groups * groups;
      r.output_channels = r.output_channels / r.groups * groups;
      r.groups = groups;
    });
    attempt([](Recipe& r) { r.input[1] = r.groups = 1; });
    descend(recipe().input[1] / recipe().groups, 1,
            [](Recipe& r, Index each) { r.input[1] = each * r.groups; });
    descend(recipe().output_channels / recipe().groups, 1,
            [](Recipe& r, Index each) { r.output_channels = each * r.groups; });
  }

  /// Edits the axes from `first` to before `end`: first with an input that keeps the number of
  /// outputs, then with the input as it is.
  template <class Edit>
  void edit_axes(int first, int end, const Edit& edit) {
    const Shape outputs = best_.plan().output_shape();
    for (const bool keeps_outputs : {true, false}) {
      const bool found = attempt([&](Recipe& r) {
        for (int a = first; a < end; ++a) {
          edit(r, a);
          r.output_padding[a] = std::min(r.output_padding[a], r.strides[a] - 1);
          if (!keeps_outputs || !r.is_pool()) continue;
          r.input[a + 2] = std::max<Index>(
              (outputs[a + 2] - 1) * r.strides[a] + r.extent(a) - r.begins[a] - r.ends[a], 1);
        }
      });
      if (found) return;
    }
  }

  void shrink_windows(int first, int end) {
    for (Dims Recipe::* list : {&Recipe::strides, &Recipe::dilations, &Recipe::kernel}) {
      for (const Index value : values_below((recipe().*list)[first], 1)) {
        edit_axes(first, end, [&](Recipe& r, int a) {
          (r.*list)[a] = value;
          r.begins[a] = std::min(r.begins[a], r.kernel[a] / 2);
          r.ends[a] = std::min(r.ends[a], r.kernel[a] / 2);
        });
      }
    }
    edit_axes(first, end, [](Recipe& r, int a) { r.begins[a] = r.ends[a] = 0; });
    edit_axes(first, end, [](Recipe& r, int a) { r.output_padding[a] = 0; });
    // Padding, or the window of a layer that grows its input, can take the place of input.
    const Shape outputs = best_.plan().output_shape();
    edit_axes(first, end, [&](Recipe& r, int a) {
      if (r.is_pool() || r.operation == Operation::conv) {
        if (r.auto_pad == onnx::AutoPad::notset) r.begins[a] = r.ends[a] = r.kernel[a] / 2;
        return;
      }
      r.input[a + 2] = r.strides[a] = r.dilations[a] = 1;
      r.begins[a] = r.ends[a] = 0;
      r.kernel[a] = outputs[a + 2];
    });
    // So can a padded window of two, which gives one more output than input. On a long axis that
    // would make the example harder to read for little gain.
    const auto is_short = [](Index size) { return size > 1 && size <= 9; };
    if (recipe().is_pool() &&
        std::all_of(outputs.begin() + 2 + first, outputs.begin() + 2 + end, is_short)) {
      edit_axes(first, end, [](Recipe& r, int a) {
        r.kernel[a] = 2;
        r.strides[a] = r.dilations[a] = r.begins[a] = r.ends[a] = 1;
      });
    }
  }

  void simplify() {
    attempt([](Recipe& r) { r.ceil_mode = 0; });
    attempt([](Recipe& r) { r.divisor_override.reset(); });
    attempt([](Recipe& r) { r.auto_pad = onnx::AutoPad::notset; });
    attempt([](Recipe& r) { r.output_size = r.is_adaptive() ? r.output_size : Dims{}; });
    for (bool Recipe::* flag :
         {&Recipe::count_include_pad, &Recipe::column_major, &Recipe::indices, &Recipe::bias}) {
      attempt([&](Recipe& r) { r.*flag = false; });
    }
    attempt([](Recipe& r) { r.format.layout = Layout::contiguous; });
    attempt([](Recipe& r) { r.format.dtype = DType::float32; });
    attempt([](Recipe& r) { r.seed = "0"; });
    // 1, 2, 3 and so on are easy to check by hand, while there are few.
    if (is_floating(recipe().format.dtype) && element_count(recipe().input) <= 64) {
      attempt([](Recipe& r) { r.data = Data::counting; });
    }
  }

  Case best_;
  const std::function<bool(const Case&)>& still_fails_;
  std::set<std::string> tried_;
  bool improved_ = false;
};

}  // namespace

bool is_smaller(const Case& a, const Case& b) { return size_of(a) < size_of(b); }

void shrink(Case failing, const std::function<bool(const Case&)>& still_fails) {
  Shrinker(std::move(failing), still_fails).run();
}

}  // namespace poolproof::conformance::internal
