// From the outcome in each cell of a grid to the condition in words, and to sizes worth trying.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <poolproof/analysis/size_classes.hpp>
#include <poolproof/analysis/size_phrases.hpp>
#include <poolproof/cause.hpp>

namespace poolproof::detail {

/// How two sides compare at every shape of one cell.
struct CellOutcome {
  bool accepted = false;  ///< By the expected side. If not, there is nothing to compare.
  Verdict verdict = Verdict::identical;
  Cause cause = Cause::none;

  [[nodiscard]] constexpr bool differs() const { return accepted && is_finding(verdict); }
  [[nodiscard]] constexpr bool agrees() const { return accepted && !is_finding(verdict); }
};

/// Covers the cells that differ with boxes, each a set of groups per axis, and words each box.
class ConditionWriter {
 public:
  /// `names` has one letter per axis.
  ConditionWriter(const SizeGrid& grid, const std::vector<CellOutcome>& outcomes,
                  std::string_view names)
      : grid_(grid), outcomes_(outcomes), names_(names), accepted_(grid.rank()) {
    for (std::size_t a = 0; a < grid.rank(); ++a) {
      std::vector<bool> seen(grid.groups(a));
      for (std::size_t cell = 0; cell < grid.cells(); ++cell) {
        if (outcomes[cell].accepted) seen[grid.group_of(cell, a)] = true;
      }
      for (std::size_t group = 0; group < seen.size(); ++group) {
        if (seen[group]) accepted_[a].push_back(group);
      }
    }
  }

  [[nodiscard]] std::string text() const {
    bool differs = false;
    bool agrees = false;
    bool certain = false;
    for (const CellOutcome outcome : outcomes_) {
      differs = differs || outcome.differs();
      agrees = agrees || outcome.agrees();
      certain = certain || (outcome.differs() && outcome.verdict != Verdict::unknown);
    }
    if (!differs) return "the same at every size";
    std::string text = certain ? "differs" : "may differ";
    if (!agrees) return text + " at every size";
    const std::vector<std::string> all = clauses();
    for (std::size_t i = 0; i < all.size() && i < most_clauses; ++i) {
      text.append(i == 0 ? " when " : ", or when ").append(all[i]);
    }
    return all.size() > most_clauses ? text + ", among other sizes" : text;
  }

 private:
  using Box = std::vector<std::vector<std::size_t>>;

  static constexpr std::size_t most_clauses = 8;

  /// Whether `predicate` holds for every cell of the box.
  template <class Predicate>
  [[nodiscard]] bool all_cells(const Box& box, const Predicate& predicate, std::size_t a = 0,
                               std::size_t cell = 0) const {
    if (a == box.size()) return predicate(cell);
    return std::all_of(box[a].begin(), box[a].end(), [&](std::size_t group) {
      return all_cells(box, predicate, a + 1, cell + group * grid_.stride(a));
    });
  }

  [[nodiscard]] bool never_agrees(const Box& box) const {
    return all_cells(box, [&](std::size_t cell) { return !outcomes_[cell].agrees(); });
  }

  /// A largest box around `seed` with no cell that agrees. Whole axes come first: they need no
  /// words.
  [[nodiscard]] Box box_around(std::size_t seed) const {
    Box box;
    for (std::size_t a = 0; a < grid_.rank(); ++a) box.push_back({grid_.group_of(seed, a)});
    for (std::size_t a = grid_.rank(); a-- > 0;) {
      box[a] = accepted_[a];
      if (!never_agrees(box)) box[a] = {grid_.group_of(seed, a)};
    }
    for (std::size_t a = 0; a < grid_.rank(); ++a) {
      if (box[a].size() == accepted_[a].size()) continue;
      std::vector<std::size_t> kept;
      for (const std::size_t group : accepted_[a]) {
        box[a] = {group};
        if (never_agrees(box)) kept.push_back(group);
      }
      box[a] = kept;
    }
    return box;
  }

  /// The box as alternatives, each of which joins one phrase per axis with "and".
  [[nodiscard]] std::vector<std::string> clauses_of(const Box& box) const {
    std::vector<std::string> clauses = {""};
    for (std::size_t a = 0; a < box.size(); ++a) {
      if (box[a].size() == accepted_[a].size()) continue;
      std::vector<Member> members(grid_.groups(a), Member::either);
      for (const std::size_t group : accepted_[a]) members[group] = Member::no;
      for (const std::size_t group : box[a]) members[group] = Member::yes;
      std::vector<std::string> longer;
      for (const std::string& phrase :
           AxisPhrases(grid_.axis(a), members, names_[a]).alternatives()) {
        for (std::size_t i = 0; i < clauses.size() && longer.size() <= most_clauses; ++i) {
          longer.push_back(clauses[i]);
          longer.back().append(clauses[i].empty() ? "" : " and ").append(phrase);
        }
      }
      clauses = std::move(longer);
    }
    return clauses;
  }

  /// The axes that a clause names, as a key to sort clauses by.
  [[nodiscard]] std::vector<std::size_t> axes_in(const std::string& clause) const {
    std::vector<std::size_t> axes;
    for (std::size_t a = 0; a < names_.size(); ++a) {
      if (clause.find(names_[a]) != std::string::npos) axes.push_back(a);
    }
    return axes;
  }

  /// Stops once there are more than `most_clauses`. Large sizes go first, as the general case.
  [[nodiscard]] std::vector<std::string> clauses() const {
    std::vector<std::string> all;
    std::vector<bool> covered(grid_.cells());
    for (std::size_t seed = grid_.cells(); seed-- > 0 && all.size() <= most_clauses;) {
      if (covered[seed] || !outcomes_[seed].differs()) continue;
      const Box box = box_around(seed);
      static_cast<void>(all_cells(box, [&](std::size_t cell) {
        covered[cell] = true;
        return true;
      }));
      for (const std::string& clause : clauses_of(box)) {
        if (std::find(all.begin(), all.end(), clause) != all.end()) continue;
        const auto later_axis = [&](const std::string& other) {
          return axes_in(other) > axes_in(clause);
        };
        all.insert(std::find_if(all.begin(), all.end(), later_axis), clause);
      }
    }
    return all;
  }

  const SizeGrid& grid_;
  const std::vector<CellOutcome>& outcomes_;
  std::string_view names_;
  Box accepted_;  ///< Per axis, the groups that occur in an accepted shape.
};

/// Accepted sizes of axis `a`, most telling first: one for each way in which the axis bears on the
/// outcome, then the first few of each periodic stretch.
inline std::vector<Index> telling_sizes(const SizeGrid& grid,
                                        const std::vector<CellOutcome>& outcomes, std::size_t a) {
  std::vector<std::uint64_t> digests(grid.groups(a));
  std::vector<bool> accepted(grid.groups(a));
  for (std::size_t cell = 0; cell < grid.cells(); ++cell) {
    const CellOutcome outcome = outcomes[cell];
    const std::size_t group = grid.group_of(cell, a);
    const auto code = static_cast<std::uint64_t>(outcome.cause) * 8 +
                      static_cast<std::uint64_t>(outcome.verdict) + (outcome.accepted ? 1 : 0);
    digests[group] = digests[group] * 1'000'003 + code;
    if (outcome.accepted) accepted[group] = true;
  }
  const AxisClasses& axis = grid.axis(a);
  std::vector<Index> sizes;
  std::map<std::uint64_t, bool> seen;
  for (std::size_t group = 0; group < digests.size(); ++group) {
    if (accepted[group] && seen.try_emplace(digests[group]).second) {
      sizes.push_back(axis.smallest[group]);
    }
  }
  for (const SizeClass& periodic : axis.classes) {
    const bool early = periodic.last > periodic.first && periodic.first < periodic.zone + 4;
    if (early && accepted[periodic.group]) sizes.push_back(periodic.first);
  }
  return sizes;
}

}  // namespace poolproof::detail
