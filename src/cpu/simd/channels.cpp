// Pools channels-last images a window at a time, with adjacent channels in the lanes.
//
// Four vectors go in step, so that their chains overlap: adjacent ones of a cell while its channels
// last, and then any four that are left over in cells whose windows have one shape.
#include "simd/targets.hpp"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/channels.cpp"
#include <hwy/foreach_target.h>
#include "simd/folds-inl.hpp"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace poolproof::cpu::simd::HWY_NAMESPACE {
namespace {

constexpr int group = 4;
constexpr Index second_cache_bytes = Index{512} * 1024;  ///< What most cores have at least.

/// Four adjacent vectors.
template <Index Lanes>
struct Adjacent {
  static constexpr bool is_whole = true;

  static constexpr Index input(int i) { return i * Lanes; }
  static constexpr Index output(int i) { return i * Lanes; }
  static constexpr Index position(int) { return 0; }
};

/// Any four vectors of a row.
struct Scattered {
  static constexpr bool is_whole = !has_masked_memory;

  Index inputs[group];
  Index outputs[group];
  Index positions[group];  ///< Of each window in its row.
  int size = 0;

  [[nodiscard]] HWY_INLINE Index input(int i) const { return inputs[i]; }
  [[nodiscard]] HWY_INLINE Index output(int i) const { return outputs[i]; }
  [[nodiscard]] HWY_INLINE Index position(int i) const { return positions[i]; }
};

template <class T, class Encoding, class Op, bool Indices>
class ImagePool {
 public:
  HWY_INLINE explicit ImagePool(const Image<T>& job) : job_(job), codec_(job.coding) {
    for (int a = 0; a < 3; ++a) steps_[a] = job.listed.steps[a] * job.input_pitch;
  }

  /// Main memory is quickest in one sequence, so a large tensor is prefetched by a cursor that runs
  /// through it at an even pace. Otherwise the last taps of each row of a window, which the cell
  /// before did not have, prefetch for a later cell. A tensor that fits the cache is left alone.
  HWY_INLINE void run() {
    const Listed<T>& listed = job_.listed;
    const Index width = listed.outputs[2];
    const Index reach = listed.reach * job_.input_pitch;
    const bool cached = job_.tensor_bytes < second_cache_bytes;
    const bool streams = job_.tensor_bytes > 2 * second_cache_bytes && !job_.is_tile &&
                         reach * Index{sizeof(Stored)} < second_cache_bytes / 2;
    fresh_ = cached || streams ? 0 : HWY_MAX((2 * listed.width + width) / (2 * width), 1);
    ahead_ = (32 * line / job_.input_pitch + 1) * job_.input_pitch;
    const Index vectors = (job_.channels + n - 1) / n;
    const Index cells = listed.outputs[0] * listed.outputs[1] * width;
    const Index per_cell = streams ? listed.input_plane * job_.channels / cells + 1 : 0;
    pace_ = (per_cell * group + vectors - 1) / vectors;
    for (Index row = job_.rows.first; row < job_.rows.last; ++row) {
      cursor_ = (row * width + job_.columns.first) * per_cell + reach + 64 * line;
      pool_row(row, cached);
    }
  }

 private:
  using Stored = typename Encoding::Stored;
  using D = hn::ScalableTag<typename Encoding::Wide>;
  static constexpr D d{};
  static constexpr Index n = lanes_of<D>;
  static constexpr Index line = line_elements<Stored>;

  HWY_INLINE void pool_row(Index row, bool cached) {
    const Listed<T>& listed = job_.listed;
    depth_ = listed.windows[0][row / listed.outputs[1]];
    height_ = listed.windows[1][row % listed.outputs[1]];
    const Index top = depth_.offset + height_.offset;
    const Index blocked = job_.channels / (group * n) * (group * n);
    const Index last_vector = HWY_MAX(job_.channels - n, 0);  // It overlaps the one before.
    // Adaptive windows take turns in having two lengths.
    Scattered waiting[2];
    const AxisWindow<T>* shapes[2] = {};
    for (Index x = job_.columns.first; x <= job_.columns.last; ++x) {
      const bool is_end = x == job_.columns.last;
      const AxisWindow<T>* width = listed.windows[2] + x - (is_end ? 1 : 0);
      const Index input = width->offset * job_.input_pitch;
      const Index output = (row * listed.outputs[2] + x) * job_.output_pitch;
      for (Index c = 0; c < blocked && !is_end; c += group * n) {
        if (!cached)
          prefetch_block<group * n>(static_cast<Stored*>(job_.output), output + c + 32 * line);
        pool(Adjacent<n>(), *width, top * job_.input_pitch + input + c, output + c,
             top + width->offset);
      }
      for (Index c = blocked; c < job_.channels;) {
        const Index which = is_end ? (waiting[0].size > 0 ? 0 : 1) : width->count & 1;
        Scattered& slots = waiting[which];
        const AxisWindow<T>*& shape = shapes[which];
        if (is_end && slots.size == 0) break;
        if (!is_end && (slots.size == 0 ||
                        (shape->count == width->count && shape->divisor == width->divisor))) {
          shape = width;
          slots.inputs[slots.size] = input + HWY_MIN(c, last_vector);
          slots.outputs[slots.size] = output + HWY_MIN(c, last_vector);
          slots.positions[slots.size] = width->offset;
          c += n;
          if (++slots.size < group) continue;
        }
        for (int i = slots.size; i < group; ++i) {
          slots.inputs[i] = slots.inputs[0];
          slots.outputs[i] = slots.outputs[0];
          slots.positions[i] = slots.positions[0];
        }
        pool(slots, *shape, top * job_.input_pitch, 0, top);
        slots.size = 0;
      }
    }
  }

  /// The offsets are added to those of `slots`.
  template <class Slots>
  HWY_INLINE void pool(const Slots& slots, const AxisWindow<T>& width, Index input, Index output,
                       Index position) {
    const Listed<T>& listed = job_.listed;
    const Index count = Slots::is_whole ? n : HWY_MIN(n, job_.channels);
    const auto* const image = static_cast<const Stored*>(job_.input);
    for (Index i = 0; i < pace_; i += group * line)
      prefetch_block<group * line>(image, cursor_ + i);
    cursor_ += pace_;
    Index offsets[group];
    hn::Vec<D> results[group];
    [[maybe_unused]] std::conditional_t<Indices, Winner<D>, char> winners[group];
    POOLPROOF_UNROLL
    for (int i = 0; i < group; ++i) {
      offsets[i] = slots.input(i);
      results[i] = hn::Set(d, static_cast<hn::TFromD<D>>(listed.start));
      if constexpr (Indices) winners[i].value = results[i];
    }
    const Stored* slice = image + input;
    for (Index z = 0;; slice += steps_[0]) {
      const Stored* row = slice;
      for (Index y = 0;; row += steps_[1]) {
        const Stored* taps = row;
        [[maybe_unused]] Index at = z * listed.steps[0] + y * listed.steps[1];
        for (Index left = width.count;; taps += steps_[2], at += listed.steps[2]) {
          POOLPROOF_UNROLL
          for (int i = 0; i < group; ++i) {
            auto tap = Slots::is_whole ? codec_.load(d, taps + offsets[i])
                                       : codec_.load(d, taps + offsets[i], count);
            if constexpr (std::is_same_v<Op, GreaterOrNan>) tap = in_register(tap);
            if constexpr (Indices) {
              winners[i].join(tap, Winner<D>::at(at));
            } else {
              results[i] = Op::join(results[i], tap);
            }
          }
          if (left <= fresh_) prefetch_block<group * n>(taps + offsets[0], ahead_);
          if (--left == 0) break;
        }
        if (++y == height_.count) break;
      }
      if (++z == depth_.count) break;
    }
    if constexpr (Op::is_sum) {
      divide<Op, group>(listed, depth_.divisor, height_.divisor, hn::Set(d, width.divisor),
                        results);
    }
    POOLPROOF_UNROLL
    for (int i = 0; i < group; ++i) {
      const Index to = output + slots.output(i);
      if constexpr (Indices) {
        winners[i].position =
            hn::Add(winners[i].position, Winner<D>::at(position + slots.position(i)));
        winners[i].store_positions(job_.indices + to, count);
        prefetch_block<n>(job_.indices, to + 32 * line_elements<std::int64_t>);
        results[i] = winners[i].value;
      }
      codec_.store(results[i], d, static_cast<Stored*>(job_.output) + to, count);
    }
  }

  Image<T> job_;  // Vector stores may alias anything but a local.
  Codec<Encoding> codec_;
  Index steps_[3];
  AxisWindow<T> depth_;
  AxisWindow<T> height_;
  Index fresh_ = 0;
  Index ahead_ = 0;
  Index cursor_ = 0;
  Index pace_ = 0;
};

template <class T, class Encoding, class Op, bool Indices = false>
void pool_image(const Image<T>& job) {
  ImagePool<T, Encoding, Op, Indices>(job).run();
}

template <class T>
ChannelsKernel<T> choose(Fold fold, DType dtype, bool with_indices, Index channels) {
  const auto fills = [=]<class Lane>(Lane) {
    return has_masked_memory || channels >= lanes_of<hn::ScalableTag<Lane>>;
  };
  if (!fills(T())) return nullptr;
  return with_encoding<T>(dtype, [&]<class Encoding>(Encoding) -> ChannelsKernel<T> {
    if (with_indices) return pool_image<T, Encoding, GreaterOrNan, true>;
    if constexpr (std::is_same_v<Encoding, Quantized>) {
      if (fold == Fold::add) return pool_image<T, Encoding, Sum<Plain<T>>>;
      if (!fills(std::uint8_t())) return pool_image<T, Encoding, Greater>;
      return dtype == DType::int8 ? pool_image<T, Plain<std::int8_t>, Greater>
                                  : pool_image<T, Plain<std::uint8_t>, Greater>;
    } else {
      return with_fold<T>(
          fold, []<class Op>(Op) -> ChannelsKernel<T> { return pool_image<T, Encoding, Op>; });
    }
  });
}

ChannelsKernel<float> float_channels(Fold fold, DType dtype, bool with_indices, Index channels) {
  return choose<float>(fold, dtype, with_indices, channels);
}
ChannelsKernel<double> double_channels(Fold fold, DType dtype, bool with_indices, Index channels) {
  return choose<double>(fold, dtype, with_indices, channels);
}

}  // namespace
}  // namespace poolproof::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace poolproof::cpu::simd {

HWY_EXPORT(float_channels);
HWY_EXPORT(double_channels);

template <>
ChannelsKernel<float> channels_kernel<float>(Fold fold, DType dtype, bool with_indices,
                                             Index channels) {
  return HWY_DYNAMIC_DISPATCH(float_channels)(fold, dtype, with_indices, channels);
}

template <>
ChannelsKernel<double> channels_kernel<double>(Fold fold, DType dtype, bool with_indices,
                                               Index channels) {
  return HWY_DYNAMIC_DISPATCH(double_channels)(fold, dtype, with_indices, channels);
}

}  // namespace poolproof::cpu::simd
#endif
