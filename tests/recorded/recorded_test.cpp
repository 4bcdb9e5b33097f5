// The library against answers recorded from the real frameworks.
#include <string>
#include <vector>

#include <poolproof/rules.hpp>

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
  const std::string name = GENERATE("random", "corners", "reports");
  for (const Recording& recording : suite(name).recordings) {
    const Grade result = grade(suite(name), recording, {Backend::reference, Backend::cpu});
    CAPTURE(name, recording.name);
    CHECK(first_mismatches(result) == "none");
    // A library that promised less would have fewer mismatches too.
    if (name == "random" && recording.target.framework() != Framework::onnx_inference) {
      CHECK(result.bits >= (recording.target.framework() == Framework::torch ? 6500U : 1600U));
      CHECK(result.bounded >= 25U);
    }
  }
}

TEST_CASE("one release's answers do not pass for another's") {
  Recording recording = recording_of(suite("random"), "onnxruntime@1.28.0");
  recording.target = Target::onnxruntime({1, 29, 0});
  CHECK(grade(suite("random"), recording, {Backend::reference}).mismatches.size() > 10);
}

TEST_CASE("a version is called measured exactly when every suite has its answers") {
  const std::string name = GENERATE("random", "corners", "reports");
  const Layer layer = torch::max_pool1d({.kernel_size = 1});
  std::size_t measured = 0;
  for (const Framework framework :
       {Framework::torch, Framework::onnx_inference, Framework::onnxruntime}) {
    for (int number = 1000; number < 3000; ++number) {
      const Target target(framework, {number / 1000, number / 10 % 100, number % 10});
      if (plan(layer, {1, 1, 1}, target)->evidence() != Evidence::measured) continue;
      CAPTURE(name, framework, number);
      CHECK(is_recorded(suite(name), target));
      ++measured;
    }
  }
  CHECK(measured == suite(name).recordings.size());
}
