// The tool behind scripts/test-live: it grades fresh recordings as the tests grade the kept ones.
#include <cstdio>
#include <exception>
#include <fstream>
#include <stdexcept>
#include <string>
#include <vector>

#include "grade.hpp"

namespace poolproof::recorded {
namespace {

constexpr const char* usage = R"(usage: replay grade SUITE
         Holds the library against every recording in the folder SUITE.
       replay run TARGET CASE FOLDER
         Computes CASE on the raw elements in FOLDER's files x, weight, bias and
         indices.
         Prints the output's shape, its values and its indices, one line each.
)";

int grade_suite(const std::filesystem::path& folder) {
  const Suite suite = read_suite(folder);
  std::printf("%-22s %8s %8s %8s %8s %8s %8s %8s %8s %10s\n", "target", "cases", "bits", "bounded",
              "partly", "shape", "refused", "erratic", "unknown", "mismatches");
  std::vector<std::string> mismatches;
  for (const Recording& recording : suite.recordings) {
    const Grade g = grade(suite, recording, {Backend::reference, Backend::cpu});
    std::printf("%-22s %8zu %8zu %8zu %8zu %8zu %8zu %8zu %8zu %10zu\n", recording.name.c_str(),
                recording.answers.size(), g.bits, g.bounded, g.first_planes, g.shapes, g.refusals,
                g.erratic, g.unknown, g.mismatches.size());
    mismatches.insert(mismatches.end(), g.mismatches.begin(), g.mismatches.end());
  }
  for (const std::string& mismatch : mismatches) std::puts(mismatch.c_str());
  return mismatches.empty() && !suite.recordings.empty() ? 0 : 1;
}

void read_elements(const std::filesystem::path& path, Tensor& tensor) {
  if (tensor.size() == 0) return;
  std::ifstream file(path, std::ios::binary);
  file.read(static_cast<char*>(tensor.view().data()),
            static_cast<std::streamsize>(tensor.size_in_bytes()));
  if (!file) throw std::runtime_error(path.string() + " is missing or too short");
}

void print_line(const std::vector<double>& numbers) {
  for (const double number : numbers) std::printf("%.17g ", number);
  std::puts("");
}

int run_case(const Target& target, const Case& c, const std::filesystem::path& folder) {
  const Plan plan = plan_case(c, target).value();
  Inputs inputs = make_inputs(c, plan);
  read_elements(folder / "x", inputs.x);
  read_elements(folder / "weight", inputs.weight);
  read_elements(folder / "bias", inputs.bias);
  read_elements(folder / "indices", inputs.indices);
  const Outputs outputs = evaluate(plan, inputs, Backend::reference);
  print_line({outputs.y.shape().begin(), outputs.y.shape().end()});
  print_line(to_doubles(outputs.y));
  print_line(to_doubles(outputs.indices));
  return 0;
}

int run(const std::vector<std::string>& words) {
  if (words.size() == 2 && words[0] == "grade") return grade_suite(words[1]);
  if (words.size() == 4 && words[0] == "run") {
    return run_case(read_target(words[1]), parse_case(words[2]), words[3]);
  }
  std::fputs(usage, stderr);
  return 2;
}

}  // namespace
}  // namespace poolproof::recorded

int main(int argc, char** argv) {
  try {
    return poolproof::recorded::run({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "replay: %s\n", error.what());
    return 2;
  }
}
