// ConvTranspose as a matrix product, with adjacent input cells in the lanes.
//
// A tile is a box of outputs in a few channels. The inputs that reach it are multiplied by the
// weights, which sums over the input channels, and each tap's row of that product is added to the
// outputs that the tap leads to. Padding is never multiplied, so infinities stay where they belong.
//
// Every output takes its taps in the order of the inputs that they come from, however the work is
// cut up. So the bits depend neither on the thread count nor on the width of a vector.
#include <cstring>
#include <utility>

#include "conv_transpose.hpp"
#include "runs.hpp"
#include "scratch.hpp"
#include "simd/kernels.hpp"
#include "threads.hpp"

namespace poolproof::cpu {
namespace {

using detail::ceil_div;
using detail::ConvAxis;
using detail::ConvPlan;
using detail::max;
using detail::min;

constexpr Index sums_bytes = Index{384} * 1024;
constexpr Index inputs_bytes = Index{256} * 1024;
constexpr Index max_chunk = 1024;
constexpr Index max_block = 48;

/// How the work is cut up.
struct Schedule {
  Index depth = 0;  ///< The input channels of a group.
  Index group_outputs = 0;
  Index block = 0;  ///< The output channels of a tile.
  Tiling outputs{};
  Index chunk = 0;  ///< The inputs that are multiplied at once: a whole number of panels.

  // A row of sums is stored by phase, column modulo stride, so that a tap adds to adjacent ones.
  Index phases = 0;
  Index phase_size = 0;

  [[nodiscard]] Index blocks() const { return ceil_div(group_outputs, block); }
  [[nodiscard]] Index row_size() const { return phases * phase_size; }
  [[nodiscard]] Index channel_size() const {
    return outputs.size[0] * outputs.size[1] * row_size();
  }
};

template <class T>
Schedule schedule_for(const ConvPlan& plan, int threads) {
  constexpr Index size = sizeof(T);
  Schedule s{.depth = plan.input_channels / plan.groups,
             .group_outputs = plan.output_channels / plan.groups};
  // A plane that is one chunk is packed once for all its tiles, which can then be small.
  const Index fitting = min(inputs_bytes / size / max(s.depth, 1), max_chunk);
  const bool one_chunk = plan.input_plane() <= 2 * fitting;
  const Index panel = simd::product_kernels<T>().panel;
  s.chunk = max(ceil_div(one_chunk ? plan.input_plane() : fitting, panel), 1) * panel;
  // Enough tiles for every thread to get an equal share, with rows that fill the product's.
  const Index shares = ceil_div(threads, plan.batch * plan.groups);
  const Index most = one_chunk ? max_block / 3 : max_block;
  const Index blocks = ceil_div(s.group_outputs, most * shares) * shares;
  s.block = min(s.group_outputs, ceil_div(s.group_outputs, 2 * blocks) * 2);
  for (int a = 0; a < 3; ++a) s.outputs.grid[a] = s.outputs.size[a] = plan.axis[a].output;
  const Index share = ceil_div(plan.output_plane(), ceil_div(shares, s.blocks()));
  while (s.outputs.box_cells() > min(sums_bytes / size / s.block, share)) {
    // Inputs at a tile's edge are multiplied twice, so cut the longest side; but keep rows long.
    Index* sizes = s.outputs.size;
    const int outer = sizes[0] > sizes[1] ? 0 : 1;
    const int a = sizes[2] > 4 * sizes[outer] ? 2 : outer;
    sizes[a] = ceil_div(sizes[a], 2);
  }
  s.phases = min(plan.axis[2].stride, s.outputs.size[2]);
  s.phase_size = ceil_div(s.outputs.size[2], s.phases);
  return s;
}

/// The inputs [first, last) of a tile that one tap carries into it, along one axis.
struct Reach {
  Index first = 0;
  Index last = 0;
  Index output = 0;  ///< Where `first` goes, within the tile.
};

/// One thread's share of the tiles.
template <class T>
class ProductWorker {
 public:
  ProductWorker(const ConvCall& call, const Schedule& schedule)
      : call_(call),
        plan_(call.plan),
        s_(schedule),
        panels_(s_.depth * s_.chunk),
        weights_(s_.depth * weight_columns),
        products_(rows * s_.chunk),
        sums_(s_.block * s_.channel_size()),
        results_(s_.block * s_.outputs.size[2]) {}

  bool run(Index first, Index last) {
    if (!panels_ || !weights_ || !products_ || !sums_ || !results_) return false;
    for (Index tile = first; tile < last; ++tile) {
      const Index box = tile / s_.blocks();
      const Index group = box / s_.outputs.count();
      image_ = group / plan_.groups;
      group_ = group % plan_.groups;
      channel_ = tile % s_.blocks() * s_.block;
      channels_ = min(s_.block, s_.group_outputs - channel_);
      outputs_ = s_.outputs.box(box % s_.outputs.count());
      sum_tile(tile > first && channel_ > 0);
      write_tile();
    }
    return true;
  }

 private:
  static constexpr Index rows = simd::ProductKernels<T>::rows;
  static constexpr Index weight_columns = simd::ProductKernels<T>::a_step;

  static void clear(T* data, Index count) {
    std::memset(data, 0, static_cast<std::size_t>(count) * sizeof(T));
  }

  /// `same_box` says that the last tile differed only in its output channels.
  void sum_tile(bool same_box) {
    inputs_ = inputs_of(plan_, outputs_);
    clear(sums_.data(), channels_ * s_.channel_size());
    const Index taps = plan_.kernel_plane();
    for (Index first = 0; s_.depth > 0 && first < inputs_.cells(); first += s_.chunk) {
      const Index count = min(s_.chunk, inputs_.cells() - first);
      if (!same_box || count < inputs_.cells()) read_inputs(first, count);
      // A later tap reaches an output from an earlier input, so the taps go backwards.
      const Index all = channels_ * taps;
      for (Index begin = (all - 1) / rows * rows, end = all; end > 0; end = begin, begin -= rows) {
        const Index column = begin % weight_columns;
        if (end == all || column == weight_columns - rows) {
          read_weights(channel_ * taps + begin - column, end - begin + column);
        }
        product_.multiply(weights_.data() + column, panels_.data(), s_.depth, count,
                          products_.data(), s_.chunk);
        for (Index row = end - 1; row >= begin; --row) {
          spread(products_.data() + (row - begin) * s_.chunk, first, count, row / taps, row % taps);
        }
      }
    }
  }

  /// Packs `count` cells of the input box, from number `first` on, into panels.
  void read_inputs(Index first, Index count) {
    const Index panel = product_.panel;
    const Index plane = plan_.input_plane();
    const Index grid[3] = {plan_.axis[0].input, plan_.axis[1].input, plan_.axis[2].input};
    const Index image = image_ * plan_.input_channels * plane;
    const Index channel = group_ * s_.depth;
    if (count % panel != 0)
      clear(panels_.data() + count / panel * panel * s_.depth, panel * s_.depth);
    for_each_span(inputs_, grid, [&](Index cell, Index box_cell, Index cells) {
      const Index end = min(box_cell + cells, first + count) - first;
      for (Index i = max(box_cell - first, 0), length = 0; i < end; i += length) {
        length = min(end - i, panel - i % panel);
        const Index at = cell + first + i - box_cell;
        T* to = panels_.data() + i / panel * panel * s_.depth + i % panel;
        if (plan_.format.layout == Layout::contiguous) {
          const void* from = element(call_.input, image + channel * plane + at, element_size_);
          copy_.read({from, plane, to, panel, s_.depth, length, 8 * plane});
        } else {
          const Index step = plan_.input_channels;
          const void* from = element(call_.input, image + at * step + channel, element_size_);
          copy_.read_transposed({from, step, to, panel, length, s_.depth});
        }
      }
    });
  }

  /// Packs `count` columns of the group's weights, a matrix with a row per input channel.
  void read_weights(Index first, Index count) {
    const Index step = s_.group_outputs * plan_.kernel_plane();
    if (const Index start = group_ * step + first;
        std::exchange(packed_, {start, start + count}) == std::pair(start, start + count))
      return;
    if (count % rows != 0) clear(weights_.data(), s_.depth * weight_columns);
    const void* from = element(call_.weight, group_ * s_.depth * step + first, element_size_);
    copy_.read({from, step, weights_.data(), weight_columns, s_.depth, count, 8 * step});
  }

  [[nodiscard]] Reach reach(int a, Index tap) const {
    const ConvAxis& axis = plan_.axis[a];
    const Index origin =
        inputs_.first[a] * axis.stride + tap * axis.dilation - axis.begin - outputs_.first[a];
    const Index first = max(ceil_div(-origin, axis.stride), 0);
    const Index last = min(ceil_div(outputs_.size[a] - origin, axis.stride), inputs_.size[a]);
    return {first, last, origin + first * axis.stride};
  }

  /// Adds one tap's products, for `count` cells of the input box from `first` on, to the sums.
  void spread(const T* products, Index first, Index count, Index channel, Index tap) {
    const auto& [depth, height, width] = plan_.axis;
    const Reach z = reach(0, tap / width.kernel / height.kernel);
    const Reach y = reach(1, tap / width.kernel % height.kernel);
    const Reach x = reach(2, tap % width.kernel);
    if (x.first >= x.last || y.first >= y.last) return;
    const Index columns = inputs_.size[2];
    const Index slice = inputs_.size[1] * columns;
    const Index start = channel * s_.channel_size() + x.output % width.stride * s_.phase_size +
                        x.output / width.stride - x.first;
    for (Index d = max(z.first, first / slice); d < z.last && d * slice < first + count; ++d) {
      const Index slice_start = d * slice - first;
      const Index first_row =
          (z.output + (d - z.first) * depth.stride) * outputs_.size[1] + y.output;
      for (Index h = max(y.first, -slice_start / columns), length = 0; h < y.last; h += length) {
        // The chunk may cut its first and last rows short; those between go in one piece.
        const Index row_start = slice_start + h * columns;
        if (row_start >= count) break;
        const Index from = max(x.first, -row_start);
        const Index to = min(x.last, count - row_start);
        length = row_start < 0 ? 1 : max(min((count - row_start) / columns, y.last - h), 1);
        if (from >= to) continue;
        const Index row = first_row + (h - y.first) * height.stride;
        product_.add({products + (row_start + from), columns,
                      sums_.data() + (start + row * s_.row_size() + from),
                      length > 1 ? height.stride * s_.row_size() : 0, length, to - from});
      }
    }
  }

  void write_tile() {
    const Index channel = group_ * s_.group_outputs + channel_;
    T biases[max_block] = {};
    if (call_.bias != nullptr) {
      copy_.read({element(call_.bias, channel, element_size_), 0, biases, 0, 1, channels_});
    }
    const Index plane = plan_.output_plane();
    const Index image = image_ * plan_.output_channels * plane;
    const Index width = outputs_.size[2];
    for (Index row = 0; row < outputs_.size[0] * outputs_.size[1]; ++row) {
      for (Index c = 0; c < channels_; ++c) {
        product_.interleave(sums_.data() + c * s_.channel_size() + row * s_.row_size(), s_.phases,
                            s_.phase_size, biases[c], results_.data() + c * width, width);
      }
      const Index d = outputs_.first[0] + row / outputs_.size[1];
      const Index h = outputs_.first[1] + row % outputs_.size[1];
      const Index cell = (d * plan_.axis[1].output + h) * plan_.axis[2].output + outputs_.first[2];
      if (plan_.format.layout == Layout::contiguous) {
        void* to = element(call_.output, image + channel * plane + cell, element_size_);
        copy_.write({results_.data(), width, to, plane, channels_, width});
      } else {
        const Index step = plan_.output_channels;
        void* to = element(call_.output, image + cell * step + channel, element_size_);
        copy_.write_transposed({results_.data(), width, to, step, channels_, width});
      }
    }
  }

  const ConvCall& call_;
  const ConvPlan& plan_;
  const Schedule& s_;
  Index element_size_ = element_size(plan_.format.dtype);
  simd::CopyKernels copy_ = simd::copy_kernels(plan_.format.dtype);
  simd::ProductKernels<T> product_ = simd::product_kernels<T>();
  Scratch<T> panels_;
  Scratch<T> weights_;
  Scratch<T> products_;
  Scratch<T> sums_;
  Scratch<T> results_;
  std::pair<Index, Index> packed_;  // The columns that `weights_` holds, counted over the groups.

  // The current tile.
  Index image_ = 0;
  Index group_ = 0;
  Index channel_ = 0;  // Within the group.
  Index channels_ = 0;
  Box outputs_;
  Box inputs_;
};

}  // namespace

template <class T>
bool conv_transpose_by_product(const ConvCall& call) {
  const ConvPlan& plan = call.plan;
  const Schedule schedule = schedule_for<T>(plan, call.threads);
  const Index tiles = plan.batch * plan.groups * schedule.outputs.count() * schedule.blocks();
  return share_work(tiles, 1, call.threads, [&](Index first, Index last) {
    return ProductWorker<T>(call, schedule).run(first, last);
  });
}

template bool conv_transpose_by_product<float>(const ConvCall&);
template bool conv_transpose_by_product<double>(const ConvCall&);

}  // namespace poolproof::cpu
