// The ways to pool 8-bit integers that keep them as integers.
#include "listing.hpp"
#include "parts.hpp"

namespace poolproof::cpu {

using detail::max;
using detail::min;

bool suits_byte_maxima(const PoolCall& call) {
  const detail::PoolPlan& plan = call.plan;
  const detail::PoolAxis columns = as_sliding(plan.axis[2]);
  // Its buffers hold whole rows, padding and all, and it finds a maximum at every other column.
  constexpr Index max_stride = 64;
  const Index padded = (columns.output - 1) * columns.stride + columns.extent();
  return element_size(plan.format.dtype) == 1 && plan.reduction == detail::Reduction::maximum &&
         is_planar(plan) && call.indices == nullptr && can_list(call) && !columns.adaptive &&
         columns.pad_begin >= 0 && columns.stride <= max_stride &&
         max(padded, columns.stride) <= 3 * columns.input;
}

bool pool_byte_maxima(const PoolCall& call) {
  const detail::PoolPlan& plan = call.plan;
  const detail::PoolAxis columns = as_sliding(plan.axis[2]);
  const Listing<float> listing(plan, 2);
  if (!listing) return false;
  // A row's trailing padding can be the next row's leading one.
  const Index reach = (columns.output - 1) * columns.stride + columns.extent() - columns.pad_begin;
  const Index least =
      max(max(columns.pad_begin + listing.listed().width, reach), columns.output * columns.stride);
  const Index pitch = detail::ceil_div(least, columns.stride) * columns.stride;
  constexpr Index good_bytes = 4096;
  const simd::ByteMaxima job{listing.listed(),
                             columns.kernel,
                             columns.stride,
                             columns.dilation,
                             columns.pad_begin,
                             pitch,
                             detail::ceil_div(good_bytes, pitch)};
  const Share all = whole_of(plan);
  const Index rows = all.rows.last;
  return share_work(all.planes.last * rows, 1, call.threads, [&](Index first, Index last) {
    const Scratch<std::uint8_t> buffers(2 * job.buffer_size());
    if (!buffers) return false;
    const Share share{
        {first / rows, first / rows + 1}, {first % rows, first % rows + last - first}, all.columns};
    simd::byte_maxima(job, part_of<std::uint8_t>(call, share), plan.format.dtype == DType::int8,
                      buffers.data());
    return true;
  });
}

bool pool_byte_sums(const PoolCall& call) {
  constexpr Index most = 1024;
  const detail::PoolPlan& plan = call.plan;
  const bool planar = is_planar(plan);
  const Index cells = plan.input_plane();
  const Index channels = planar ? plan.batch * plan.channels : plan.channels;
  const float factor = plan.quantizer.factor(cells);
  const simd::Coding rounding{
      plan.format.dtype, false, {.y_zero_point = plan.quantizer.y_zero_point}};
  const auto write = simd::copy_kernels(plan.format.dtype).write;
  return share_work(
      plan.batch * plan.channels, planar ? 1 : 64, call.threads, [&](Index first, Index last) {
        for (Index count = 0; first < last; first += count) {
          const Index channel = first % channels;
          count = min(most, min(last - first, channels - channel));
          std::int32_t sums[most];
          float averages[most];
          const Index offset = planar ? first * cells : (first - channel) * cells + channel;
          simd::byte_sums({element(call.input, offset, 1), sums, count, cells,
                           planar ? 1 : channels, plan.format.dtype == DType::int8});
          for (Index i = 0; i < count; ++i)
            averages[i] = plan.quantizer.centre(sums[i], cells) * factor;
          write({averages, 0, element(call.output, first, 1), 0, 1, count, 0, rounding});
        }
        return true;
      });
}

}  // namespace poolproof::cpu
