// Writing the cases to a folder, and grading what comes back.
#include <filesystem>
#include <fstream>
#include <random>

#include <poolproof/conformance.hpp>

#include "support/catch.hpp"
#include "support/npy.hpp"
#include "support/values.hpp"

using namespace poolproof;
using namespace poolproof::conformance;
namespace fs = std::filesystem;

namespace {

/// A folder of cases with the expected answers filled in.
class Answered {
 public:
  explicit Answered(const Options& options, const Target& claim = Target::torch()) {
    REQUIRE(write_folder(root, claim, options).ok());
    for (const Case& c : cases(claim, options).value()) {
      const fs::path folder = root / c.name();
      if (!c.needs_values()) {
        std::ofstream file(folder / "answer.json");
        const char* before = R"({"shape": [)";
        for (const Index size : c.plan().output_shape()) file << std::exchange(before, ",") << size;
        file << "]}";
        continue;
      }
      fs::rename(folder / "expected.npy", folder / "output.npy");
      if (c.plan().has_indices())
        fs::rename(folder / "expected_indices.npy", folder / "indices.npy");
    }
  }
  Answered(const Answered&) = delete;
  Answered& operator=(const Answered&) = delete;
  ~Answered() { fs::remove_all(root); }

  const fs::path root =
      fs::temp_directory_path() / ("poolproof cases é " + std::to_string(std::random_device()()));
};

void write(const fs::path& path, std::string_view text) { support::write_file(path, text).value(); }

}  // namespace

TEST_CASE("the expected answers pass in every type and layout") {
  const Options options{.filter = {"2d.types", "2d.special.bfloat16", "empty", "1d.margins"}};
  for (const Target& claim : {Target::torch(), Target::onnxruntime({1, 23, 2}).with_opset(19)}) {
    const Answered folder(options, claim);
    const Report report = grade_folder(folder.root).value();
    INFO(report.text());
    CHECK(report.count(Outcome::passed) == std::ssize(cases(claim, options).value()));
    CHECK(grade_folder(folder.root, {.filter = {"empty"}})->grades().size() == 4);
  }
}

TEST_CASE("a bad answer fails its own case, with a message that names the file") {
  const Answered folder({.filter = {"max_pool1d.types.bfloat16"}, .exclude = {"adaptive"}});
  const fs::path one = folder.root / "max_pool1d.types.bfloat16.2";
  const auto grade = [&] {
    const Report report = grade_folder(folder.root).value();
    CHECK(report.grades().at(0).outcome() == Outcome::passed);
    return report.grades().at(1);
  };
  const auto fails_with = [&](std::string_view message) {
    const Grade result = grade();
    CHECK(result.outcome() == Outcome::failed);
    CHECK_THAT(result.message(), contains(message));
  };
  SECTION("truncated") {
    fs::resize_file(one / "output.npy", fs::file_size(one / "output.npy") - 1);
    fails_with("output.npy");
  }
  SECTION("oversized") {
    fs::resize_file(one / "output.npy", 9 << 20);
    fails_with("far larger");
  }
  SECTION("no indices") {
    fs::remove(one / "indices.npy");
    fails_with("indices.npy");
  }
  SECTION("an altered input") {
    support::write_npy(one / "input.npy", *support::counting_tensor({2, 3, 9})).value();
    fails_with("input.npy' was altered");
  }
  SECTION("float32 precision in a bfloat16 answer") {
    Tensor values = *support::counting_tensor({2, 3, 5});
    values.view().as<float>()[0] = 1.001F;
    support::write_npy(one / "output.npy", values).value();
    fails_with("not rounded to bfloat16");
  }
  SECTION("two answers") {
    write(one / "answer.json", R"({"unsupported": ""})");
    fails_with("has both");
  }
  SECTION("answer.json") {
    fs::remove(one / "output.npy");
    fails_with("has neither output.npy nor answer.json");
    write(one / "answer.json", R"({"error": "out of registers"})");
    fails_with("out of registers");
    write(one / "answer.json", R"({"shape": [2, 3, 5]})");
    fails_with("values: there are 0");
    write(one / "answer.json", R"({"shape": [2, "3"]})");
    fails_with("a list of sizes");
    write(one / "answer.json", R"({"unsupp)");
    fails_with("is not a JSON object");
    write(one / "answer.json", R"({"unsupported": "no indices"})");
    CHECK(grade().outcome() == Outcome::unsupported);
  }
}

TEST_CASE("a suite.json that is damaged or untrue is an error") {
  const Answered folder({.filter = {"empty"}});
  const fs::path path = folder.root / "suite.json";
  const std::string original = support::read_file(path, 1 << 20).value();
  const auto message = [&](std::string_view from, std::string_view to) {
    std::string text = original;
    write(path, text.replace(text.find(from), from.size(), to));
    const Result<Report> report = grade_folder(folder.root);
    return report ? std::string() : std::string(report.error().message());
  };
  CHECK_THAT(message("\n]}", ""), contains("is cut short"));
  CHECK_THAT(message(R"("format_version":1)", R"("format_version":2)"),
             contains("has format version 2"));
  CHECK_THAT(message(R"("suite_version":1)", R"("suite_version":9)"),
             contains("suite_version is 9"));
  CHECK_THAT(message(R"("opset":18)", R"("opset":1e99)"), contains("\"opset\""));
  CHECK_THAT(message(R"("torch")", R"("troch")"), contains("troch"));
  CHECK_THAT(message(R"("torch")", R"("onnx")"), contains("no such case"));
  CHECK_THAT(message(R"("count":4)", R"("count":5)"), contains("lists 4 cases"));
  CHECK_THAT(message("avg_pool2d.empty.float32.1", "../x"), contains("no such case"));
  CHECK_THAT(message(R"("ceil_mode":false)", R"("ceil_mode":true)"), contains("was altered"));
  const std::string deep = std::string(100'000, '[') + std::string(100'000, ']');
  CHECK_THAT(message(R"("float32")", deep), contains("was altered"));
  CHECK(message(R"("ceil_mode":false,"count_include_pad":false)",
                R"("count_include_pad":false, "ceil_mode":false)")
            .empty());
  fs::remove(path);
  CHECK_THAT(std::string(grade_folder(folder.root).error().message()), contains("suite.json"));
}

TEST_CASE("writing never touches what is there, and leaves nothing if it fails") {
  const Answered folder({.filter = {"empty"}});
  CHECK_THAT(std::string(write_folder(folder.root, {}).error().message()),
             contains("is not an empty folder"));
  CHECK(grade_folder(folder.root)->ok());

  // A folder takes the place of suite.json while the cases are being written.
  const fs::path inner = folder.root / "inner";
  const auto obstruct = [&](Index, Index) { fs::create_directory(inner / "suite.json"); };
  CHECK_FALSE(write_folder(inner, {}, {.filter = {"empty"}, .progress = obstruct}).ok());
  fs::remove(inner / "suite.json");
  CHECK(fs::is_empty(inner));
}
