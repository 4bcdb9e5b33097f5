#include "cli/explain_versions.hpp"

#include <algorithm>
#include <optional>

#include <poolproof/targets.hpp>
#include <poolproof/text.hpp>

#include "cli/terminal.hpp"

namespace poolproof::cli {
namespace {

/// Exporters write nothing older, and runtimes load nothing older reliably.
constexpr int oldest_listed_opset = 7;

/// Nothing where the question does not arise: the layer needs a later opset, or the runtime does
/// not load this one.
using Entry = std::optional<Verdict>;

/// Rows or columns that say the same wherever both say something.
template <class Key>
struct Run {
  std::vector<Key> keys;
  std::vector<Entry> entries;

  /// Takes in another row or column, if it is alike.
  bool absorb(const Key& key, const std::vector<Entry>& others) {
    const auto compatible = [](Entry a, Entry b) { return !a || !b || a == b; };
    if (!std::ranges::equal(entries, others, compatible)) return false;
    for (std::size_t i = 0; i < entries.size(); ++i)
      entries[i] = entries[i] ? entries[i] : others[i];
    keys.push_back(key);
    return true;
  }
};

Entry entry_for(const Question& question, const Shape& input, Target target) {
  target = target_for_range(target, question.layer, question.input);
  const Result<Comparison> found = compare(question.layer, input, target, question.format);
  if (!found || found->cause() == Cause::opset_too_new || found->cause() == Cause::opset_too_old) {
    return {};
  }
  return found->verdict();
}

bool says_nothing(const std::vector<Entry>& entries) {
  return std::ranges::none_of(entries, [](Entry entry) { return entry.has_value(); });
}

std::vector<Run<int>> opset_columns(const Question& question, const Shape& input,
                                    const std::vector<Target>& targets) {
  std::vector<Run<int>> columns;
  for (int opset = oldest_listed_opset; opset <= newest_opset; ++opset) {
    std::vector<Entry> entries;
    entries.reserve(targets.size());
    for (const Target& target : targets) {
      entries.push_back(entry_for(question, input, target.with_opset(opset)));
    }
    if (says_nothing(entries)) continue;
    if (columns.empty() || !columns.back().absorb(opset, entries)) {
      columns.push_back({{opset}, entries});
    }
  }
  return columns;
}

/// Unlike opsets, versions are joined only if they agree in full, so that a dash stays visible.
std::vector<Run<Target>> target_rows(const std::vector<Run<int>>& columns,
                                     const std::vector<Target>& targets) {
  std::vector<Run<Target>> rows;
  for (std::size_t i = 0; i < targets.size(); ++i) {
    std::vector<Entry> entries;
    entries.reserve(columns.size());
    for (const Run<int>& column : columns) entries.push_back(column.entries[i]);
    if (says_nothing(entries)) continue;
    if (rows.empty() || &runtime_info(rows.back().keys[0]) != &runtime_info(targets[i]) ||
        rows.back().entries != entries) {
      rows.push_back({{}, entries});
    }
    rows.back().keys.push_back(targets[i]);
  }
  return rows;
}

std::string opsets_text(const std::vector<int>& opsets) {
  const std::string first = std::to_string(opsets.front());
  if (opsets.back() == newest_opset) return first + " on";
  return opsets.size() == 1 ? first : first + " to " + std::to_string(opsets.back());
}

}  // namespace

std::string names_of(const std::vector<Target>& targets) {
  return to_string(targets, ListStyle::names);
}

std::string verdict_table(const Explanation& explanation, const Shape& input) {
  const Question& question = explanation.question;
  constexpr std::size_t column_width = 11;
  std::vector<Target> targets;
  for (const Target& runtime : known_runtimes()) {
    const auto is_asked = [&](const Answer& a) {
      return a.target.framework() == runtime.framework();
    };
    if (!runtime_info(runtime).by_default && std::ranges::none_of(explanation.answers, is_asked))
      continue;
    for (const Target& release : releases_of(question.own.with_runtime(runtime.framework())))
      targets.push_back(release);
  }
  for (const Answer& answer : explanation.answers) {
    if (answer.target.is_described()) targets.push_back(answer.target);
  }
  if (question.layer.dialect() == Dialect::torch) std::erase(targets, question.own);
  const std::vector<Run<int>> columns = opset_columns(question, input, targets);
  const std::vector<Run<Target>> rows = target_rows(columns, targets);

  std::size_t label_width = 0;
  for (const auto& row : rows) label_width = std::max(label_width, names_of(row.keys).size() + 2);
  std::string table;
  const auto add = [&](std::string_view plain, const std::string& shown, std::size_t width) {
    table.append(shown).append(width - std::min(width, plain.size()), ' ');
  };
  const auto end_line = [&] { table.replace(table.find_last_not_of(' ') + 1, table.size(), "\n"); };
  add("opset", "  opset", label_width);
  for (const auto& column : columns) {
    add(opsets_text(column.keys), opsets_text(column.keys), column_width);
  }
  end_line();
  for (const auto& row : rows) {
    add(names_of(row.keys), "  " + names_of(row.keys), label_width);
    for (const Entry entry : row.entries) {
      add(entry ? name(*entry) : "-", entry ? styled(*entry) : "-", column_width);
    }
    end_line();
  }
  return table;
}

}  // namespace poolproof::cli
