// Reads a condition back from its words, so that a test can hold the words against brute force.
#pragma once

#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <poolproof/dims.hpp>

namespace poolproof::testing {

class StatedCondition {
 public:
  /// `names` has one letter per axis. Throws on words that it does not know.
  StatedCondition(const std::string& text, std::string_view names) {
    if (text == "the same at every size") return;
    clauses_.emplace_back();
    if (text == "differs at every size" || text == "may differ at every size") return;
    complete_ = !text.ends_with(", among other sizes");
    std::istringstream words(text.substr(0, text.find(", among other sizes")));
    clauses_.clear();
    std::string previous;
    for (std::string word; words >> word; previous = word) {
      if (word == "when") {
        clauses_.emplace_back();
      } else if (word.size() == 1 && names.find(word) != std::string_view::npos) {
        clauses_.back().push_back({.axis = static_cast<int>(names.find(word))});
      } else if (!clauses_.empty()) {
        read(previous, word, clauses_.back().back());
      }
    }
  }

  /// Whether the words claim to name every size that differs.
  [[nodiscard]] bool complete() const { return complete_; }

  [[nodiscard]] bool holds(const Shape& shape) const {
    for (const std::vector<Test>& clause : clauses_) {
      bool all = true;
      for (const Test& test : clause) all = all && test.holds(shape[test.axis]);
      if (all) return true;
    }
    return false;
  }

 private:
  struct Test {
    int axis = 0;
    Index modulus = 0;
    bool negated = false;
    std::vector<std::pair<Index, Index>> spans{};

    [[nodiscard]] bool holds(Index size) const {
      const Index value = modulus > 0 ? size % modulus : size;
      for (const auto& [first, last] : spans) {
        if (first <= value && value <= last) return !negated;
      }
      return negated;
    }
  };

  static void read(const std::string& previous, const std::string& word, Test& test) {
    if (word == "not") test.negated = true;
    for (const char* known : {"not", "is", "mod", "to", "at", "least", "most", "and", "or"}) {
      if (word == known) return;
    }
    const Index number = std::stoll(word);
    if (previous == "mod") {
      test.modulus = number;
    } else if (previous == "to") {
      test.spans.back().second = number;
    } else {
      test.spans.emplace_back(previous == "most" ? 0 : number,
                              previous == "least" ? max_extent : number);
    }
  }

  std::vector<std::vector<Test>> clauses_;
  bool complete_ = true;
};

}  // namespace poolproof::testing
