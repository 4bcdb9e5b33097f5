// Pooling in integer arithmetic, one output at a time.
#include <cstdint>
#include <limits>

#include "pooling.hpp"
#include "threads.hpp"

namespace poolproof::cpu {
namespace {

using detail::Cell;
using detail::PoolPlan;

/// One channel of one image.
template <class T>
struct Plane {
  const PoolPlan& plan;
  const T* data;
  Index step;  ///< From one cell to the next.

  /// Calls `visit(value, d, h, w)` for each real tap, in row-major order.
  template <class Visit>
  void for_each_tap(const Cell& cell, const Visit& visit) const {
    const auto& [depth, height, width] = cell.window;
    for (Index i = 0, d = depth.first; i < depth.count; ++i, d += depth.step) {
      for (Index j = 0, h = height.first; j < height.count; ++j, h += height.step) {
        const Index row = (d * plan.axis[1].input + h) * plan.axis[2].input;
        for (Index k = 0, w = width.first; k < width.count; ++k, w += width.step) {
          visit(data[(row + w) * step], d, h, w);
        }
      }
    }
  }

  [[nodiscard]] T average(const Cell& cell) const {
    if (cell.taps() == 0) return 0;
    std::uint64_t sum = 0;  // Unsigned, because it wraps around.
    for_each_tap(cell, [&](T tap, Index, Index, Index) { sum += static_cast<std::uint64_t>(tap); });
    const Index divisor = plan.divisor_of(cell);
    return divisor == -1 ? static_cast<T>(0 - sum)
                         : static_cast<T>(static_cast<Index>(sum) / divisor);
  }

  [[nodiscard]] T maximum(const Cell& cell) const {
    T best = std::numeric_limits<T>::lowest();
    for_each_tap(cell, [&](T tap, Index, Index, Index) { best = tap > best ? tap : best; });
    return best;
  }

  /// Where the maximum is reported to be, for plane `number`.
  [[nodiscard]] Index index(const Cell& cell, Index number) const {
    T best = std::numeric_limits<T>::lowest();
    Index result = default_index(plan, cell, number);
    for_each_tap(cell, [&](T tap, Index d, Index h, Index w) {
      if (tap > best || (tap == best && plan.take == detail::Take::unless_less)) {
        best = tap;
        result = plan.index_of(number, d, h, w);
      }
    });
    return result;
  }
};

/// Pools the output rows [first, last), counted over images or planes, depth and height.
template <class T>
void pool_integer_rows(const PoolCall& call, Index first, Index last) {
  const PoolPlan& plan = call.plan;
  const Index step = is_planar(plan) ? 1 : plan.channels;
  const auto& [depth, height, width] = plan.axis;
  for (Index row = first; row < last; ++row) {
    const Index image = row / (depth.output * height.output);
    Cell cell = plan.cell(row / height.output % depth.output, row % height.output, 0);
    for (Index w = 0; w < width.output; ++w) {
      cell.window[2] = width.window(w);
      for (Index c = 0; c < step; ++c) {
        const T* input = static_cast<const T*>(call.input);
        const Plane<T> plane{
            plan, cell.taps() == 0 ? input : input + image * plan.input_plane() * step + c, step};
        const Index at = (row * width.output + w) * step + c;
        static_cast<T*>(call.output)[at] = plan.reduction == detail::Reduction::average
                                               ? plane.average(cell)
                                               : plane.maximum(cell);
        if (call.indices != nullptr) call.indices[at] = plane.index(cell, image * step + c);
      }
    }
  }
}

}  // namespace

bool pool_integers(const PoolCall& call) {
  const PoolPlan& plan = call.plan;
  const DType dtype = plan.format.dtype;
  const auto pool = dtype == DType::int64  ? pool_integer_rows<std::int64_t>
                    : dtype == DType::int8 ? pool_integer_rows<std::int8_t>
                                           : pool_integer_rows<std::uint8_t>;
  const Index images = plan.batch * (is_planar(plan) ? plan.channels : 1);
  const Index rows = images * plan.axis[0].output * plan.axis[1].output;
  return share_work(rows, 1, call.threads, [&](Index first, Index last) {
    pool(call, first, last);
    return true;
  });
}

}  // namespace poolproof::cpu
