#include "untuned.hpp"

#include <cstdint>
#include <type_traits>

#include <poolproof/ops/conv_transpose/reference.hpp>
#include <poolproof/ops/max_unpool/reference.hpp>
#include <poolproof/ops/reference_pool.hpp>

// `flatten` leaves no call to an inline function that the linker could take from a caller's build,
// which may have other flags.

namespace poolproof::cpu {

__attribute__((flatten)) void reference_pool(const Plan& plan, ConstView input, View output,
                                             View indices) {
  detail::with_element_type(plan.format().dtype, [&]<class T>(std::type_identity<T>) {
    detail::reference_kernels::pool(detail::PlanAccess::pool(plan), input.as<T>(), output.as<T>(),
                                    static_cast<std::int64_t*>(indices.data()));
  });
}

__attribute__((flatten)) Status reference_unpool(const Plan& plan, ConstView input,
                                                 ConstView indices, View output) {
  return detail::with_element_type(plan.format().dtype, [&]<class T>(std::type_identity<T>) {
    return detail::reference_kernels::unpool(detail::PlanAccess::unpool(plan), input.as<T>(),
                                             indices.as<std::int64_t>(), output.as<T>());
  });
}

__attribute__((flatten)) void reference_conv_transpose(const Plan& plan, ConstView input,
                                                       ConstView weight, ConstView bias,
                                                       View output) {
  detail::with_element_type(plan.format().dtype, [&]<class T>(std::type_identity<T>) {
    if constexpr (!std::is_integral_v<T>) {
      detail::reference_kernels::conv_transpose(detail::PlanAccess::conv(plan), input.as<T>(),
                                                weight.as<T>(), bias.as<T>(), output.as<T>());
    }
  });
}

}  // namespace poolproof::cpu
