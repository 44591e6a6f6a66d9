// ncu's text pages: a line that names a launch, then tables whose rules of dashes mark the columns.
// Most are boxed in by rules; the raw page and old summaries have one, under their headings.
#include <algorithm>
#include <utility>

#include "evidence/read/ncu/printed.hpp"
#include "evidence/read/ncu/units.hpp"
#include "evidence/read/text.hpp"

namespace ridgeline::evidence::ncu {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// What follows `key` in `fields`, up to the next field; or empty.
std::string_view field(std::string_view fields, std::string_view key) {
  const std::size_t at = fields.rfind(key);
  if (at == npos) return {};
  fields.remove_prefix(at + key.size());
  return fields.substr(0, fields.find(", "));
}

/// "2020-Nov-02 19:24:33"
bool is_date(std::string_view text) {
  return text.size() >= 19 && text.size() <= 20 && is_digit(text[0]) && text[4] == '-';
}

/// The launch that a line names, in one of these ways:
///   NAME (8, 1, 1)x(256, 1, 1), Context 1, Stream 7, Device 0, CC 9.0
///   NAME (8, 1, 1)x(256, 1, 1), Device 0, CC 9.0, Invocations 3
///   NAME, 2020-Nov-02 19:24:33, Context 1, Stream 7
///   NAME, Block Size 256, Grid Size 8, Device 0, 3 invocations
std::optional<Launch> launch_in(std::string_view line) {
  Launch launch;
  std::size_t name_end = line.rfind(", Context ");
  std::string_view count = field(line, ", Invocations ");
  if (line.ends_with(" invocations")) {
    name_end = line.rfind(", Block Size ");
    count = line.substr(line.rfind(", ") + 1);
    count = count.substr(0, count.rfind(' '));
  } else if (!count.empty()) {
    name_end = line.rfind(", Device ");
  } else if (name_end == npos) {
    return std::nullopt;
  }

  const std::size_t cross = line.rfind(")x(");
  const std::size_t open = line.rfind(" (", cross);
  if (cross != npos && open != npos) {
    const std::string_view block = line.substr(cross + 3);
    launch.id.grid = parse_shape(line.substr(open + 2, cross - open - 2));
    launch.id.block = parse_shape(block.substr(0, block.find(')')));
  }
  if (launch.id.grid && launch.id.block) {
    name_end = open;
  } else if (count.empty() && field(line, ", Stream ").empty() && field(line, ", CC ").empty()) {
    return std::nullopt;
  }
  if (name_end == npos || name_end == 0) return std::nullopt;

  std::string_view name = line.substr(0, name_end);
  if (const std::string_view last = field(name, ", "); is_date(last)) {
    name.remove_suffix(last.size() + 2);
  }
  launch.id.name = name;
  launch.id.arch = parse_arch(field(line.substr(name_end), ", CC "));
  if (!count.empty()) launch.invocations = parse_invocations(count);
  return launch;
}

struct Column {
  std::size_t start;
  std::size_t width;
};

/// Empty unless `line` is a rule of two or more columns.
std::vector<Column> columns_of(std::string_view line) {
  std::vector<Column> columns;
  if (line.find_first_not_of("- ") != npos) return columns;
  for (const std::string_view dashes : words(line)) {
    columns.push_back({static_cast<std::size_t>(dashes.data() - line.data()), dashes.size()});
  }
  if (columns.size() < 2) columns.clear();
  return columns;
}

/// The tag that starts a paragraph of one of ncu's rules.
bool starts_advice(std::string_view text) {
  return text.starts_with("OPT  ") || text.starts_with("INF  ") || text.starts_with("WRN  ") ||
         text.starts_with("ERR  ");
}

/// The cells of a line of a table. For a summary, the value is the average.
struct MetricCells {
  std::string_view label;
  std::string_view unit;
  std::string_view value;
};

/// Empty if the line's words cross from one column to the next, or there is no table of metrics.
std::optional<MetricCells> cells_by_column(std::string_view line,
                                           const std::vector<Column>& columns) {
  if (columns.size() < 3) return std::nullopt;
  for (const Column& column : columns) {
    const std::size_t gap = column.start - 1;
    if (gap < line.size() && line[gap] != ' ') return std::nullopt;
  }
  const auto part = [&](std::size_t start, std::size_t end) {
    return start < line.size() ? trim(line.substr(start, end - start)) : std::string_view();
  };
  return MetricCells{part(0, columns[1].start), part(columns[1].start, columns[2].start),
                     part(columns.back().start, npos)};
}

/// For a row that has lost its alignment or its table, as through grep: a label, perhaps a unit,
/// and `count` numbers.
std::optional<MetricCells> cells_by_word(std::string_view text, std::size_t count) {
  const std::vector<std::string_view> parts = words(text);
  const auto first = std::ranges::find_if(parts, [](std::string_view word) {
    return is_digit(word.front()) || word == "n/a" || word == "(!)";
  });
  const auto values = static_cast<std::size_t>(parts.end() - first);
  if (first == parts.begin() || values == 0 || (count > 1 && values != count)) return std::nullopt;
  MetricCells cells;
  cells.value = text.substr((count > 1 ? parts.back() : *first).data() - text.data());
  cells.label = trim(text.substr(0, first->data() - text.data()));
  const std::string_view last = first[-1];
  // "Block Limit SM" ends in the name of a unit, but one space after the rest of it.
  const std::string_view before = cells.label.substr(0, cells.label.size() - last.size());
  if (!before.empty() && is_unit(last) &&
      (before.ends_with("  ") || !(last.front() >= 'A' && last.front() <= 'Z') ||
       scale_of(last) != 1 || before.starts_with('#'))) {
    cells.unit = last;
    cells.label = trim(before);
  }
  return cells;
}

class PageReader {
 public:
  PageReader(std::string_view text, Printed& printed) : lines_(text), printed_(printed) {}

  void read() {
    while (const std::optional<std::string_view> line = lines_.next()) {
      if (trim(*line).empty()) continue;
      lines_.unfinished() ? take_last(*line) : take(*line);
    }
    flush();
    if (in_launch_ && ((boxed_ && !foreign_) || !has_content_)) note_cut();
    printed_.end_text();
  }

 private:
  void note_cut() {
    printed_.note_damage(lines_.number(), "ncu's text is truncated, in the middle of a launch");
  }

  /// ncu indents its lines and ends them all, but a copy may lose the last ending.
  void take_last(std::string_view line) {
    const std::string_view text = trim(line);
    const bool sentence = text.size() > 1 && text.ends_with('.') &&
                          !is_digit(text[text.size() - 2]) && text.find("__") == npos;
    if (!in_launch_ || !line.starts_with(' ') || sentence || foreign_) return take(line);
    if (!columns_.empty()) {
      // Values are aligned to the right, but for those of some summaries.
      const Column& last = columns_.back();
      const bool to_left = values_in_row_ > 1 && !boxed_;
      return line.size() < last.start + (to_left ? 1 : last.width) ? note_cut() : take(line);
    }
    flush();
    take(line);
    if (!flush()) note_cut();
  }

  void take(std::string_view line) {
    const std::string_view text = trim(line);
    const bool after_rule = std::exchange(after_rule_, false);
    if (std::optional<Launch> launch = launch_in(text)) {
      begin(std::move(*launch));
    } else if (text.starts_with("Device ") && !field(text, ", CC ").empty()) {
      device_arch_ = parse_arch(field(text, ", CC "));  // Above the kernels of a per-gpu summary.
      leave_launch();
    } else if (text.starts_with("==PROF==") || (text.starts_with('[') && text.find('@') != npos)) {
      if (!columns_.empty() && boxed_) return;  // From another process, in the middle of a table.
      leave_launch();
    } else if (!in_launch_) {
      return;
    } else if (text.starts_with("Section: ")) {
      leave_table();
      section_ = text.substr(9);
      table_ = {};
      has_content_ = false;
    } else if (text.starts_with("Table Name : ")) {
      leave_table();
      table_ = text.substr(13);
    } else if (std::vector<Column> columns = columns_of(line); !columns.empty()) {
      take_rule(std::move(columns));
      after_rule_ = true;
    } else if (starts_advice(text)) {
      leave_table();
      in_advice_ = has_content_ = true;
    } else if (is_heading(text)) {
      after_heading_ = true;
      boxed_ |= after_rule;
      foreign_ = text.find("Metric Unit") == npos;
    } else if (!in_advice_ && !foreign_) {
      take_row(line);
    }
  }

  void begin(Launch launch) {
    leave_table();
    if (!launch.id.arch && launch.invocations) launch.id.arch = device_arch_;
    values_in_row_ = launch.invocations ? 3 : 1;
    printed_.begin(std::move(launch));
    section_ = table_ = {};
    in_launch_ = true;
    has_content_ = false;
  }

  /// Other tables, such as those of rules, have headings too. Old tables of metrics have none.
  [[nodiscard]] bool is_heading(std::string_view text) const {
    if (text.starts_with("Metric Name ")) return true;
    if (!at_top_ || text.find("__") != npos || std::ranges::any_of(text, is_digit)) return false;
    Lines ahead = lines_;
    return !columns_of(ahead.next().value_or("")).empty();
  }

  void take_rule(std::vector<Column> columns) {
    flush();
    if (std::exchange(after_heading_, false)) {
      at_top_ = false;
    } else if (boxed_) {
      has_content_ = true;
      leave_table();
      return;
    } else if (columns.size() < 3) {
      return;  // It parts two paragraphs of advice.
    } else {
      boxed_ = at_top_ = true;
      foreign_ = false;
    }
    in_advice_ = false;
    foreign_ |= columns.size() != 2 + values_in_row_;
    columns_ = std::move(columns);
  }

  void leave_launch() {
    leave_table();
    printed_.start_run();
    in_launch_ = false;
  }

  void leave_table() {
    flush();
    columns_.clear();
    boxed_ = at_top_ = after_heading_ = foreign_ = in_advice_ = false;
  }

  void take_row(std::string_view line) {
    at_top_ = false;
    has_content_ = true;

    std::optional<MetricCells> cells = cells_by_column(line, columns_);
    if (cells && continues_row(*cells)) return;
    if (!cells || (cells->value.empty() && cells->unit.empty()) ||
        (!cells->unit.empty() && is_digit(cells->unit.back()))) {
      cells = cells_by_word(trim(line), values_in_row_);
    }
    flush();
    if (!cells) return;
    label_ = cells->label;
    unit_ = cells->unit;
    value_ = last_part_ = cells->value;
  }

  /// A long value or name goes on in the next line.
  bool continues_row(const MetricCells& cells) {
    if (!cells.unit.empty()) return false;
    if (cells.label.empty()) {
      if (label_.empty()) return true;
      const bool word_was_split =
          last_part_.find(' ') == npos && last_part_.size() + 1 >= columns_.back().width;
      if (!word_was_split) value_ += ' ';
      value_ += last_part_ = cells.value;
      return true;
    }
    if (!cells.value.empty() || label_.empty() || cells.label.find(' ') != npos) return false;
    const bool name_was_split =
        label_.size() == columns_.front().width && !is_raw_name(cells.label);
    if (!name_was_split && !cells.label.starts_with('(')) return false;
    label_ += cells.label;
    return true;
  }

  /// Whether there was a row, and of a known metric.
  bool flush() {
    const bool known = !label_.empty() && printed_.add({section_, table_, label_, unit_, value_});
    label_.clear();
    return known;
  }

  Lines lines_;
  Printed& printed_;
  std::optional<std::string> device_arch_;

  bool in_launch_ = false;
  bool has_content_ = false;  ///< Since the line that named the launch or the section.
  std::size_t values_in_row_ = 1;
  std::string_view section_;
  std::string_view table_;
  bool in_advice_ = false;

  std::vector<Column> columns_;  ///< Empty outside a table.
  bool boxed_ = false;           ///< A rule opened the table, and one will close it.
  bool at_top_ = false;
  bool after_rule_ = false;
  bool after_heading_ = false;
  bool foreign_ = false;  ///< The table is not one of metrics.

  // The last row, which the next line may continue.
  std::string label_;
  std::string_view unit_;
  std::string value_;
  std::string_view last_part_;
};

}  // namespace

void scan_pages(std::string_view text, Printed& printed) { PageReader(text, printed).read(); }

}  // namespace ridgeline::evidence::ncu
