// The conformance suite: holds anyone's kernel to the convention that it claims, and says why it
// fails. Link `poolproof::conformance`.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <poolproof/layer.hpp>
#include <poolproof/plan.hpp>
#include <poolproof/result.hpp>
#include <poolproof/target.hpp>
#include <poolproof/tensor.hpp>
#include <poolproof/view.hpp>

namespace poolproof::conformance {

namespace internal {
struct Access;
struct CaseData;
}  // namespace internal

/// One layer and its operands. Copies are cheap and share the tensors.
class Case {
 public:
  /// "avg_pool2d.sweep.float32.17": function, group, type, "channels_last" if so, and a number.
  /// Within one suite version a name always means the same layer and data.
  [[nodiscard]] const std::string& name() const;

  /// A PyTorch layer if the claim is PyTorch, with one value per axis in every attribute; otherwise
  /// an ONNX node, which has no `pads` beside `auto_pad` and no `dilations` where all are 1.
  [[nodiscard]] const Layer& layer() const;

  /// The type and layout of the input, and of the answer.
  [[nodiscard]] Format format() const;

  /// It always has a batch axis.
  [[nodiscard]] const Tensor& input() const;

  /// A convolution's weight, always contiguous. Its view is absent for pooling.
  [[nodiscard]] const Tensor& weight() const;

  /// Its view is absent where the layer has no bias.
  [[nodiscard]] const Tensor& bias() const;

  /// What the claimed convention computes. A kernel that takes its sizes from here has only its
  /// values tested.
  [[nodiscard]] const Plan& plan() const;

  /// False where only the output shape is graded, as for a forward convolution.
  [[nodiscard]] bool needs_values() const;

 private:
  friend struct internal::Access;
  Case() = default;

  std::shared_ptr<const internal::CaseData> data_;
};

/// What a kernel makes of a case.
class Answer {
 public:
  /// The kernel's own output shape, in N, C, spatial order, and a copy of its values and of its
  /// int64 indices, which are stored in the case's layout. `values` may be left out where the case
  /// needs none.
  Answer(const Shape& shape, ConstView values = {}, ConstView indices = {});

  /// The same from tensors, which may have either layout.
  explicit Answer(Tensor values, Tensor indices = {});

  /// The kernel does not implement this case. That is counted apart from a failure.
  [[nodiscard]] static Answer unsupported(std::string reason = {});

  /// The kernel should have run this case but could not: an error, a crash or a hang.
  [[nodiscard]] static Answer error(std::string reason);

 private:
  friend struct internal::Access;
  enum class Kind : std::uint8_t { views, tensors, unsupported, error };
  Answer(std::string reason, Kind kind);

  Kind kind_;
  Shape shape_;
  Tensor values_;
  Tensor indices_;
  std::string reason_;
};

/// The code under test. It is called for one case after the other, on the caller's thread. A
/// `std::exception` that it throws fails that case.
using Kernel = std::function<Answer(const Case&)>;

/// Which cases to run, and how strictly to grade them.
struct Options {
  /// The most that the kernel is held to; never more than the claim's plan promises. `rounding`
  /// allows any order of additions, and `shape` grades output shapes alone.
  Promise promise = Promise::bits;
  /// If not empty, only names that contain one of these. A whole name picks that case alone.
  std::vector<std::string> filter{};
  std::vector<std::string> exclude{};  ///< No names that `filter` would pick with these.
  int shard = 1;                       ///< Which of `shards` equal parts to run, counted from 1.
  int shards = 1;
  int suite_version = 1;         ///< A version's cases never change; new ones get a new version.
  std::string label = "kernel";  ///< What reports call the kernel.
  std::function<void(Index done, Index total)> progress{};  ///< Called after each case.
};

/// How a case ended.
enum class Outcome : std::uint8_t {
  passed,
  failed,
  unsupported,  ///< The kernel declined.
  open,         ///< The answer differs only where the claim leaves it open. Not a failure.
};

/// The enumerator's spelling, as in JSON output.
[[nodiscard]] constexpr std::string_view name(Outcome outcome) {
  switch (outcome) {
    case Outcome::passed:
      return "passed";
    case Outcome::failed:
      return "failed";
    case Outcome::unsupported:
      return "unsupported";
    case Outcome::open:
      return "open";
  }
  return {};
}

/// The grade of one case.
class Grade {
 public:
  [[nodiscard]] const Case& test_case() const { return case_; }
  [[nodiscard]] Outcome outcome() const { return outcome_; }

  /// What differs, with its numbers, or the kernel's own reason. Empty for a pass.
  [[nodiscard]] const std::string& message() const { return message_; }

  /// For `failed` and `open`, the name of a `Cause` or of a known fault, or "undiagnosed".
  [[nodiscard]] const std::string& diagnosis() const { return diagnosis_; }

 private:
  friend struct internal::Access;
  explicit Grade(Case test_case) : case_(std::move(test_case)) {}

  Case case_;
  Outcome outcome_ = Outcome::passed;
  std::string message_;
  std::string diagnosis_;
};

/// The cases that failed, or were left open, in the same way.
class Finding {
 public:
  /// The grade of the one with the smallest input. It has the outcome and the diagnosis.
  [[nodiscard]] const Grade& smallest() const { return smallest_; }
  [[nodiscard]] Index count() const { return count_; }

  /// What the kernel does, and who else does: "divides by the whole kernel, as RUNTIME up to
  /// 1.26 does at opset 18". The wording may change between releases.
  [[nodiscard]] const std::string& summary() const { return summary_; }

 private:
  friend struct internal::Access;
  explicit Finding(Grade smallest) : smallest_(std::move(smallest)) {}

  Grade smallest_;
  Index count_ = 0;
  std::string summary_;
};

/// The result of a run.
class Report {
 public:
  /// Whether no case failed. A kernel that was given cases must also have passed one.
  [[nodiscard]] bool ok() const;
  [[nodiscard]] Index count(Outcome outcome) const;

  /// One for each case, in the order in which they ran.
  [[nodiscard]] const std::vector<Grade>& grades() const { return grades_; }

  /// Failures before open answers, and the most frequent first.
  [[nodiscard]] const std::vector<Finding>& findings() const { return findings_; }

  /// For people: the counts, then each finding with its smallest case.
  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::string json() const;

  /// JUnit XML, in which unsupported and open cases are skipped tests.
  [[nodiscard]] std::string junit() const;

 private:
  friend struct internal::Access;
  Report() = default;

  Target claim_;
  Options options_;
  std::vector<Grade> grades_;
  std::vector<Finding> findings_;
};

/// The cases that `claim` accepts at its opset, as selected by `options`. It fails if there are
/// none, or if an option is out of range.
[[nodiscard]] Result<std::vector<Case>> cases(const Target& claim, const Options& options = {});

/// Runs `kernel` on those cases, and grades it against `claim`. It fails only where `cases` does.
[[nodiscard]] Result<Report> run(const Kernel& kernel, const Target& claim,
                                 const Options& options = {});

/// Writes those cases, as JSON and .npy files, to a folder that is new or empty. A kernel in any
/// language can then put its answers beside them. Returns the number of cases.
[[nodiscard]] Result<Index> write_folder(const std::filesystem::path& folder, const Target& claim,
                                         const Options& options = {});

/// Grades the answers in such a folder, which names the claim and the suite version. A missing or
/// unreadable answer fails its case; a missing or altered `suite.json` is an error.
[[nodiscard]] Result<Report> grade_folder(const std::filesystem::path& folder,
                                          const Options& options = {});

/// A pooling kernel that takes a plan, an input, an output and indices, as poolproof's own do.
using PlanPool = std::function<Status(const Plan&, ConstView, View, View)>;

/// A ConvTranspose kernel that takes a plan, an input, a weight, a bias and an output.
using PlanConvTranspose = std::function<Status(const Plan&, ConstView, ConstView, ConstView, View)>;

/// Makes a `Kernel` of a back end that takes plans. An empty function, or an error of the kind
/// `unsupported`, counts as unsupported. Outputs start as garbage, so unwritten cells show.
[[nodiscard]] Kernel plan_kernel(PlanPool pool, PlanConvTranspose conv_transpose = {});

/// poolproof's reference kernels, which give the expected answer to every case.
[[nodiscard]] Kernel reference_kernel();

/// poolproof's CPU kernels on up to `threads` threads.
[[nodiscard]] Kernel cpu_kernel(int threads = 1);

}  // namespace poolproof::conformance
