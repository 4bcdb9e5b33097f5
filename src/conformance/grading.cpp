#include "conformance/grading.hpp"

#include <algorithm>
#include <limits>

#include <poolproof/core/float_state.hpp>

#include "support/values.hpp"

namespace poolproof::conformance::internal {
namespace {

constexpr Suspect malformed{"malformed_answer", "gives an answer of the wrong size or type"};

/// One of an answer's tensors, whose shape has already been read.
Result<Cells> read_cells(std::string_view role, const Tensor& tensor, const Answer& answer,
                         Format format) {
  const Shape& shape = Access::shape(answer);
  const bool flat = Access::kind(answer) == Access::Kind::views;
  if (tensor.size() != element_count(shape)) {
    return Error::invalid({role}, ": there are ", tensor.size(), ", but the answer's shape is ",
                          shape);
  }
  if (tensor.size() == 0) return Cells();
  if (!flat && tensor.shape() != shape) {
    return Error::invalid({role}, " have shape ", tensor.shape(), ", but the values have ", shape);
  }
  if (tensor.dtype() != format.dtype) {
    return Error::invalid({role}, " are ", name(tensor.dtype()), ", but must be ",
                          name(format.dtype));
  }
  return flat ? cells_of(tensor.view(), shape, format.layout) : cells_of(tensor);
}

/// The specification says nothing of the sign of zero, or of which of several maxima is reported.
Strictness strictness_of(const CaseData& c) {
  const bool exact =
      c.promise == Promise::bits && info_of(c.claim).kind != RuntimeKind::specification;
  return exact ? Strictness::bits : Strictness::rounding;
}

/// The doubt about an answer that has the plan's shape. A plan keeps only its first doubt, and
/// the newest text no longer has the one about sizes.
Cause doubt_about_values(const CaseData& c) {
  if (c.plan.doubt() != Cause::contradictory_text) return c.plan.doubt();
  const Result<Plan> newest =
      plan_of(c.recipe, c.claim.with_opset(newest_opset), c.recipe.format.dtype);
  return newest ? newest->doubt() : Cause::none;
}

bool is_open(const CaseData& c, Cause doubt, const OutputChecker& checker, std::size_t cell) {
  const bool by_text = info_of(c.claim).kind == RuntimeKind::specification;
  if (c.plan.operation() == Operation::max_pool) {
    // The rules of these runtimes know a maximum on ordinary numbers alone.
    const bool vague = info_of(c.claim).float32_only;
    if ((by_text || vague) && checker.reads_nan(cell)) return true;
    const bool is_lowest = checker.expected().values[cell] <= std::numeric_limits<float>::lowest();
    if (vague && is_lowest && !checker.is_empty(cell)) return true;
  }
  // A kernel may decline a node whose output_padding reaches the stride, but not get it wrong.
  if (doubt == Cause::none || doubt == Cause::output_padding_limit) return false;
  if (doubt != Cause::empty_window && doubt != Cause::overhang_divisor) return true;
  return checker.is_empty(cell) || checker.divisor_overhangs(cell);
}

std::string cell_text(double value, DType dtype) {
  return support::element_text(tensor_of({value}, 1, {dtype}), 0);
}

std::string position_text(const Shape& shape, std::size_t cell) {
  std::string text;
  auto rest = static_cast<Index>(cell);
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    text.insert(0, (axis == 0 ? "[" : ", ") + std::to_string(rest % shape[axis]));
    rest /= shape[axis];
  }
  return text + "]";
}

std::string difference_text(const CaseData& c, const OutputChecker& checker, const Output& output,
                            const std::vector<std::size_t>& wrong) {
  const std::size_t cell = wrong.front();
  const Output& expected = checker.expected();
  const bool is_index = checker.allows_value(cell, output.values[cell], strictness_of(c));
  const auto text = [&](const Output& side) {
    return is_index ? support::number_text(side.indices[cell])
                    : cell_text(side.values[cell], c.recipe.format.dtype);
  };
  return (is_index ? "indices" : "output") + position_text(output.shape, cell) + " is " +
         text(output) + ", expected " + text(expected) + " (" + std::to_string(wrong.size()) +
         " of " + std::to_string(output.values.size()) + " cells wrong)";
}

Assessment assess_output(const CaseData& c, const Output& output) {
  const Shape shape = c.plan.output_shape();
  if (output.shape != shape) {
    const bool open = c.plan.doubt() == Cause::contradictory_text;
    return {open ? Outcome::open : Outcome::failed,
            "the shape is " + shape_text(output.shape) + ", expected " + shape_text(shape),
            suspects_of({c, output, nullptr})};
  }
  if (output.values.empty()) return {};

  const OutputChecker checker(c.plan, c.operands());
  const std::vector<std::size_t> differing = checker.wrong_cells(output, strictness_of(c));
  if (differing.empty()) return {};
  const Cause doubt = doubt_about_values(c);
  std::vector<std::size_t> wrong = differing;
  std::erase_if(wrong, [&](std::size_t cell) { return is_open(c, doubt, checker, cell); });
  const std::vector<std::size_t>& shown = wrong.empty() ? differing : wrong;
  return {wrong.empty() ? Outcome::open : Outcome::failed,
          difference_text(c, checker, output, shown),
          suspects_of({c, output, &checker, shown.front()}), region_of(output.shape, shown)};
}

}  // namespace

Result<Output> read_output(const CaseData& c, const Answer& answer) {
  Output output{Access::shape(answer)};
  if (!has_values(c.promise)) return output;
  const Format format = c.recipe.format;
  Result<Cells> values = read_cells("values", Access::values(answer), answer, format);
  POOLPROOF_TRY(values);
  output.values = *std::move(values);
  if (!c.plan.has_indices()) return output;
  Result<Cells> indices =
      read_cells("indices", Access::indices(answer), answer, {DType::int64, format.layout});
  POOLPROOF_TRY(indices);
  output.indices = *std::move(indices);
  return output;
}

Grade Assessment::grade(const Case& test_case) const {
  Grade made = Access::make_grade(test_case, outcome, message);
  if (outcome == Outcome::failed || outcome == Outcome::open) {
    Access::set_diagnosis(
        made, suspects.fitting.empty() ? undiagnosed.name : suspects.fitting.front().name);
  }
  return made;
}

Assessment assess(const CaseData& test_case, const Answer& answer) {
  // The kernel runs under the caller's floating-point state, and the grading does not.
  const detail::DefaultFloatState state;
  if (Access::kind(answer) == Access::Kind::unsupported) {
    return {Outcome::unsupported, Access::reason(answer)};
  }
  if (Access::kind(answer) == Access::Kind::error) {
    const bool erratic = test_case.plan.doubt() == Cause::garbage;
    return {erratic ? Outcome::open : Outcome::failed, Access::reason(answer), {{did_not_run}}};
  }
  const Result<Output> output = read_output(test_case, answer);
  if (!output) return {Outcome::failed, std::string(output.error().message()), {{malformed}}};
  return assess_output(test_case, *output);
}

}  // namespace poolproof::conformance::internal

namespace poolproof::conformance {

Grade grade(const Case& test_case, const Answer& answer, Promise promise) {
  using internal::Access;
  internal::CaseData data = Access::data(test_case);
  data.promise = weaker(data.promise, promise);
  return internal::assess(data, answer).grade(test_case);
}

}  // namespace poolproof::conformance
