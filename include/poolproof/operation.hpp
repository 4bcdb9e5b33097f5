// What a layer computes, whichever dialect spells it.
#pragma once

#include <poolproof/core/standard.hpp>
#ifdef POOLPROOF_HAS_CXX20

#include <cstdint>
#include <string_view>

namespace poolproof {

/// What a layer computes. Later releases add to the end.
enum class Operation : std::uint8_t {
  average_pool,
  max_pool,
  conv,
  conv_transpose,
  lp_pool,
  max_unpool
};

namespace detail {

enum class Family : std::uint8_t { pooling, convolution, unpooling };

struct OperationInfo {
  std::string_view name;
  Family family = Family::pooling;
};

constexpr OperationInfo operation_info(Operation operation) {
  switch (operation) {
    case Operation::average_pool:
      return {"average_pool", Family::pooling};
    case Operation::max_pool:
      return {"max_pool", Family::pooling};
    case Operation::conv:
      return {"conv", Family::convolution};
    case Operation::conv_transpose:
      return {"conv_transpose", Family::convolution};
    case Operation::lp_pool:
      return {"lp_pool", Family::pooling};
    case Operation::max_unpool:
      return {"max_unpool", Family::unpooling};
  }
  return {};
}

}  // namespace detail

/// The enumerator's spelling, such as "max_pool".
[[nodiscard]] constexpr std::string_view name(Operation operation) {
  return detail::operation_info(operation).name;
}

/// Whether each output is made of one window of one input channel. The `pool` kernels run these.
[[nodiscard]] constexpr bool is_pooling(Operation operation) {
  return detail::operation_info(operation).family == detail::Family::pooling;
}

/// Whether the operation has a weight.
[[nodiscard]] constexpr bool is_convolution(Operation operation) {
  return detail::operation_info(operation).family == detail::Family::convolution;
}

}  // namespace poolproof

#endif
