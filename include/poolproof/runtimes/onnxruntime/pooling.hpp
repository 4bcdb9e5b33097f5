// ONNX Runtime's CPU provider on x86-64: pooling sizes, refusals, code paths and their arithmetic.
#pragma once

#include <cstdint>
#include <string_view>

#include <poolproof/core/pool_difference.hpp>
#include <poolproof/runtimes/descriptor.hpp>
#include <poolproof/runtimes/onnxruntime/releases.hpp>

namespace poolproof::detail::ort_rules {

inline constexpr std::string_view who = "ONNX Runtime";

/// The kernels that a pooling node can reach.
enum class Path : std::uint8_t {
  generic,
  vector,   ///< 2-D and 3-D with a small kernel and a last stride of 1 or 2.
  global,   ///< One window that is the whole plane.
  loop,     ///< The provider's own plain loop.
  nchwc,    ///< Blocks of channels; only the optimiser leads here.
  qlinear,  ///< The loop for quantised averages.
};

constexpr bool is_mlas(Path path) {
  return path == Path::generic || path == Path::vector || path == Path::global;
}

/// The limits of `Path::vector`: the kernel along any axis, and the padded length of a row.
inline constexpr Index largest_vector_kernel = 32;
inline constexpr Index widest_vector_row = 2045;

/// float16 has no kernels of its own: the runtime casts to float32 and back.
constexpr bool is_computed_in_float(DType dtype) {
  return dtype == DType::float32 || dtype == DType::float16;
}

constexpr bool allows_dtype(const Node& node) {
  constexpr int oldest_cast = 6;
  if (node.format.dtype == DType::float16 && node.opset < oldest_cast) return false;
  if (is_computed_in_float(node.format.dtype)) return true;
  if (!node.is_maximum() || node.global) return false;
  if (node.format.dtype == DType::float64) return node.opset >= 8;
  return element_size(node.format.dtype) == 1 && node.opset >= 12;
}

constexpr Status check_loadable(const Node& node, const Behaviour& runtime) {
  if (node.opset > runtime.newest_opset) {
    return refused(Cause::opset_too_new, {"opset"}, " is ", node.opset, ", but ONNX Runtime ",
                   runtime.version.major, ".", runtime.version.minor, " loads at most ",
                   runtime.newest_opset);
  }
  if (node.is_average() && !node.global && node.opset < 7) {
    return refused(Cause::opset_too_old, {"opset"}, " is ", node.opset,
                   ", but ONNX Runtime has AveragePool from opset 7");
  }
  if (node.operation == Operation::lp_pool && node.global && node.opset >= 22) {
    return refused(Cause::no_operator, {"opset"}, " is ", node.opset,
                   ", but ONNX Runtime has GlobalLpPool up to opset 21");
  }
  if (!allows_dtype(node)) return dtype_refusal(node, who);
  return runtime.has(checks_pads) && node.operation != Operation::max_unpool
             ? refuse_negative_pads(node, who)
             : Status{};
}

/// SAME is computed for the undilated kernel, and a negative total is split toward zero.
constexpr Slide pool_slide(const Node& node, int i) {
  Slide slide = node.slide(i);
  if (node.has_auto_pad()) slide.pads = {};
  if (node.is_same()) {
    const Index total = same_total(slide.input, slide.kernel, slide.stride);
    slide.pads.begin = (node.is_upper() ? total : total + 1) / 2;
    slide.pads.end = total - slide.pads.begin;
  }
  return slide;
}

constexpr Index pool_outputs(const Node& node, const Slide& slide, const Behaviour& runtime,
                             CauseSet& quirks) {
  const bool ceil_mode = runtime.has(float_sizes) ? node.ceil_mode != 0 : node.ceil_mode == 1;
  const Index floor = floor_outputs(slide);
  Index outputs = floor;
  if (ceil_mode) {
    // Every release divides in float32 here.
    const Index kept =
        is_exact_in_float(slide) ? ceil_outputs(slide) : round_up(float_quotient(slide)) + 1;
    quirks.add(Cause::size_in_float, kept != ceil_outputs(slide));
    const Index dropped = drop_overhanging_window(kept, slide);
    outputs = runtime.has(keeps_last_window) ? kept : dropped;
    quirks.add(Cause::last_window_kept, outputs != dropped);
    quirks.add(Cause::ceil_mode_with_auto_pad, node.has_auto_pad() && outputs != floor);
  } else if (slide.slack() < 0) {
    outputs = runtime.has(float_sizes) ? (slide.slack() + slide.stride) / slide.stride
                                       : truncated_outputs(slide);
    quirks.add(Cause::kernel_exceeds_input, outputs != floor);
  }
  if (runtime.has(float_sizes) && !is_exact_in_float(slide)) {
    const double size = nearest_float(float_quotient(slide) + 1);
    const Index rounded = ceil_mode ? round_up(size) : static_cast<Index>(size);
    quirks.add(Cause::size_in_float, rounded != outputs);
    outputs = rounded;
  }
  return outputs;
}

constexpr Path unoptimised_path(const Node& node, const Behaviour& runtime) {
  if (node.operation == Operation::lp_pool) return Path::loop;
  if (node.global) return Path::global;
  if (node.is_average()) {
    if (node.opset >= 19) return Path::loop;
    if (runtime.has(ceil_pad_takes_loop) && node.ceil_mode == 1 && node.count_include_pad != 0) {
      return Path::loop;
    }
  } else if (node.indices || node.storage_order != 0 || !all_equal(node.dilations, 1) ||
             !is_computed_in_float(node.format.dtype)) {
    return Path::loop;
  }
  bool whole_plane = true;
  bool small = true;
  Slide slide;
  for (int i = 0; i < node.rank(); ++i) {
    slide = pool_slide(node, i);
    whole_plane =
        whole_plane && slide.kernel == slide.input && slide.stride == 1 && slide.pads == Margins{};
    small = small && slide.kernel <= largest_vector_kernel;
  }
  if (whole_plane) return Path::global;
  const bool fits = small && slide.stride <= 2 && slide.padded() <= widest_vector_row;
  return node.rank() >= 2 && fits ? Path::vector : Path::generic;
}

/// Whether the optimiser moves the node to NCHWc, given channels that fill whole blocks.
constexpr bool suits_nchwc(const Node& node, const Behaviour& runtime) {
  if (node.operation == Operation::lp_pool) return false;
  if (node.rank() != 2 || node.format.dtype != DType::float32 || node.indices) return false;
  if (node.is_average() && runtime.has(ceil_pad_takes_loop) && node.ceil_mode == 1 &&
      node.count_include_pad != 0) {
    return false;
  }
  const int new_from = node.is_average() && !node.global ? 19 : 22;
  return node.opset < new_from || runtime.has(nchwc_at_new_opsets);
}

/// Sets where each axis's windows are cut off, which decides a divisor that includes padding.
constexpr void set_limits(const Node& node, const Behaviour& runtime, Path path, PoolPlan& p,
                          CauseSet& quirks) {
  const bool clips = path == Path::loop && node.is_average() && runtime.has(loop_clips_divisor);
  const bool counts_pads = node.count_include_pad != 0;
  for (int i = 0; i < p.rank; ++i) {
    PoolAxis& axis = p.spatial(i);
    const Index declared = axis.limit;
    if (!clips) {
      axis.limit = no_limit;
    } else if (runtime.has(clips_with_wrong_pad)) {
      const int entry = 2 * i + 1;
      const Margins pads = pool_slide(node, entry % p.rank).pads;
      axis.limit = axis.input + (entry < p.rank ? pads.begin : pads.end);
    }
    const Index reach = axis.start(axis.output - 1) + axis.extent();
    const bool matters = min(reach, axis.limit) != min(reach, declared);
    quirks.add(clips ? Cause::wrong_pad_entry : Cause::whole_kernel_divisor,
               matters && counts_pads);
  }
}

constexpr void set_arithmetic(const Behaviour& runtime, Path path, PoolPlan& p) {
  p.start = Start::lowest;
  p.take = Take::unless_less;
  switch (path) {
    case Path::generic:
      p.take = Take::greater;
      if (p.reduction == Reduction::average && p.divisor == Divisor::real_taps) {
        p.empty = Empty::nan_if_flush;
      }
      break;
    case Path::vector:
      p.order = Order::by_columns;
      p.empty = p.reduction == Reduction::average ? Empty::zero : Empty::natural;
      p.axis[0].outside = p.rank == 3 ? Outside::everything : Outside::nothing;
      p.axis[1].outside = Outside::everything;
      break;
    case Path::global:
      p.order = Order::four_lanes;
      break;
    case Path::loop:
      p.take = Take::greater;
      p.empty = p.reduction == Reduction::average ? Empty::zero : Empty::natural;
      if (runtime.has(max_starts_at_first_tap)) p.start = Start::first_tap;
      break;
    case Path::qlinear:
      if (p.divisor == Divisor::real_taps) p.empty = Empty::nan_if_flush;
      break;
    case Path::nchwc:
      break;
  }
}

constexpr Status refuse_negative_same_pads(const Node& node) {
  for (int i = 0; i < node.rank(); ++i) {
    const Margins pads = pool_slide(node, i).pads;
    if (const Index least = min(pads.begin, pads.end); least < 0) {
      return refused(Cause::negative_same_pad, {"auto_pad"}, " gives axis ", i, " a pad of ", least,
                     ", but ONNX Runtime needs at least 0");
    }
  }
  return {};
}

/// The vector kernel writes in front of its row buffer if the row is cropped, and NCHWc divides by
/// the output's height and by a global kernel's size.
constexpr bool is_erratic(const Node& node, Path path, const PoolPlan& p) {
  if (path == Path::vector) return p.axis[2].pad_begin < 0;
  return path == Path::nchwc && (p.axis[1].output == 0 || (node.global && p.input_plane() == 0));
}

constexpr Result<Plan> plan_pool_on(Path path, const Node& node, const Behaviour& runtime) {
  if (path == Path::nchwc && node.input[1] == 0)
    return refuse_empty_input(node.input, 1, who).error();
  PoolPlan p = node.pool_plan();
  // A norm has the bits of the C library's powf.
  Provenance known(runtime.evidence,
                   p.reduction == Reduction::norm ? Promise::rounding : Promise::bits);
  for (int i = 0; i < p.rank; ++i) {
    const Slide slide = pool_slide(node, i);
    const Index outputs = pool_outputs(node, slide, runtime, known.quirks);
    if (outputs < 0) return kernel_too_long({"kernel_shape", i}, slide, outputs, 0, who);
    const Index least_pad = min(slide.pads.begin, slide.pads.end);
    p.spatial(i) = slide.axis(outputs);
    known.quirks.add(Cause::negative_same_pad, node.is_same() && least_pad < 0);
    known.quirks.add(Cause::same_ignores_dilation, node.is_same() && slide.extent() > slide.kernel);
    known.quirks.add(Cause::pads_with_auto_pad, node.has_pads && node.has_auto_pad());
  }
  if (runtime.has(checks_same_pads) && is_mlas(path) && has_outputs(p)) {
    POOLPROOF_TRY(refuse_negative_same_pads(node));
  }
  if (is_erratic(node, path, p)) known.set_garbage();
  set_limits(node, runtime, path, p, known.quirks);
  set_arithmetic(runtime, path, p);
  return PlanAccess::make(p, known);
}

/// Whether plans with equal windows and divisors also treat NaN, -inf and signed zeros alike.
constexpr bool same_bits(const PoolPlan& a, const PoolPlan& b) {
  return a.order == b.order &&
         (a.reduction == Reduction::average || (a.take == b.take && a.start == b.start));
}

/// What can be said of two plans when the CPU decides between them.
constexpr Result<Plan> either(const Result<Plan>& wide, const Result<Plan>& narrow) {
  if (!wide && !narrow) return wide;
  Plan plan = wide ? *wide : *narrow;
  Provenance& known = PlanAccess::provenance(plan);
  const PoolPlan& a = PlanAccess::pool(plan);
  if (!wide || !narrow || wide->doubt() != narrow->doubt() ||
      find_difference(a, PlanAccess::pool(*narrow)).verdict != Verdict::identical) {
    known.doubt_if(true, Cause::cpu_dependent);
    known.promise = Promise::shape;
  } else if (known.promise == Promise::bits && !same_bits(a, PlanAccess::pool(*narrow))) {
    known.promise = Promise::rounding;
  }
  return plan;
}

constexpr Status refuse_large_pads(const Node& node) {
  for (int i = 0; !node.global && i < node.pads.size(); ++i) {
    const Index kernel = node.kernel_shape[i % node.rank()];
    if (node.pads[i] >= kernel) {
      return refused(Cause::pad_too_large, {"pads", i}, " is ", node.pads[i],
                     ", but ONNX Runtime allows at most ", kernel - 1, " for ",
                     Attribute{"kernel_shape", i % node.rank()}, " = ", kernel);
    }
  }
  return {};
}

constexpr Status check_pool(const Node& node) {
  POOLPROOF_TRY(refuse_large_pads(node));
  return node.input[0] == 0 ? Status{} : refuse_empty_input(node.input, 1, who);
}

constexpr Result<Plan> plan_pool(const Node& node, const Behaviour& runtime, const Target& target) {
  POOLPROOF_TRY(check_pool(node));
  if (target.blocked_channels()) return plan_pool_on(Path::nchwc, node, runtime);
  const Path path = unoptimised_path(node, runtime);
  // A block is 16 channels with AVX-512, and 8 on other x86-64 CPUs.
  const Index channels = node.input[1];
  if (!target.optimize() || channels % 8 != 0 || !suits_nchwc(node, runtime)) {
    return plan_pool_on(path, node, runtime);
  }
  if (channels % 16 == 0) return plan_pool_on(Path::nchwc, node, runtime);
  return either(plan_pool_on(path, node, runtime), plan_pool_on(Path::nchwc, node, runtime));
}

}  // namespace poolproof::detail::ort_rules
