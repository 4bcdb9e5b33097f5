// The suite as files, for kernels in any language.
#include <algorithm>
#include <cmath>
#include <set>
#include <system_error>

#include <poolproof/conformance.hpp>
#include <poolproof/core/float_state.hpp>

#include "conformance/internal.hpp"
#include "conformance/json.hpp"
#include "support/files.hpp"
#include "support/npy.hpp"
#include "support/values.hpp"

namespace poolproof::conformance {
namespace {

namespace fs = std::filesystem;
using internal::Access;
using support::file_error;

constexpr std::size_t largest_suite_file = std::size_t{1} << 30U;
constexpr std::size_t largest_answer_file = std::size_t{1} << 16U;

bool is_there(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

Status write_case(const fs::path& folder, const Case& c) {
  if (std::error_code error; !fs::create_directory(folder, error)) {
    return file_error(ErrorKind::system, folder, "cannot be made: " + error.message());
  }
  const Answer expected = reference_kernel()(c);
  const std::pair<const char*, const Tensor&> files[] = {
      {"input.npy", c.input()},
      {"weight.npy", c.weight()},
      {"bias.npy", c.bias()},
      {"input_indices.npy", c.indices()},
      {"expected.npy", Access::values(expected)},
      {"expected_indices.npy", Access::indices(expected)}};
  for (const auto& [name, tensor] : files) {
    if (!tensor.view().absent()) POOLPROOF_TRY(support::write_npy(folder / name, tensor));
  }
  return {};
}

Status write_all(const fs::path& folder, const std::vector<Case>& selection, const Target& claim,
                 const Options& options) {
  Index done = 0;
  for (const Case& c : selection) {
    POOLPROOF_TRY(write_case(folder / c.name(), Access::transient(c)));
    if (options.progress) options.progress(++done, static_cast<Index>(selection.size()));
  }
  // Last, so that a folder with this file is complete.
  return support::write_file(folder / "suite.json",
                             internal::suite_json(claim, options.suite_version, selection));
}

Result<Index> write_selection(const fs::path& folder, const std::vector<Case>& selection,
                              const Target& claim, const Options& options) {
  std::error_code error;
  const support::UnfinishedOutput unfinished;
  const bool existed = is_there(folder);
  if (existed && !(fs::is_directory(folder, error) && fs::is_empty(folder, error))) {
    return file_error(ErrorKind::invalid, folder, "exists, and is not an empty folder");
  }
  if (!existed && !fs::create_directory(folder, error)) {
    return file_error(ErrorKind::system, folder, "cannot be made: " + error.message());
  }
  const detail::DefaultFloatState state;
  const Status status = write_all(folder, selection, claim, options);
  if (status) return static_cast<Index>(selection.size());
  for (const Case& c : selection) fs::remove_all(folder / c.name(), error);
  if (!existed) fs::remove(folder, error);
  return status.error();
}

bool have_the_same_cells(const Tensor& a, const Tensor& b) {
  const internal::Cells first = internal::cells_of(a);
  const internal::Cells second = internal::cells_of(b);
  return a.shape() == b.shape() &&
         std::equal(first.begin(), first.end(), second.begin(), second.end(),
                    [](double x, double y) { return x == y || (std::isnan(x) && std::isnan(y)); });
}

/// bfloat16 travels as float32.
Result<Tensor> read_tensor(const fs::path& path, DType dtype, const Shape& expected) {
  const auto largest =
      static_cast<std::uintmax_t>((Index{8} << 20U) + 32 * element_count(expected));
  if (std::error_code error; fs::file_size(path, error) > largest && !error) {
    return file_error(ErrorKind::invalid, path, "is far larger than the case's tensor");
  }
  Result<Tensor> tensor = support::read_npy(path);
  if (!tensor || dtype != DType::bfloat16 || tensor->dtype() != DType::float32) return tensor;
  Result<Tensor> narrow = support::convert(*tensor, dtype);
  if (!narrow || have_the_same_cells(*narrow, *tensor)) return narrow;
  return file_error(ErrorKind::invalid, path, "holds values that are not rounded to bfloat16");
}

/// An operand need not be sent back with the answers, but one that is there must be the case's.
Status check_operand(const fs::path& path, const Tensor& operand) {
  if (operand.view().absent() || !is_there(path)) return {};
  const Result<Tensor> found = read_tensor(path, operand.dtype(), operand.shape());
  POOLPROOF_TRY(found);
  if (have_the_same_cells(*found, operand)) return {};
  return file_error(ErrorKind::invalid, path, "was altered: it is not what the suite wrote");
}

Result<Answer> read_answer(const fs::path& folder, const Case& c) {
  const detail::DefaultFloatState state;
  POOLPROOF_TRY(check_operand(folder / "input.npy", c.input()));
  POOLPROOF_TRY(check_operand(folder / "weight.npy", c.weight()));
  POOLPROOF_TRY(check_operand(folder / "bias.npy", c.bias()));
  POOLPROOF_TRY(check_operand(folder / "input_indices.npy", c.indices()));
  const fs::path note = folder / "answer.json";
  const bool has_output = is_there(folder / "output.npy");
  if (is_there(note) == has_output) {
    return file_error(ErrorKind::invalid, folder,
                      has_output ? "has both output.npy and answer.json; remove the stale one"
                                 : "has neither output.npy nor answer.json");
  }
  if (!has_output) {
    const Result<std::string> text = support::read_file(note, largest_answer_file);
    POOLPROOF_TRY(text);
    return internal::parse_answer(*text, note);
  }
  Result<Tensor> values =
      read_tensor(folder / "output.npy", c.format().dtype, c.plan().output_shape());
  POOLPROOF_TRY(values);
  if (!c.plan().has_indices() || !c.needs_values()) return Answer(*std::move(values));
  Result<Tensor> indices =
      read_tensor(folder / "indices.npy", DType::int64, c.plan().output_shape());
  POOLPROOF_TRY(indices);
  return Answer(*std::move(values), *std::move(indices));
}

Kernel answers_in(const fs::path& folder) {
  return [folder](const Case& c) {
    Result<Answer> answer = read_answer(folder / c.name(), c);
    return answer ? *std::move(answer) : Answer::error(std::string(answer.error().message()));
  };
}

Result<internal::Manifest> read_manifest(const fs::path& folder) {
  const fs::path path = folder / "suite.json";
  const Result<std::string> text = support::read_file(path, largest_suite_file);
  POOLPROOF_TRY(text);
  return internal::parse_suite(*text, path);
}

}  // namespace

Result<Index> write_folder(const fs::path& folder, const Target& claim, const Options& options) {
  const Result<std::vector<Case>> selection = cases(claim, options);
  POOLPROOF_TRY(selection);
  return write_selection(folder, *selection, claim, options);
}

Result<Index> write_cases(const fs::path& folder, const std::vector<Case>& all,
                          const Options& options) {
  const Result<Target> claim = internal::common_claim(all);
  POOLPROOF_TRY(claim);
  Result<std::vector<Case>> selection = select(all, options);
  POOLPROOF_TRY(selection);
  Options effective = options;
  effective.suite_version = internal::common_version(all);
  std::set<std::string> names;
  for (Case& c : *selection) {
    if (c.line().empty())
      return Error::unsupported({"cases"}, " has ", c.name(),
                                " with tensors of your own, which a folder cannot hold");
    if (!names.insert(c.name()).second)
      return Error::invalid({"cases"}, " has ", c.name(), " twice");
    internal::CaseData data = Access::data(c);
    data.suite_version = effective.suite_version;
    c = Access::make_case(std::move(data));
  }
  return write_selection(folder, *selection, *claim, effective);
}

Result<Proposal> describe_folder(const fs::path& folder, const std::string& name) {
  const Result<internal::Manifest> manifest = read_manifest(folder);
  POOLPROOF_TRY(manifest);
  return propose_description(answers_in(folder), manifest->cases, name);
}

Result<Report> grade_folder(const fs::path& folder, const Options& options) {
  const Result<internal::Manifest> manifest = read_manifest(folder);
  POOLPROOF_TRY(manifest);
  const Result<std::vector<Case>> selection = select(manifest->cases, options);
  POOLPROOF_TRY(selection);
  Options effective = options;
  effective.suite_version = manifest->suite_version;
  effective.shrink = effective.isolate = false;
  return internal::run_selection(answers_in(folder), *selection, manifest->claim, effective);
}

}  // namespace poolproof::conformance
