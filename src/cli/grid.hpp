// A plane of a tensor as lines of text.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include <poolproof/view.hpp>

namespace poolproof::cli {

/// A rectangle of cells, row by row, within a tensor.
struct Plane {
  ConstView values;
  Index offset = 0;
  Index rows = 0;
  Index columns = 0;
};

/// Stands for a run of rows or columns that is left out.
inline constexpr Index gap = -1;

/// At most `most` of the positions [0, count): the first, the last and those around `focus`.
[[nodiscard]] std::vector<Index> shown_positions(Index count, Index most, Index focus);

/// Lines of one width, colour aside.
struct Block {
  std::vector<std::string> lines;
  std::size_t width = 0;
};

/// Those of `rows` and `columns` that the plane has, under `title` if there is one. A cell for
/// which `marked` is true gets an asterisk.
[[nodiscard]] Block grid(const std::string& title, const Plane& plane,
                         const std::vector<Index>& rows, const std::vector<Index>& columns,
                         const std::function<bool(Index row, Index column)>& marked = {});

/// The blocks next to each other, or one below the other where that is too wide.
[[nodiscard]] std::string side_by_side(const std::vector<Block>& blocks, std::size_t indent);

}  // namespace poolproof::cli
