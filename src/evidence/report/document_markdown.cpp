// A document in GitHub's Markdown, safe to paste into a pull request.
#include <fmt/format.h>

#include <algorithm>
#include <cstddef>

#include "evidence/report/document_writers.hpp"

namespace ridgeline::report {
namespace {

constexpr std::string_view kDigits = "0123456789";

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_alphanumeric(char c) {
  return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}
bool is_in_word(char c) {
  return is_alphanumeric(c) || std::string_view("_@#:./+-").find(c) != std::string_view::npos;
}

/// Whether GitHub may make a mention, a reference, a link or an emoji of `word`, as of the `#1` of
/// a lambda or the `:thread:` of a namespace. It looks for most of these after it has undone
/// backslashes, so only a code span stops it.
bool is_live(std::string_view word) {
  const auto has = [word](std::string_view part) { return word.find(part) != word.npos; };
  const auto numbers = [](char mark, char next) { return mark == '#' && is_digit(next); };
  return has("@") || has("://") || has("www.") || has("GH-") || has("gh-") || has("Gh-") ||
         has("gH-") || std::ranges::count(word, ':') > 1 ||
         std::ranges::adjacent_find(word, numbers) != word.end();
}

void append_escaped(std::string& out, std::string_view text) {
  constexpr std::string_view kMarkup = "\\*_[]<>|~&$#";
  // Between letters, underscores mean nothing, so metrics' names can stay readable.
  const auto at_edge = [](char a, char b) {
    return (a == '_') != (b == '_') && !is_alphanumeric(a) && !is_alphanumeric(b);
  };
  const bool inner_underscores = !text.starts_with('_') && !text.ends_with('_') &&
                                 std::ranges::adjacent_find(text, at_edge) == text.end();
  for (const char c : text) {
    if (c == '`') {
      out += "&#96;";  // After a backslash, it could still pair with a code span's.
    } else {
      if (kMarkup.find(c) != kMarkup.npos && !(c == '_' && inner_underscores)) out += '\\';
      out += c;
    }
  }
}

std::string escape_markdown(std::string_view raw) {
  const std::string line = printable(raw);
  std::string out;
  for (auto at = line.begin(); at != line.end();) {
    const auto end = std::max(std::find_if_not(at, line.end(), is_in_word), at + 1);
    const std::string_view word(at, end);
    if (is_live(word)) {
      out += fmt::format("`{}`", word);
    } else {
      append_escaped(out, word);
    }
    at = end;
  }
  return out;
}

/// For the start of a line, where "-", "+" and "1." would open a list.
std::string escape_line(std::string_view raw) {
  std::string line = escape_markdown(raw);
  const std::size_t mark = line.find_first_not_of(kDigits);
  if (mark == line.npos) return line;
  const std::string_view marks = mark == 0 ? "-+" : ".)";
  const bool decimal = mark + 1 < line.size() && is_digit(line[mark + 1]);
  if (marks.find(line[mark]) != marks.npos && !decimal) line.insert(mark, 1, '\\');
  return line;
}

std::string markdown_of(const Heading& heading) {
  return "### " + escape_markdown(heading.text) + '\n';
}

std::string markdown_of(const Paragraph& paragraph) {
  return escape_line(paragraph.content.text) + '\n';
}

std::string markdown_of(const Command& command) {
  const std::string text = printable(command.text);
  std::size_t fence = 3;
  std::size_t run = 0;
  for (const char c : text) {
    run = c == '`' ? run + 1 : 0;
    fence = std::max(fence, run + 1);
  }
  return fmt::format("{0}sh\n{1}\n{0}\n", std::string(fence, '`'), text);
}

std::string markdown_of(const Facts& facts) {
  std::string out;
  bool labelled = false;
  for (const auto& [name, cell] : facts.rows) {
    const std::string label = escape_markdown(name);
    if (label.empty()) {
      const std::string text = escape_line(cell.text);
      if (!text.empty()) out += fmt::format("{}- {}\n", labelled ? "  " : "", text);
    } else {
      const std::string text = escape_markdown(cell.text);
      out += fmt::format("- **{}:**{}{}\n", label, text.empty() ? "" : " ", text);
      labelled = true;
    }
  }
  return out;
}

std::string markdown_of(const Table& table) {
  std::string out;
  for (const Table::Column& column : table.columns)
    out += "| " + escape_markdown(column.title) + ' ';
  out += "|\n";
  for (const Table::Column& column : table.columns) out += column.numeric ? "| ---: " : "| --- ";
  out += "|\n";
  for (const auto& row : table.rows) {
    for (const Cell& cell : row) out += "| " + escape_markdown(cell.text) + ' ';
    out += "|\n";
  }
  return out;
}

}  // namespace

std::string as_markdown(const Document& document) {
  std::string out;
  auto append = [&out](const auto& block) {
    const std::string text = markdown_of(block);
    if (!out.empty() && !text.empty()) out += '\n';
    out += text;
  };
  Flattener<decltype(append)>{Format::markdown, append}(document.blocks);
  return out;
}

}  // namespace ridgeline::report
