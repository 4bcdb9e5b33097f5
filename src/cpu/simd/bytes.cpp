// Maxima and sums of 8-bit integers, a byte to a lane. No order changes their results.
//
// A maximum goes down the rows first, into a buffer of padded rows. That is then one long row, so
// the pass along it fills its vectors however narrow the planes are.
#include "simd/targets.hpp"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/bytes.cpp"
#include <hwy/foreach_target.h>
#include "simd/row_taps-inl.hpp"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace poolproof::cpu::simd::HWY_NAMESPACE {
namespace {

/// Whether the vector was chosen to hold a whole row.
template <class D>
constexpr bool is_narrow = lanes_of<D> < lanes_of<hn::ScalableTag<hn::TFromD<D>>>;

/// Writes the maximum of each column of an output row's window, between padding.
template <bool Safe, class D>
HWY_INLINE void maxima_down(D d, const Listed<float>& listed, const AxisWindow<float>& depth,
                            const AxisWindow<float>& height, const hn::TFromD<D>* first,
                            hn::TFromD<D>* to) {
  const Index step = listed.steps[1];
  constexpr Index n = lanes_of<D>;
  const auto least = hn::Set(d, lowest<hn::TFromD<D>>);
  const Index width = listed.width;
  for (Index x = 0; x < (is_narrow<D> ? 1 : width); x += n) {
    const Index count = HWY_MIN(n, width - x);
    auto best = least;
    const auto load = [&](const hn::TFromD<D>* from) HWY_ATTR {
      return Safe ? hn::LoadU(d, from) : load_first(d, from, count);
    };
    const auto* slice = first + x;
    for (Index z = depth.count;; slice += listed.steps[0]) {
      // A row may be taken twice, so the common heights need no loop.
      const auto* const last = slice + (height.count - 1) * step;
      const auto* row = HWY_MIN(slice + step, last);
      best = hn::Max(hn::Max(best, load(slice)), hn::Max(load(row), load(last)));
      while (HWY_UNLIKELY((row += step) < last)) best = hn::Max(best, load(row));
      prefetch(last, 4096);
      prefetch(last, 4096 - step);
      if (HWY_LIKELY(--z == 0)) break;
    }
    // What spills over is padding, or is written again by the next row.
    hn::StoreU(hn::IfThenElse(first_lanes(d, count), best, least), d, to + x);
  }
}

/// to[i] is the maximum of the window at from[i * Stride], for `size` of them and a few more.
template <int Stride, class E>
HWY_INLINE void maxima_along(const E* from, Index kernel, Index dilation, Index size, E* to) {
  const hn::ScalableTag<E> d;
  constexpr Index n = lanes_of<decltype(d)>;
  constexpr int vectors = 2;
  for (Index i = 0; i < size; i += vectors / Stride * n, from += vectors * n) {
    auto low = hn::LoadU(d, from);
    auto high = hn::LoadU(d, from + n);
    for (const E *tap = from, *last = from + (kernel - 1) * dilation; tap != last;) {
      tap += dilation;
      low = hn::Max(low, hn::LoadU(d, tap));
      high = hn::Max(high, hn::LoadU(d, tap + n));
    }
    hn::StoreU(Stride == 1 ? low : evens(d, low, high), d, to + i);
    if constexpr (Stride == 1) hn::StoreU(high, d, to + i + n);
  }
}

/// Turns `size` cells of padded rows into every `stride`-th maximum.
template <class E>
HWY_NOINLINE void pool_long_row(const ByteMaxima& job, const E* from, Index size, E* to) {
  const hn::ScalableTag<E> d;
  constexpr Index n = lanes_of<decltype(d)>;
  Index stride = job.stride;
  if (stride % 2 != 0) {
    maxima_along<1>(from, job.kernel, job.dilation, size, to);
  } else {
    maxima_along<2>(from, job.kernel, job.dilation, size /= 2, to);
    while ((stride /= 2) % 2 == 0) maxima_along<2>(to, 1, 1, size /= 2, to);
  }
  for (; stride % 3 == 0; stride /= 3) {
    size /= 3;
    for (Index i = 0; i < size; i += n) {
      hn::Vec<decltype(d)> phases[3];
      load_phases<3>(d, to + 3 * i, phases);
      hn::StoreU(phases[0], d, to + i);
    }
  }
  for (Index i = 0, j = 0; stride > 1 && j < size; ++i, j += stride) to[i] = to[j];
}

template <class D>
HWY_NOINLINE void pool_bytes(const ByteMaxima& given, const Part<std::uint8_t>& given_part,
                             std::uint8_t* buffers) {
  using E = hn::TFromD<D>;
  const D d;
  constexpr Index n = lanes_of<D>;
  const ByteMaxima job = given;  // Vector stores may alias anything but a local.
  const Part<std::uint8_t> part = given_part;
  const Listed<float>& listed = job.listed;
  const Index size = job.buffer_size();
  std::memset(buffers, lowest<E>, static_cast<std::size_t>(2 * size));
  E* const padded = reinterpret_cast<E*>(buffers);
  E* const maxima = padded + size;
  const auto* const input = reinterpret_cast<const E*>(part.input);
  const Index width = listed.outputs[2];
  const Index last_safe = part.readable - listed.reach - listed.width - n;
  Index left = part.last_row - part.first_row;
  E* output = reinterpret_cast<E*>(part.output) + part.first_row * width;
  const E* const end = output + left * width;
  const AxisWindow<float>* depth = listed.windows[0] + part.first_row / listed.outputs[1];
  const AxisWindow<float>* height = listed.windows[1] + part.first_row % listed.outputs[1];
  for (Index plane = 0; left > 0; left -= job.batch) {
    const Index rows = HWY_MIN(left, job.batch);
    for (E *to = padded + job.pad, *last = to + rows * job.pitch; to != last; to += job.pitch) {
      const Index offset = plane + depth->offset + height->offset;
      if (HWY_LIKELY(offset <= last_safe)) {
        maxima_down<true>(d, listed, *depth, *height, input + offset, to);
      } else {
        maxima_down<false>(d, listed, *depth, *height, input + offset, to);
      }
      if (++height != listed.windows[1] + listed.outputs[1]) continue;
      height = listed.windows[1];
      if (++depth != listed.windows[0] + listed.outputs[0]) continue;
      depth = listed.windows[0];
      plane += listed.input_plane;
    }
    pool_long_row(given, padded, rows * job.pitch, maxima);
    const Index step = job.pitch / job.stride;
    const E* from = maxima;
    const E* const last = from + rows * step;
    // What spills over is written again by the next rows, where there are enough.
    for (; width <= n && from != last && end - output >= n; from += step, output += width) {
      hn::StoreU(hn::LoadU(d, from), d, output);
    }
    for (; from != last; from += step, output += width) {
      for (Index x = 0; x < width; x += n) {
        store_first(hn::LoadU(d, from + x), d, output + x, HWY_MIN(n, end - output - x));
        prefetch(output, x + 2048);
      }
    }
  }
}

template <class E>
void pool_bytes_of(const ByteMaxima& job, const Part<std::uint8_t>& part, std::uint8_t* buffers) {
  // A vector that is much longer than a row would mostly straddle cache lines for nothing.
  if (job.listed.width <= 16) return pool_bytes<hn::CappedTag<E, 16>>(job, part, buffers);
  if (job.listed.width <= 32) return pool_bytes<hn::CappedTag<E, 32>>(job, part, buffers);
  pool_bytes<hn::ScalableTag<E>>(job, part, buffers);
}

void maxima(const ByteMaxima& job, const Part<std::uint8_t>& part, bool is_signed,
            std::uint8_t* buffers) {
  (is_signed ? pool_bytes_of<std::int8_t> : pool_bytes_of<std::uint8_t>)(job, part, buffers);
}

/// The sum of `size` adjacent bytes, after each is xor-ed with `flip`.
HWY_INLINE std::uint64_t sum_along(const std::uint8_t* from, Index size, std::uint8_t flip) {
  const hn::ScalableTag<std::uint8_t> d;
  constexpr Index n = lanes_of<decltype(d)>;
  const auto flips = hn::Set(d, flip);
  const Index rest = size % n;
  auto sums = hn::SumsOf8(hn::IfThenElseZero(
      first_lanes(d, rest), hn::Xor(load_first(d, from + size - rest, rest), flips)));
  for (Index i = 0; i < size - rest; i += n) {
    sums = hn::Add(sums, hn::SumsOf8(hn::Xor(hn::LoadU(d, from + i), flips)));
    prefetch(from, i + 4096);
  }
  return hn::GetLane(hn::SumOfLanes(hn::DFromV<decltype(sums)>(), sums));
}

/// Adds `size` rows of `count` columns to `sums`, in lanes of 16 bits for as long as those hold.
HWY_INLINE void sum_down(const std::uint8_t* from, Index size, Index step, Index count,
                         std::uint8_t flip, std::uint32_t* sums) {
  const hn::ScalableTag<std::uint16_t> d;
  const hn::Rebind<std::uint8_t, decltype(d)> bytes;
  constexpr Index n = lanes_of<decltype(d)>;
  constexpr Index most_rows = 256;
  constexpr Index most_columns = 1024;
  constexpr Index streams = 8;
  HWY_ALIGN std::uint16_t partial[most_columns];
  for (Index column = 0; column < count; column += most_columns) {
    const Index columns = HWY_MIN(most_columns, count - column);
    for (Index first = 0; first < size; first += most_rows) {
      const Index last = HWY_MIN(first + most_rows, size);
      for (Index row = first; row < last; row += streams) {
        for (Index c = 0; c < columns; c += n) {
          auto sum = row == first ? hn::Zero(d) : hn::Load(d, partial + c);
          const std::uint8_t* at = from + row * step + column + c;
          const auto add = [&](auto terms) HWY_ATTR {
            sum = hn::Add(sum, hn::PromoteTo(d, hn::Xor(terms, hn::Set(bytes, flip))));
          };
          if (!has_masked_memory && c + n <= columns && row + streams <= last) {
            POOLPROOF_UNROLL
            for (Index i = 0; i < streams; ++i) add(hn::LoadU(bytes, at + i * step));
          } else {
            for (Index i = HWY_MIN(streams, last - row); i > 0; --i, at += step)
              add(load_first(bytes, at, HWY_MIN(n, columns - c)));
          }
          hn::Store(sum, d, partial + c);
        }
      }
      for (Index c = 0; c < columns; ++c) sums[column + c] += partial[c];
    }
  }
}

void sums(const ByteSums& job) {
  const auto* input = static_cast<const std::uint8_t*>(job.input);
  auto* totals = reinterpret_cast<std::uint32_t*>(job.sums);
  const std::uint8_t flip = job.is_signed ? 0x80 : 0;
  const auto start = static_cast<std::uint32_t>(-job.size * flip);
  for (Index i = 0; i < job.count; ++i) {
    totals[i] = start;
    if (job.step == 1)
      totals[i] += static_cast<std::uint32_t>(sum_along(input + i * job.size, job.size, flip));
  }
  if (job.step != 1) sum_down(input, job.size, job.step, job.count, flip, totals);
}

}  // namespace
}  // namespace poolproof::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace poolproof::cpu::simd {

HWY_EXPORT(maxima);
HWY_EXPORT(sums);

void byte_maxima(const ByteMaxima& job, const Part<std::uint8_t>& part, bool is_signed,
                 std::uint8_t* buffers) {
  HWY_DYNAMIC_DISPATCH(maxima)(job, part, is_signed, buffers);
}

void byte_sums(const ByteSums& job) { HWY_DYNAMIC_DISPATCH(sums)(job); }

}  // namespace poolproof::cpu::simd
#endif
