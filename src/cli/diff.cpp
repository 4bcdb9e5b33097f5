// `poolproof diff`: how two .npy files differ.
#include <cmath>
#include <iostream>
#include <memory>

#include <poolproof/diff.hpp>
#include <poolproof/text/layer_text.hpp>

#include "cli/command.hpp"
#include "cli/layer_options.hpp"
#include "cli/terminal.hpp"
#include "support/npy.hpp"
#include "support/values.hpp"

namespace poolproof::cli {
namespace {

struct Options {
  std::string expected;
  std::string actual;
  Tolerance tolerance;
  std::optional<std::string> dtype;
  bool json = false;
};

/// A cell that the report shows.
struct Row {
  std::string_view key;
  std::string_view label;
  const std::optional<CellDifference>& cell;
};

/// Both tensors are contiguous and have one shape and type.
struct Outcome {
  const Tensor& expected;
  const Tensor& actual;
  const Diff& diff;

  [[nodiscard]] std::vector<Row> rows() const {
    return {{"first", "first", diff.first()},
            {"max_absolute", "max absolute", diff.max_absolute()},
            {"max_relative", "max relative", diff.max_relative()},
            {"max_ulp", "max ULP", diff.max_ulp()}};
  }

  /// The element as its own type prints it, which keeps an int64 exact.
  [[nodiscard]] static std::string text_at(const Tensor& tensor, const Dims& position) {
    Index offset = 0;
    for (int i = 0; i < position.size(); ++i) offset = offset * tensor.shape()[i] + position[i];
    return support::element_text(tensor, offset);
  }
};

std::string list_text(const Dims& values) { return '[' + detail::join(values, ", ") + ']'; }

/// JSON has no words for NaN and infinity, so they are strings.
std::string json_number(double value, const std::string& text) {
  return std::isfinite(value) ? text : '"' + text + '"';
}

// Only numbers and fixed words are written, so no JSON library is needed.
void print_json(const Outcome& o) {
  std::string text;
  const auto add = [&](std::string_view key, const std::string& value) {
    text.append(text.empty() ? "{\"" : ", \"").append(key).append("\": ").append(value);
  };
  add("ok", o.diff.ok() ? "true" : "false");
  add("expected_shape", list_text(o.expected.shape()));
  add("actual_shape", list_text(o.actual.shape()));
  add("dtype", '"' + std::string(name(o.expected.dtype())) + '"');
  add("size", std::to_string(o.diff.size()));
  add("differing", std::to_string(o.diff.differing()));
  add("exceeding", std::to_string(o.diff.exceeding()));
  add("nan_mismatches", std::to_string(o.diff.nan_mismatches()));
  add("infinity_mismatches", std::to_string(o.diff.infinity_mismatches()));
  add("border_only", o.diff.border_only() ? "true" : "false");
  for (const Row& row : o.rows()) {
    if (!row.cell) {
      add(row.key, "null");
      continue;
    }
    const CellDifference& cell = *row.cell;
    add(row.key, "{\"position\": " + list_text(cell.position));
    add("expected", json_number(cell.expected, Outcome::text_at(o.expected, cell.position)));
    add("actual", json_number(cell.actual, Outcome::text_at(o.actual, cell.position)));
    add("amount", json_number(cell.amount, support::number_text(cell.amount)) + '}');
  }
  std::cout << text << "}\n";
}

void print_text(const Outcome& o) {
  const Diff& diff = o.diff;
  const std::string cells = std::to_string(diff.size()) + " cells";
  if (diff.differing() == 0) {
    std::cout << styled(Style::good, "equal") << ": " << cells << '\n';
    return;
  }
  std::cout << (diff.ok() ? styled(Style::good, "within tolerance")
                          : styled(Style::bad, "different"))
            << ": " << std::to_string(diff.differing()) << " of " << cells << " differ";
  if (!diff.ok() && diff.exceeding() != diff.differing()) {
    std::cout << ", " << std::to_string(diff.exceeding()) << " past the tolerance";
  }
  std::cout << (diff.border_only() ? ", only on the border\n" : "\n");
  const auto label = [](std::string_view text) {
    return "  " + std::string(text) + std::string(14 - text.size(), ' ');
  };
  for (const Row& row : o.rows()) {
    if (!row.cell) continue;
    const CellDifference& cell = *row.cell;
    std::cout << label(row.label);
    if (row.key != "first") std::cout << support::number_text(cell.amount) << ' ';
    std::cout << "at " << list_text(cell.position) << ": expected "
              << Outcome::text_at(o.expected, cell.position) << ", got "
              << Outcome::text_at(o.actual, cell.position) << '\n';
  }
  if (diff.nan_mismatches() + diff.infinity_mismatches() > 0) {
    std::cout << label("mismatches") << std::to_string(diff.nan_mismatches()) << " NaN, "
              << std::to_string(diff.infinity_mismatches()) << " infinity\n";
  }
}

void print_shapes(const Shape& expected, const Shape& actual, bool json) {
  if (json) {
    std::cout << R"({"ok": false, "expected_shape": )" << list_text(expected)
              << R"(, "actual_shape": )" << list_text(actual) << "}\n";
  } else {
    std::cout << styled(Style::bad, "different") << ": expected shape " << list_text(expected)
              << ", got " << list_text(actual) << '\n';
  }
}

Result<Tensor> read(const std::string& path, const Options& o) {
  Result<Tensor> tensor = support::read_npy(path);
  if (!tensor || !o.dtype) return tensor;
  LayerOptions chosen;
  chosen.dtype = o.dtype;
  const Result<Format> format = chosen.read_format();
  POOLPROOF_TRY(format);
  return support::convert(*tensor, format->dtype);
}

Result<Exit> run(const Options& o) {
  POOLPROOF_TRY(detail::check_tolerance(o.tolerance));
  const Result<Tensor> expected = read(o.expected, o);
  POOLPROOF_TRY(expected);
  const Result<Tensor> actual = read(o.actual, o);
  POOLPROOF_TRY(actual);
  if (expected->shape() != actual->shape()) {
    print_shapes(expected->shape(), actual->shape(), o.json);
    return Exit::findings;
  }
  if (expected->dtype() != actual->dtype()) {
    return Error::invalid({"dtype"}, " is ", name(expected->dtype()), " in one file and ",
                          name(actual->dtype()), " in the other; choose with --dtype");
  }
  const Result<Diff> result = diff(*expected, *actual, o.tolerance);
  POOLPROOF_TRY(result);
  (o.json ? print_json : print_text)({*expected, *actual, *result});
  return result->ok() ? Exit::ok : Exit::findings;
}

}  // namespace

Command diff_command() {
  const auto o = std::make_shared<Options>();
  return {.name = "diff",
          .summary = "Compare two .npy files, exactly or within a tolerance",
          .examples =
              "poolproof diff expected.npy actual.npy\n"
              "poolproof diff expected.npy actual.npy --ulp 4 --atol 1e-6",
          .arguments = {{"EXPECTED", "", "A .npy file", &o->expected, true},
                        {"ACTUAL", "", "A .npy file", &o->actual, true},
                        {"--atol", "X", "Allow this absolute difference", &o->tolerance.atol},
                        {"--rtol", "X", "Allow this times |expected| on top", &o->tolerance.rtol},
                        {"--ulp", "N", "Or allow this many steps of the type", &o->tolerance.ulp},
                        {"--signed-zeros", "", "Tell -0 from +0", &o->tolerance.signed_zeros},
                        {"--dtype", "T", "Round both to this type first", &o->dtype},
                        json_flag(o->json)},
          .run = [o] { return run(*o); }};
}

}  // namespace poolproof::cli
