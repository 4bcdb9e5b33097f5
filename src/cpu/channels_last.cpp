// The quick ways to pool channels-last images.
#include "listing.hpp"
#include "threads.hpp"
#include "window_sorter.hpp"

namespace poolproof::cpu {
namespace {

using detail::max;
using detail::min;
using detail::PoolAxis;
using detail::PoolPlan;

template <class T>
simd::ChannelsKernel<T> kernel_for(const PoolCall& call) {
  const PoolPlan& plan = call.plan;
  return simd::channels_kernel<T>(fold_of(plan), plan.format.dtype, call.indices != nullptr);
}

constexpr Index cache_bytes = Index{1024} * 1024;  ///< What most cores have to themselves.

Index most_taps(const PoolPlan& plan) {
  Index taps = 1;
  for (const PoolAxis& axis : plan.axis) taps *= min(cpu::most_taps(axis), axis.input);
  return taps;
}

/// The first of the greatest taps is the first of the greatest among those of each row. Going along
/// the rows and then down them pays where windows overlap much.
bool separates(const PoolCall& call) {
  const PoolPlan& plan = call.plan;
  const auto& [depth, height, width] = plan.axis;
  if (plan.reduction != detail::Reduction::maximum || plan.take == detail::Take::unless_less ||
      call.indices != nullptr || depth.adaptive || height.adaptive || width.adaptive ||
      height.dilation > 1 || depth.kernel > 8 || height.kernel > 64 || plan.channels > 2048) {
    return false;
  }
  const Index outer = depth.kernel * height.kernel;
  constexpr Index second_pass = 10;  // What it costs besides its taps.
  return outer * width.kernel >
         depth.kernel * min(height.stride, height.kernel) * width.kernel + outer + second_pass;
}

/// One thread's share of the output cells, counted over images, depth, height and width.
template <class T>
class ImageWorker {
 public:
  ImageWorker(const PoolCall& call, const Listing<T>& listing)
      : plan_(call.plan),
        listing_(listing),
        listed_(listing.listed()),
        kernel_(kernel_for<T>(call)),
        job_{&listed_,
             coding_of(plan_),
             call.input,
             call.output,
             call.indices,
             plan_.channels,
             plan_.batch * plan_.input_plane() * plan_.channels},
        columns_(listed_.outputs[2]) {}

  bool pool_windows(Index first, Index last) {
    WindowSorter<T> sorter(kernel_, job_, listed_.steps, most_taps(plan_));
    if (!sorter || !columns_) return false;
    const Index width = listed_.outputs[2];
    const Index pitch = plan_.channels;
    const Index size = element_size(plan_.format.dtype);
    const double ratio =
        static_cast<double>(plan_.input_plane()) / static_cast<double>(plan_.output_plane());
    const Index lead =
        (listed_.reach + min(plan_.axis[2].extent(), listed_.width)) * pitch + 4096 / size;
    // The hardware does better by itself on what fits the cache, and on the long runs of large
    // windows.
    if (plan_.batch * plan_.input_plane() * pitch * size > 4 * cache_bytes && ratio < 6 &&
        lead * size < cache_bytes / 4)
      sorter.cursor.pace = static_cast<Index>(64 * ratio) + 1;
    Index image = first / plan_.output_plane();
    Index z = first / width / listed_.outputs[1] % listed_.outputs[0];
    Index y = first / width % listed_.outputs[1];
    const Index band = max(band_bytes / (listed_.steps[1] * pitch * size), 1);
    for (Index row = first - first % width; row < last;) {
      list_columns({max(first - row, 0), min(last - row, width)});
      const bool is_whole = row >= first && row + width <= last;
      Series<T> rows = series_at(y, is_whole ? min(band, (last - row) / width) : 1);
      rows.output = row;
      // The cursor must not run away from the windows.
      const Index due =
          static_cast<Index>(static_cast<double>(max(row, first)) * ratio) * pitch + lead;
      if (row <= first || sorter.cursor.at > due) sorter.cursor.at = due;
      for (Index i = 0; i < column_count_; ++i) {
        sorter.add(listed_.windows[0][z], rows, columns_.data()[i], image * listed_.input_plane);
      }
      row += rows.length * width;
      y += rows.length;
      if (y < listed_.outputs[1]) continue;
      y = 0;
      if (++z < listed_.outputs[0]) continue;
      z = 0;
      ++image;
    }
    sorter.flush();
    return true;
  }

  /// Pools in two passes, a tile at a time. The first goes along each input row, into a buffer. The
  /// second goes through the rows of that. Requires whole rows.
  bool pool_separately(Index first, Index last) {
    const PoolAxis& height = plan_.axis[1];
    const Index width = listed_.outputs[2];
    const Index cell_bytes = plan_.channels * element_size(plan_.format.dtype);
    const Index columns = detail::ceil_div(width, detail::ceil_div(width * cell_bytes, 4096));
    const Index lines = max(4 * height.kernel, 32);
    const Scratch<std::byte> buffer(plan_.axis[0].kernel * lines * columns * cell_bytes);
    simd::Windows<T> to_buffer = job_;
    simd::Windows<T> from_buffer = job_;
    from_buffer.input = to_buffer.output = buffer.data();
    from_buffer.readable = 0;  // What lies past a cell's channels may never have been written.
    WindowSorter<T> along(kernel_, to_buffer, listed_.steps, plan_.axis[2].kernel);
    WindowSorter<T> down(kernel_, from_buffer, {lines * columns, columns, 1},
                         plan_.axis[0].kernel * height.kernel);
    if (!buffer || !along || !down || !columns_) return false;
    const Index most = (lines - height.kernel) / height.stride + 1;
    for (Index row = first / width, count = 0; row < last / width; row += count) {
      const Index y = row % height.output;
      count = min(most, min(last / width - row, height.output - y));
      const simd::AxisWindow<T>& depth =
          listed_.windows[0][row / height.output % listed_.outputs[0]];
      const simd::AxisWindow<T>* const heights = listed_.windows[1] + y;
      const Index step = listed_.steps[1];
      const Index top = heights[0].offset / step;
      const Index bottom = heights[count - 1].offset / step + heights[count - 1].count;
      const Index image = row / (height.output * listed_.outputs[0]) * listed_.input_plane;
      for (Index x = 0; x < width; x += columns) {
        const Index length = min(columns, width - x);
        list_columns({x, x + length});
        for (Index z = 0; z < depth.count; ++z) {
          const Series<T> rows{
              {top * step, 1}, z * lines * columns - x, bottom - top, step, columns};
          for (Index i = 0; i < column_count_; ++i) {
            along.add({depth.offset + z * listed_.steps[0], 1}, rows, columns_.data()[i], image);
          }
        }
        along.flush();
        for (Index i = 0; i < count;) {
          Series<T> rows = series_at(y + i, count - i);
          rows.window.offset = (rows.window.offset / step - top) * columns;
          rows.shift = height.stride * columns;
          rows.output = (row + i) * width;
          down.add({0, depth.count}, rows, {{0, 1}, x, length, 1}, 0);
          i += rows.length;
        }
        down.flush();
      }
    }
    return true;
  }

 private:
  static constexpr Index band_bytes = 8192;  ///< Narrow rows are sorted together up to this much.

  /// At most `most` rows from `y` on.
  [[nodiscard]] Series<T> series_at(Index y, Index most) const {
    const Run run = run_at(height_, y, min(y + most, height_.output));
    return {listed_.windows[1][y], 0, run.length, run.shift * plan_.axis[2].input,
            listed_.outputs[2]};
  }

  void list_columns(simd::Range range) {
    if (range.first == range_.first && range.last == range_.last) return;
    range_ = range;
    column_count_ = 0;
    const PoolAxis axis = as_sliding(plan_.axis[2]);
    for (Index x = range.first; x < range.last; x += columns_.data()[column_count_++].length) {
      const auto [window, length, shift] = run_at(axis, x, range.last);
      columns_.data()[column_count_] = {
          {window.first, window.count, listing_.factor(2, window)}, x, length, shift};
    }
  }

  const PoolPlan& plan_;
  PoolAxis height_ = as_sliding(plan_.axis[1]);
  const Listing<T>& listing_;
  const simd::Listed<T>& listed_;
  simd::ChannelsKernel<T> kernel_;
  simd::Windows<T> job_;
  Scratch<Series<T>> columns_;
  Index column_count_ = 0;
  simd::Range range_;
};

}  // namespace

template <class T>
bool suits_channels(const PoolCall& call) {
  const PoolPlan& plan = call.plan;
  if (is_planar(plan) || !can_list(call) || has_rounding_fold(plan) ||
      plan.input_plane() > Index{1} << 30 || most_taps(plan) > Index{1} << 17 ||
      kernel_for<T>(call) == nullptr)
    return false;
  // A large window that is read once is better read a few taps at a time, over all the channels.
  const Index taps = most_taps(plan);
  const bool is_read_once = taps / 4 < plan.input_plane() / plan.output_plane();
  return taps <= 64 || !is_read_once || plan.channels <= 8 * simd::lanes<T>() ||
         call.indices != nullptr || element_size(plan.format.dtype) == 1;
}

template <class T>
bool pool_channels(const PoolCall& call) {
  const PoolPlan& plan = call.plan;
  const Listing<T> listing(plan, 2);
  if (!listing) return false;
  const bool is_separated = separates(call);
  const Index cells = plan.batch * plan.output_plane();
  const Index width = plan.axis[2].output;
  const Index grain = is_separated || cells > 8 * width * call.threads ? width : 1;
  return share_work(cells, grain, call.threads, [&](Index first, Index last) {
    ImageWorker<T> worker(call, listing);
    return is_separated ? worker.pool_separately(first, last) : worker.pool_windows(first, last);
  });
}

bool suits_cascades(const PoolCall& call) {
  const PoolPlan& plan = call.plan;
  return plan.order == detail::Order::cascade_channels && !is_planar(plan) &&
         plan.input_plane() > 0 && plan.per_axis_from >= plan.channels && !plan.rounds_every_step;
}

template <class T>
bool pool_cascades(const PoolCall& call) {
  const PoolPlan& plan = call.plan;
  const simd::CascadesKernel<T> kernel = simd::cascades_kernel<T>(plan.format.dtype);
  const Index size = element_size(plan.format.dtype);
  const Index cells = plan.input_plane();
  const auto divisor = static_cast<T>(plan.divisor_of(plan.cell(0, 0, 0)));
  const auto pool = [&](simd::Range images, simd::Range channels) {
    // Both kinds of channel are summed while their images are in the cache.
    const Index most =
        channels.last <= plan.blocked_channels || plan.blocked_channels == 0 ? plan.batch : 1;
    for (Index n = images.first; n < images.last; n += most) {
      for (const bool is_four_way : {false, true}) {
        const Index first =
            is_four_way ? max(channels.first, plan.blocked_channels) : channels.first;
        const Index last = is_four_way ? channels.last : min(channels.last, plan.blocked_channels);
        if (first >= last) continue;
        kernel({coding_of(plan), element(call.input, n * cells * plan.channels + first, size),
                element(call.output, n * plan.channels + first, size), min(most, images.last - n),
                cells, plan.channels, last - first, is_four_way, divisor});
      }
    }
    return true;
  };
  if (plan.batch >= call.threads)
    return share_work(plan.batch, 1, call.threads, [&](Index first, Index last) {
      return pool({first, last}, {0, plan.channels});
    });
  return share_work(plan.channels, 128, call.threads,
                    [&](Index first, Index last) { return pool({0, plan.batch}, {first, last}); });
}

template bool pool_cascades<float>(const PoolCall&);
template bool pool_cascades<double>(const PoolCall&);
template bool suits_channels<float>(const PoolCall&);
template bool suits_channels<double>(const PoolCall&);
template bool pool_channels<float>(const PoolCall&);
template bool pool_channels<double>(const PoolCall&);

}  // namespace poolproof::cpu
