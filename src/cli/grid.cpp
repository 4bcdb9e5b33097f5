#include "cli/grid.hpp"

#include <algorithm>

#include "cli/terminal.hpp"
#include "support/values.hpp"

namespace poolproof::cli {
namespace {

struct Entry {
  std::string text;
  bool marked = false;
};

void add_line(std::string& text, std::size_t indent, const std::string& line) {
  const std::string padded = std::string(indent, ' ') + line;
  text.append(padded, 0, padded.find_last_not_of(' ') + 1) += '\n';
}

}  // namespace

std::vector<Index> shown_positions(Index count, Index most, Index focus) {
  const Index run = count <= most ? count : most - 2;
  const Index first = std::clamp<Index>(focus - run / 2, 0, count - run);
  std::vector<Index> positions;
  if (first > 0) positions.push_back(0);
  if (first > 1) positions.push_back(gap);
  for (Index i = first; i < first + run; ++i) positions.push_back(i);
  if (first + run < count - 1) positions.push_back(gap);
  if (first + run < count) positions.push_back(count - 1);
  return positions;
}

Block grid(const std::string& title, const Plane& plane, const std::vector<Index>& rows,
           const std::vector<Index>& columns, const std::function<bool(Index, Index)>& marked) {
  std::vector<std::vector<Entry>> table;
  std::vector<std::size_t> widths(columns.size());
  for (const Index row : rows) {
    if (row >= plane.rows) break;
    std::vector<Entry>& entries = table.emplace_back();
    for (const Index column : columns) {
      if (column >= plane.columns) break;
      Entry entry{"..."};
      if (row != gap && column != gap) {
        entry = {support::element_text(plane.values, plane.offset + row * plane.columns + column),
                 marked && marked(row, column)};
        if (entry.marked) entry.text += '*';
      }
      std::size_t& width = widths[entries.size()];
      width = std::max(width, entry.text.size() + 2);
      entries.push_back(entry);
    }
  }
  Block block;
  for (const std::size_t width : widths) block.width += width;
  block.width = std::max(block.width, title.size());
  if (!title.empty()) {
    block.lines.push_back(styled(Style::bold, title).append(block.width - title.size(), ' '));
  }
  for (const std::vector<Entry>& entries : table) {
    std::string& line = block.lines.emplace_back();
    std::size_t used = 0;
    for (std::size_t i = 0; i < entries.size(); ++i) {
      line += entries[i].marked ? styled(Style::bad, entries[i].text) : entries[i].text;
      line.append(widths[i] - entries[i].text.size(), ' ');
      used += widths[i];
    }
    line.append(block.width - used, ' ');
  }
  return block;
}

std::string side_by_side(const std::vector<Block>& blocks, std::size_t indent) {
  constexpr std::size_t spacing = 4;
  std::size_t width = indent;
  std::size_t height = 0;
  for (const Block& block : blocks) {
    width += block.width + spacing;
    height = std::max(height, block.lines.size());
  }
  std::string text;
  if (width > line_width + 2 * spacing) {
    for (const Block& block : blocks) {
      for (const std::string& line : block.lines) add_line(text, indent, line);
    }
    return text;
  }
  for (std::size_t i = 0; i < height; ++i) {
    std::string line;
    for (const Block& block : blocks) {
      line += i < block.lines.size() ? block.lines[i] : std::string(block.width, ' ');
      line.append(spacing, ' ');
    }
    add_line(text, indent, line);
  }
  return text;
}

}  // namespace poolproof::cli
