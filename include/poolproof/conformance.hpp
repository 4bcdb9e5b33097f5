// The conformance suite: holds anyone's kernel to the convention that it claims, and says why it
// fails. Link `poolproof::conformance`.
#pragma once

#include <poolproof/core/standard.hpp>
#ifdef POOLPROOF_HAS_CXX20

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <poolproof/description_types.hpp>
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

/// One layer and its operands, which are made when first asked for. Copies are cheap and share
/// them.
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

  /// The int64 positions that unpooling reads, in the input's layout. Absent for other layers.
  [[nodiscard]] const Tensor& indices() const;

  /// The convention that the case is graded against.
  [[nodiscard]] const Target& claim() const;

  /// The line of a layers file that gives the same layer and data. Empty for your own tensors.
  [[nodiscard]] std::string line() const;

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

  /// Whether to call the kernel on ever smaller cases for each finding, while they still fail. It
  /// is on by default, except in suite 1.
  std::optional<bool> shrink{};
  /// Calls the kernel in a forked process, so that a crash or a hang fails its case only. What the
  /// kernel changes in memory is then lost. Start its threads and its GPU inside the kernel.
  bool isolate = false;
  double timeout = 30;  ///< With `isolate`, the seconds that one case may take.

  /// Failures that do not fail the run: diagnoses, and names of cases, where `*` is any text.
  std::vector<std::string> known_failures{};
  bool fail_open = false;  ///< An `open` answer fails the run too.
  double min_run = 0;      ///< The least share of cases, from 0 to 1, that must not be declined.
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

  /// Whether it failed, or was left open, as `Options::known_failures` expects.
  [[nodiscard]] bool is_known() const { return known_; }

 private:
  friend struct internal::Access;
  explicit Grade(Case test_case) : case_(std::move(test_case)) {}

  Case case_;
  Outcome outcome_ = Outcome::passed;
  std::string message_;
  std::string diagnosis_;
  bool known_ = false;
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

  /// The smallest case that was found to fail in the same way; without shrinking, `smallest()`.
  [[nodiscard]] const Grade& shrunk() const { return shrunk_; }

  /// Where no exact cause is known, what the wrong cells have in common: "only images from the
  /// second on". It may be empty, and the wording may change between releases.
  [[nodiscard]] const std::string& where() const { return where_; }

 private:
  friend struct internal::Access;
  explicit Finding(Grade smallest) : smallest_(smallest), shrunk_(std::move(smallest)) {}

  Grade smallest_;
  Grade shrunk_;
  Index count_ = 0;
  std::string summary_;
  std::string where_;
};

/// The result of a run.
class Report {
 public:
  /// Whether no case failed, but for known failures. A kernel that was given cases must also have
  /// passed one, and meet `fail_open` and `min_run`.
  [[nodiscard]] bool ok() const;
  [[nodiscard]] Index count(Outcome outcome) const;

  /// One for each case, in the order in which they ran.
  [[nodiscard]] const std::vector<Grade>& grades() const { return grades_; }

  /// Failures before open answers, and the most frequent first.
  [[nodiscard]] const std::vector<Finding>& findings() const { return findings_; }

  /// The entries of `Options::known_failures` that no failure matches: diagnoses, and names of
  /// cases that passed.
  [[nodiscard]] const std::vector<std::string>& now_passing() const { return now_passing_; }

  /// For people: the counts, then each finding with its smallest case.
  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::string json() const;

  /// JUnit XML, which has a failure whenever the run is not `ok()`. Cases that neither pass nor
  /// fail the run are skipped tests.
  [[nodiscard]] std::string junit() const;

 private:
  friend struct internal::Access;
  Report() = default;

  Target claim_;
  Options options_;
  std::vector<Grade> grades_;
  std::vector<Finding> findings_;
  std::vector<std::string> now_passing_;
};

/// The cases that `claim` accepts at its opset, as selected by `options`. It fails if there are
/// none, or if an option is out of range.
[[nodiscard]] Result<std::vector<Case>> cases(const Target& claim, const Options& options = {});

/// Runs `kernel` on those cases, and grades it against `claim`. It fails where `cases` does, or if
/// an option is out of range. If the kernel ends the process, standard error names the case.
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

/// What `make_case` takes beside a layer and a shape.
struct CaseOptions {
  std::optional<Target> claim{};  ///< By default the layer's own framework.
  std::optional<DType> dtype{};   ///< By default float32, or 8 bits for a quantised layer.
  Layout layout = Layout::contiguous;
  bool bias = false;       ///< Whether a convolution has one.
  std::uint64_t seed = 0;  ///< The operands follow from it.
  std::string name{};      ///< Letters, digits, '.', '-' and '_'. By default one is made up.
};

/// A case of your own, with generated operands. A layer of the other dialect is translated into the
/// claim's, and an input without a batch axis gets one. It fails if the claim refuses the layer.
[[nodiscard]] Result<Case> make_case(const Layer& layer, const Shape& input,
                                     const CaseOptions& options = {});

/// Your own operands, dense and in the case's layout; a weight is always contiguous.
struct CaseOperands {
  ConstView input{};
  ConstView weight{};
  ConstView bias{};
  ConstView indices{};  ///< For unpooling.
};

/// The case with a copy of your own operands, so that `grade` applies the suite's bound to them.
[[nodiscard]] Result<Case> with_operands(const Case& test_case, const CaseOperands& operands);

/// `count` cases of any layer, size, type and layout that `claim` accepts. With the same release,
/// claim and seed, case n is always the same.
[[nodiscard]] Result<std::vector<Case>> random_cases(const Target& claim, Index count,
                                                     std::uint64_t seed = 0);

/// The cases of a layers file, which has one JSON object a line. Without `claim`, each layer
/// follows its own framework. An error names the line.
[[nodiscard]] Result<std::vector<Case>> parse_layers(std::string_view text,
                                                     const std::optional<Target>& claim = {});
[[nodiscard]] Result<std::vector<Case>> read_layers(const std::filesystem::path& file,
                                                    const std::optional<Target>& claim = {});

/// For `Options::known_failures`: a file's lines, without blank ones and what follows a `#`.
[[nodiscard]] Result<std::vector<std::string>> read_known_failures(
    const std::filesystem::path& file);

/// Those of the cases that the filters and the shard of `options` leave, held to its promise at
/// most. It fails if the filters leave none.
[[nodiscard]] Result<std::vector<Case>> select(const std::vector<Case>& all,
                                               const Options& options);

/// As `run` and `write_folder`, for what `select` leaves of any cases. There must be some, and they
/// must claim the same target.
[[nodiscard]] Result<Report> run_cases(const Kernel& kernel, const std::vector<Case>& all,
                                       const Options& options = {});
[[nodiscard]] Result<Index> write_cases(const std::filesystem::path& folder,
                                        const std::vector<Case>& all, const Options& options = {});

/// A description that is fitted to a kernel's answers.
struct Proposal {
  /// Its `operators` are layers only. Add those that your converter has besides, such as Pad.
  Description description;
  Index asked = 0;                  ///< The answers that it was fitted to: the small float32 ones.
  std::vector<Case> unexplained{};  ///< The cases of those that it does not predict.
  Index declined = 0;  ///< The cases that it calls right, but that the kernel declined.
};

/// Proposes a description of the back end behind a kernel, which declines the cases that it cannot
/// express. Cases that claim ONNX tell the most.
[[nodiscard]] Result<Proposal> propose_description(const Kernel& kernel,
                                                   const std::vector<Case>& all,
                                                   const std::string& name = "back-end");

/// The same for the answers in a folder.
[[nodiscard]] Result<Proposal> describe_folder(const std::filesystem::path& folder,
                                               const std::string& name = "back-end");

/// Grades one answer, as for one test of a test framework. A whole run diagnoses more surely.
[[nodiscard]] Grade grade(const Case& test_case, const Answer& answer,
                          Promise promise = Promise::bits);

/// A pooling kernel that takes a plan, an input, an output and indices, as poolproof's own do.
using PlanPool = std::function<Status(const Plan&, ConstView, View, View)>;

/// A ConvTranspose kernel that takes a plan, an input, a weight, a bias and an output.
using PlanConvTranspose = std::function<Status(const Plan&, ConstView, ConstView, ConstView, View)>;

/// An unpooling kernel that takes a plan, an input, indices and an output.
using PlanUnpool = std::function<Status(const Plan&, ConstView, ConstView, View)>;

/// Makes a `Kernel` of a back end that takes plans. An empty function, or an error of the kind
/// `unsupported`, counts as unsupported. Outputs start as garbage, so unwritten cells show.
[[nodiscard]] Kernel plan_kernel(PlanPool pool, PlanConvTranspose conv_transpose = {},
                                 PlanUnpool unpool = {});

/// poolproof's reference kernels, which give the expected answer to every case.
[[nodiscard]] Kernel reference_kernel();

/// poolproof's CPU kernels on up to `threads` threads.
[[nodiscard]] Kernel cpu_kernel(int threads = 1);

}  // namespace poolproof::conformance

#endif
