// The quick way to pool channels-last images.
#include "listing.hpp"
#include "pooling.hpp"
#include "threads.hpp"

namespace poolproof::cpu {

template <class T>
bool suits_channels(const PoolCall& call) {
  const detail::PoolPlan& plan = call.plan;
  // A larger window is better read a few taps at a time, over all the channels.
  constexpr Index most = 64;
  return !is_planar(plan) && element_size(plan.format.dtype) == sizeof(T) &&
         plan.channels >= simd::lanes<T>() && can_list(call) &&
         most_taps(plan.axis[0]) * most_taps(plan.axis[1]) * most_taps(plan.axis[2]) <= most;
}

template <class T>
bool pool_channels(const PoolCall& call) {
  const detail::PoolPlan& plan = call.plan;
  const Listing<T> listing(plan, 3);
  if (!listing) return false;
  const simd::ChannelsKernel<T> kernel = simd::channels_kernel<T>(fold_of(plan));
  const Index rows = plan.axis[0].output * plan.axis[1].output;
  const Index image_size = plan.input_plane() * plan.channels;
  return share_work(plan.batch * rows, 1, call.threads, [&](Index first, Index last) {
    for (Index image = first / rows; image * rows < last; ++image) {
      const Index before = image * image_size;
      kernel(listing.listed(), plan.channels,
             {.input = static_cast<const T*>(call.input) + before,
              .output = static_cast<T*>(call.output) + image * plan.output_plane() * plan.channels,
              .count = 1,
              .first_row = detail::max(first - image * rows, 0),
              .last_row = detail::min(last - image * rows, rows),
              .readable_before = before,
              .readable = plan.batch * image_size - before});
    }
    return true;
  });
}

template bool suits_channels<float>(const PoolCall&);
template bool suits_channels<double>(const PoolCall&);
template bool pool_channels<float>(const PoolCall&);
template bool pool_channels<double>(const PoolCall&);

}  // namespace poolproof::cpu
