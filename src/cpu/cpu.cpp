// The entry points: they check the buffers and choose a kernel.
#include <cfenv>

#include <poolproof/core/buffers.hpp>
#include <poolproof/core/float_state.hpp>
#include <poolproof/cpu.hpp>

#include "conv_transpose.hpp"
#include "pooling.hpp"
#include "threads.hpp"
#include "untuned.hpp"

#define POOLPROOF_EXPORT __attribute__((visibility("default")))

namespace poolproof::cpu {
namespace {

Status check(const Options& options) {
  if (options.threads >= 1) return {};
  return detail::invalid({"threads"}, " is ", options.threads, ", but must be at least 1");
}

Status unless_out_of_memory(bool done) {
  if (done) return {};
  return Error(ErrorKind::system, Cause::none, "scratch", "there is no memory for scratch space");
}

double bytes(const ConstView& view) {
  return static_cast<double>(view.size() * element_size(view.dtype()));
}

bool has_tuned_kernel(const detail::PoolPlan& plan) {
  switch (plan.reduction) {
    case detail::Reduction::norm:
      return false;
    case detail::Reduction::average:
    case detail::Reduction::maximum:
      break;
  }
  return plan.is_ordinary();
}

template <class T>
bool pool_floats(const PoolCall& call) {
  if (suits_cascades(call)) return pool_cascades<T>(call);
  if (suits_planes<T>(call)) return pool_planes<T>(call);
  if (suits_rows<T>(call)) return pool_rows<T>(call);
  if (suits_across<T>(call)) return pool_across<T>(call);
  if (suits_gathered<T>(call)) return pool_gathered<T>(call);
  if (suits_channels<T>(call)) return pool_channels<T>(call);
  return pool_tiles<T>(call);
}

bool pool_any(const PoolCall& call) {
  const detail::PoolPlan& plan = call.plan;
  const DType dtype = plan.format.dtype;
  if (dtype == DType::float64) return pool_floats<double>(call);
  if (plan.quantizer.way == detail::Requantizing::integer_sum) return pool_byte_sums(call);
  if (suits_byte_maxima(call)) return pool_byte_maxima(call);
  // A float holds any 8-bit integer, and is what a quantised average is taken in.
  const bool truncates = plan.reduction == detail::Reduction::average && !plan.quantizer.is_used();
  if (dtype == DType::int64 || (!is_floating(dtype) && truncates)) return pool_integers(call);
  return pool_floats<float>(call);
}

/// A maximum that NaN must win takes twice the instructions of one that ignores it. So the plain
/// one goes first, and the other only if that reports a NaN.
bool pool_hoping_for_numbers(const PoolCall& call) {
  const bool may_hope = fold_of(call.plan) == simd::Fold::greater_or_nan &&
                        call.indices == nullptr && call.plan.order == detail::Order::row_major &&
                        simd::maxima_flag_nan();
  if (!may_hope) return pool_any(call);
  detail::PoolPlan plain = call.plan;
  plain.take = detail::Take::greater;
  std::feclearexcept(FE_INVALID);
  if (!pool_any({plain, call.input, call.output, nullptr, call.threads})) return false;
  return std::fetestexcept(FE_INVALID) == 0 || pool_any(call);
}

template <class T>
bool conv_transpose_floats(const ConvCall& call) {
  return suits_direct(call.plan) ? conv_transpose_direct<T>(call)
                                 : conv_transpose_by_product<T>(call);
}

/// A pooling's time, as the bytes that a core reads in it.
double work_of(const detail::PoolPlan& plan, const ConstView& input, const ConstView& output) {
  constexpr double taps_per_byte = 2;
  auto taps = static_cast<double>(output.size());
  for (const detail::PoolAxis& axis : plan.axis)
    taps *= static_cast<double>(detail::min(axis.kernel, axis.input));
  return bytes(input) + bytes(output) + taps / taps_per_byte;
}

}  // namespace

POOLPROOF_EXPORT Status pool(const Plan& plan, ConstView input, View output, View indices,
                             const Options& options) {
  POOLPROOF_TRY(detail::check_pool_buffers(plan, input, output, indices));
  POOLPROOF_TRY(check(options));
  if (output.size() == 0) return {};
  const detail::DefaultFloatState state;
  if (!has_tuned_kernel(detail::PlanAccess::pool(plan))) {
    reference_pool(plan, input, output, indices);
    return {};
  }
  const PoolCall call{
      detail::PlanAccess::pool(plan), input.data(), output.data(),
      static_cast<std::int64_t*>(indices.data()),
      useful_threads(options.threads, work_of(detail::PlanAccess::pool(plan), input, output))};
  return unless_out_of_memory(pool_hoping_for_numbers(call));
}

POOLPROOF_EXPORT Status unpool(const Plan& plan, ConstView input, ConstView indices, View output,
                               const Options& options) {
  POOLPROOF_TRY(detail::check_unpool_buffers(plan, input, indices, output));
  POOLPROOF_TRY(check(options));
  return reference_unpool(plan, input, indices, output);
}

POOLPROOF_EXPORT Status conv_transpose(const Plan& plan, ConstView input, ConstView weight,
                                       ConstView bias, View output, const Options& options) {
  POOLPROOF_TRY(detail::check_conv_transpose_buffers(plan, input, weight, bias, output));
  POOLPROOF_TRY(check(options));
  const DType dtype = plan.format().dtype;
  if (!is_floating(dtype)) {
    return detail::unsupported({"dtype"}, " is ", name(dtype),
                               ", but ConvTranspose has values only for floating-point types");
  }
  if (output.size() == 0) return {};
  const detail::DefaultFloatState state;
  const detail::ConvPlan& conv = detail::PlanAccess::conv(plan);
  if (conv.bias_with_last_tap) {
    reference_conv_transpose(plan, input, weight, bias, output);
    return {};
  }
  constexpr double products_per_byte = 8;  // About what a core does while it reads a byte.
  const double work = bytes(weight) * static_cast<double>(conv.batch * conv.input_plane());
  const int threads = useful_threads(options.threads, bytes(output) + work / products_per_byte);
  const ConvCall call{conv, input.data(), weight.data(), bias.data(), output.data(), threads};
  return unless_out_of_memory(dtype == DType::float64 ? conv_transpose_floats<double>(call)
                                                      : conv_transpose_floats<float>(call));
}

POOLPROOF_EXPORT std::string_view instruction_set() { return simd::target_name(); }

}  // namespace poolproof::cpu
