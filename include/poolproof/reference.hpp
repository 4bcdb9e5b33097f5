// The reference kernels: slow, obvious, and the definition of every plan's values.
//
// They need Eigen's headers and nothing to link. Calling one from a file that is compiled with
// -ffast-math, or a part of it that changes results, is a compile error.
#pragma once

#include <poolproof/core/standard.hpp>
#ifdef POOLPROOF_HAS_CXX20

#include <cfloat>
#include <cstdint>
#include <type_traits>

#include <poolproof/core/buffers.hpp>
#include <poolproof/core/elements.hpp>
#include <poolproof/core/float_state.hpp>
#include <poolproof/ops/conv_transpose/reference.hpp>
#include <poolproof/ops/max_unpool/reference.hpp>
#include <poolproof/ops/reference_pool.hpp>
#include <poolproof/plan.hpp>
#include <poolproof/result.hpp>
#include <poolproof/view.hpp>

#if defined(__FAST_MATH__) || defined(__ASSOCIATIVE_MATH__) || defined(__RECIPROCAL_MATH__) || \
    defined(__NO_SIGNED_ZEROS__) || (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__) || \
    (defined(FLT_EVAL_METHOD) && FLT_EVAL_METHOD != 0 && FLT_EVAL_METHOD != 16)
#define POOLPROOF_EXACT_ARITHMETIC false
#else
#define POOLPROOF_EXACT_ARITHMETIC true
#endif

namespace poolproof {
namespace detail {

template <bool Exact>
constexpr void require_exact_arithmetic() {
  static_assert(
      Exact,
      "poolproof's reference kernels cannot give exact bits under -ffast-math, its parts, "
      "or x87 arithmetic. Compile this file without those flags, or link poolproof::cpu.");
}

}  // namespace detail

namespace reference {

// The kernels are templates only so that a file pays for them, and is checked, when it calls one.

/// Runs a plan for average, max or Lp pooling. `indices` takes the int64 positions of the maxima if
/// the layer has them.
///
/// Fails, and writes nothing, if the plan has no values or a buffer has the wrong size or type or
/// overlaps another.
template <bool Exact = POOLPROOF_EXACT_ARITHMETIC>
Status pool(const Plan& plan, ConstView input, View output, View indices = {}) {
  detail::require_exact_arithmetic<Exact>();
  POOLPROOF_TRY(detail::check_pool_buffers(plan, input, output, indices));
  const detail::DefaultFloatState state;
  detail::with_element_type(plan.format().dtype, [&]<class T>(std::type_identity<T>) {
    detail::reference_kernels::pool(detail::PlanAccess::pool(plan), input.as<T>(), output.as<T>(),
                                    indices.as<std::int64_t>());
  });
  return {};
}

/// Runs an unpooling plan. `indices` is int64, and has the input's shape and layout.
///
/// It also fails, and writes nothing, if an index is negative or not below `plan.index_limit()`.
/// Like PyTorch, its plans do not look at the indices if the output is empty.
template <bool Exact = POOLPROOF_EXACT_ARITHMETIC>
Status unpool(const Plan& plan, ConstView input, ConstView indices, View output) {
  POOLPROOF_TRY(detail::check_unpool_buffers(plan, input, indices, output));
  return detail::with_element_type(plan.format().dtype, [&]<class T>(std::type_identity<T>) {
    return detail::reference_kernels::unpool(detail::PlanAccess::unpool(plan), input.as<T>(),
                                             indices.as<std::int64_t>(), output.as<T>());
  });
}

/// Runs a ConvTranspose plan. The weight is contiguous in either layout, and `bias` may be `{}`.
///
/// It sums in double and rounds at the end. No framework's order of additions is portable, so the
/// bits are a framework's only where every partial sum is exactly representable.
template <bool Exact = POOLPROOF_EXACT_ARITHMETIC>
Status conv_transpose(const Plan& plan, ConstView input, ConstView weight, ConstView bias,
                      View output) {
  detail::require_exact_arithmetic<Exact>();
  POOLPROOF_TRY(detail::check_conv_transpose_buffers(plan, input, weight, bias, output));
  const detail::DefaultFloatState state;
  detail::with_element_type(plan.format().dtype, [&]<class T>(std::type_identity<T>) {
    if constexpr (!std::is_integral_v<T>) {
      detail::reference_kernels::conv_transpose(detail::PlanAccess::conv(plan), input.as<T>(),
                                                weight.as<T>(), bias.as<T>(), output.as<T>());
    }
  });
  return {};
}

}  // namespace reference
}  // namespace poolproof

#undef POOLPROOF_EXACT_ARITHMETIC

#endif
