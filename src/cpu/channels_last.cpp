// The quick ways to pool channels-last images.
#include <optional>

#include "listing.hpp"
#include "parts.hpp"

namespace poolproof::cpu {
namespace {

using detail::max;
using detail::min;
using detail::PoolAxis;
using detail::PoolPlan;

template <class T>
simd::ChannelsKernel<T> kernel_for(const PoolCall& call) {
  const PoolPlan& plan = call.plan;
  return simd::channels_kernel<T>(fold_of(plan), plan.format.dtype, call.indices != nullptr,
                                  plan.channels);
}

/// The first of the greatest taps is the first of the greatest among those of each row. Going along
/// the rows and then down them pays where windows overlap much.
bool separates(const PoolCall& call) {
  const PoolPlan& plan = call.plan;
  const auto& [depth, height, width] = plan.axis;
  if (plan.reduction != detail::Reduction::maximum || plan.take == detail::Take::unless_less ||
      call.indices != nullptr || height.adaptive || width.adaptive || height.dilation > 1 ||
      depth.adaptive || depth.kernel > 8 || height.kernel > 64) {
    return false;
  }
  const Index outer = depth.kernel * height.kernel;
  constexpr Index second_pass = 4;  // What it costs besides its taps.
  return outer * width.kernel > depth.kernel * height.stride * width.kernel + outer + second_pass;
}

/// Pools some rows of an image in two passes, a tile at a time. The first goes along each input row,
/// into a buffer. The second goes through the rows of that.
template <class T>
class Separated {
 public:
  Separated(const PoolPlan& plan, const simd::Listed<T>& listed, simd::ChannelsKernel<T> kernel)
      : height_(plan.axis[1]),
        kernel_(kernel),
        size_(element_size(plan.format.dtype)),
        channels_(plan.channels < 2 * block_bytes / size_ ? plan.channels : block_bytes / size_),
        columns_(min(listed.outputs[2], max(row_bytes / (channels_ * size_), 4))),
        rows_(max(4 * height_.kernel, 32)),
        buffer_(plan.axis[0].kernel * rows_ * columns_ * 2 * channels_ * size_),
        windows_(rows_ + rows_ + columns_ + 1) {}

  explicit operator bool() const { return buffer_ && windows_; }

  void pool(const simd::Image<T>& image) const {
    const Index slice_rows = image.listed.outputs[1];
    const Index most = (rows_ - height_.kernel) / height_.stride + 1;
    for (Index row = image.rows.first, count = 0; row < image.rows.last; row += count) {
      count = min(most, min(image.rows.last - row, slice_rows - row % slice_rows));
      for (Index x = image.columns.first; x < image.columns.last; x += columns_) {
        for (Index c = 0, channels = 0; c < image.channels; c += channels) {
          channels = image.channels - c < 2 * channels_ ? image.channels - c : channels_;
          pool_tile(image, {row, row + count}, {x, min(x + columns_, image.columns.last)},
                    {c, c + channels});
        }
      }
    }
  }

 private:
  static constexpr Index block_bytes = 1024;
  static constexpr Index row_bytes = 8192;

  void pool_tile(const simd::Image<T>& image, simd::Range rows, simd::Range columns,
                 simd::Range channels) const {
    const simd::Listed<T>& listed = image.listed;
    const Index y = rows.first % listed.outputs[1];
    const Index count = rows.last - rows.first;
    const Index width = columns.last - columns.first;
    const Index top = height_.window(y).first;
    const Window bottom = height_.window(y + count - 1);
    const Index lines = bottom.first + bottom.count - top;

    simd::AxisWindow<T>* const single_lines = windows_.data();
    simd::AxisWindow<T>* const heights = single_lines + rows_;
    simd::AxisWindow<T>* const single_cells = heights + rows_;
    for (Index i = 0; i < lines; ++i) single_lines[i] = {(top + i) * listed.steps[1], 1};
    for (Index i = 0; i < count; ++i) {
      const Window window = height_.window(y + i);
      heights[i] = {(window.first - top) * width, window.count};
    }
    for (Index i = 0; i < width; ++i) single_cells[i] = {i, 1};

    simd::Image<T> along = image;
    along.listed.windows[0] = single_cells;
    along.listed.windows[1] = single_lines;
    along.listed.windows[2] += columns.first;
    along.listed.outputs[1] = lines;
    along.listed.outputs[2] = width;
    along.channels = along.output_pitch = channels.last - channels.first;
    along.rows = {0, lines};
    along.columns = {0, width};
    along.is_tile = true;
    const simd::AxisWindow<T> depth = listed.windows[0][rows.first / listed.outputs[1]];
    for (Index z = 0; z < depth.count; ++z) {
      const Index slice = depth.offset + z * listed.steps[0];
      along.input = element(image.input, slice * image.input_pitch + channels.first, size_);
      along.output = element(buffer_.data(), z * lines * width * along.channels, size_);
      kernel_(along);
    }

    simd::Image<T> down = along;
    const simd::AxisWindow<T> slices{0, depth.count};
    down.listed.windows[0] = &slices;
    down.listed.windows[2] = single_cells;
    down.listed.outputs[1] = count;
    down.listed.steps[0] = lines * width;
    down.listed.windows[1] = heights;
    down.listed.steps[1] = width;
    down.listed.outputs[2] = listed.outputs[2];
    down.input = buffer_.data();
    down.input_pitch = along.output_pitch;
    down.output_pitch = image.output_pitch;
    down.output = element(
        image.output,
        (rows.first * listed.outputs[2] + columns.first) * image.output_pitch + channels.first,
        size_);
    down.rows = {0, count};
    down.tensor_bytes = 0;
    kernel_(down);
  }

  PoolAxis height_;
  simd::ChannelsKernel<T> kernel_;
  Index size_;
  Index channels_;  // Of a tile, and so are the next two. The last tile has up to twice as many.
  Index columns_;
  Index rows_;  // Of the input.
  Scratch<std::byte> buffer_;
  Scratch<simd::AxisWindow<T>> windows_;
};

}  // namespace

template <class T>
bool suits_channels(const PoolCall& call) {
  const PoolPlan& plan = call.plan;
  if (is_planar(plan) || !can_list(call) || has_rounding_fold(plan) ||
      kernel_for<T>(call) == nullptr)
    return false;
  // A large window that is read once is better read a few taps at a time, over all the channels.
  const Index taps = most_taps(plan.axis[0]) * most_taps(plan.axis[1]) * most_taps(plan.axis[2]);
  const bool is_read_once = taps / 4 < plan.input_plane() / plan.output_plane();
  const bool fills_a_block = plan.channels >= 4 * simd::lanes<T>() || plan.axis[2].output == 1;
  return taps <= 64 || !is_read_once || !fills_a_block || call.indices != nullptr ||
         element_size(plan.format.dtype) == 1;
}

template <class T>
bool pool_channels(const PoolCall& call) {
  const PoolPlan& plan = call.plan;
  const Listing<T> listing(plan, 3);
  if (!listing) return false;
  const simd::ChannelsKernel<T> kernel = kernel_for<T>(call);
  const Index size = element_size(plan.format.dtype);
  const Index inputs = plan.input_plane() * plan.channels;
  const Index outputs = plan.output_plane() * plan.channels;
  const Share all = whole_of(plan);
  // Threads share the rows, or the columns if there is one row.
  simd::Range simd::Image<T>::* const axis =
      all.rows.last > 1 ? &simd::Image<T>::rows : &simd::Image<T>::columns;
  const Index length = all.rows.last > 1 ? all.rows.last : all.columns.last;
  return share_work(plan.batch * length, 1, call.threads, [&](Index first, Index last) {
    std::optional<Separated<T>> separated;
    if (separates(call) && !separated.emplace(plan, listing.listed(), kernel)) return false;
    for (Index n = first / length; n * length < last; ++n) {
      simd::Image<T> image{
          .listed = listing.listed(),
          .coding = coding_of(plan),
          .input = element(call.input, n * inputs, size),
          .output = element(call.output, n * outputs, size),
          .indices = call.indices == nullptr ? nullptr : call.indices + n * outputs,
          .channels = plan.channels,
          .input_pitch = plan.channels,
          .output_pitch = plan.channels,
          .rows = all.rows,
          .columns = all.columns,
          .tensor_bytes = plan.batch * inputs * size};
      image.*axis = {max(first - n * length, 0), min(last - n * length, length)};
      separated ? separated->pool(image) : kernel(image);
    }
    return true;
  });
}

template bool suits_channels<float>(const PoolCall&);
template bool suits_channels<double>(const PoolCall&);
template bool pool_channels<float>(const PoolCall&);
template bool pool_channels<double>(const PoolCall&);

}  // namespace poolproof::cpu
