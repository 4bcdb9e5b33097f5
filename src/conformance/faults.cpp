// Mistakes that kernels make, but that need not be any convention's. Each is tested by making it on
// purpose, or by what all the wrong cells have in common.
#include <algorithm>
#include <cfloat>
#include <cmath>

#include "conformance/diagnosis.hpp"

namespace poolproof::conformance::internal {
namespace {

using detail::PlanAccess;
using detail::PoolPlan;

/// Tries faults on one mistake, and keeps those that fit.
class Inquiry {
 public:
  Inquiry(const Mistake& mistake, Strictness strictness)
      : mistake_(mistake), case_(mistake.test_case()), strictness_(strictness) {
    if (mistake.checker() != nullptr) {
      wrong_ = mistake.checker()->wrong_cells(mistake.output(), strictness);
    }
  }

  void add_if(bool fits, const Suspect& suspect) {
    if (fits && (found_.empty() || found_.back() != suspect)) found_.push_back(suspect);
  }

  /// The kernel pools otherwise than the plan says.
  template <class Edit>
  void pools(const Suspect& suspect, Strictness strictness, const Edit& edit) {
    PoolPlan pool = PlanAccess::pool(case_.plan);
    edit(pool);
    add_if(mistake_.follows(plan_with(pool), strictness), suspect);
  }

  /// The kernel follows the plan, but on other operands.
  template <class Edit>
  void computes_on(const Suspect& suspect, const Edit& edit) {
    Operands operands = case_.operands();
    edit(operands);
    add_if(mistake_.follows(case_.plan, operands, strictness_), suspect);
  }

  /// `sign(cell, expected, actual)` holds for every wrong cell.
  template <class Sign>
  void shows(const Suspect& suspect, const Sign& sign) {
    const Cells& expected = mistake_.checker()->expected().values;
    const Cells& actual = mistake_.output().values;
    add_if(std::all_of(wrong_.begin(), wrong_.end(),
                       [&](std::size_t i) { return sign(i, expected[i], actual[i]); }),
           suspect);
  }

  [[nodiscard]] const std::vector<Suspect>& found() const { return found_; }

 private:
  const Mistake& mistake_;
  const CaseData& case_;
  Strictness strictness_;
  std::vector<std::size_t> wrong_;
  std::vector<Suspect> found_;
};

void try_narrow_accumulator(Inquiry& inquiry, const CaseData& c) {
  if (c.plan.operation() != Operation::average_pool) return;
  if (element_size(c.plan.format().dtype) != 2) return;
  for (const Index per_axis_from : {detail::no_limit, PlanAccess::pool(c.plan).per_axis_from}) {
    inquiry.pools({"narrow_accumulator", "keeps its sums in 16 bits"}, Strictness::bits,
                  [&](PoolPlan& p) {
                    p.order = detail::Order::row_major;
                    p.rounds_every_step = true;
                    p.per_axis_from = per_axis_from;
                  });
  }
}

void try_windows(Inquiry& inquiry, const CaseData& c) {
  const bool is_average = c.plan.operation() == Operation::average_pool;
  if (c.recipe.is_adaptive()) {
    inquiry.pools(suspect_for(Cause::adaptive_windows), Strictness::rounding, [](PoolPlan& p) {
      for (detail::PoolAxis& axis : p.axis) {
        axis.adaptive = false;
        axis.stride = axis.input / axis.output;
        axis.kernel = axis.input - (axis.output - 1) * axis.stride;
      }
    });
    return;
  }
  if (is_average && c.recipe.count_include_pad) {
    inquiry.pools(suspect_for(Cause::whole_kernel_divisor), Strictness::rounding, [](PoolPlan& p) {
      for (detail::PoolAxis& axis : p.axis) axis.limit = detail::no_limit;
    });
  }
  if (c.recipe.ceil_mode == 0) return;
  inquiry.pools({"overhang_centred", "moves every window back by half of the last one's overhang"},
                Strictness::rounding, [](PoolPlan& p) {
                  for (detail::PoolAxis& axis : p.axis) {
                    const Index overhang = axis.start(axis.output - 1) + axis.extent() - axis.limit;
                    axis.pad_begin += std::max<Index>(overhang, 0) / 2;
                  }
                });
}

void try_infinities(Inquiry& inquiry) {
  inquiry.shows({"infinity_lost", "gives a finite value in place of an infinity"},
                [](std::size_t, double expected, double actual) {
                  return std::isinf(expected) && std::isfinite(actual);
                });
}

void try_maxima(Inquiry& inquiry, const CaseData& c, const OutputChecker& checker) {
  inquiry.shows({"padding_as_zero", "lets padding take part in a maximum, as zero"},
                [&](std::size_t i, double expected, double actual) {
                  return expected < 0 && actual == 0 && checker.is_padded(i);
                });
  inquiry.shows({"maximum_starts_at_zero", "starts its running maximum at zero"},
                [](std::size_t, double expected, double actual) {
                  return !(expected > actual) && expected != actual && actual >= 0 &&
                         actual <= FLT_MIN;
                });
  if (!c.plan.has_indices()) return;
  if (PlanAccess::pool(c.plan).indexing == detail::Indexing::plane) {
    inquiry.pools({"index_numbering", "numbers indices over the whole tensor, as ONNX does"},
                  Strictness::rounding, [](PoolPlan& p) { p.indexing = detail::Indexing::tensor; });
  } else {
    inquiry.pools({"index_numbering", "numbers indices within each plane, as PyTorch does"},
                  Strictness::rounding, [](PoolPlan& p) { p.indexing = detail::Indexing::plane; });
  }
}

void try_convolution(Inquiry& inquiry, const CaseData& c) {
  inquiry.computes_on({"bias_ignored", "leaves the bias out"}, [](Operands& o) { o.bias.clear(); });
  inquiry.computes_on({"kernel_flipped", "applies the weights back to front"}, [&](Operands& o) {
    const Index taps = element_count(c.plan.kernel());
    for (auto first = o.weight.begin(); first != o.weight.end(); first += taps) {
      std::reverse(first, first + taps);
    }
  });
}

/// Whether the answer is what comes of taking channels-last memory for contiguous memory.
bool ignores_layout(const Mistake& mistake) {
  const CaseData& c = mistake.test_case();
  if (c.recipe.format.layout != Layout::channels_last) return false;
  const auto in_memory_order = [](const Cells& cells, const Shape& shape) {
    const Tensor tensor = tensor_of(cells, shape, {DType::float64, Layout::channels_last});
    const double* first = tensor.view().as<double>();
    return Cells(first, first + tensor.size());
  };
  Operands operands = c.operands();
  operands.input = in_memory_order(operands.input, c.recipe.input);
  if (c.recipe.is_unpool()) operands.indices = in_memory_order(operands.indices, c.recipe.input);
  const Shape& shape = mistake.output().shape;
  const Output output{shape, in_memory_order(mistake.output().values, shape)};
  return Mistake(c, output, nullptr).follows(c.plan, operands, Strictness::rounding);
}

/// Whether each average is its sum times the rounded reciprocal of its divisor.
bool multiplies_by_reciprocal(const Mistake& mistake) {
  const CaseData& c = mistake.test_case();
  const DType dtype = c.plan.format().dtype;
  const PoolPlan& plan = PlanAccess::pool(c.plan);
  for (const detail::Order order : {plan.order, detail::Order::row_major}) {
    PoolPlan summing = plan;
    summing.format.dtype = dtype == DType::float64 ? dtype : DType::float32;
    summing.order = order;
    summing.divisor = detail::Divisor::fixed;
    summing.fixed_divisor = 1;
    summing.per_axis_from = detail::no_limit;
    Cells products = evaluate(plan_with(summing), c.operands()).values;
    for (std::size_t i = 0; i < products.size(); ++i) {
      const auto divisor = static_cast<double>(mistake.checker()->divisor(i));
      products[i] = dtype == DType::float64
                        ? products[i] * (1 / divisor)
                        : static_cast<float>(products[i]) * (1 / static_cast<float>(divisor));
    }
    products = cells_of(tensor_of(products, mistake.output().shape, {dtype}));
    const auto same = [](double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); };
    if (std::equal(products.begin(), products.end(), mistake.output().values.begin(), same)) {
      return true;
    }
  }
  return false;
}

}  // namespace

std::vector<Suspect> coarse_faults(const Mistake& mistake) {
  const CaseData& c = mistake.test_case();
  Inquiry inquiry(mistake, Strictness::rounding);
  for (const Suspect& suspect : attribute_faults_of(mistake)) inquiry.add_if(true, suspect);
  const OutputChecker* checker = mistake.checker();
  if (checker == nullptr) return inquiry.found();

  if (c.recipe.is_pool()) {
    try_windows(inquiry, c);
    try_narrow_accumulator(inquiry, c);
  } else if (c.recipe.is_conv()) {
    try_convolution(inquiry, c);
  }
  inquiry.shows({"nan_dropped", "skips NaN"}, [](std::size_t, double expected, double actual) {
    return std::isnan(expected) && !std::isnan(actual);
  });
  if (c.plan.operation() == Operation::max_pool) try_maxima(inquiry, c, *checker);
  try_infinities(inquiry);
  inquiry.add_if(ignores_layout(mistake), {"layout_ignored", "ignores the channels-last layout"});
  const auto is_right_in = [&](Strictness strictness) {
    return checker->wrong_cells(mistake.output(), strictness).empty();
  };
  if (!is_floating(c.plan.format().dtype) && c.plan.operation() == Operation::average_pool) {
    inquiry.shows({"integer_rounding",
                   c.plan.is_quantized() ? "does not round a quantised average to the nearest step"
                                         : "does not truncate an integer average toward zero"},
                  [](std::size_t, double expected, double actual) {
                    return std::fabs(expected - actual) == 1;
                  });
  } else if (c.plan.format().dtype == DType::float64 && is_right_in(Strictness::single)) {
    inquiry.add_if(true, {"low_precision", "computes float64 with the precision of float32"});
  } else if (c.recipe.data == Data::random || c.recipe.data == Data::peaks) {
    inquiry.add_if(is_right_in(Strictness::sixteen_bit),
                   {"low_precision", "is right to the precision of a 16-bit type only", true});
  }
  inquiry.shows({"wrong_index", "gives the right maximum but another cell's index", true},
                [&](std::size_t i, double, double actual) {
                  return checker->allows_value(i, actual, Strictness::rounding);
                });
  return inquiry.found();
}

std::vector<Suspect> filler_faults(const Mistake& mistake) {
  Inquiry inquiry(mistake, Strictness::rounding);
  inquiry.add_if(true, suspect_for(Cause::empty_window));
  try_infinities(inquiry);
  return inquiry.found();
}

std::vector<Suspect> fine_faults(const Mistake& mistake) {
  const CaseData& c = mistake.test_case();
  Inquiry inquiry(mistake, Strictness::bits);
  inquiry.shows({"sign_of_zero", "gives zero the other sign"}, [](std::size_t, double expected,
                                                                  double actual) {
    return expected == 0 && actual == 0 && std::signbit(expected) != std::signbit(actual);
  });
  if (c.plan.operation() == Operation::max_pool) {
    inquiry.shows({"tie_order", "picks another of several equal maxima"},
                  [](std::size_t, double expected, double actual) {
                    return expected == actual || std::isnan(expected);
                  });
  }
  if (c.recipe.data == Data::subnormal) {
    inquiry.shows({"subnormals_flushed", "flushes subnormal numbers to zero"},
                  [](std::size_t, double, double actual) { return actual == 0; });
  }
  if (c.plan.operation() == Operation::average_pool && !c.plan.is_quantized()) {
    try_narrow_accumulator(inquiry, c);
    inquiry.add_if(multiplies_by_reciprocal(mistake),
                   {"reciprocal_multiply", "multiplies by the divisor's reciprocal"});
  }
  inquiry.add_if(true,
                 {name(Cause::arithmetic),
                  "adds or divides in another order; claim only rounding to allow that", true});
  return inquiry.found();
}

}  // namespace poolproof::conformance::internal
