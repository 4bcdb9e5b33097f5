// The most arithmetic that one core does.
#pragma once

namespace poolproof::bench {

/// Operations a second, measured on vectors that stay in registers. `products` are fused with an
/// addition, and count as two; otherwise there are additions alone.
[[nodiscard]] double measure_peak(bool is_double, bool products);

}  // namespace poolproof::bench
