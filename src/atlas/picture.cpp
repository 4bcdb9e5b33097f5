#include "atlas/picture.hpp"

#include <algorithm>
#include <sstream>
#include <string_view>

#include <poolproof/text.hpp>

#include "atlas/wording.hpp"
#include "support/escape.hpp"

namespace poolproof::atlas {
namespace {

using detail::PlanAccess;
using detail::PoolAxis;

/// Draws row by row, downward. A column is a position along the axis.
class Canvas {
 public:
  /// Shows the positions in [first, end).
  Canvas(Index first, Index end) : first_(first), end_(end) { out_.imbue(std::locale::classic()); }

  void caption(std::string_view words, std::string_view style) {
    y_ += y_ == 0 ? 0 : 10;
    text(0, style, words);
    y_ += row;
  }

  /// A row that says why there is nothing to draw.
  void absence(std::string_view words) {
    text(margin + 4, "remark marked", words);
    y_ += row;
  }

  void label(std::string_view words) { text(margin - 10, "label", words); }
  void remark(std::string_view words, std::string_view style) { text(x(end_) + 10, style, words); }
  void next_row() { y_ += row; }

  void cell(Index position, std::string_view style, std::string_view words) {
    out_ << "<rect class='" << style << "' x='" << x(position) + 1 << "' y='" << y_ + 1
         << "' width='" << column - 2 << "' height='" << row - 2 << "' rx='3'/>";
    if (!words.empty()) text(x(position) + column / 2, "number", words);
  }

  /// A band over the positions from `first` to `last`.
  void band(Index first, Index last, std::string_view style) {
    out_ << "<rect class='" << style << "' x='" << x(first) + 4 << "' y='" << y_ + 4 << "' width='"
         << x(last + 1) - x(first) - 8 << "' height='" << row - 8 << "' rx='" << row / 2 - 4
         << "'/>";
  }

  void tap(Index position, std::string_view style) {
    out_ << "<circle class='" << style << "' cx='" << x(position) + column / 2 << "' cy='"
         << y_ + row / 2 << "' r='" << (style == "skipped" ? 2 : 4) << "'/>";
  }

  [[nodiscard]] std::string svg(std::string_view description) const {
    const std::string width = std::to_string(std::max<Index>(x(end_) + 140, 340));
    const std::string height = std::to_string(y_);
    return "<svg role='img' aria-label='" + support::markup_escaped(description) + "' width='" +
           width + "' height='" + height + "' viewBox='0 0 " + width + " " + height + "'>" +
           out_.str() + "</svg>";
  }

 private:
  static constexpr Index column = 44;
  static constexpr Index row = 28;
  static constexpr Index margin = 56;

  [[nodiscard]] Index x(Index position) const { return margin + (position - first_) * column; }

  void text(Index left, std::string_view style, std::string_view words) {
    out_ << "<text class='" << style << "' x='" << left << "' y='" << y_ + row / 2 + 4 << "'>"
         << support::markup_escaped(words) << "</text>";
  }

  Index first_;
  Index end_;
  Index y_ = 0;
  std::ostringstream out_;
};

/// "x[3]", or only the last digits of an index that would not fit.
std::string element(char tensor, Index i) {
  const std::string digits = std::to_string(i);
  if (digits.size() > 2) return std::string("…").append(digits, digits.size() - 3);
  return std::string(1, tensor).append("[").append(digits).append("]");
}

/// An axis of a convolution, or of unpooling, which stretches its input alike.
detail::ConvAxis axis_of(const Plan& plan, int axis) {
  return is_convolution(plan.operation()) ? PlanAccess::conv(plan).spatial(axis)
                                          : PlanAccess::unpool(plan).spatial(axis);
}

/// The windows of a pool or a forward convolution.
PoolAxis windows_of(const Plan& plan, int axis) {
  if (PlanAccess::is_pool(plan)) return PlanAccess::pool(plan).spatial(axis);
  const detail::ConvAxis a = axis_of(plan, axis);
  return {a.input,
          a.output,
          a.kernel,
          a.stride,
          a.dilation,
          a.begin,
          a.input + plan.margins(axis)->end};
}

/// The axis that the comparison names, else the first along which the windows differ, else the last
/// of those with the longest kernel that fits a picture.
int axis_to_draw(const Comparison& c) {
  const int rank = c.expected().spatial_rank();
  if (c.axis()) return *c.axis();
  for (int axis = 0; c.actual() && axis < rank; ++axis) {
    for (Index i = 0; c.expected().window(axis, i); ++i) {
      if (c.expected().window(axis, i) != c.actual()->window(axis, i)) return axis;
    }
  }
  const auto extent = [&](int axis) {
    const Index cells = windows_of(c.expected(), axis).extent();
    return cells <= 16 ? cells : 0;
  };
  int longest = rank - 1;
  for (int axis = rank - 2; axis >= 0; --axis) {
    if (extent(axis) > extent(longest)) longest = axis;
  }
  return longest;
}

/// Heads one side's rows, and says whether there are any to draw.
bool begin_side(Canvas& canvas, const Target& target, const Plan* plan, Cause cause = Cause::none) {
  const bool sizes_only = runtime_info(target).kind == RuntimeKind::shape_inference;
  canvas.caption(display_name(target) + (sizes_only ? " (size only)" : ""), "side");
  std::string_view instead;
  if (plan == nullptr) {
    instead = "refuses";
  } else if (cause == Cause::contradictory_text) {
    instead = "also gives another size";
  } else if (plan->doubt() == Cause::no_rule) {
    instead = "not known";
  } else if (plan->promise() == Promise::shape && !sizes_only) {
    instead = plan->doubt() == Cause::garbage ? "garbage or a crash" : "depends on the CPU";
  } else if (plan->output_shape().size() < plan->input_shape().size()) {
    instead = "the axis is missing";
  } else if (element_count(plan->output_shape()) <= 0) {
    instead = "no output";
  }
  if (instead.empty()) return true;
  canvas.absence(instead);
  return false;
}

class WindowPicture {
 public:
  WindowPicture(const Example& example, int axis) : example_(example), axis_(axis) {
    const Index outputs = windows_of(example.comparison.expected(), axis).output;
    if (outputs > 16) first_window_ = outputs - 4;
  }

  [[nodiscard]] Canvas draw() const {
    const Comparison& c = example_.comparison;
    const Plan* actual = c.actual() ? &*c.actual() : nullptr;
    const PoolAxis own = windows_of(c.expected(), axis_);
    const Index padded_end = own.limit == detail::no_limit ? own.input : own.limit;
    Index first = std::min<Index>(-own.pad_begin, 0);
    Index end = std::max(padded_end, own.input);
    for (const Plan* plan : {&c.expected(), actual}) {
      const PoolAxis a = plan != nullptr ? windows_of(*plan, axis_) : own;
      if (a.adaptive || a.output < 1) continue;
      first = std::min(first, a.start(0));
      end = std::max(end, a.start(a.output - 1) + a.extent());
    }
    if (first_window_ > 0) first = own.start(first_window_);
    Canvas canvas(first, end);
    canvas.label("input");
    for (Index at = first; at < end; ++at) {
      if (at >= 0 && at < own.input) {
        canvas.cell(at, "input", element('x', at));
      } else if (at >= -own.pad_begin && at < padded_end) {
        canvas.cell(at, "pad", "pad");
      } else {
        canvas.cell(at, "beyond", "");
      }
    }
    canvas.next_row();
    if (begin_side(canvas, example_.expected, &c.expected())) {
      draw_windows(canvas, c.expected(), actual);
    }
    if (!begin_side(canvas, example_.actual, actual, c.cause())) return canvas;
    if (actual->promise() != Promise::shape) {
      draw_windows(canvas, *actual, &c.expected());
      return canvas;
    }
    canvas.label("output");
    for (Index i = first_window_; i < windows_of(*actual, axis_).output; ++i) {
      canvas.cell(first + i - first_window_, i < own.output ? "input" : "input marked",
                  element('y', i));
    }
    canvas.next_row();
    return canvas;
  }

 private:
  /// What the plan makes of window i, which holds no input.
  [[nodiscard]] std::string filler(const Plan& plan, Index i) const {
    if (!plan.has_values() || plan.doubt() != Cause::none) return "no input";
    const detail::PoolPlan& pool = PlanAccess::pool(plan);
    Index position[3] = {};
    position[3 - pool.rank + axis_] = i;
    if (pool.empty_is_nan(detail::cell_at(pool, position))) return "no input: NaN";
    if (pool.reduction != detail::Reduction::maximum || pool.empty == detail::Empty::zero)
      return "no input: 0";
    if (pool.fills_with_number()) return "no input: −2²⁴";
    return pool.start == detail::Start::minus_infinity ? "no input: −inf" : "no input: lowest";
  }

  /// The divisor of window i, at the witness along the other axes.
  [[nodiscard]] std::optional<Index> divisor(const Plan& plan, Index i) const {
    Dims position = example_.comparison.witness();
    if (position.empty()) position = Dims::repeat(plan.spatial_rank(), 0);
    position[axis_] = i;
    return plan.promise() == Promise::shape ? std::nullopt : plan.divisor(position);
  }

  [[nodiscard]] bool differs(const Plan& plan, const Plan* other, Index i) const {
    if (other == nullptr) return false;
    const PoolAxis a = windows_of(plan, axis_);
    const PoolAxis b = windows_of(*other, axis_);
    if (i >= b.output || !detail::same_taps(a.window(i), b.window(i))) return true;
    if (example_.comparison.cause() == Cause::empty_window) return a.window(i).count == 0;
    return example_.comparison.verdict() == Verdict::divisor &&
           divisor(plan, i) != divisor(*other, i);
  }

  void draw_windows(Canvas& canvas, const Plan& plan, const Plan* other) const {
    const PoolAxis a = windows_of(plan, axis_);
    const bool counts_pads = plan.operation() == Operation::average_pool &&
                             PlanAccess::pool(plan).divisor == detail::Divisor::padded_taps;
    for (Index i = first_window_; i < a.output; ++i) {
      const Window window = a.window(i);
      const Index first = a.adaptive ? window.first : a.start(i);
      const Index last = first + (a.adaptive ? window.count : a.extent()) - 1;
      const bool overhangs = last >= a.limit && plan.doubt() == Cause::overhang_divisor;
      const bool marked = overhangs || differs(plan, other, i);
      canvas.label(element('y', i));
      canvas.band(first, last, marked ? "window marked" : "window");
      for (Index at = first; at <= last; at += a.dilation) {
        if (at >= 0 && at < std::min(a.input, a.limit)) continue;
        canvas.tap(at, counts_pads && at < a.limit ? "counted" : "skipped");
      }
      for (Index j = 0; j < window.count; ++j) canvas.tap(window.first + j * window.step, "read");
      const std::string_view style = marked ? "remark marked" : "remark";
      if (overhangs) {
        canvas.remark("÷ ?", style);
      } else if (window.count == 0) {
        canvas.remark(filler(plan, i), style);
      } else if (const std::optional<Index> by = divisor(plan, i)) {
        canvas.remark("÷ " + std::to_string(*by), style);
      }
      canvas.next_row();
    }
  }

  const Example& example_;
  int axis_;
  Index first_window_ = 0;  ///< Of a long axis, only the end is drawn.
};

Canvas draw_crops(const Example& example, int axis) {
  const Comparison& c = example.comparison;
  const Plan* actual = c.actual() ? &*c.actual() : nullptr;
  const detail::ConvAxis a = axis_of(c.expected(), axis);
  const detail::ConvAxis b = actual != nullptr ? axis_of(*actual, axis) : a;
  Canvas canvas(std::min({Index{0}, a.begin, b.begin}),
                std::max({a.uncropped(), a.begin + a.output, b.begin + b.output}));
  canvas.caption("The cells that each input reaches", "side");
  for (Index i = 0; i < a.input; ++i) {
    canvas.label(element('x', i));
    canvas.band(i * a.stride, i * a.stride + a.extent() - 1, "window");
    for (Index q = 0; q < a.kernel; ++q) canvas.tap(i * a.stride + q * a.dilation, "read");
    canvas.next_row();
  }
  const auto draw_output = [&](const detail::ConvAxis& own, const detail::ConvAxis& other) {
    canvas.label("output");
    for (Index at = 0; at < own.uncropped(); ++at) {
      if (at < own.begin || at >= own.begin + own.output) canvas.cell(at, "beyond", "crop");
    }
    for (Index j = 0; j < own.output; ++j) {
      const bool marked = j >= other.output || own.begin != other.begin;
      canvas.cell(own.begin + j, marked ? "input marked" : "input", element('y', j));
    }
    canvas.next_row();
  };
  if (begin_side(canvas, example.expected, &c.expected())) draw_output(a, b);
  if (begin_side(canvas, example.actual, actual, c.cause())) draw_output(b, a);
  return canvas;
}

}  // namespace

std::string picture(const Example& example) {
  const Plan& expected = example.comparison.expected();
  const int axis = axis_to_draw(example.comparison);
  Canvas canvas = expected.operation() == Operation::conv_transpose ||
                          expected.operation() == Operation::max_unpool
                      ? draw_crops(example, axis)
                      : WindowPicture(example, axis).draw();
  if (expected.spatial_rank() > 1) {
    canvas.caption("Along the " + detail::axis_noun(axis, expected.spatial_rank()), "remark");
  }
  return canvas.svg(explain(example.comparison));
}

}  // namespace poolproof::atlas
