// ncu's CSV has a row for each metric (details and summaries) or for each launch (the raw page,
// and the GUI's exports, which may be transposed). Columns are found by their headings.
#include <algorithm>
#include <array>
#include <initializer_list>
#include <utility>

#include "evidence/read/ncu/printed.hpp"
#include "evidence/read/text.hpp"
#include "io/input.hpp"

namespace ridgeline::evidence::ncu {
namespace {

using Cells = std::vector<std::string>;
constexpr std::string_view kCutRow = "ncu's CSV is truncated or damaged, in the middle of a row";

bool starts_with_digit(std::string_view text) {
  return !text.empty() && text.front() >= '0' && text.front() <= '9';
}

bool is_blank(const Cells& cells) { return std::ranges::all_of(cells, &std::string::empty); }

std::string_view cell(const Cells& cells, std::size_t column) {
  return column < cells.size() ? std::string_view(cells[column]) : std::string_view();
}

class Table {
 public:
  /// Empty unless `headings` are those of one of ncu's tables.
  static std::optional<Table> with(const Cells& headings) {
    Table table(headings);
    const bool known = table.name_ != npos && (table.is_long() || table.has_metrics());
    return known ? std::optional(std::move(table)) : std::nullopt;
  }

  /// Takes a line that follows the headings. False if it is a row with cells missing.
  bool add(const Cells& cells, bool closed, Printed& printed) {
    if (is_blank(cells)) return true;
    const std::size_t whole = cells.size() - (closed ? 0 : 1);
    if (whole < needed_) return !is_start_of_row(cells);
    if (cell(cells, name_).empty()) {
      if (!is_long() && !has_units_) take_units(cells);
    } else if (key_ == npos || starts_with_digit(cells[key_])) {
      is_long() ? add_metric(cells, printed) : add_launch(cells, printed);
    }
    return true;
  }

 private:
  explicit Table(const Cells& headings) {
    // The GUI writes "Duration [us]", and may add a total after that.
    for (const std::string_view heading : headings) {
      const std::size_t open = heading.find(" [");
      const std::string_view unit = open == npos ? "" : heading.substr(open + 2);
      labels_.emplace_back(heading.substr(0, open));
      units_.emplace_back(unit.substr(0, unit.find(']')));
      has_units_ |= open != npos;
    }
    name_ = find({"Kernel Name", "Demangled Name", "Function Name", "Mangled Name"});
    symbol_ = find({"Mangled Name"});
    key_ = find({"ID", "Process ID"});
    process_ = find({"Process ID"});
    device_ = find({"Device"});
    gpu_ = find({"Device Name"});
    arch_ = find({"CC"});
    grid_ = find({"Grid Size"});
    block_ = find({"Block Size"});
    invocations_ = find({"Invocations"});
    section_ = find({"Section Name"});
    item_ = find({"Body Item Label"});
    label_ = find({"Metric Name"});
    unit_ = find({"Metric Unit"});
    value_ = find({"Metric Value", "Average"});
    if (is_long()) {
      // ncu leaves the columns of rules off a metric's row.
      for (const std::size_t column : {name_, key_, grid_, block_, arch_, label_, unit_, value_}) {
        if (column != npos) needed_ = std::max(needed_, column + 1);
      }
    } else {
      needed_ = labels_.size();
      while (needed_ > 0 && labels_[needed_ - 1].empty()) --needed_;
    }
  }

  [[nodiscard]] std::size_t find(std::initializer_list<std::string_view> names) const {
    for (const std::string_view name : names) {
      const auto found = std::ranges::find_if(
          labels_, [&](const std::string& label) { return equal_ignoring_case(label, name); });
      if (found != labels_.end()) return found - labels_.begin();
    }
    return npos;
  }

  [[nodiscard]] bool is_long() const { return label_ != npos && value_ != npos; }

  [[nodiscard]] bool has_metrics() const {
    const bool summary_page = has_units_ && find({"Duration"}) != npos && find({"ID"}) != npos;
    return summary_page || std::ranges::any_of(labels_, is_raw_name);
  }

  /// A program's output may have commas too, but not this table's process, or a number and a name.
  [[nodiscard]] bool is_start_of_row(const Cells& cells) const {
    if (!last_process_.empty()) return cell(cells, process_) == last_process_;
    return cells.size() > name_ && starts_with_digit(cell(cells, key_)) &&
           !starts_with_digit(cells[name_]);
  }

  void take_units(const Cells& cells) {
    std::copy_n(cells.begin(), needed_, units_.begin());
    has_units_ = true;
  }

  void begin_launch(const Cells& cells, Printed& printed) {
    Launch launch;
    launch.id = {cells[name_], parse_shape(cell(cells, grid_)), parse_shape(cell(cells, block_)),
                 parse_arch(cell(cells, arch_))};
    launch.symbol = cell(cells, symbol_);
    if (!cell(cells, gpu_).empty()) launch.gpu = cells[gpu_];
    if (invocations_ != npos) launch.invocations = parse_invocations(cell(cells, invocations_));
    last_process_ = cell(cells, process_);
    printed.begin(std::move(launch));
  }

  void add_metric(const Cells& cells, Printed& printed) {
    // A summary has no ID, and IDs start again where the rows of several runs are joined.
    const std::array columns = {key_, name_, process_, device_, grid_, block_};
    bool same = true;
    for (std::size_t i = 0; i < columns.size(); ++i) {
      if (launch_[i] == cell(cells, columns[i])) continue;
      launch_[i] = cell(cells, columns[i]);
      same = false;
    }
    if (!same) begin_launch(cells, printed);
    const Row row{cell(cells, section_), cell(cells, item_), cells[label_], cell(cells, unit_),
                  cells[value_]};
    if (!printed.add(row)) printed.count_row(row);
  }

  void add_launch(const Cells& cells, Printed& printed) {
    if (!has_units_ && find({"Kernel Name"}) != npos) {
      io::refuse(
          "ncu's raw CSV lacks the row of units under its headings, so its values cannot be "
          "scaled; export it again");
    }
    begin_launch(cells, printed);
    for (std::size_t i = 0; i < needed_; ++i) {
      const bool is_shape = (i == grid_ || i == block_) && parse_shape(cells[i]);
      if (!is_shape) printed.add({"", "", labels_[i], units_[i], cells[i]});
    }
  }

  Cells labels_;
  Cells units_;
  bool has_units_ = false;
  std::size_t needed_ = 0;
  std::size_t name_, symbol_, key_, process_, device_, gpu_, arch_, grid_, block_, invocations_;
  std::size_t section_, item_, label_, unit_, value_;

  std::array<std::string, 6> launch_;
  std::string last_process_;
};

/// "ID,0,1": a launch in each column.
bool starts_transposed(const Cells& cells) {
  return equal_ignoring_case(cells.front(), "ID") &&
         std::ranges::any_of(cells, starts_with_digit) &&
         std::all_of(cells.begin() + 1, cells.end(),
                     [](const std::string& id) { return id.empty() || starts_with_digit(id); });
}

/// Reads on from the row of IDs in `cells`, and moves `lines` to the table's end if it is ncu's.
/// If not, that end is where another such table may start, so that no line is tried twice.
bool read_transposed(Cells cells, char separator, Lines& lines, Printed& printed) {
  while (cells.back().empty()) cells.pop_back();
  std::vector<Cells> columns(cells.size());
  std::optional<std::int64_t> cut_line;
  Lines end = lines;
  for (bool closed = true;;) {
    if (closed && cells.size() >= columns.size()) {
      for (std::size_t i = 0; i < columns.size(); ++i) columns[i].push_back(std::move(cells[i]));
    } else if (is_raw_name(cells[0].substr(0, cells[0].find(' ')))) {
      cut_line = end.number();
    }
    Lines ahead = end;
    const std::optional<std::string_view> line = ahead.next();
    if (!line) break;
    closed = split_csv(*line, separator, cells);
    if (equal_ignoring_case(cells.front(), "ID")) break;
    end = ahead;
  }
  std::optional<Table> table = Table::with(columns.front());
  if (!table) return false;
  printed.start_run();
  for (std::size_t i = 1; i < columns.size(); ++i) table->add(columns[i], true, printed);
  if (cut_line) printed.note_damage(*cut_line, kCutRow);
  lines = end;
  return true;
}

/// A quick test, which spares most lines of any text from being split.
bool may_be_heading(std::string_view line) {
  const std::string_view start = trim(line.substr(0, 8)).substr(line.starts_with('"') ? 1 : 0);
  if (starts_ignoring_case(start, "ID")) return true;
  const std::string text = lower(line);
  return text.find("kernel name") != npos || text.find("function name") != npos ||
         text.find("mangled name") != npos;
}

}  // namespace

void scan_csv(std::string_view text, Printed& printed) {
  std::optional<Table> table;
  char separator = ',';
  Cells cells;
  Lines lines(text);
  while (const std::optional<std::string_view> line = lines.next()) {
    if (may_be_heading(*line)) {
      // A program's last words may have no line ending before ncu's first.
      const std::size_t start = line->find(R"("ID","Process ID")");
      const std::string_view heading =
          line->substr(start != npos && line->front() != '"' && line->front() != ',' ? start : 0);
      const char mark = separator_of(heading);
      const bool closed = split_csv(heading, mark, cells);
      if (std::optional<Table> next = Table::with(cells)) {
        table = std::move(next);
        separator = mark;
        printed.start_run();
        Lines ahead = lines;
        if (!closed || !ahead.next()) {
          printed.note_damage(lines.number(), "ncu's CSV has no row after its headings");
        }
        continue;
      }
      if (starts_transposed(cells) && read_transposed(cells, mark, lines, printed)) {
        table.reset();
        continue;
      }
      if (lines.unfinished() && start != npos) printed.note_damage(lines.number(), kCutRow);
    }
    if (!table) continue;
    const bool closed = split_csv(*line, separator, cells);
    // ncu quotes every cell and ends every line.
    const bool stops =
        lines.unfinished() && line->starts_with('"') && (!closed || cells.size() <= 2);
    if (!table->add(cells, closed, printed) || stops) printed.note_damage(lines.number(), kCutRow);
  }
  printed.end_text();
}

}  // namespace ridgeline::evidence::ncu
