#include "conformance/findings.hpp"

#include <algorithm>
#include <utility>

#include <poolproof/core/float_state.hpp>

#include "conformance/shrink.hpp"

namespace poolproof::conformance::internal {
namespace {

/// How well one explanation fits a run.
struct Vote {
  Suspect suspect = undiagnosed;
  Index fits = 0;
  bool doubtful = true;  ///< The kernel passes more cases that it would fail than it explains.

  /// A vague explanation counts half.
  [[nodiscard]] std::pair<bool, Index> weight() const {
    return {!doubtful, suspect.vague ? fits : 2 * fits};
  }
};

/// Several explanations often fit one small case by chance, so the run as a whole decides: the one
/// that fits the most cases wins, and the more exact one wins a tie.
Vote most_likely(const std::vector<Assessment>& assessments, const std::vector<Grade>& grades,
                 const std::vector<std::size_t>& unexplained) {
  std::vector<Vote> votes;
  for (const std::size_t i : unexplained) {
    for (const Suspect& suspect : assessments[i].suspects.fitting) {
      auto entry = std::find_if(votes.begin(), votes.end(),
                                [&](const Vote& vote) { return vote.suspect == suspect; });
      if (entry == votes.end()) entry = votes.insert(entry, {suspect});
      ++entry->fits;
    }
  }
  if (votes.empty()) return {.doubtful = false};
  Vote best;
  for (Vote& vote : votes) {
    vote.doubtful =
        vote.fits < std::count_if(
                        grades.begin(), grades.end(),
                        [&](const Grade& g) {
                          return g.outcome() == Outcome::passed &&
                                 speaks_against(Access::data(g.test_case()), vote.suspect);
                        });
    if (vote.weight() > best.weight()) best = vote;
  }
  return best;
}

/// The cases that one explanation accounts for.
struct Cluster {
  Vote vote;
  std::vector<std::size_t> members;
};

/// Diagnoses the grades that have `outcome`. The most frequent come first.
std::vector<Cluster> clusters_of(Outcome outcome, const std::vector<Assessment>& assessments,
                                 std::vector<Grade>& grades) {
  const detail::DefaultFloatState state;
  std::vector<std::size_t> unexplained;
  for (std::size_t i = 0; i < grades.size(); ++i) {
    if (grades[i].outcome() == outcome) unexplained.push_back(i);
  }
  std::vector<Cluster> clusters;
  while (!unexplained.empty()) {
    Cluster cluster{most_likely(assessments, grades, unexplained), {}};
    const Suspect& suspect = cluster.vote.suspect;
    std::erase_if(unexplained, [&](std::size_t i) {
      if (suspect != undiagnosed && !assessments[i].suspects.include(suspect)) return false;
      Access::set_diagnosis(grades[i], suspect.name);
      cluster.members.push_back(i);
      return true;
    });
    const auto later = std::find_if(clusters.begin(), clusters.end(), [&](const Cluster& other) {
      return other.members.size() < cluster.members.size();
    });
    clusters.insert(later, cluster);
  }
  return clusters;
}

/// Whether a smaller case fails as the cluster's do. One without a cause may fit any by chance, but
/// for those that explain more of the run.
bool belongs_to(const Cluster& cluster, const std::vector<Cluster>& all, const Suspects& suspects) {
  const Suspect& own = cluster.vote.suspect;
  if (own != undiagnosed) return suspects.include(own);
  return !suspects.include(did_not_run) &&
         std::none_of(all.data(), &cluster,
                      [&](const Cluster& other) { return suspects.include(other.vote.suspect); });
}

std::string where(const std::vector<Region>& regions, const std::vector<Case>& failed,
                  const std::vector<Grade>& grades) {
  std::vector<Case> passed;
  for (const Grade& grade : grades) {
    if (grade.outcome() == Outcome::passed) passed.push_back(grade.test_case());
  }
  const std::string place = common_place(regions);
  const std::string traits = common_traits(failed, passed);
  return place.empty() || traits.empty() ? place + traits : place + "; " + traits;
}

Finding finding_of(const Cluster& cluster, const std::vector<Cluster>& all,
                   const std::vector<Assessment>& assessments, const std::vector<Grade>& grades,
                   const Retrial& retrial) {
  const Suspect& suspect = cluster.vote.suspect;
  const std::size_t smallest = *std::min_element(
      cluster.members.begin(), cluster.members.end(),
      [&](auto a, auto b) { return is_smaller(grades[a].test_case(), grades[b].test_case()); });
  std::vector<Region> regions;
  std::vector<Case> failed;
  for (const std::size_t i : cluster.members) {
    failed.push_back(grades[i].test_case());
    if (const std::optional<Region>& region = assessments[i].region) regions.push_back(*region);
  }
  const bool has_places = regions.size() == cluster.members.size();
  Grade shrunk = grades[smallest];
  if (retrial) {
    shrink(shrunk.test_case(), [&](const Case& smaller) {
      const std::optional<Assessment> found = retrial(smaller);
      if (!found || found->outcome != Outcome::failed || !belongs_to(cluster, all, found->suspects))
        return false;
      if (found->region) regions.push_back(*found->region);
      shrunk = found->grade(failed.emplace_back(Access::transient(smaller)));
      Access::set_diagnosis(shrunk, suspect.name);
      return true;
    });
  }
  if (!has_places) regions.clear();
  std::string summary(cluster.vote.doubtful ? "in a few cases, " : "");
  summary.append(suspect.description).append(attribution(assessments[smallest].suspects, suspect));
  const bool is_exact = suspect != undiagnosed && suspect != did_not_run && !suspect.vague;
  return Access::make_finding(grades[smallest], std::ssize(cluster.members), summary, shrunk,
                              is_exact ? "" : where(regions, failed, grades));
}

}  // namespace

std::vector<Finding> find(const std::vector<Assessment>& assessments, std::vector<Grade>& grades,
                          const Retrial& retrial) {
  std::vector<Finding> findings;
  for (const Outcome outcome : {Outcome::failed, Outcome::open}) {
    const std::vector<Cluster> clusters = clusters_of(outcome, assessments, grades);
    for (const Cluster& cluster : clusters) {
      findings.push_back(finding_of(cluster, clusters, assessments, grades,
                                    outcome == Outcome::failed ? retrial : Retrial()));
    }
  }
  return findings;
}

}  // namespace poolproof::conformance::internal
