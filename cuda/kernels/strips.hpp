// Deals the outputs of a launch out to threads, in strips of rows.
#pragma once

#include "device.hpp"
#include "geometry.hpp"

namespace poolproof::detail::cuda_kernels {

/// One thread's share: one vector of channels in one column, from `first_row` down.
struct Strip {
  int image;
  int channel;
  int first_row;
  Span depth;
  Span columns;
  int source;  ///< Where input row 0 has the strip's first slice and column of taps.
  int target;  ///< Where output row 0 has the strip's column.
};

/// The digits of a thread's number, fastest first.
struct Strips {
  Axis axis[3];
  FastDivisor vectors;  ///< In one cell.
  FastDivisor columns;
  FastDivisor strips;  ///< In one slice.
  FastDivisor slices;
  int strip_rows;
  int channels;
  int work;  ///< The threads that have something to do.

  [[nodiscard]] POOLPROOF_DEVICE bool has_work(const Thread& thread) const {
    return thread.block * thread.threads + thread.index < work;
  }

  /// `Dense` promises that depth and width slide without dilation.
  template <bool Dense>
  [[nodiscard]] POOLPROOF_DEVICE Strip strip_of(const Thread& thread, int lanes) const {
    int image = thread.block * thread.threads + thread.index;
    const int channel = vectors.take_digit(image) * lanes;
    const int w = columns.take_digit(image);
    const int first_row = strips.take_digit(image) * strip_rows;
    const int d = slices.take_digit(image);
    const Span depth = Dense ? axis[0].dense_span(d, axis[0].kernel) : axis[0].span(d);
    const Span across = Dense ? axis[2].dense_span(w, axis[2].kernel) : axis[2].span(w);
    const int input_row = (image * axis[0].input + depth.first) * axis[1].input;
    const int output_row = (image * axis[0].output + d) * axis[1].output;
    return {.image = image,
            .channel = channel,
            .first_row = first_row,
            .depth = depth,
            .columns = across,
            .source = (input_row * axis[2].input + across.first) * channels + channel,
            .target = (output_row * axis[2].output + w) * channels + channel};
  }

  [[nodiscard]] POOLPROOF_DEVICE int source(const Strip& strip, int row) const {
    return strip.source + row * (axis[2].input * channels);
  }

  [[nodiscard]] POOLPROOF_DEVICE int target(const Strip& strip, int row) const {
    return strip.target + row * (axis[2].output * channels);
  }
};

}  // namespace poolproof::detail::cuda_kernels
