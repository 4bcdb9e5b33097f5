// How PyTorch's releases differ.
#pragma once

#include <poolproof/runtimes/descriptor.hpp>

namespace poolproof::detail::torch_rules {

inline constexpr Version recorded[] = {{2, 1, 2}, {2, 13, 0}, {2, 16, 0}};

/// The behaviour of one version. Between recorded ones, a change is put where it is known or first
/// seen.
struct Release {
  constexpr explicit Release(Version version)
      : evidence(measured_if_among(recorded, version)),
        old_kernels(!at_least(version, {2, 2, 0})),
        has_lp_pool3d(at_least(version, {2, 3, 0})),
        has_infinite_norms(at_least(version, {2, 13, 0})),
        takes_no_channels(at_least(version, {2, 16, 0})) {}

  Evidence evidence;
  /// Most kernels lack float16, and some treat integers and 16-bit types in ways of their own.
  bool old_kernels;
  // These two were read from torch/nn/functional.py of the releases on either side.
  bool has_lp_pool3d;
  bool has_infinite_norms;
  /// adaptive_avg_pool3d takes a batch without channels.
  bool takes_no_channels;

  [[nodiscard]] constexpr bool lacks(DType dtype) const {
    return old_kernels && dtype == DType::float16;
  }
  [[nodiscard]] constexpr Provenance promises(Promise promise) const { return {evidence, promise}; }
};

}  // namespace poolproof::detail::torch_rules
