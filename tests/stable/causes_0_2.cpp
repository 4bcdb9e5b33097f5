// The causes of release 0.2 that its other programs do not use. Never edit it.
#include <poolproof/poolproof.hpp>

#include "support/catch.hpp"

namespace causes_0_2 {

namespace pp = poolproof;

TEST_CASE("0.2: causes beyond the windows") {
  using enum pp::Cause;
  static_assert(pp::name(padded_windows_skipped) == "padded_windows_skipped");
  static_assert(pp::name(bias_misplaced) == "bias_misplaced");
  static_assert(pp::name(first_image_only) == "first_image_only");
  static_assert(pp::name(refusal_or_crash) == "refusal_or_crash");
  CHECK(pp::cause_info(refusal_or_crash).verdict == pp::Verdict::refused);
  CHECK(pp::cause_info(bias_misplaced).beyond_windows);
  CHECK(!pp::cause_info(padded_windows_skipped).beyond_windows);
}

}  // namespace causes_0_2
