// Pools channels-last images a window at a time, with adjacent channels in the lanes.
//
// Several vectors go in step, so that their chains overlap: as a rule, two blocks of four adjacent
// ones while the channels last, and then four single ones.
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

template <class T, class Encoding, class Op, bool Indices>
class WindowPool {
 public:
  HWY_INLINE WindowPool(const Windows<T>& job, const Cursor& cursor)
      : job_(job), codec_(job.coding), cursor_(cursor) {}

  HWY_INLINE Cursor run() {
    constexpr int vectors = 4;
    constexpr int blocks = Indices || panel_vectors < 4 ? 1 : 2;  // As the registers allow.
    constexpr Index block = vectors * n;
    if constexpr (has_masked_memory) {
      if (job_.channels < n) return run_with<4, 1, false>();
    }
    // A last block that overlaps is cheaper than three single vectors.
    const bool overlaps = job_.channels > block && job_.channels % block > 2 * n;
    Index blocked = overlaps ? job_.channels : job_.channels / block * block;
    if (job_.place_count == 1 && job_.channels <= block) blocked = 0;
    if (blocked > 0) pool_all<blocks, vectors>(0, blocked);
    if (blocked < job_.channels) pool_all<4, 1>(blocked, job_.channels);
    return cursor_;
  }

  /// Pools every channel in blocks of one size.
  template <int Blocks, int Vectors, bool Whole>
  HWY_INLINE Cursor run_with() {
    pool_all<Blocks, Vectors, Whole>(0, job_.channels);
    return cursor_;
  }

 private:
  using Stored = typename Encoding::Stored;
  using D = hn::ScalableTag<typename Encoding::Wide>;
  static constexpr D d{};
  static constexpr Index n = lanes_of<D>;
  static constexpr Index line = line_elements<Stored>;

  /// Pools the channels [first, last) of every place. The last block of each overlaps. Blocks that
  /// go in step are of adjacent places, or are adjacent ones of a place that is left over.
  template <int Blocks, int Vectors, bool Whole = true>
  HWY_INLINE void pool_all(Index first, Index last) {
    constexpr Index block = Vectors * n;
    const Index last_start = HWY_MAX(last - block, 0);
    const Index pace = (cursor_.pace * Blocks * HWY_MIN(block, last) + 63) / 64;
    for (Index done = 0; done < job_.place_count; done += Blocks) {
      const Index left = job_.place_count - done;
      const Index gap = left == 1 ? block : 0;
      Index channel = first;
      do {
        Place places[Blocks];
        const auto take = [&](int b, Index number, Index start) {
          const Place& place = job_.places[number];
          start = Whole ? HWY_MIN(start, last_start) : 0;
          places[b] = {place.input + start, place.output + start, place.position};
        };
        if (HWY_LIKELY(left >= Blocks)) {
          POOLPROOF_UNROLL
          for (int b = 0; b < Blocks; ++b) take(b, done + b, channel);
        } else {
          POOLPROOF_UNROLL
          for (int b = 0; b < Blocks; ++b) take(b, done + HWY_MIN(b, left - 1), channel + b * gap);
        }
        pool<Blocks, Vectors, Whole>(places, pace);
      } while (Whole && (channel += block + (Blocks - 1) * gap) < last);
    }
  }

  template <int Blocks, int Vectors, bool Whole>
  HWY_INLINE void pool(const Place* places, Index pace) {
    constexpr int size = Blocks * Vectors;
    const Index count = Whole ? n : job_.channels;
    const auto* const input = static_cast<const Stored*>(job_.input);
    hn::Vec<D> results[size];
    [[maybe_unused]] std::conditional_t<Indices, Winner<D>, char> winners[size];
    POOLPROOF_UNROLL
    for (int i = 0; i < size; ++i) {
      results[i] = hn::Set(d, static_cast<hn::TFromD<D>>(job_.listed->start));
      if constexpr (Indices) {
        winners[i].value = results[i];
        winners[i].position = Winner<D>::at(0);  // Again, so that GCC keeps it in a register.
      }
    }
    Index ahead = cursor_.at;
    cursor_.at += pace;
    const std::int32_t* tap = job_.taps;
    const std::int32_t* const end = tap + job_.tap_count;
    const auto fold_tap = [&](auto loads_whole) HWY_ATTR __attribute__((always_inline)) {
      const Stored* const cell = input + *tap * job_.pitch;
      const Stored* base = nullptr;
      POOLPROOF_UNROLL
      for (int i = 0; i < size; ++i) {
        if (i % Vectors == 0) {
          base = cell + places[i / Vectors].input;
          if constexpr (!has_masked_memory && size > 4) base = as_base(base);
        }
        const Stored* from = base + i % Vectors * n;
        auto value = loads_whole ? codec_.load(d, from) : codec_.load(d, from, count);
        if constexpr (std::is_same_v<Op, GreaterOrNan>) value = in_register(value);
        if constexpr (Indices) {
          winners[i].join(value, Winner<D>::at(*tap));
        } else {
          results[i] = Op::join(results[i], value);
        }
      }
      if (ahead < cursor_.at) {
        prefetch_block<size * n>(input, ahead);
        ahead += size * n;
      }
    };
    if constexpr (!Whole && !has_masked_memory) {
      // Part of a vector is slow to load here, so only the tensor's last cells are read that way.
      Index room = job_.readable - n;
      POOLPROOF_UNROLL
      for (int b = 0; b < Blocks; ++b) room = HWY_MIN(room, job_.readable - n - places[b].input);
      for (; tap != end && *tap * job_.pitch <= room; ++tap) fold_tap(std::true_type());
      for (; tap != end; ++tap) fold_tap(std::false_type());
    } else {
      do fold_tap(std::bool_constant<Whole>());
      while (++tap != end);
    }
    if constexpr (Op::is_sum) {
      divide<Op, size>(*job_.listed, job_.divisors[0], job_.divisors[1],
                       hn::Set(d, job_.divisors[2]), results);
    }
    auto* const output = static_cast<Stored*>(job_.output);
    POOLPROOF_UNROLL
    for (int i = 0; i < size; ++i) {
      const Index to = places[i / Vectors].output + i % Vectors * n;
      if constexpr (Indices) {
        winners[i].position =
            hn::Add(winners[i].position, Winner<D>::at(places[i / Vectors].position));
        winners[i].store_positions(job_.indices + to, count);
        prefetch_block<n>(job_.indices, to + 32 * line_elements<std::int64_t>);
        results[i] = winners[i].value;
      }
      if constexpr (Op::is_sum) {
        codec_.store(results[i], d, output + to, count);
      } else {
        codec_.store_exact(results[i], d, output + to, count);
      }
    }
    if (pace == 0) return;
    POOLPROOF_UNROLL
    for (int b = 0; b < Blocks; ++b)
      prefetch_block<Vectors * n>(output, places[b].output + 32 * line);
  }

  Windows<T> job_;  // Vector stores may alias anything but a local.
  Codec<Encoding> codec_;
  Cursor cursor_;
};

/// In a function of its own, since sixteen registers do not go round for several loops.
template <class Pool, int Blocks, int Vectors, bool Whole = true, class T>
HWY_NOINLINE void pool_with(const Windows<T>& job, Cursor& cursor) {
  cursor = Pool(job, cursor).template run_with<Blocks, Vectors, Whole>();
}

template <class T, class Encoding, class Op, bool Indices = false>
void pool_windows(const Windows<T>& job, Cursor& cursor) {
  using Pool = WindowPool<T, Encoding, Op, Indices>;
  constexpr Index n = lanes_of<hn::ScalableTag<typename Encoding::Wide>>;
  if constexpr (!has_masked_memory && n > 1) {
    if (job.channels < n) return pool_with<Pool, 4, 1, false>(job, cursor);
  }
  // Blocks that fit exactly read each cache line in one pass. Only the commonest type has them.
  if constexpr (HWY_TARGET == HWY_AVX2 && std::is_same_v<Encoding, Plain<float>> && !Indices) {
    if (job.channels % (8 * n) == 0) return pool_with<Pool, 1, 8>(job, cursor);
    if (job.channels % (3 * n) == 0) return pool_with<Pool, 3, 3>(job, cursor);
    if (job.channels == 2 * n) return pool_with<Pool, 4, 2>(job, cursor);
  }
  cursor = Pool(job, cursor).run();
}

template <class T>
ChannelsKernel<T> choose(Fold fold, DType dtype, bool with_indices) {
  return with_encoding<T>(dtype, [&]<class Encoding>(Encoding) -> ChannelsKernel<T> {
    if (with_indices) return pool_windows<T, Encoding, GreaterOrNan, true>;
    if (fold == Fold::add) return pool_windows<T, Encoding, Sum<Plain<T>>>;
    if constexpr (std::is_same_v<Encoding, Quantized>) {
      return dtype == DType::int8 ? pool_windows<T, Plain<std::int8_t>, Greater>
                                  : pool_windows<T, Plain<std::uint8_t>, Greater>;
    } else if constexpr (std::is_same_v<Encoding, Plain<float>>) {
      return with_fold<T>(
          fold, []<class Op>(Op) -> ChannelsKernel<T> { return pool_windows<T, Encoding, Op>; });
    } else {
      if (fold == Fold::greater) return pool_windows<T, Encoding, Greater>;
      return fold == Fold::greater_or_nan ? pool_windows<T, Encoding, GreaterOrNan> : nullptr;
    }
  });
}

ChannelsKernel<float> float_channels(Fold fold, DType dtype, bool with_indices) {
  return choose<float>(fold, dtype, with_indices);
}
ChannelsKernel<double> double_channels(Fold fold, DType dtype, bool with_indices) {
  return choose<double>(fold, dtype, with_indices);
}

}  // namespace
}  // namespace poolproof::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace poolproof::cpu::simd {

HWY_EXPORT(float_channels);
HWY_EXPORT(double_channels);

template <>
ChannelsKernel<float> channels_kernel<float>(Fold fold, DType dtype, bool with_indices) {
  return HWY_DYNAMIC_DISPATCH(float_channels)(fold, dtype, with_indices);
}

template <>
ChannelsKernel<double> channels_kernel<double>(Fold fold, DType dtype, bool with_indices) {
  return HWY_DYNAMIC_DISPATCH(double_channels)(fold, dtype, with_indices);
}

}  // namespace poolproof::cpu::simd
#endif
