// Every order of a pooling plan, put together from vector passes over adjacent channels.
#pragma once

#include <cstdint>

#include <poolproof/core/pool_plan.hpp>

#include "mover.hpp"
#include "pooling.hpp"
#include "runs.hpp"
#include "simd/kernels.hpp"

namespace poolproof::cpu {

/// Where the taps of some adjacent channels lie.
struct Source {
  const void* data = nullptr;  ///< The first channel of the first cell of `box`.
  Box box;                     ///< The input cells that `data` holds, row-major.
  Index pitch = 0;             ///< From one cell to the next.

  /// If set, `data` is the tensor itself, and each pass moves its taps into a small tile first.
  const Mover* mover = nullptr;
  bool is_tensor = false;  ///< The taps are read where they lie, and are worth prefetching.
};

/// Where the indices of maxima go.
struct IndexTarget {
  std::int64_t* data = nullptr;  ///< The first channel of the first cell; null for no indices.
  Index channel_step = 0;
  Index cell_step = 0;
};

/// The kernel that reads the taps of a narrow type where they lie, if one serves the whole plan.
template <class T>
simd::FoldKernel<T> widening_kernel(const detail::PoolPlan& plan) {
  if constexpr (std::is_same_v<T, float>) {
    const bool has_one_fold =
        plan.reduction == detail::Reduction::average ||
        (plan.order == detail::Order::row_major && plan.indexing == detail::Indexing::none);
    if (has_one_fold && element_size(plan.format.dtype) < Index{sizeof(T)})
      return simd::widening_fold_kernel(fold_of(plan), plan.format.dtype);
  }
  return nullptr;
}

/// Reduces windows for one thread.
template <class T>
class CellReducer {
 public:
  static constexpr Index max_taps = 64;  ///< In one pass.

  /// The elements of scratch memory that it needs for at most `channels` channels.
  static constexpr Index scratch_size(Index channels, bool moves) {
    return (temporaries + (moves ? max_taps : 0)) * channels;
  }

  CellReducer(const detail::PoolPlan& plan, T* scratch, Index max_channels);

  /// Turns to `channels` channels with the same arithmetic, from `channel` of plane `plane` on.
  void select(const Source& source, Index plane, Index channel, Index channels);

  /// Reduces the outputs from column `w` on that `columns` describes, to cells `pitch` apart.
  void reduce(Window depth, Window height, const Run& columns, Index w, T* target, Index pitch,
              IndexTarget indices);

 private:
  static constexpr Index temporaries = 5;

  /// Taps in row-major order, as offsets into the source.
  struct Taps {
    Index first = 0;
    Index count[3] = {1, 1, 1};
    Index step[3] = {};

    [[nodiscard]] Index size() const { return count[0] * count[1] * count[2]; }

    // These two require taps along the last axis only.
    [[nodiscard]] Taps slice(Index from, Index size) const {
      return {first + from * step[2], {1, 1, size}, {0, 0, step[2]}};
    }
    [[nodiscard]] Taps interleaved(Index which, Index ways) const {
      return {first + which * step[2], {1, 1, count[2] / ways}, {0, 0, step[2] * ways}};
    }
  };

  /// A row of running results. They start as `start`, unless `resumes` or `from_first_tap`.
  struct Results {
    T* data = nullptr;
    T start = 0;
    bool resumes = false;
    bool from_first_tap = false;
    Index cells = 1;
    Index pitch = 0;
    Index source_step = 0;
  };

  static Results resume(T* data) { return {.data = data, .resumes = true}; }
  [[nodiscard]] T* temporary(Index i) const { return scratch_ + i * max_channels_; }
  [[nodiscard]] Taps taps_of(const detail::Cell& cell) const;
  [[nodiscard]] simd::Division<T> division_of(const detail::Cell& cell) const;

  void reduce_cell(const detail::Cell& cell, Index w, T* target, IndexTarget indices);
  void sum_by_columns(const detail::Cell& cell, T* target);
  void max_by_columns(const detail::Cell& cell, Index w, T* target);
  void four_lanes(const Taps& taps, T* target);
  void cascade(const Taps& taps, T* target);
  void four_way(const Taps& taps, T* target);
  void cascade_lanes(const Taps& taps, T* target);
  void max_with_indices(const detail::Cell& cell, T* target, IndexTarget indices);

  void sweep(simd::Fold fold, const Taps& taps, const Results& results,
             const simd::Division<T>& division = {});
  void list_taps(const Taps& taps, Index from, Index count);
  void point_at_taps(const Taps& taps, simd::Pass<T>& pass);
  void join(simd::Fold fold, T* target, const T* other) const;
  void fill(T* target, T value) const;
  [[nodiscard]] simd::FoldKernel<T> kernel(simd::Fold fold) const {
    return kernels_[static_cast<int>(fold)];
  }

  const detail::PoolPlan& plan_;
  T* scratch_;
  Index max_channels_;
  simd::FoldKernel<T> kernels_[simd::fold_count];

  Source source_;
  simd::FoldKernel<T> widening_ = nullptr;  // If the source is a tensor of a narrower type.
  Index plane_ = 0;
  Index channel_ = 0;
  Index channels_ = 0;
  Index pass_taps_ = max_taps;
  Index ahead_ = 0;

  Index offsets_[max_taps];  // From the first tap of `listed_`, starting with tap `listed_from_`.
  Index moved_offsets_[max_taps];
  Taps listed_;
  Index listed_from_ = -1;
};

}  // namespace poolproof::cpu
