// Boxes of cells, and runs of windows that differ only by a shift.
#pragma once

#include <poolproof/core/pool_plan.hpp>

namespace poolproof::cpu {

/// Cells from `first` on, along depth, height and width.
struct Box {
  Index first[3] = {};
  Index size[3] = {};

  [[nodiscard]] constexpr Index cells() const { return size[0] * size[1] * size[2]; }
};

/// Calls `visit(cell in the grid, cell in the box, cells)` for each unbroken span of a box.
template <class Visit>
void for_each_span(const Box& box, const Index (&grid)[3], const Visit& visit) {
  const Index rows = box.size[2] == grid[2] ? box.size[1] : 1;
  const Index slices = rows == grid[1] && box.size[2] == grid[2] ? box.size[0] : 1;
  const Index cells = slices * rows * box.size[2];
  Index done = 0;
  for (Index d = box.first[0]; done < box.cells(); d += slices) {
    for (Index h = box.first[1]; h < box.first[1] + box.size[1]; h += rows, done += cells) {
      visit((d * grid[1] + h) * grid[2] + box.first[2], done, cells);
    }
  }
}

/// A grid of cells, cut into boxes of at most `size`.
struct Tiling {
  Index grid[3] = {};
  Index size[3] = {};

  [[nodiscard]] constexpr Index along(int a) const { return detail::ceil_div(grid[a], size[a]); }
  [[nodiscard]] constexpr Index count() const { return along(0) * along(1) * along(2); }
  [[nodiscard]] constexpr Index box_cells() const { return size[0] * size[1] * size[2]; }

  /// Box `number`, counted row-major.
  [[nodiscard]] constexpr Box box(Index number) const {
    Box result;
    for (int a = 2; a >= 0; --a) {
      result.first[a] = number % along(a) * size[a];
      result.size[a] = detail::min(size[a], grid[a] - result.first[a]);
      number /= along(a);
    }
    return result;
  }
};

/// `length` adjacent outputs whose windows are `window`, moved on by `shift` each time.
struct Run {
  Window window;
  Index length = 1;
  Index shift = 0;
};

/// An adaptive axis whose outputs divide its inputs slides; any other axis is returned as it is.
constexpr detail::PoolAxis as_sliding(const detail::PoolAxis& axis) {
  if (!axis.adaptive || axis.input == 0 || axis.input % axis.output != 0) return axis;
  const Index kernel = axis.input / axis.output;
  return {.input = axis.input, .output = axis.output, .kernel = kernel, .stride = kernel};
}

/// The run that starts at output `i` and ends before `end`. Only whole windows form longer runs.
constexpr Run run_at(const detail::PoolAxis& axis, Index i, Index end) {
  const Window window = axis.window(i);
  if (axis.adaptive || window.count != axis.kernel || window.first != axis.start(i))
    return {window};
  const Index room = detail::min(axis.input, axis.limit) - window.first - axis.extent();
  return {window, detail::min(room / axis.stride + 1, end - i), axis.stride};
}

}  // namespace poolproof::cpu
