// The fuzzers' laws on their seeds and findings, and on seeded mutations of those.
#include <algorithm>
#include <filesystem>
#include <random>
#include <string>
#include <vector>

#include "fuzz/laws.hpp"
#include "support/catch.hpp"
#include "support/files.hpp"

using namespace poolproof;

namespace {

std::vector<std::string> corpus(const std::string& name) {
  std::vector<std::string> inputs;
  for (const auto& entry : std::filesystem::directory_iterator(POOLPROOF_CORPUS "/" + name)) {
    inputs.push_back(*support::read_file(entry.path(), 1 << 20));
  }
  std::ranges::sort(inputs);
  return inputs;
}

std::string mutated(std::string bytes, const std::string& other, std::mt19937& random) {
  const auto below = [&](std::size_t count) { return random() % (count + 1); };
  for (std::size_t edits = 1 + below(2); edits > 0; --edits) {
    const std::size_t at = below(bytes.size());
    const std::string piece = below(1) == 0 ? other.substr(below(other.size()), below(8))
                                            : std::string(1, static_cast<char>(random()));
    bytes.replace(at, below(1) == 0 ? piece.size() : below(4), piece);
  }
  return bytes;
}

/// Runs `law` on `count` inputs, and returns how many it accepted.
template <class Source>
int accepted_of(int count, bool (*law)(std::string_view), Source next) {
  int accepted = 0;
  for (int i = 0; i < count; ++i) {
    const std::string bytes = next();
    try {
      accepted += law(bytes) ? 1 : 0;
    } catch (const std::exception& broken) {
      FAIL(broken.what() << " on "
                         << Catch::Detail::stringify(
                                std::vector<unsigned char>(bytes.begin(), bytes.end())));
    }
  }
  return accepted;
}

}  // namespace

TEST_CASE("the laws hold on the corpus and on mutations of it") {
  const auto [name, law] = GENERATE(table<std::string, bool (*)(std::string_view)>(
      {{"text", fuzz::check_text}, {"npy", fuzz::check_npy}, {"plan", fuzz::check_plan}}));
  CAPTURE(name);
  const std::vector<std::string> inputs = corpus(name);
  for (const std::string& bytes : inputs) REQUIRE_NOTHROW(law(bytes));
  std::mt19937 random(7);
  const auto any = [&] { return inputs[random() % inputs.size()]; };
  CHECK(accepted_of(30000, law, [&] {
          const std::string bytes = any();
          return mutated(bytes, any(), random);
        }) > 300);
}

TEST_CASE("planning keeps its laws on random attributes") {
  std::mt19937 random(11);
  CHECK(accepted_of(150000, fuzz::check_plan, [&] {
          std::string bytes(96, '\0');
          for (char& byte : bytes) byte = static_cast<char>(random());
          return bytes;
        }) > 10000);
}
