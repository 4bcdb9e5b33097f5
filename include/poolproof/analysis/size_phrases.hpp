// A set of sizes along one axis, in words.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <poolproof/analysis/size_classes.hpp>

namespace poolproof::detail {

/// Whether a group of sizes belongs to a set. `either` is for sizes that the layer does not accept.
enum class Member : std::uint8_t { no, yes, either };

/// For each remainder that occurs, whether its sizes belong to the set.
using Remainders = std::map<Index, bool>;

/// "1, 3 to 7 or 9". Requires spans that do not overlap.
inline std::string list_text(const std::vector<SizeSpan>& unordered) {
  std::map<Index, Index> last_of;
  for (const SizeSpan span : unordered) last_of[span.first] = span.last;
  std::vector<std::string> items;
  for (auto at = last_of.begin(); at != last_of.end();) {
    const Index first = at->first;
    Index last = at->second;
    for (++at; at != last_of.end() && at->first == last + 1; ++at) last = at->second;
    items.push_back(std::to_string(first));
    if (last == first + 1) items.push_back(std::to_string(last));
    if (last > first + 1) items.back().append(" to ").append(std::to_string(last));
  }
  std::string text;
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (i > 0) text += i + 1 == items.size() ? " or " : ", ";
    text += items[i];
  }
  return text;
}

/// The same set by a divisor of the period, if that can express it.
inline std::optional<Remainders> reduced(const Remainders& remainders, Index modulus) {
  Remainders result;
  for (const auto& [remainder, member] : remainders) {
    if (result.try_emplace(remainder % modulus, member).first->second != member) return {};
  }
  return result;
}

/// Puts the sizes of some groups into words, as alternatives such as "H mod 4 is not 0".
///
/// From the largest sizes down, it gathers runs of classes within which the remainder alone
/// decides.
class AxisPhrases {
 public:
  AxisPhrases(const AxisClasses& axis, const std::vector<Member>& members, char name)
      : axis_(axis), members_(members), name_(1, name) {}

  [[nodiscard]] std::vector<std::string> alternatives() && {
    for (std::size_t end = axis_.classes.size(); end > 0;) {
      Remainders remainders;
      const std::size_t begin = gather_run(end, remainders);
      describe_run(begin, end, remainders);
      end = begin;
    }
    if (!listed_.empty()) phrases_.push_back(name_ + " is " + list_text(listed_));
    return std::move(phrases_);
  }

 private:
  /// A run with no more members than this is listed size by size.
  static constexpr Index few = 3;

  [[nodiscard]] Member member(std::size_t c) const { return members_[axis_.classes[c].group]; }
  [[nodiscard]] Index remainder(std::size_t c) const {
    return axis_.classes[c].first % axis_.period;
  }

  /// Takes whole zones below class `end` while they agree, and returns the lowest class taken.
  std::size_t gather_run(std::size_t end, Remainders& remainders) const {
    while (end > 0) {
      std::size_t begin = end - 1;
      while (begin > 0 && axis_.classes[begin - 1].zone == axis_.classes[begin].zone) --begin;
      for (std::size_t c = begin; c < end; ++c) {
        const auto known = remainders.find(remainder(c));
        if (member(c) == Member::either || known == remainders.end()) continue;
        if (known->second != (member(c) == Member::yes)) return end;
      }
      for (std::size_t c = begin; c < end; ++c) {
        if (member(c) != Member::either) remainders[remainder(c)] = member(c) == Member::yes;
      }
      end = begin;
    }
    return 0;
  }

  /// Reduces `remainders` to the smallest modulus that expresses them, and returns it.
  Index reduce(Remainders& remainders) const {
    constexpr Index largest_tried = 1024;
    for (Index modulus = 1; modulus < min(axis_.period, largest_tried); ++modulus) {
      if (axis_.period % modulus != 0) continue;
      if (std::optional<Remainders> fewer = reduced(remainders, modulus)) {
        remainders = std::move(*fewer);
        return modulus;
      }
    }
    return axis_.period;
  }

  /// "H mod 4 is 1 or 2", or nothing if every remainder belongs.
  [[nodiscard]] std::string remainder_text(const Remainders& remainders, Index modulus) const {
    std::vector<SizeSpan> inside;
    std::vector<SizeSpan> outside;
    for (const auto& [value, belongs] : remainders) {
      (belongs ? inside : outside).push_back({value, value});
    }
    if (outside.empty()) return {};
    const bool all_but_one = static_cast<Index>(inside.size()) == modulus - 1 && modulus > 2;
    return name_ + " mod " + std::to_string(modulus) + (all_but_one ? " is not " : " is ") +
           list_text(all_but_one ? outside : inside);
  }

  void describe_run(std::size_t begin, std::size_t end, Remainders& remainders) {
    SizeSpan hull{max_extent, 0};
    Index count = 0;
    for (std::size_t c = begin; c < end; ++c) {
      if (member(c) != Member::yes) continue;
      const SizeClass& sizes = axis_.classes[c];
      hull = {min(hull.first, sizes.first), max(hull.last, sizes.last)};
      count += (sizes.last - sizes.first) / axis_.period + 1;
    }
    if (count <= few) return list_run(begin, end);

    const Index modulus = reduce(remainders);
    // A bound is needed only where the remainder would let in a size that does not belong.
    const auto lets_in = [&](std::size_t from, std::size_t to) {
      for (std::size_t c = from; c < to; ++c) {
        const auto known = remainders.find(remainder(c) % modulus);
        if (member(c) == Member::no && known != remainders.end() && known->second) return true;
      }
      return false;
    };
    const bool from = lets_in(0, begin);
    const bool to = lets_in(end, axis_.classes.size());
    std::string text = remainder_text(remainders, modulus);
    if (text.empty() && from && to) return listed_.push_back(hull);
    if (from || to) text += (text.empty() ? "" : " and ") + name_ + " is ";
    if (from && to) text += list_text({hull});
    if (from && !to) text.append("at least ").append(std::to_string(hull.first));
    if (to && !from) text.append("at most ").append(std::to_string(hull.last));
    phrases_.push_back(text);
  }

  void list_run(std::size_t begin, std::size_t end) {
    for (std::size_t c = begin; c < end; ++c) {
      const SizeClass& sizes = axis_.classes[c];
      for (Index n = sizes.first; member(c) == Member::yes && n <= sizes.last; n += axis_.period) {
        listed_.push_back({n, n});
      }
    }
  }

  const AxisClasses& axis_;
  const std::vector<Member>& members_;
  std::string name_;
  std::vector<std::string> phrases_;
  std::vector<SizeSpan> listed_;
};

}  // namespace poolproof::detail
