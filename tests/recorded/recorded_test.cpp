// The library against answers recorded from the real frameworks.
#include <algorithm>
#include <set>
#include <string>
#include <vector>

#include <poolproof/targets.hpp>

#include "grade.hpp"
#include "kept.hpp"
#include "support/catch.hpp"

using namespace poolproof;
using namespace poolproof::recorded;

namespace {

bool is_recorded(const Suite& recorded, const Target& target) {
  for (const Recording& recording : recorded.recordings) {
    if (recording.target == target) return true;
  }
  return false;
}

}  // namespace

TEST_CASE("the reference and the tuned kernels give every recorded answer") {
  const std::string name =
      GENERATE("random", "corners", "reports", "lp-unpool", "quantized", "valid");
  for (const Recording& recording : suite(name).recordings) {
    const Grade result = grade(suite(name), recording, {Backend::reference, Backend::cpu});
    CAPTURE(name, recording.name);
    CHECK(first_mismatches(result) == "none");
    // A library that promised less would have fewer mismatches too.
    if (runtime_info(recording.target).kind != RuntimeKind::implementation) continue;
    const bool is_torch = recording.dialect == Dialect::torch;
    // PyTorch 2.1 has few kernels for float16.
    const bool old_torch = is_torch && recording.target.version() < Version{2, 2, 0};
    if (name == "random") {
      CHECK(result.bits >= (old_torch ? 5800U : is_torch ? 6500U : 1600U));
      CHECK(result.bounded >= 25U);
    }
    if (name == "valid") {
      CHECK(50 * result.unknown <= recording.answers.size());
      // Garbage also reads `unknown`, so a rule must not call more of it than there is.
      CHECK(40 * (result.unknown + result.erratic) <= recording.answers.size());
      CHECK(result.bounded + result.shapes >= 600U);
    }
    if (name == "quantized" && !is_torch) CHECK(result.bits >= 600U);
    if (name == "lp-unpool")
      CHECK(std::min(result.bits, result.bounded) >= (is_torch ? 300U : 150U));
  }
}

TEST_CASE("one release's answers do not pass for another's") {
  Recording recording = recording_of(suite("random"), "onnxruntime@1.28.0");
  recording.target = Target::onnxruntime({1, 29, 0});
  CHECK(grade(suite("random"), recording, {Backend::reference}).mismatches.size() > 10);
}

TEST_CASE("a version is called measured exactly when each of its suites has its answers") {
  const std::string name =
      GENERATE("random", "corners", "reports", "lp-unpool", "quantized", "valid");
  const Layer layer = torch::max_pool1d({.kernel_size = 1});
  std::size_t measured = 0;
  for (const Target& runtime : known_runtimes()) {
    if (runtime_info(runtime).by_default == (name == "valid")) continue;
    // Its own releases, and every version whose parts lie around theirs.
    std::set<Version> versions;
    for (const Version release : runtime_info(runtime).releases) {
      versions.insert(release);
      // A date has no other parts.
      if (release.minor == Version::any && release.major > 10000) continue;
      for (int number = 0; number < 3000; ++number) {
        versions.insert({release.major - 1 + number / 1000, number / 10 % 100, number % 10});
      }
    }
    versions.erase(versions.lower_bound({Version::any, 0, 0}), versions.end());
    bool any_measured = false;
    for (const Version version : versions) {
      const Target target(runtime.framework(), version);
      CAPTURE(name, runtime_info(runtime).name, version.major, version.minor, version.patch);
      const bool claims = evidence_of(target) == Evidence::measured ||
                          plan(layer, {1, 1, 1}, target)->evidence() == Evidence::measured;
      if (claims) CHECK(is_recorded(suite(name), target));
      measured += claims ? 1U : 0U;
      any_measured = any_measured || claims;
    }
    CHECK((evidence_of(runtime) == Evidence::measured) == any_measured);
  }
  CHECK(measured == suite(name).recordings.size());
}
