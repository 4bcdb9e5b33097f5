// ConvTranspose with each output summed in registers, and adjacent channels in the lanes.
//
// A tile is a box of outputs in a few images and channels. Its cells are sorted by the taps that
// reach them, so padding is never multiplied. Channels-last float32 and float64 are read and
// written where they lie; anything else is moved through scratch memory.
#include <cstring>
#include <numeric>

#include "conv_transpose.hpp"
#include "mover.hpp"
#include "runs.hpp"
#include "scratch.hpp"
#include "threads.hpp"

namespace poolproof::cpu {
namespace {

using detail::ceil_div;
using detail::ConvAxis;
using detail::ConvPlan;
using detail::floor_div;
using detail::max;
using detail::min;

constexpr Index tile_bytes = Index{256} * 1024;
constexpr Index least_cells = 96;  ///< That a weight is used for, once it has been fetched.

constexpr bool is_depthwise(const ConvPlan& plan) {
  return plan.groups == plan.input_channels && plan.groups == plan.output_channels;
}

/// How the work is cut up. A depthwise layer counts as one group.
struct Schedule {
  bool depthwise = false;
  bool in_place = false;
  Index groups = 0;
  Index depth = 0;  ///< The input channels that an output sums over.
  Index group_outputs = 0;
  Index block = 0;   ///< The output channels of a tile: a whole number of vectors.
  Index images = 1;  ///< Of a tile.
  Tiling outputs{};
  Index input_cells = 0;  ///< The most that a tile reads in one image.

  [[nodiscard]] Index blocks() const { return ceil_div(group_outputs, block); }
  [[nodiscard]] Index input_channels() const { return depthwise ? block : depth; }
};

template <class T>
Schedule schedule_for(const ConvPlan& plan, int threads) {
  constexpr Index size = sizeof(T);
  const Index lanes = simd::lanes<T>();
  const Index panel = simd::product_kernels<T>().panel;
  Schedule s{.depthwise = is_depthwise(plan),
             .in_place = plan.format.layout == Layout::channels_last &&
                         element_size(plan.format.dtype) == size};
  s.groups = s.depthwise ? 1 : plan.groups;
  s.depth = plan.input_channels / plan.groups;
  s.group_outputs = plan.output_channels / s.groups;
  const Index line = max(lanes, 64 / size);
  const bool interleaved = plan.format.layout == Layout::channels_last;
  const Index widest = !s.depthwise ? panel : interleaved ? 32 * line : line;
  s.block = ceil_div(s.group_outputs, ceil_div(s.group_outputs, widest) * lanes) * lanes;
  Index spread = 1;  // The outputs for each input.
  for (int a = 0; a < 3; ++a) {
    s.outputs.grid[a] = s.outputs.size[a] = plan.axis[a].output;
    spread *= min(plan.axis[a].stride, plan.axis[a].output);
  }
  // With short vectors, long combs gain more than a tile that fits the first cache.
  const Index bytes = tile_bytes / (!s.depthwise ? 1 : lanes < line ? 2 : 8);
  const Index per_input = max(s.input_channels(), s.block * spread) * size;
  const Index wanted = ceil_div(plan.batch * plan.output_plane() * s.groups * s.blocks(), threads);
  const Index cells =
      min(max(bytes / per_input, least_cells / (s.depthwise ? 3 : 1)) * spread, wanted);
  for (int a = 0; a < 3; ++a) {
    // Rows stay whole if they can, and a box holds every phase of the stride if it can.
    const Index fitting = max(cells / (s.outputs.box_cells() / s.outputs.size[a]), 1);
    const Index whole = ceil_div(fitting, plan.axis[a].stride) * plan.axis[a].stride;
    s.outputs.size[a] = min(s.outputs.size[a], plan.axis[a].stride <= 16 ? whole : fitting);
  }
  s.images = min(max(cells / s.outputs.box_cells(), 1), plan.batch);
  s.input_cells = 1;
  for (int a = 0; a < 3; ++a) {
    const ConvAxis& axis = plan.axis[a];
    s.input_cells *= min(axis.input, (s.outputs.size[a] + axis.extent()) / axis.stride + 1);
  }
  return s;
}

/// Outputs along one axis that lie a stride apart and have the same taps.
struct Comb {
  Index output = 0;  ///< The first of them, and the input that its first tap reads.
  Index input = 0;
  Index length = 0;
  Index tap = 0;
  Index taps = 0;
};

/// Along an axis, the taps that reach one output are `taps` apart, and read inputs `inputs` apart.
struct Spacing {
  Index taps;
  Index inputs;

  explicit Spacing(const ConvAxis& axis)
      : taps(axis.stride / std::gcd(axis.stride, axis.dilation)),
        inputs(axis.dilation / std::gcd(axis.stride, axis.dilation)) {}
};

/// Sorts `size` outputs from `first` on into combs, and returns how many there are.
Index list_combs(const ConvAxis& axis, Index first, Index size, Comb* combs) {
  const Spacing spacing(axis);
  Index count = 0;
  for (Index start = first; start < first + min(size, axis.stride); ++start) {
    Index tap = 0;
    const auto position = [&] { return start + axis.begin - tap * axis.dilation; };
    while (tap < axis.kernel && position() % axis.stride != 0) ++tap;
    const Index all = ceil_div(axis.kernel - tap, spacing.taps);
    const Index length = ceil_div(first + size - start, axis.stride);
    for (Index i = 0; i < length; i += combs[count++].length) {
      const Index input = position() / axis.stride + i;
      const Index skipped = max(ceil_div(input - axis.input + 1, spacing.inputs), 0);
      const Index end = min(floor_div(input, spacing.inputs) + 1, all);
      // It ends where its first tap leaves the input, or another enters it.
      Index run = length - i;
      if (skipped < all) run = min(run, axis.input - (input - skipped * spacing.inputs));
      if (end < all) run = min(run, max(end, 0) * spacing.inputs - input);
      combs[count] = {start + i * axis.stride, input - skipped * spacing.inputs, run,
                      tap + skipped * spacing.taps, max(end - skipped, 0)};
    }
  }
  return count;
}

/// One thread's share of the tiles.
template <class T>
class DirectWorker {
 public:
  DirectWorker(const ConvCall& call, const Schedule& schedule)
      : call_(call),
        plan_(call.plan),
        s_(schedule),
        reader_(mover(plan_.input_plane(), plan_.input_channels)),
        writer_(mover(plan_.output_plane(), plan_.output_channels)),
        // Rows of a power of two would compete for the same places in the cache.
        input_pitch_(s_.in_place ? plan_.input_channels
                                 : s_.input_channels() + (s_.depth % 256 == 0 ? 16 : 0)),
        output_pitch_(s_.in_place ? plan_.output_channels : s_.block),
        weights_((plan_.kernel_plane() * s_.depth + 1) * s_.block),
        inputs_(s_.in_place ? 0 : s_.images * s_.input_cells * input_pitch_),
        outputs_(s_.in_place ? 0 : s_.images * s_.outputs.box_cells() * output_pitch_),
        taps_(plan_.kernel_plane()),
        combs_(s_.outputs.size[0] + s_.outputs.size[1] + s_.outputs.size[2]) {}

  [[nodiscard]] static Index boxes(const ConvPlan& plan, const Schedule& s) {
    return ceil_div(plan.batch, s.images) * s.outputs.count();
  }

  bool run(Index first, Index last) {
    if (!weights_ || !inputs_ || !outputs_ || !taps_ || !combs_) return false;
    const Index count = boxes(plan_, s_);
    for (Index tile = first; tile < last; ++tile) {
      const Index box = tile % count;
      if (tile == first || box == 0) read_weights(tile / count);
      image_ = box / s_.outputs.count() * s_.images;
      images_ = min(s_.images, plan_.batch - image_);
      sum_tile(s_.outputs.box(box % s_.outputs.count()));
    }
    return true;
  }

 private:
  static constexpr Index max_cells = 96;

  /// Some cells of each of the tile's images, with their channels adjacent.
  struct Placement {
    Box box;
    Index pitch = 0;
    Index steps[3] = {box.size[1] * box.size[2] * pitch, box.size[2] * pitch, pitch};
    Index image_step = box.cells() * pitch;

    [[nodiscard]] Index offset(int a, Index position) const {
      return (position - box.first[a]) * steps[a];
    }
  };

  [[nodiscard]] Mover mover(Index plane, Index channels) const {
    const bool planar = plan_.format.layout == Layout::contiguous;
    return {simd::copy_kernels(plan_.format.dtype),
            element_size(plan_.format.dtype),
            planar,
            planar ? plane : 1,
            planar ? 1 : channels,
            {}};
  }

  /// Turns to a block of channels, and packs its weights by tap, input channel and output channel.
  void read_weights(Index block) {
    const Index group = block / s_.blocks();
    const Index first = block % s_.blocks() * s_.block;
    const Index taps = plan_.kernel_plane();
    output_channel_ = group * s_.group_outputs + first;
    input_channel_ = s_.depthwise ? output_channel_ : group * s_.depth;
    job_.channels = min(s_.block, s_.group_outputs - first);
    job_.depth = s_.depthwise ? 0 : s_.depth;
    width_ = ceil_div(job_.channels, simd::lanes<T>()) * simd::lanes<T>();
    T* const biases = weights_.data();
    T* const weights = biases + s_.block;
    const Index cleared = s_.block + (width_ > job_.channels ? taps * s_.depth * width_ : 0);
    std::memset(biases, 0, static_cast<std::size_t>(cleared) * sizeof(T));
    if (call_.bias != nullptr) {
      reader_.kernels.read({element(call_.bias, output_channel_, reader_.element_size), 0, biases,
                            0, 1, job_.channels});
    }
    const Index row = s_.group_outputs * taps;
    for (Index k = 0; k < s_.depth; ++k) {
      const void* from =
          element(call_.weight, (group * s_.depth + k) * row + first * taps, reader_.element_size);
      reader_.kernels.read_transposed(
          {from, taps, weights + k * width_, s_.depth * width_, job_.channels, taps, 4 * row});
    }
    job_.biases = biases;
    job_.weights = weights;
  }

  void sum_tile(const Box& outputs) {
    const auto& [depth, height, width] = plan_.axis;
    const Box input_plane{{}, {depth.input, height.input, width.input}};
    const Box output_plane{{}, {depth.output, height.output, width.output}};
    const Index input =
        image_ * plan_.input_channels * plan_.input_plane() + input_channel_ * reader_.channel_step;
    const Index output = image_ * plan_.output_channels * plan_.output_plane() +
                         output_channel_ * writer_.channel_step;
    if (s_.in_place) {
      job_.input = static_cast<const T*>(call_.input) + input;
      job_.output = static_cast<T*>(call_.output) + output;
      return sum_box(outputs, {input_plane, input_pitch_}, {output_plane, output_pitch_});
    }
    const Placement from{inputs_of(plan_, outputs), input_pitch_};
    const Placement to{outputs, output_pitch_};
    for (Index n = 0; n < images_; ++n) {
      const Index image = input + n * plan_.input_channels * plan_.input_plane();
      for_each_span(from.box, input_plane.size, [&](Index cell, Index box_cell, Index cells) {
        reader_.read(element(call_.input, image + cell * reader_.cell_step, reader_.element_size),
                     s_.depthwise ? job_.channels : s_.depth, cells,
                     inputs_.data() + n * from.image_step + box_cell * input_pitch_, input_pitch_,
                     64);
      });
    }
    job_.input = inputs_.data();
    job_.output = outputs_.data();
    sum_box(outputs, from, to);
    for (Index n = 0; n < images_; ++n) {
      const Index image = output + n * plan_.output_channels * plan_.output_plane();
      for_each_span(outputs, output_plane.size, [&](Index cell, Index box_cell, Index cells) {
        writer_.write(
            outputs_.data() + n * to.image_step + box_cell * output_pitch_, output_pitch_,
            job_.channels, cells,
            element(call_.output, image + cell * writer_.cell_step, writer_.element_size));
      });
    }
  }

  void sum_box(const Box& outputs, const Placement& from, const Placement& to) {
    const Comb* lists[4] = {combs_.data()};
    for (int a = 0; a < 3; ++a) {
      Comb* next = combs_.data() + (lists[a] - lists[0]);
      lists[a + 1] = next + list_combs(plan_.axis[a], outputs.first[a], outputs.size[a], next);
    }
    for (const Comb* z = lists[0]; z != lists[1]; ++z) {
      for (const Comb* y = lists[1]; y != lists[2]; ++y) {
        for (const Comb* x = lists[2]; x != lists[3]; ++x) {
          list_taps(*z, *y, *x, from);
          sum_cells(*z, *y, *x, from, to);
        }
      }
    }
  }

  void list_taps(const Comb& z, const Comb& y, const Comb& x, const Placement& from) {
    simd::Pair* next = taps_.data();
    for (Index i = 0; i < z.taps; ++i) {
      for (Index j = 0; j < y.taps; ++j) {
        const Index row =
            (z.tap + i * spacings_[0].taps) * plan_.axis[1].kernel + y.tap + j * spacings_[1].taps;
        const Index back =
            i * spacings_[0].inputs * from.steps[0] + j * spacings_[1].inputs * from.steps[1];
        for (Index k = 0; k < x.taps; ++k) {
          const Index tap = row * plan_.axis[2].kernel + x.tap + k * spacings_[2].taps;
          *next++ = {-back - k * spacings_[2].inputs * from.steps[2], tap * s_.depth * width_};
        }
      }
    }
    job_.taps = taps_.data();
    job_.tap_count = next - taps_.data();
  }

  void sum_cells(const Comb& z, const Comb& y, const Comb& x, const Placement& from,
                 const Placement& to) {
    simd::Pair* const cells = cells_;
    Index count = 0;
    const auto flush = [&] {
      job_.cells = cells;
      job_.cell_count = count;
      kernel_(job_);
      count = 0;
    };
    const auto& [depth, height, width] = plan_.axis;
    const Index input_step = from.steps[2];
    const Index output_step = x.length > 1 ? width.stride * to.steps[2] : 0;
    for (Index n = 0; n < images_; ++n) {
      for (Index i = 0; i < z.length; ++i) {
        for (Index j = 0; j < y.length; ++j) {
          // Cells without taps may have inputs that are far out of range.
          const Index input = job_.tap_count == 0
                                  ? 0
                                  : n * from.image_step + from.offset(0, z.input + i) +
                                        from.offset(1, y.input + j) + from.offset(2, x.input);
          const Index output = n * to.image_step + to.offset(0, z.output + i * depth.stride) +
                               to.offset(1, y.output + j * height.stride) + to.offset(2, x.output);
          for (Index k = 0; k < x.length; ++k) {
            cells[count++] = {input + k * input_step, output + k * output_step};
            if (count == max_cells) flush();
          }
        }
      }
    }
    if (count > 0) flush();
  }

  const ConvCall& call_;
  const ConvPlan& plan_;
  const Schedule& s_;
  Mover reader_;
  Mover writer_;
  Index input_pitch_;
  Index output_pitch_;
  Spacing spacings_[3] = {Spacing(plan_.axis[0]), Spacing(plan_.axis[1]), Spacing(plan_.axis[2])};
  simd::ConvolutionKernel<T> kernel_ = simd::convolution_kernel<T>();
  Scratch<T> weights_;  // After the biases.
  Scratch<T> inputs_;
  Scratch<T> outputs_;
  Scratch<simd::Pair> taps_;
  Scratch<Comb> combs_;
  simd::Pair cells_[max_cells];

  // The current tile.
  simd::Convolution<T> job_;
  Index width_ = 0;  // Of a row of packed weights.
  Index input_channel_ = 0;
  Index output_channel_ = 0;
  Index image_ = 0;
  Index images_ = 0;
};

}  // namespace

bool suits_direct(const ConvPlan& plan) {
  constexpr Index enough = 8;  // The same for every width of vector, since it decides the bits.
  return plan.input_channels > 0 && plan.input_plane() > 0 &&
         plan.output_channels / (is_depthwise(plan) ? 1 : plan.groups) >= enough;
}

template <class T>
bool conv_transpose_direct(const ConvCall& call) {
  const ConvPlan& plan = call.plan;
  const Schedule alone = schedule_for<T>(plan, 1);
  const Index blocks = alone.groups * alone.blocks();
  // Every range packs its weights. So a block is shared only if it has many inputs, and only if
  // there are too few blocks to go round.
  const Index most = blocks * ceil_div(plan.batch * plan.input_plane(), least_cells);
  const auto threads = static_cast<int>(min(call.threads, most));
  const Schedule schedule = schedule_for<T>(plan, threads);
  const Index boxes = DirectWorker<T>::boxes(plan, schedule);
  const Index grain = blocks % threads == 0 || blocks > 4 * Index{threads} ? boxes : 1;
  return share_work(blocks * boxes, grain, threads, [&](Index first, Index last) {
    return DirectWorker<T>(call, schedule).run(first, last);
  });
}

template bool conv_transpose_direct<float>(const ConvCall&);
template bool conv_transpose_direct<double>(const ConvCall&);

}  // namespace poolproof::cpu
