// Averages whole channels-last images in cascaded sums, with adjacent channels in the lanes.
#include "simd/targets.hpp"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/cascades.cpp"
#include <hwy/foreach_target.h>
#include "simd/folds-inl.hpp"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace poolproof::cpu::simd::HWY_NAMESPACE {
namespace {

/// Sums rows in blocks, blocks in blocks of blocks, and so on for four levels. A row is some
/// vectors of channels, or the same vector in four adjacent cells.
template <class Encoding>
class Cascade {
 public:
  using T = typename Encoding::Wide;
  using Stored = typename Encoding::Stored;
  using D = hn::ScalableTag<T>;
  static constexpr Index n = lanes_of<D>;
  static constexpr Index max_vectors = 32;

  HWY_INLINE explicit Cascade(const Coding& coding) : codec(coding) {}

  /// The vectors of a row lie `gap` apart. Only a row of four, with `count` lanes each, or the last
  /// vector of a longer one may be partial.
  HWY_INLINE void sum(const Stored* first, Index rows, Index step, Index vectors, Index gap,
                      Index count, Index ahead) {
    const int shift = cascade_shift(rows);
    const Index block = Index{1} << shift;
    const Index blocks = rows >> shift;
    int levels = 1;
    while (levels < 3 && blocks >> (levels * shift) > 0) ++levels;
    for (int level = 0; level < levels; ++level) {
      for (Index i = 0; i < vectors; ++i) hn::Store(hn::Zero(D()), D(), at(level, i));
    }
    for (Index done = 1; done <= blocks + 1; ++done, first += block * step) {
      const Index size = done <= blocks ? block : rows & (block - 1);
      Index i = 0;
      if (count == n) {
        for (; i + 8 <= vectors; i += 8) add_block<8, true>(first, size, step, i, n, n, ahead);
        for (; i + 2 <= vectors && gap == n; i += 2)
          add_block<2, true>(first, size, step, i, n, n, ahead);
      }
      for (; i + 4 <= vectors; i += 4) add_block<4, false>(first, size, step, i, gap, count, ahead);
      if (i < vectors) add_block<1, false>(first, size, step, i, gap, count, ahead);
      // The last, short block is followed by all the levels. Adding is commutative.
      for (int level = 1; level < levels; ++level) {
        if (done <= blocks && (done & ((Index{1} << (level * shift)) - 1)) != 0) break;
        for (i = 0; i < vectors; ++i) {
          hn::Store(hn::Add(hn::Load(D(), at(level, i)), hn::Load(D(), at(level - 1, i))), D(),
                    at(level, i));
          hn::Store(hn::Zero(D()), D(), at(level - 1, i));
        }
      }
    }
    top_ = levels - 1;
  }

  [[nodiscard]] HWY_INLINE hn::Vec<D> total(Index i) { return hn::Load(D(), at(top_, i)); }

  Codec<Encoding> codec;

 private:
  HWY_INLINE T* at(int level, Index i) { return levels_ + (level * max_vectors + i) * n; }

  template <int Vectors, bool Whole>
  HWY_INLINE void add_block(const Stored* from, Index size, Index step, Index first, Index gap,
                            Index count, Index ahead) {
    const D d;
    hn::Vec<D> sums[Vectors];
    POOLPROOF_UNROLL
    for (auto& sum : sums) sum = hn::Zero(d);
    for (from += first * gap; size > 0; --size, from += step) {
      POOLPROOF_UNROLL
      for (int i = 0; i < Vectors; ++i) {
        sums[i] = hn::Add(
            sums[i], Whole ? codec.load(d, from + i * n) : codec.load(d, from + i * gap, count));
      }
      if (ahead != 0) prefetch_block<Vectors * n>(from, ahead);
    }
    POOLPROOF_UNROLL
    for (int i = 0; i < Vectors; ++i) {
      hn::Store(hn::Add(hn::Load(d, at(0, first + i)), sums[i]), d, at(0, first + i));
    }
  }

  HWY_ALIGN T levels_[3 * max_vectors * n];
  int top_ = 0;
};

template <class Encoding>
void average_images(const Cascades<typename Encoding::Wide>& given) {
  using Sums = Cascade<Encoding>;
  using Stored = typename Encoding::Stored;
  constexpr Index n = Sums::n;
  const typename Sums::D d;
  const auto job = given;  // Vector stores may alias anything but a local.
  const Index image_size = job.cells * job.pitch;
  const bool is_cached = job.images * image_size * Index{sizeof(Stored)} < Index{1024} * 1024;
  const Index ahead = is_cached ? 0 : HWY_MAX(16 * job.pitch, 64 * line_elements<Stored>);
  const auto zero = hn::Set(d, job.coding.adds_zero ? 0.0F : -0.0F);
  Sums sums(job.coding);
  for (Index image = 0; image < job.images; ++image) {
    for (Index c = 0; c < job.channels;) {
      const Stored* const input = static_cast<const Stored*>(job.input) + image * image_size + c;
      Stored* const output = static_cast<Stored*>(job.output) + image * job.pitch + c;
      const Index count = HWY_MIN(n, job.channels - c);
      const auto store = [&](auto sum, Index i) HWY_ATTR {
        sums.codec.store(hn::Add(hn::Div(sum, hn::Set(d, job.divisor)), zero), d, output + i * n,
                         count);
      };
      if (!job.is_four_way) {
        const Index vectors = HWY_MAX(HWY_MIN((job.channels - c) / n, Sums::max_vectors), 1);
        sums.sum(input, job.cells, job.pitch, vectors, n, count, ahead);
        for (Index i = 0; i < vectors; ++i) store(sums.total(i), i);
        c += vectors * n;
        continue;
      }
      sums.sum(input, job.cells / 4, 4 * job.pitch, 4, job.pitch, count, c == 0 ? ahead : 0);
      auto sum = sums.total(0);
      for (Index cell = job.cells / 4 * 4; cell < job.cells; ++cell) {
        sum = hn::Add(sum, sums.codec.load(d, input + cell * job.pitch, count));
      }
      for (Index way = 1; way < 4; ++way) sum = hn::Add(sum, sums.total(way));
      store(sum, 0);
      c += n;
    }
  }
}

template <class T>
CascadesKernel<T> choose(DType dtype) {
  return with_encoding<T>(dtype, []<class Encoding>(Encoding) -> CascadesKernel<T> {
    return average_images<Encoding>;
  });
}

CascadesKernel<float> float_cascades(DType dtype) { return choose<float>(dtype); }
CascadesKernel<double> double_cascades(DType dtype) { return choose<double>(dtype); }

}  // namespace
}  // namespace poolproof::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace poolproof::cpu::simd {

HWY_EXPORT(float_cascades);
HWY_EXPORT(double_cascades);

template <>
CascadesKernel<float> cascades_kernel<float>(DType dtype) {
  return HWY_DYNAMIC_DISPATCH(float_cascades)(dtype);
}

template <>
CascadesKernel<double> cascades_kernel<double>(DType dtype) {
  return HWY_DYNAMIC_DISPATCH(double_cascades)(dtype);
}

}  // namespace poolproof::cpu::simd
#endif
