// Where a tensor's elements lie, for the reference kernels.
#pragma once

#include <poolproof/format.hpp>

namespace poolproof::detail::reference_kernels {

/// An element's coordinates: batch, channel, depth, height, width.
struct Position {
  Index n = 0;
  Index c = 0;
  Index d = 0;
  Index h = 0;
  Index w = 0;
};

/// The sizes of a tensor, and where each of its elements lies.
struct Grid {
  Position size;
  Layout layout = Layout::contiguous;

  [[nodiscard, gnu::always_inline]] Index offset(const Position& at) const {
    const Index cell = (at.d * size.h + at.h) * size.w + at.w;
    const Index cells = size.d * size.h * size.w;
    if (layout == Layout::channels_last) return (at.n * cells + cell) * size.c + at.c;
    return (at.n * size.c + at.c) * cells + cell;
  }

  template <class Function>
  void for_each(const Function& function) const {
    if (size.n == 0 || size.c == 0 || size.d == 0 || size.h == 0 || size.w == 0) return;
    Position at;
    for (at.n = 0; at.n < size.n; ++at.n) {
      for (at.c = 0; at.c < size.c; ++at.c) {
        for (at.d = 0; at.d < size.d; ++at.d) {
          for (at.h = 0; at.h < size.h; ++at.h) {
            for (at.w = 0; at.w < size.w; ++at.w) function(at);
          }
        }
      }
    }
  }
};

template <class AnyPlan>
Grid input_grid(const AnyPlan& p, Index channels) {
  return {{p.batch, channels, p.axis[0].input, p.axis[1].input, p.axis[2].input}, p.format.layout};
}

template <class AnyPlan>
Grid output_grid(const AnyPlan& p, Index channels) {
  return {{p.batch, channels, p.axis[0].output, p.axis[1].output, p.axis[2].output},
          p.format.layout};
}

}  // namespace poolproof::detail::reference_kernels
