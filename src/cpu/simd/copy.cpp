// Copies and transposes matrices, converting between a tensor's elements and the type of sums.
#include "simd/targets.hpp"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/copy.cpp"
#include <hwy/foreach_target.h>
#include "simd/encodings-inl.hpp"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace poolproof::cpu::simd::HWY_NAMESPACE {
namespace {

/// The two ends of a copy.
template <class From, class To>
struct Ends {
  using D = hn::ScalableTag<typename From::Wide>;
  static constexpr Index n = lanes_of<D>;

  Copy job;
  Codec<From> reader;
  Codec<To> writer;

  HWY_INLINE explicit Ends(const Copy& given)
      : job(given), reader(given.coding), writer(given.coding) {}

  [[nodiscard]] HWY_INLINE const typename From::Stored* from(Index row, Index column) const {
    return static_cast<const typename From::Stored*>(job.from) + row * job.from_step + column;
  }
  [[nodiscard]] HWY_INLINE typename To::Stored* to(Index row, Index column) const {
    return static_cast<typename To::Stored*>(job.to) + row * job.to_step + column;
  }
};

template <class From, class To>
void copy(const Copy& given) {
  const Ends<From, To> ends(given);
  const auto& [job, reader, writer] = ends;
  const typename Ends<From, To>::D d;
  constexpr Index n = lanes_of<decltype(d)>;
  for (Index row = 0; row < job.rows; ++row) {
    const auto* from = ends.from(row, 0);
    auto* to = ends.to(row, 0);
    Index i = 0;
    for (; i + n <= job.columns; i += n) {
      writer.store(reader.load(d, from + i), d, to + i);
      prefetch(from, i + job.ahead);
    }
    if (const Index rest = job.columns - i; rest > 0) {
      writer.store(reader.load(d, from + i, rest), d, to + i, rest);
    }
  }
}

/// Requires at least a vector's worth of rows and of columns. The last squares overlap.
template <class From, class To>
HWY_NOINLINE void transpose_whole(const Copy& given) {
  const Ends<From, To> ends(given);
  const auto& [job, reader, writer] = ends;
  const typename Ends<From, To>::D d;
  constexpr Index n = lanes_of<decltype(d)>;
  for (Index r = 0; r < job.rows; r += n) {
    const Index row = HWY_MIN(r, job.rows - n);
    for (Index c = 0; c < job.columns; c += n) {
      const Index column = HWY_MIN(c, job.columns - n);
      const auto* from = ends.from(row, column);
      auto* to = ends.to(column, row);
      hn::Vec<decltype(d)> square[n];
      POOLPROOF_UNROLL
      for (Index i = 0; i < n; ++i, from += job.from_step) {
        square[i] = reader.load(d, from);
        prefetch(from, job.ahead);
      }
      transpose_square(d, square);
      POOLPROOF_UNROLL
      for (Index i = 0; i < n; ++i, to += job.to_step) {
        writer.store(square[i], d, to);
        prefetch(to, 2 * line_elements<typename To::Stored>);
      }
    }
  }
}

/// Transposes the first `rows` rows, a block's worth of columns at a time. Each row is read for at
/// least a block.
template <class From, class To>
HWY_NOINLINE void transpose_thin(const Copy& given, Index rows) {
  const Ends<From, To> ends(given);
  const Copy& job = ends.job;
  const typename Ends<From, To>::D d;
  constexpr Index n = lanes_of<decltype(d)>;
  constexpr Index side = block_lanes<decltype(d)>;
  for (Index row = 0; row < rows; row += n) {
    const Index count = HWY_MIN(n, rows - row);
    Index offsets[n];
    POOLPROOF_UNROLL
    for (Index i = 0; i < n; ++i) offsets[i] = HWY_MIN(i, count - 1) * job.from_step;
    for (Index c = 0; c < job.columns; c += side) {
      const Index column = HWY_MAX(HWY_MIN(c, job.columns - side), 0);
      const auto* from = ends.from(row, column);
      hn::Vec<decltype(d)> columns[side];
      load_columns(
          d,
          [&](auto tag, Index lane)
              HWY_ATTR { return ends.reader.load(tag, from + offsets[lane]); },
          columns);
      POOLPROOF_UNROLL
      for (Index i = 0; i < side; ++i) {
        if (i < job.columns) ends.writer.store(columns[i], d, ends.to(column + i, row), count);
      }
      prefetch(ends.from(row, 0), job.ahead + c * n);
    }
  }
}

template <class From, class To>
void transpose(const Copy& job) {
  using D = typename Ends<From, To>::D;
  if (job.rows >= lanes_of<D> && job.columns >= lanes_of<D>) return transpose_whole<From, To>(job);
  // A block from a very short row runs on into the next rows, which the last ones lack.
  const Index excess = HWY_MAX(block_lanes<D> - job.columns, 0);
  const Index step = HWY_MAX(job.from_step, 1);
  const Index rows = HWY_MAX(job.rows - (excess + step - 1) / step, 0);
  transpose_thin<From, To>(job, rows);
  const Ends<From, To> ends(job);
  const hn::CappedTag<typename From::Wide, 1> one;
  for (Index row = rows; row < job.rows; ++row) {
    for (Index column = 0; column < job.columns; ++column) {
      ends.writer.store(ends.reader.load(one, ends.from(row, column)), one, ends.to(column, row));
    }
  }
}

CopyKernels choose(DType dtype) {
  const auto kernels_for = []<class Encoding>(Encoding) -> CopyKernels {
    using Wide = Plain<typename Encoding::Wide>;
    return {copy<Encoding, Wide>, copy<Wide, Encoding>, transpose<Encoding, Wide>,
            transpose<Wide, Encoding>};
  };
  return dtype == DType::float64 ? with_encoding<double>(dtype, kernels_for)
                                 : with_encoding<float>(dtype, kernels_for);
}

}  // namespace
}  // namespace poolproof::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace poolproof::cpu::simd {

HWY_EXPORT(choose);

CopyKernels copy_kernels(DType dtype) { return HWY_DYNAMIC_DISPATCH(choose)(dtype); }

}  // namespace poolproof::cpu::simd
#endif
