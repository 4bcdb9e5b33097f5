#include "conformance/location.hpp"

#include <algorithm>
#include <array>
#include <string_view>

namespace poolproof::conformance::internal {
namespace {

struct AxisName {
  int axis;  ///< From the end if it is negative.
  std::string_view one;
  std::string_view size;
};

constexpr AxisName axis_names[] = {{0, "image", "N"},
                                   {1, "channel", "C"},
                                   {-3, "slice", "D"},
                                   {-2, "row", "H"},
                                   {-1, "column", "W"}};

/// A region along one axis.
struct Span {
  Index size;
  Index first;
  Index last;
};

std::string ordinal(Index position) {
  constexpr std::string_view words[] = {"the first", "the second", "the third", "the fourth"};
  return position < std::ssize(words) ? std::string(words[position]) : std::to_string(position);
}

std::string place_along(const AxisName& axis, const std::vector<Span>& spans) {
  const auto all = [&](const auto& holds) {
    return std::all_of(spans.begin(), spans.end(), holds);
  };
  const auto count = [&](const auto& holds) {
    return std::count_if(spans.begin(), spans.end(), holds);
  };
  const std::string one(axis.one);
  if (all([](Span s) { return s.size == 1; })) return {};
  if (all([](Span s) { return s.last == 0; })) return "the first " + one;
  const Span earliest = *std::min_element(spans.begin(), spans.end(),
                                          [](Span a, Span b) { return a.first < b.first; });
  std::string from = one + "s from " + ordinal(earliest.first) + " on";
  const auto starts_alike = [&](Span s) {
    return s.first == earliest.first && s.size != earliest.size;
  };
  const bool is_threshold = earliest.first > 0 && count(starts_alike) > 0;
  if (all([](Span s) { return s.first == s.size - 1; })) return "the last " + one;
  for (const Index block : {4, 8, 16, 32, 64}) {
    const bool is_tail = all([&](Span s) { return s.first >= s.size - s.size % block; });
    const bool has_blocks = count([&](Span s) { return s.size > block; }) > 0;
    if (is_tail && has_blocks &&
        !(is_threshold && all([&](Span s) { return s.first == earliest.first; }))) {
      return "the last " + std::string(axis.size) + " mod " + std::to_string(block) + " " + one +
             "s";
    }
  }
  return is_threshold ||
                 (earliest.first > 0 && all([&](Span s) { return s.first == earliest.first; }))
             ? from
             : "";
}

using Features = std::array<std::string, 5>;

std::string sides_text(const Dims& sides) {
  return shape_text(sides == Dims::repeat(sides.size(), sides[0]) ? Dims(sides[0]) : sides);
}

Features features_of(const Case& c) {
  const Recipe& r = Access::data(c).recipe;
  const std::string name = name_in("", r);
  return {name.substr(0, name.find('.')), std::string(poolproof::name(r.format.dtype)),
          r.format.layout == Layout::contiguous ? "contiguous" : "channels last",
          r.is_adaptive() ? "" : "kernel " + sides_text(r.kernel),
          r.is_adaptive() ? "" : "stride " + sides_text(r.strides)};
}

}  // namespace

Region region_of(const Shape& shape, const std::vector<std::size_t>& cells) {
  Region region{shape, shape, Dims::repeat(shape.size(), 0)};
  for (const std::size_t cell : cells) {
    auto rest = static_cast<Index>(cell);
    for (int axis = shape.size() - 1; axis >= 0; --axis) {
      region.first[axis] = std::min(region.first[axis], rest % shape[axis]);
      region.last[axis] = std::max(region.last[axis], rest % shape[axis]);
      rest /= shape[axis];
    }
  }
  return region;
}

std::string common_place(const std::vector<Region>& regions) {
  std::string text;
  for (const AxisName& axis : axis_names) {
    std::vector<Span> spans;
    for (const Region& region : regions) {
      const int a = axis.axis < 0 ? region.shape.size() + axis.axis : axis.axis;
      const bool exists = axis.axis >= 0 || a >= 2;
      spans.push_back(exists ? Span{region.shape[a], region.first[a], region.last[a]}
                             : Span{1, 0, 0});
    }
    const std::string place = place_along(axis, spans);
    if (!place.empty()) text.append(text.empty() ? "only " : ", and ").append(place);
  }
  return text;
}

std::string common_traits(const std::vector<Case>& failed, const std::vector<Case>& passed) {
  // One case alone shows nothing.
  if (failed.size() < 2) return {};
  const Features first = features_of(failed.front());
  const auto varying = [&](const std::vector<Case>& cases) {
    std::array<bool, std::tuple_size_v<Features>> varies{};
    for (const Case& c : cases) {
      const Features features = features_of(c);
      for (std::size_t i = 0; i < features.size(); ++i)
        varies[i] = varies[i] || features[i] != first[i];
    }
    return varies;
  };
  const auto in_failed = varying(failed);
  const auto in_passed = varying(passed);
  std::string text;
  for (std::size_t i = 0; i < first.size(); ++i) {
    if (!in_failed[i] && in_passed[i] && !first[i].empty())
      text.append(text.empty() ? "only in " : ", ").append(first[i]);
  }
  return text;
}

}  // namespace poolproof::conformance::internal
