#include "cells.hpp"

#include "pooling.hpp"
#include "scratch.hpp"

namespace poolproof::cpu {

using detail::Cell;
using detail::min;
using detail::Order;
using simd::Fold;

template <class T>
CellReducer<T>::CellReducer(const detail::PoolPlan& plan, T* scratch, Index max_channels)
    : plan_(plan), scratch_(scratch), max_channels_(max_channels) {
  for (int i = 0; i < simd::fold_count; ++i) {
    kernels_[i] = simd::fold_kernel<T>(static_cast<Fold>(i), false);
  }
  for (Index i = 0; i < max_taps; ++i) moved_offsets_[i] = i * max_channels;
}

template <class T>
void CellReducer<T>::select(const Source& source, Index plane, Index channel, Index channels) {
  source_ = source;
  widening_ = source.is_tensor ? widening_kernel<T>(plan_) : nullptr;
  plane_ = plane;
  channel_ = channel;
  channels_ = channels;
  // With many channels each tap is a stream of its own, and prefetchers follow only a few.
  const Index size = element_size(plan_.format.dtype);
  const bool is_wide = channels * size > 1024;
  pass_taps_ = is_wide ? 8 : max_taps;
  ahead_ = source.is_tensor ? (is_wide ? 1024 : 4096) / size : 0;
  listed_from_ = -1;
}

template <class T>
void CellReducer<T>::reduce(Window depth, Window height, const Run& columns, Index w, T* target,
                            Index pitch, IndexTarget indices) {
  Cell cell{{depth, height, columns.window}};
  if (plan_.order == Order::row_major && indices.data == nullptr && cell.taps() > 0) {
    const bool is_maximum = plan_.reduction == detail::Reduction::maximum;
    Results results{.data = target,
                    .start = start_of<T>(plan_),
                    .from_first_tap = is_maximum && plan_.start == detail::Start::first_tap,
                    .cells = source_.mover == nullptr ? columns.length : 1,
                    .pitch = pitch,
                    .source_step = columns.length > 1 ? columns.shift * source_.pitch : 0};
    Taps taps = taps_of(cell);
    for (Index i = 0; i < columns.length; i += results.cells) {
      results.data = target + i * pitch;
      sweep(fold_of(plan_), taps, results, division_of(cell));
      taps.first += results.source_step;
    }
    return;
  }
  for (Index i = 0; i < columns.length; ++i, cell.window[2].first += columns.shift) {
    IndexTarget here = indices;
    if (here.data != nullptr) here.data += i * indices.cell_step;
    reduce_cell(cell, w + i, target + i * pitch, here);
  }
}

template <class T>
typename CellReducer<T>::Taps CellReducer<T>::taps_of(const Cell& cell) const {
  Taps taps;
  Index step = source_.pitch;
  for (int a = 2; a >= 0; --a) {
    const Window& window = cell.window[a];
    taps.first += (window.first - source_.box.first[a]) * step;
    taps.count[a] = window.count;
    taps.step[a] = window.count > 1 ? window.step * step : 0;
    step *= source_.box.size[a];
  }
  return taps;
}

template <class T>
simd::Division<T> CellReducer<T>::division_of(const Cell& cell) const {
  if (plan_.reduction == detail::Reduction::maximum) return {};
  simd::Division<T> division{.adds_zero = plan_.adds_zero};
  const auto divide_by = [&](Index divisor) {
    if (divisor != 1) division.divisors[division.count++] = static_cast<T>(divisor);
  };
  if (channel_ < plan_.per_axis_from) {
    divide_by(plan_.divisor_of(cell));
  } else {
    for (const Window& window : cell.window) divide_by(window.count);
  }
  return division;
}

/// What a single sweep cannot do: empty windows, indices, and the orders but row-major.
template <class T>
void CellReducer<T>::reduce_cell(const Cell& cell, Index w, T* target, IndexTarget indices) {
  if (indices.data != nullptr) {
    const Index first = default_index(plan_, cell, plane_);
    const Index plane_step = plan_.index_of(1, 0, 0, 0);
    for (Index c = 0; c < channels_; ++c) {
      indices.data[c * indices.channel_step] = first + c * plane_step;
    }
  }
  if (cell.taps() == 0) {
    return fill(target, plan_.empty_is_nan(cell) ? simd::not_a_number<T> : start_of<T>(plan_));
  }
  const bool is_maximum = plan_.reduction == detail::Reduction::maximum;
  const Taps plane{0, {1, 1, cell.taps()}, {0, 0, source_.pitch}};
  switch (plan_.order) {
    case Order::row_major:
      return max_with_indices(cell, target, indices);
    case Order::by_columns:
      is_maximum ? max_by_columns(cell, w, target) : sum_by_columns(cell, target);
      break;
    case Order::four_lanes:
      four_lanes(plane, target);
      break;
    case Order::cascade_lanes:
      cascade_lanes(plane, target);
      break;
    case Order::cascade_channels:
      channel_ < plan_.blocked_channels ? cascade(plane, target) : four_way(plane, target);
      break;
  }
  if (is_maximum) return;
  const simd::Division<T> division = division_of(cell);
  kernel(Fold::add)(
      {.channels = channels_, .from = target, .target = target, .division = division});
}

template <class T>
void CellReducer<T>::sum_by_columns(const Cell& cell, T* target) {
  Taps column = taps_of(cell);
  const Index columns = column.count[2];
  column.count[2] = 1;
  fill(target, plan_.rank == 3 || columns < plan_.axis[2].kernel ? T{0} : -T{0});
  for (Index j = 0; j < columns; ++j, column.first += column.step[2]) {
    sweep(Fold::add, column, {.data = temporary(0), .start = -T{0}});
    join(Fold::add, target, temporary(0));
  }
}

template <class T>
void CellReducer<T>::max_by_columns(const Cell& cell, Index w, T* target) {
  const detail::PoolAxis& axis = plan_.axis[2];
  Taps column = taps_of(cell);
  column.count[2] = 1;
  for (Index j = 0; j < axis.kernel; ++j) {
    const Index position = axis.start(w) + j;
    const Index real = position - cell.window[2].first;
    T* best = j == 0 ? target : temporary(0);
    if (real >= 0 && real < cell.window[2].count) {
      sweep(position < axis.input / 4 * 4 ? Fold::unless_less : Fold::greater, column,
            {.data = best, .start = simd::lowest<T>, .from_first_tap = plan_.rank != 3});
      column.first += column.step[2];
    } else {
      fill(best, simd::lowest<T>);
    }
    if (j > 0) join(Fold::unless_less, target, best);
  }
}

template <class T>
void CellReducer<T>::four_lanes(const Taps& taps, T* target) {
  const bool is_maximum = plan_.reduction == detail::Reduction::maximum;
  const Fold fold = is_maximum ? Fold::unless_less : Fold::add;
  T* lanes[4] = {target, temporary(0), temporary(1), temporary(2)};
  for (Index i = 0; i < 4; ++i) {
    sweep(fold, taps.interleaved(i, 4),
          {.data = lanes[i], .start = is_maximum ? simd::lowest<T> : 0});
  }
  join(fold, lanes[0], lanes[2]);
  join(fold, lanes[1], lanes[3]);
  join(fold, lanes[0], lanes[1]);
  const Index rest = taps.size() % 4;
  sweep(is_maximum ? Fold::greater : fold, taps.slice(taps.size() - rest, rest), resume(target));
}

/// Uses temporaries 0 to 2 for the upper levels.
template <class T>
void CellReducer<T>::cascade(const Taps& taps, T* target) {
  const int shift = simd::cascade_shift(taps.size());
  const Index block = Index{1} << shift;
  const Index blocks = taps.size() >> shift;
  // A level that nothing reaches stays +0, and adding that changes no sum that started at +0.
  int levels = 0;
  for (; levels < 3 && blocks >> (levels * shift) > 0; ++levels) fill(temporary(levels), 0);
  for (Index done = 1; done <= blocks; ++done) {
    sweep(Fold::add, taps.slice((done - 1) * block, block), {.data = target});
    join(Fold::add, temporary(0), target);
    for (int i = 1; i < levels && done % (Index{1} << (i * shift)) == 0; ++i) {
      join(Fold::add, temporary(i), temporary(i - 1));
      fill(temporary(i - 1), 0);
    }
  }
  sweep(Fold::add, taps.slice(blocks * block, taps.size() % block), {.data = target});
  for (int i = 0; i < levels; ++i) join(Fold::add, target, temporary(i));
}

/// Uses temporaries 0 to 3.
template <class T>
void CellReducer<T>::four_way(const Taps& taps, T* target) {
  const Index rest = taps.size() % 4;
  cascade(taps.interleaved(0, 4), target);
  sweep(Fold::add, taps.slice(taps.size() - rest, rest), resume(target));
  for (Index i = 1; i < 4; ++i) {
    cascade(taps.interleaved(i, 4), temporary(3));
    join(Fold::add, target, temporary(3));
  }
}

template <class T>
void CellReducer<T>::cascade_lanes(const Taps& taps, T* target) {
  if (taps.size() < plan_.lanes) return four_way(taps, target);
  const Index rest = taps.size() % plan_.lanes;
  sweep(Fold::add, taps.slice(taps.size() - rest, rest), {.data = target});
  for (Index i = 0; i < plan_.lanes; ++i) {
    four_way(taps.interleaved(i, plan_.lanes), temporary(4));
    join(Fold::add, target, temporary(4));
  }
}

template <class T>
void CellReducer<T>::max_with_indices(const Cell& cell, T* target, IndexTarget indices) {
  const simd::FoldKernel<T> fold = simd::fold_kernel<T>(fold_of(plan_), true);
  const Taps taps = taps_of(cell);
  const Index plane_step = plan_.index_of(1, 0, 0, 0);
  const Window* windows = cell.window;
  Index at[3] = {};
  for (Index done = 0; done < taps.size(); done += pass_taps_) {
    simd::Pass<T> pass{.tap_count = min(pass_taps_, taps.size() - done),
                       .channels = channels_,
                       .from = done > 0 ? target : nullptr,
                       .start = start_of<T>(plan_),
                       .target = target,
                       .winners = temporary(0)};
    list_taps(taps, done, pass.tap_count);
    point_at_taps(taps, pass);
    pass.from_first_tap = done == 0 && plan_.start == detail::Start::first_tap;
    fold(pass);
    Index reported[max_taps];
    for (Index t = 0; t < pass.tap_count; ++t) {
      reported[t] = plan_.index_of(plane_, windows[0].first + at[0] * windows[0].step,
                                   windows[1].first + at[1] * windows[1].step,
                                   windows[2].first + at[2] * windows[2].step);
      for (int a = 2; a >= 0 && ++at[a] == taps.count[a]; --a) at[a] = 0;
    }
    for (Index c = 0; c < channels_; ++c) {
      const auto winner = static_cast<Index>(pass.winners[c]);
      if (winner >= 0) indices.data[c * indices.channel_step] = reported[winner] + c * plane_step;
    }
  }
}

/// Folds the taps in order, in as many passes as that takes.
template <class T>
void CellReducer<T>::sweep(Fold fold, const Taps& taps, const Results& results,
                           const simd::Division<T>& division) {
  const Index size = taps.size();
  Index done = 0;
  do {
    simd::Pass<T> pass{.tap_count = min(pass_taps_, size - done),
                       .channels = channels_,
                       .from = done > 0 || results.resumes ? results.data : nullptr,
                       .start = results.start,
                       .target = results.data,
                       .cells = results.cells,
                       .source_step = results.source_step,
                       .target_step = results.pitch,
                       .from_first_tap = done == 0 && results.from_first_tap,
                       .coding = coding_of(plan_)};
    if (size > 0) {
      list_taps(taps, done, pass.tap_count);
      point_at_taps(taps, pass);
    }
    done += pass.tap_count;
    if (done == size) pass.division = division;
    (widening_ != nullptr ? widening_ : kernel(fold))(pass);
  } while (done < size);
}

/// Lists `count` taps from number `from` on, unless the last window had the same shape.
template <class T>
void CellReducer<T>::list_taps(const Taps& taps, Index from, Index count) {
  bool same = from == listed_from_;
  for (int a = 0; a < 3; ++a) {
    same = same && taps.count[a] == listed_.count[a] && taps.step[a] == listed_.step[a];
  }
  if (same) return;
  listed_ = taps;
  listed_from_ = from;
  Index at[3] = {};
  for (int a = 2; from > 0; from /= taps.count[a--]) at[a] = from % taps.count[a];
  for (Index i = 0; i < count; at[2] = 0) {
    const Index row = at[0] * taps.step[0] + at[1] * taps.step[1];
    const Index end = min(taps.count[2], at[2] + count - i);
    for (Index j = at[2]; j < end; ++j) offsets_[i++] = row + j * taps.step[2];
    if (++at[1] == taps.count[1]) {
      at[1] = 0;
      ++at[0];
    }
  }
}

/// Gives `pass` the listed taps, after moving them out of the tensor if the source needs that.
template <class T>
void CellReducer<T>::point_at_taps(const Taps& taps, simd::Pass<T>& pass) {
  const Mover* mover = source_.mover;
  if (mover == nullptr) {
    pass.source =
        element(source_.data, taps.first,
                widening_ != nullptr ? element_size(plan_.format.dtype) : Index{sizeof(T)});
    pass.taps = offsets_;
    pass.ahead = ahead_;
    return;
  }
  T* tile = temporary(temporaries);
  for (Index i = 0, end = 1; i < pass.tap_count; i = end++) {
    while (end < pass.tap_count && offsets_[end] == offsets_[end - 1] + source_.pitch) ++end;
    const void* first = element(source_.data, taps.first + offsets_[i], mover->element_size);
    mover->read(first, channels_, end - i, tile + i * max_channels_, max_channels_, max_taps);
  }
  pass.source = tile;
  pass.taps = moved_offsets_;
}

template <class T>
void CellReducer<T>::join(Fold fold, T* target, const T* other) const {
  constexpr Index here = 0;
  kernel(fold)({other, &here, 1, channels_, target, 0, target});
}

template <class T>
void CellReducer<T>::fill(T* target, T value) const {
  kernel(Fold::add)({.channels = channels_, .start = value, .target = target});
}

template class CellReducer<float>;
template class CellReducer<double>;

}  // namespace poolproof::cpu
