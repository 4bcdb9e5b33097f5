#include "atlas/atlas.hpp"

#include <algorithm>
#include <cstddef>
#include <numeric>
#include <set>
#include <string>
#include <vector>

#include <poolproof/conformance.hpp>
#include <poolproof/targets.hpp>
#include <poolproof/text.hpp>

#include "analysis/known_divergences.hpp"
#include "atlas/wording.hpp"
#include "support/catch.hpp"
#include "support/files.hpp"

namespace {

using namespace poolproof;

const atlas::Atlas& swept() {
  static const atlas::Atlas once = atlas::sweep();
  return once;
}

const atlas::Reach* find_reach(Cause cause, Framework baseline, const Target& target) {
  const auto same_release = [&](const Target& known) {
    return known.framework() == target.framework() &&
           detail::names(target.version(), known.version());
  };
  const std::vector<Target>& targets = swept().targets;
  const auto column = static_cast<std::size_t>(
      std::find_if(targets.begin(), targets.end(), same_release) - targets.begin());
  REQUIRE(column < targets.size());
  const atlas::Divergence* divergence = swept().find(cause);
  if (divergence == nullptr) return nullptr;
  for (const atlas::Reach& reach : divergence->reaches) {
    if (reach.baseline == baseline && reach.target == column) return &reach;
  }
  return nullptr;
}

std::size_t occurrences(const std::string& text, const std::string& part) {
  std::size_t count = 0;
  for (auto at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

/// Whether the atlas says that `cause` hits `target`, at its opset and optimiser setting.
bool lists(Cause cause, Framework baseline, const Target& target) {
  const atlas::Reach* reach = find_reach(cause, baseline, target);
  if (reach == nullptr) return false;
  const atlas::Opsets opsets = target.optimize() ? reach->opsets : reach->unoptimized_opsets;
  return opsets[static_cast<std::size_t>(target.opset())];
}

TEST_CASE("the sweep finds each known divergence, and not where it is known to be absent") {
  for (const testing::KnownDivergence& known : testing::known_divergences()) {
    const Target expected = known.baseline.value_or(own_target(known.layer, known.target.opset()));
    CAPTURE(to_string(known.layer), to_string(known.input), to_string(known.target),
            known.target.opset(), known.cause);
    const Result<Comparison> found = compare(known.layer, known.input, expected, known.target);
    REQUIRE(found.ok());
    CHECK(found->verdict() == known.verdict);
    CHECK(found->cause() == known.cause);
    CHECK(lists(known.cause, expected.framework(), known.target));
    if (known.spared) CHECK(!lists(known.cause, expected.framework(), *known.spared));
  }
}

/// The causes by which some target differs from `claim` on a case that the suite has for it.
void add_causes_in_suite(const Target& claim, std::set<Cause>& causes) {
  const std::vector<Target> targets = every_target(claim.opset());
  const std::vector<conformance::Case> cases = conformance::cases(claim).value();
  for (const conformance::Case& c : cases) {
    for (const Target& target : targets) {
      const auto found = compare(c.layer(), c.input().shape(), claim, target, c.format());
      if (found) causes.insert(found->cause());
    }
  }
}

TEST_CASE("the conformance suite has a case for every cause in the atlas") {
  // Each cause is looked for under the convention that its smallest example is held against.
  std::vector<Target> claims;
  std::set<Cause> reached;
  for (const atlas::Divergence& divergence : swept().divergences) {
    // Suite version 1 is fixed, and has none of these.
    const Operation operation = divergence.example.layer.operation();
    if (operation == Operation::lp_pool || operation == Operation::max_unpool ||
        divergence.example.layer.is_quantized() || divergence.cause == Cause::window_too_large ||
        divergence.cause == Cause::ceil_mode_always)
      continue;
    const Target claim = divergence.example.expected.with_opset(divergence.example.actual.opset());
    if (std::find(claims.begin(), claims.end(), claim) == claims.end()) {
      claims.push_back(claim);
      add_causes_in_suite(claim, reached);
    }
    CAPTURE(divergence.cause, to_string(divergence.example.layer), to_string(claim));
    CHECK(reached.contains(divergence.cause));
  }
}

TEST_CASE("the sweep tells what only the optimiser brings") {
  const atlas::Reach* reach =
      find_reach(Cause::whole_kernel_divisor, Framework::torch, Target::onnxruntime({1, 26, 0}));
  REQUIRE(reach != nullptr);
  CHECK(atlas::opsets_text(reach->opsets, reach->loaded) == "≥ 10");
  CHECK(atlas::opsets_text(reach->unoptimized_opsets, reach->loaded) == "10–18");
}

TEST_CASE("the sweep meets every cause but those that need two different layers") {
  const std::set<Cause> exempt = {Cause::none, Cause::adaptive_windows, Cause::other_windows,
                                  Cause::other_divisor};
  for (const Cause cause : all_causes) {
    CAPTURE(cause);
    CHECK(exempt.contains(cause) == (swept().find(cause) == nullptr));
  }
}

TEST_CASE("each cause has a title, a condition, a remedy, an example and counts that add up") {
  for (const atlas::Divergence& divergence : swept().divergences) {
    CAPTURE(divergence.cause);
    CHECK(!atlas::note(divergence.cause).condition.empty());
    CHECK(!atlas::note(divergence.cause).remedy.empty());
    CHECK(divergence.example.comparison.cause() == divergence.cause);
    CHECK(divergence.cases <= swept().cases);
    Index total = 0;
    for (const atlas::Reach& reach : divergence.reaches) {
      CHECK(reach.cases <= divergence.cases);
      CHECK(reach.opsets[static_cast<std::size_t>(reach.example.actual.opset())]);
      total += reach.cases;
    }
    CHECK(total >= divergence.cases);
  }
}

TEST_CASE("sweeping at every opset finds no more than sweeping at the usual ones", "[.slow]") {
  std::vector<int> opsets(newest_opset);
  std::iota(opsets.begin(), opsets.end(), 1);
  for (const atlas::Divergence& divergence : atlas::sweep({opsets}).divergences) {
    for (const atlas::Reach& reach : divergence.reaches) {
      CAPTURE(divergence.cause, name(reach.baseline), to_string(reach.example.actual));
      const atlas::Reach* usual =
          find_reach(divergence.cause, reach.baseline, reach.example.actual);
      REQUIRE(usual != nullptr);
      CHECK(usual->opsets.to_string() == reach.opsets.to_string());
      CHECK(usual->unoptimized_opsets.to_string() == reach.unoptimized_opsets.to_string());
    }
  }
}

TEST_CASE("docs/divergences.md is current") {
  INFO("Regenerate it with: scripts/poolproof atlas --out docs/divergences.md");
  const Result<std::string> stored = support::read_file(POOLPROOF_DIVERGENCES, 1 << 20);
  REQUIRE(stored.ok());
  const bool current = *stored == atlas::to_markdown(swept());
  CHECK(current);
}

TEST_CASE("the page is self-contained, with a picture per cause and a cell per target hit") {
  const std::string page = atlas::to_html(swept());
  for (const char* outside : {"http:", "https:", "src=", "<link", "url(", "@import"}) {
    CAPTURE(outside);
    CHECK(occurrences(page, outside) == 0);
  }
  std::size_t reaches = 0;
  for (const atlas::Divergence& divergence : swept().divergences) {
    reaches += divergence.reaches.size();
    CHECK(occurrences(page, "<article id='" + std::string(name(divergence.cause)) + "'") == 1);
  }
  CHECK(occurrences(page, "<svg ") == swept().divergences.size());
  CHECK(occurrences(page, "<a class='hit ") == reaches);
  for (const std::string tag : {"div", "table", "tr", "td", "code", "svg", "text", "article"}) {
    CAPTURE(tag);
    CHECK(occurrences(page, "<" + tag + ">") + occurrences(page, "<" + tag + " ") ==
          occurrences(page, "</" + tag + ">"));
  }
}

}  // namespace
