// Pools contiguous planes with adjacent outputs of a row in the lanes, whatever their stride.
//
// Each lane loads a few adjacent taps of its own, and a small transposition turns those into
// vectors.
#include "simd/targets.hpp"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/gather.cpp"
#include <hwy/foreach_target.h>
#include "simd/folds-inl.hpp"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace poolproof::cpu::simd::HWY_NAMESPACE {
namespace {

template <class T, class Op, bool Indices>
class GatherPool {
 public:
  /// The rows of `planes` planes share a vector.
  HWY_INLINE GatherPool(const Gathered<T>& job, const Part<T>& part, Index planes)
      : job_(job), part_(part), planes_(planes) {}

  HWY_INLINE void run() {
    const Listed<T>& listed = job_.listed;
    const Index width = listed.outputs[2];
    const Index plane_rows = listed.outputs[0] * listed.outputs[1];
    // Windows go back and forth, so a cursor runs ahead of them and prefetches at an even pace.
    const Index per_row = listed.input_plane / plane_rows;
    const Index loads = (width + n - 1) / n * ((job_.longest + side - 1) / side);
    for (Index next = 0; next < part_.count; next += planes_) {
      const Index plane = HWY_MIN(next, part_.count - planes_);  // The last ones overlap.
      for (Index row = part_.first_row; row < part_.last_row; ++row) {
        const AxisWindow<T>& depth = listed.windows[0][row / listed.outputs[1]];
        const AxisWindow<T>& height = listed.windows[1][row % listed.outputs[1]];
        pace_ = planes_ * per_row / (loads * depth.count * height.count) + 1;
        cursor_ = planes_ > 1 ? (plane + planes_) * listed.input_plane + planes_ * row * per_row
                              : plane * listed.input_plane + row * per_row + listed.reach +
                                    listed.width + part_.columns.first * per_row / width;
        for (Index x = part_.columns.first; x < part_.columns.last; x += n) {
          pool_strip(plane * listed.input_plane, depth, height, x,
                     (plane * plane_rows + row) * width + x);
        }
      }
    }
  }

 private:
  using D = hn::ScalableTag<T>;
  using V = hn::Vec<D>;
  static constexpr D d{};
  static constexpr Index n = lanes_of<D>;
  static constexpr Index side = block_lanes<D>;

  HWY_INLINE void pool_strip(Index plane, const AxisWindow<T>& depth, const AxisWindow<T>& height,
                             Index x, Index output) {
    const Listed<T>& listed = job_.listed;
    Winner<D> best;
    best.value = hn::Set(d, listed.start);
    const Index top = depth.offset + height.offset;
    best.position = Winner<D>::at(top);
    for (Index z = 0; z < depth.count; ++z) {
      Index line = top + z * listed.steps[0];
      for (Index y = 0; y < height.count; ++y, line += listed.steps[1]) {
        fold_line(plane, line, x, best);
      }
    }
    if constexpr (Op::is_sum) {
      divide<Op, 1>(listed, depth.divisor, height.divisor, hn::LoadU(d, job_.divisors + x),
                    &best.value);
    }
    if constexpr (Indices) {
      const auto offsets = hn::LoadU(hn::Rebind<std::int32_t, D>(), job_.offsets + x);
      if constexpr (sizeof(T) == 4) {
        best.position = hn::Add(best.position, offsets);
      } else {
        best.position =
            hn::Add(best.position, hn::PromoteTo(typename Winner<D>::Positions(), offsets));
      }
    }
    if (planes_ > 1) return store_apart(best, output);
    const Index count = HWY_MIN(n, part_.columns.last - x);
    store_first(best.value, d, part_.output + output, count);
    if constexpr (Indices) {
      best.store_positions(part_.indices + output, count);
      prefetch_block<n>(part_.indices, output + 8 * n);
    }
  }

  HWY_INLINE void store_apart(const Winner<D>& best, Index output) const {
    const Listed<T>& listed = job_.listed;
    const Index width = listed.outputs[2];
    T values[n];
    [[maybe_unused]] std::int64_t positions[n];
    hn::StoreU(best.value, d, values);
    if constexpr (Indices) best.store_positions(positions, n);
    for (Index p = 0; p < planes_; ++p, output += listed.outputs[0] * listed.outputs[1] * width) {
      copy_few<n>(values + p * width, part_.output + output, width);
      for (Index x = 0; Indices && x < width; ++x) {
        part_.indices[output + x] = positions[p * width + x] - p * listed.input_plane;
      }
    }
  }

  HWY_INLINE void fold_line(Index plane, Index line, Index x, Winner<D>& best) {
    const std::int32_t* offsets = job_.offsets + x;
    const V counts = hn::LoadU(d, job_.counts + x);
    for (Index first = 0; first < job_.longest; first += side) {
      const Index at = plane + line + first;
      V taps[side];
      if (HWY_LIKELY(at + offsets[n - 1] + side <= part_.readable)) {
        const T* from = part_.input + at;
        load_columns(
            d, [&](auto tag, Index lane) HWY_ATTR { return hn::LoadU(tag, from + offsets[lane]); },
            taps);
      } else {
        HWY_ALIGN T copies[side * n];
        copy_at_end(part_.input, at, part_.readable, offsets, copies);
        POOLPROOF_UNROLL
        for (Index t = 0; t < side; ++t) taps[t] = hn::Load(d, copies + t * n);
      }
      prefetch_block<side * n>(part_.input, cursor_);
      cursor_ += pace_;
      POOLPROOF_UNROLL
      for (Index t = 0; t < side; ++t) {
        if (first + t < job_.shortest) {
          join(best, taps[t], line + first + t);
        } else if (first + t < job_.longest) {
          const auto real = hn::Lt(hn::Set(d, static_cast<T>(first + t)), counts);
          if constexpr (Indices) {
            join(best, hn::IfThenElse(real, taps[t], hn::Set(d, -infinity<T>)), line + first + t);
          } else {
            best.value = hn::IfThenElse(real, Op::join(best.value, taps[t]), best.value);
          }
        }
      }
    }
  }

  static HWY_INLINE void join(Winner<D>& best, V tap, Index position) {
    if constexpr (Indices) {
      best.join(tap, Winner<D>::at(position));
    } else {
      best.value = Op::join(best.value, tap);
    }
  }

  static HWY_NOINLINE void copy_at_end(const T* input, Index at, Index readable,
                                       const std::int32_t* offsets, T* copies) {
    for (Index i = 0; i < side * n; ++i) {
      copies[i] = input[HWY_MIN(at + offsets[i % n] + i / n, readable - 1)];
    }
  }

  Gathered<T> job_;  // Vector stores may alias anything but a local.
  Part<T> part_;
  Index planes_;
  Index cursor_ = 0;
  Index pace_ = 0;
};

template <class T, class Op, bool Indices = false>
void pool_gathered(const Gathered<T>& job, const Part<T>& part) {
  constexpr Index n = lanes_of<hn::ScalableTag<T>>;
  const Index width = job.listed.outputs[2];
  const Index plane = job.listed.input_plane;
  const Index planes =
      HWY_MAX(HWY_MIN(HWY_MIN(n / width, part.count), (Index{1} << 30) / plane), 1);
  std::int32_t offsets[n];
  T counts[n];
  T divisors[n];
  for (Index i = 0; i < n; ++i) {
    const Index lane = HWY_MIN(i, planes * width - 1);
    offsets[i] = job.offsets[lane % width] + static_cast<std::int32_t>(lane / width * plane);
    counts[i] = job.counts[lane % width];
    divisors[i] = job.divisors[lane % width];
  }
  const Gathered<T> shared{job.listed, offsets, counts, divisors, job.shortest, job.longest};
  GatherPool<T, Op, Indices>(planes > 1 ? shared : job, part, planes).run();
}

template <class T>
GatherKernel<T> choose(Fold fold, bool with_indices) {
  if (with_indices) return pool_gathered<T, GreaterOrNan, true>;
  return with_any_fold<T>(fold,
                          []<class Op>(Op) -> GatherKernel<T> { return pool_gathered<T, Op>; });
}

GatherKernel<float> float_gather(Fold fold, bool indices) { return choose<float>(fold, indices); }
GatherKernel<double> double_gather(Fold fold, bool indices) {
  return choose<double>(fold, indices);
}

}  // namespace
}  // namespace poolproof::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace poolproof::cpu::simd {

HWY_EXPORT(float_gather);
HWY_EXPORT(double_gather);

template <>
GatherKernel<float> gather_kernel<float>(Fold fold, bool with_indices) {
  return HWY_DYNAMIC_DISPATCH(float_gather)(fold, with_indices);
}

template <>
GatherKernel<double> gather_kernel<double>(Fold fold, bool with_indices) {
  return HWY_DYNAMIC_DISPATCH(double_gather)(fold, with_indices);
}

}  // namespace poolproof::cpu::simd
#endif
