// One axis of a range of shapes, cut into finitely many classes of sizes that behave alike.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <numeric>
#include <vector>

#include <poolproof/core/integer.hpp>
#include <poolproof/result.hpp>

namespace poolproof::detail {

/// The most classes on one axis, and the most comparisons of ordinary cost for one question.
inline constexpr Index max_size_cases = Index{1} << 18;

/// The sizes from `first` to `last`, both included.
struct SizeSpan {
  Index first = 0;
  Index last = 0;
};

/// How the rules depend on one axis. Sizes n and n + period behave alike unless a size from one to
/// the other is irregular.
struct SizePattern {
  Index period = 1;
  std::vector<SizeSpan> irregular{};
  /// If set, classes whose smallest sizes have equal keys behave alike too.
  std::function<Index(Index)> key{};
};

/// The least common multiple, or `max_extent` if it is larger than that.
inline Index common_period(Index a, Index b) {
  const Index factor = b / std::gcd(a, b);
  return product_fits(a, factor) ? a * factor : max_extent;
}

/// The sizes first, first + period, ..., last.
struct SizeClass {
  Index first = 0;
  Index last = 0;
  Index zone = 0;         ///< Where the stretch starts that this class shares with its neighbours.
  std::size_t group = 0;  ///< Classes of one group behave alike.
};

struct AxisClasses {
  Index period = 1;
  std::vector<SizeClass> classes{};  ///< Ordered by `first`.
  std::vector<Index> smallest{};     ///< The smallest size of each group, in rising order.
};

/// The longest stretch from `first` to at most `last` that is regular, or else `first` alone.
inline SizeSpan zone_from(Index first, Index last, const SizePattern& pattern) {
  for (const SizeSpan span : pattern.irregular) {
    if (span.last >= first) last = min(last, max(span.first - 1, first));
  }
  return {first, last};
}

inline Result<AxisClasses> classify(int axis, SizeSpan sizes, const SizePattern& pattern) {
  AxisClasses result{.period = pattern.period};
  std::map<Index, std::size_t> groups;
  for (Index next = sizes.first; next <= sizes.last;) {
    const SizeSpan zone = zone_from(next, sizes.last, pattern);
    const Index count = min(pattern.period, zone.last - zone.first + 1);
    if (static_cast<Index>(result.classes.size()) + count > max_size_cases) {
      return unsupported({"input", axis}, " runs from ", sizes.first, " to ", sizes.last,
                         ", of which more than ", max_size_cases,
                         " sizes may each behave differently; ask about a narrower range");
    }
    for (Index first = zone.first; first < zone.first + count; ++first) {
      std::size_t group = result.smallest.size();
      if (pattern.key) group = groups.try_emplace(pattern.key(first), group).first->second;
      if (group == result.smallest.size()) result.smallest.push_back(first);
      const Index last = zone.last - (zone.last - first) % pattern.period;
      result.classes.push_back({first, last, zone.first, group});
    }
    next = zone.last + 1;
  }
  return result;
}

/// Every combination of one group per axis. Cells are numbered in the lexicographic order of their
/// smallest shapes.
class SizeGrid {
 public:
  /// Requires that the number of cells stays small enough to count.
  void add_axis(AxisClasses axis) {
    for (std::size_t& stride : strides_) stride *= axis.smallest.size();
    cells_ *= axis.smallest.size();
    strides_.push_back(1);
    axes_.push_back(std::move(axis));
  }

  [[nodiscard]] std::size_t rank() const { return axes_.size(); }
  [[nodiscard]] std::size_t cells() const { return cells_; }
  [[nodiscard]] const AxisClasses& axis(std::size_t a) const { return axes_[a]; }
  [[nodiscard]] std::size_t groups(std::size_t a) const { return axes_[a].smallest.size(); }

  /// How far apart two cells are that differ by one group along axis `a`.
  [[nodiscard]] std::size_t stride(std::size_t a) const { return strides_[a]; }

  [[nodiscard]] std::size_t group_of(std::size_t cell, std::size_t a) const {
    return cell / strides_[a] % groups(a);
  }

  [[nodiscard]] Shape smallest_shape(std::size_t cell) const {
    Shape shape;
    for (std::size_t a = 0; a < rank(); ++a) shape.push_back(axes_[a].smallest[group_of(cell, a)]);
    return shape;
  }

  /// Shapes that give each axis in turn the first and the last size of each of its classes, all in
  /// cells that are `accepted`.
  [[nodiscard]] std::vector<Shape> class_ends(const std::vector<bool>& accepted) const {
    std::vector<Shape> shapes;
    for (std::size_t a = 0; a < rank(); ++a) {
      std::vector<std::size_t> homes(groups(a), cells_);
      for (std::size_t cell = cells_; cell-- > 0;) {
        if (accepted[cell]) homes[group_of(cell, a)] = cell;
      }
      for (const SizeClass& sizes : axes_[a].classes) {
        if (homes[sizes.group] == cells_) continue;
        Shape shape = smallest_shape(homes[sizes.group]);
        shape[static_cast<int>(a)] = sizes.first;
        shapes.push_back(shape);
        shape[static_cast<int>(a)] = sizes.last;
        if (sizes.last > sizes.first) shapes.push_back(shape);
      }
    }
    return shapes;
  }

 private:
  std::vector<AxisClasses> axes_;
  std::vector<std::size_t> strides_;
  std::size_t cells_ = 1;
};

}  // namespace poolproof::detail
