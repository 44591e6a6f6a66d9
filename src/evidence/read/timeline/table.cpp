#include "evidence/read/timeline/table.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "evidence/read/text.hpp"
#include "evidence/read/timeline/activity.hpp"
#include "io/input.hpp"

namespace ridgeline::evidence::timeline {
namespace {

constexpr std::size_t kLeastColumns = 4;
constexpr std::size_t kMaxHeadingBytes = std::size_t{1} << 15;
constexpr int kLinesThatSettleLocale = 50;
/// No time or size is larger, so sums of them stay finite.
constexpr double kMaxValue = 1e30;

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

/// No word of a heading starts with a digit, which rules out most lines within a few bytes.
bool may_be_heading(std::string_view line) {
  if (line.size() < 20 || line.size() > kMaxHeadingBytes) return false;
  char last = ' ';
  for (const char c : line) {
    if (is_digit(c) && !is_letter(last) && !is_digit(last) && last != '_') return false;
    last = c;
  }
  const std::string text = lower(line);
  return std::ranges::any_of(std::array{"name", "time", "operation", "stream"},
                             [&](const char* word) { return text.find(word) != npos; });
}

/// The parts between runs of two spaces or more.
std::vector<std::string_view> fields(std::string_view line) {
  std::vector<std::string_view> found;
  for (line = trim(line); !line.empty(); line = trim(line.substr(found.back().size()))) {
    found.push_back(line.substr(0, line.find("  ")));
  }
  return found;
}

/// The cells between bars; the last of `most` may hold bars itself.
std::vector<std::string_view> boxes(std::string_view line, std::size_t most) {
  std::vector<std::string_view> found;
  line = trim(line);
  if (!line.starts_with('|')) return found;
  for (line.remove_prefix(1); line.find('|') != npos;) {
    const std::size_t end = found.size() + 1 == most ? line.rfind('|') : line.find('|');
    found.push_back(trim(line.substr(0, end)));
    line.remove_prefix(end + 1);
  }
  return found;
}

struct Quantity {
  std::string_view number;
  std::string_view unit;
};

Quantity quantity(std::string_view text) {
  const std::size_t length = text.find_last_of("0123456789") + 1;
  return {.number = text.substr(0, length), .unit = trim(text.substr(length))};
}

bool is_numeric(std::string_view text) {
  const auto [number, unit] = quantity(text);
  return !number.empty() && is_digit(number.front()) && unit.size() <= 4 &&
         std::ranges::none_of(number, [](char c) { return is_letter(c) && c != 'e' && c != 'E'; });
}

/// Whether a name with nothing after it has all its brackets, and the arguments of a signature.
bool looks_whole(std::string_view name) {
  if (name.ends_with("\u2026")) return true;
  for (const std::string_view pair : {"()", "[]"}) {
    if (std::ranges::count(name, pair[0]) != std::ranges::count(name, pair[1])) return false;
  }
  if (std::ranges::count(name, '<') > std::ranges::count(name, '>')) return false;
  const bool is_signature = name.starts_with("void") || name.find('<') != npos;
  return !is_signature || name.ends_with(')') || name.ends_with(']');
}

}  // namespace

std::optional<Table> Table::under(std::string_view line, const Lines& rest, double kilobyte) {
  if (!may_be_heading(line)) return std::nullopt;
  Table table(kilobyte);
  table.separator_ = separator_of(line);
  if (trim(line).starts_with('|')) {
    table.style_ = Style::boxed;
    for (const std::string_view title : boxes(line, npos)) table.add_heading(title, 0);
  } else if (split_csv(line, table.separator_, table.cells_) &&
             table.cells_.size() >= kLeastColumns) {
    table.style_ = Style::csv;
    for (const std::string& title : table.cells_) table.add_heading(title, 0);
  } else {
    for (const std::string_view title : fields(line)) {
      table.add_heading(title, static_cast<std::size_t>(title.end() - line.begin()));
    }
  }
  if (table.width() < kLeastColumns) return std::nullopt;
  if (table.style_ == Style::aligned) table.take_ruler(rest);
  table.has_triples_ = table.has({"gridxyz"});
  return table;
}

std::optional<double> Table::scale_of(std::string_view unit) const {
  if (const auto nanoseconds = nanoseconds_in(unit)) return nanoseconds;
  std::string name = lower(unit);
  if (name.ends_with("/s") || name.ends_with("ps")) name.resize(name.size() - 2);
  if (name == "%" || name == "b") return 1;
  const std::size_t power = name.empty() ? npos : std::string_view("kmgt").find(name.front());
  if (power == npos || (name.substr(1) != "b" && name.substr(1) != "ib")) return std::nullopt;
  return std::pow(name.size() == 3 ? 1024 : kilobyte_, static_cast<double>(power + 1));
}

void Table::add_heading(std::string_view title, std::size_t end) {
  Heading heading{.title = std::string(title), .key = {}, .unit = {}, .end = end};
  // "Total Time (ns)"; or "Total Time:dur_ns", from one of nsys's scripts run by itself.
  const bool tagged = title.find(':') != npos;
  const std::size_t cut = title.rfind(tagged ? ':' : '(');
  std::string_view unit;
  if (tagged) {
    unit = title.substr(title.rfind('_') + 1);
  } else if (cut != npos && title.ends_with(')')) {
    unit = title.substr(cut + 1, title.size() - cut - 2);
  }
  heading.unit = scale_of(unit);
  heading.key = lower(heading.unit ? title.substr(0, cut) : title);
  std::erase_if(heading.key, [](char c) { return c == ' ' || c == '*' || c == '_'; });
  if (unit == "%") heading.key += '%';
  headings_.push_back(std::move(heading));
}

/// nsys centres its titles, and shows the columns by dashes under them. nvprof's end together.
void Table::take_ruler(Lines rest) {
  std::string_view line = rest.next().value_or("");
  if (trim(line).empty()) line = rest.next().value_or("");
  if (line.find_first_not_of("- ") != npos) return;
  const std::vector<std::string_view> dashes = words(line);
  if (dashes.size() != width()) return;
  for (std::size_t i = 0; i < width(); ++i) {
    headings_[i].end = static_cast<std::size_t>(dashes[i].end() - line.begin());
  }
}

bool Table::take_units() {
  const auto is_unit = [&](const std::string& cell) { return scale_of(cell).has_value(); };
  const auto units = std::ranges::count_if(cells_, is_unit);
  // A spreadsheet may have gained a column of notes.
  const auto others = std::ssize(cells_) - units - std::ranges::count(cells_, "");
  if (others >= units) return false;
  for (std::size_t i = 0; i < width(); ++i) {
    if (!cells_[i].empty()) headings_[i].unit = scale_of(cells_[i]);
  }
  return true;
}

void Table::settle_locale(std::string_view line, Lines rest) {
  locale_settled_ = true;
  char likely_mark = 0;
  for (int i = 0; i < kLinesThatSettleLocale; ++i, line = rest.next().value_or("")) {
    if (trim(line).empty()) continue;
    if (!split(line) || may_be_heading(line)) break;
    for (std::size_t column = 0; column < width(); ++column) {
      if (!is_numeric(cells_[column])) continue;
      const std::string_view number = quantity(cells_[column]).number;
      io::at_place(fmt::format("line {}", rest.number()), [&] { numbers_.observe(number); });
      const std::size_t mark = number.find_last_of(".,");
      if (likely_mark == 0 && mark != npos && unit(column) != 1.0) likely_mark = number[mark];
    }
  }
  // Both tools print all but nanoseconds and bytes with decimals, so 96.000 KiB is 96 KiB.
  const bool in_doubt = numbers_.parse("1.000") == numbers_.parse("1,000");
  if (in_doubt && likely_mark != 0) numbers_.observe(std::string{'0', likely_mark, '5'});
}

Table::Column Table::find(std::initializer_list<std::string_view> keys) const {
  for (const std::string_view key : keys) {
    const auto found = std::ranges::find(headings_, key, &Heading::key);
    if (found != headings_.end()) return static_cast<Column>(found - headings_.begin());
  }
  return kAbsent;
}

bool Table::has(std::initializer_list<std::string_view> all_keys) const {
  return std::ranges::all_of(all_keys, [&](auto key) { return find({key}) != kAbsent; });
}

std::optional<double> Table::unit(Column column) const {
  return column < width() ? headings_[column].unit : std::nullopt;
}

bool Table::split_aligned(std::string_view line) {
  // Gaps survive a change of indentation, but do not show an empty cell.
  std::vector<std::string_view> found = fields(line);
  if (found.size() + 1 == width() && headings_.front().key == "type") found.emplace(found.begin());
  if (found.size() == width() && !has_triples_) {
    cells_.assign(found.begin(), found.end());
    return true;
  }
  cells_.resize(width());
  std::size_t characters = 0;
  for (std::size_t i = 0; i + 1 < width(); ++i) {
    std::size_t bytes = 0;
    for (; bytes < line.size() && characters < headings_[i].end; ++characters) {
      do ++bytes;
      while (bytes < line.size() && (line[bytes] & 0xC0) == 0x80);
    }
    cells_[i] = trim(line.substr(0, bytes));
    line.remove_prefix(bytes);
    if (!line.empty() && line.front() != ' ') return false;
  }
  cells_.back() = trim(line);
  return true;
}

bool Table::split(std::string_view line) {
  // Each cell takes a byte at least. This keeps short lines under a wide heading cheap.
  if (line.size() * 2 < width()) return false;
  if (style_ == Style::aligned) return split_aligned(line);
  if (style_ == Style::boxed) {
    const std::vector<std::string_view> found = boxes(line, width());
    cells_.assign(found.begin(), found.end());
    return found.size() == width();
  }
  if (!split_csv(line, separator_, cells_)) return false;
  while (cells_.size() > width() && cells_.back().empty()) cells_.pop_back();
  if (cells_.size() > width()) return false;
  cells_.resize(width());
  return true;
}

bool Table::prepare(std::string_view line, const Lines& lines) {
  const bool starts_a_row = lines.unfinished() && (trim(line) == "\"" || trim(line) == "|");
  if (!starts_a_row && line.find_first_not_of(" \t,;\"+-|") == npos) {
    // A ruler is part of a table, and an empty line mostly ends one.
    follows_row_ &= line.find('-') != npos;
    return false;
  }
  line_number_ = lines.number();
  unfinished_ = lines.unfinished();
  is_split_ = split(line);
  if (is_split_ && !locale_settled_) {
    if (take_units()) return false;
    if (std::ranges::any_of(cells_, is_numeric)) {
      settle_locale(line, lines);
      split(line);
    }
  }
  return true;
}

bool Table::resembles_row(std::string_view line) const {
  std::vector<std::string> cells;
  std::vector<std::string_view> parts;
  if (style_ == Style::csv) {
    if (!split_csv(line, separator_, cells) && unfinished_) return true;
    parts.assign(cells.begin(), cells.end());
  } else {
    parts = style_ == Style::boxed ? boxes(line, npos) : fields(line);
  }
  if (parts.empty()) return unfinished_ && trim(line).starts_with('|');
  const std::string_view first = headings_.front().key;
  const bool starts_with_text = first == "type" || first == "device";
  if (!starts_with_text && !is_numeric(parts.front())) return false;
  const bool is_prose = starts_with_text && parts.size() == 1 && !line.starts_with('"');
  if (unfinished_ && !is_prose) return true;
  return std::ranges::count_if(parts, is_numeric) >= 2;
}

void Table::conclude(std::string_view line, const Lines& lines, bool was_row) {
  if (!was_row && suspect_line_ == 0 && resembles_row(line)) suspect_line_ = lines.number();
  if (damaged_line_ == 0 && (was_row || follows_row_ || unfinished_)) {
    damaged_line_ = was_row || suspect_line_ == lines.number() ? suspect_line_ : 0;
  }
  follows_row_ = was_row;
  ends_in_doubt_ = was_row && unfinished_ && !line.ends_with("\u2026") &&
                   std::string_view(")]\"| %").find(line.back()) == npos;
}

std::optional<std::string> Table::doubt() const {
  if (!ends_in_doubt_) return std::nullopt;
  return fmt::format("line {} has no ending, so the file may be truncated there", line_number_);
}

std::optional<std::string> Table::damage() const {
  if (damaged_line_ == 0) return std::nullopt;
  const bool at_end = unfinished_ && damaged_line_ == line_number_;
  return fmt::format("line {}: {}", damaged_line_,
                     at_end ? "the file is truncated in the middle of a row"
                            : "a row is cut short or damaged, and is left out");
}

std::string_view Table::text(Column column) const {
  if (column >= cells_.size()) return {};
  const std::string_view cell = cells_[column];
  return cell == "-" || cell == "None" ? std::string_view() : cell;
}

std::string_view Table::name(Column column) const {
  const std::string_view cell = text(column);
  const bool is_cut = unfinished_ && column + 1 == width() && !looks_whole(cell);
  return cell.empty() || is_digit(cell.front()) || is_cut ? std::string_view() : cell;
}

std::optional<double> Table::time(Column column) {
  const auto [number, suffix] = quantity(text(column));
  if (number.empty()) return std::nullopt;
  const std::optional<double> scale = suffix.empty() ? unit(column).value_or(1) : scale_of(suffix);
  if (!scale) return std::nullopt;
  std::uint64_t digits = 0;
  std::optional<double> parsed;
  const auto [stop, error] = std::from_chars(number.begin(), number.end(), digits);
  if (error == std::errc() && stop == number.end()) {
    parsed = static_cast<double>(digits);
  } else {
    try {
      numbers_.observe(number);
    } catch (const Error& mixed) {
      io::refuse("line {}: {}", line_number_, mixed.what());
    }
    parsed = numbers_.parse(number);
  }
  if (!parsed || std::abs(*parsed) > kMaxValue) return std::nullopt;
  // 181.664061 ms is a whole number of nanoseconds, though the product of two doubles is not.
  return *scale == 1 ? *parsed : std::round(*parsed * *scale * 1e3) / 1e3;
}

std::optional<double> Table::value(Column column) {
  const std::optional<double> found = time(column);
  return found >= 0.0 ? found : std::nullopt;
}

bool Table::has_unit(Column column) const {
  return unit(column) || !quantity(text(column)).unit.empty();
}

std::optional<Dim3> triple(std::string_view text) {
  if (text.starts_with('(') && text.ends_with(')')) text = text.substr(1, text.size() - 2);
  Dim3 dim{};
  for (std::int64_t& extent : dim) {
    text = trim(text);
    text = {std::from_chars(text.begin(), text.end(), extent).ptr, text.end()};
  }
  return text.empty() ? dim3(dim[0], dim[1], dim[2]) : std::nullopt;
}

void Shares::add(std::optional<double> percent, double total_ns, double rounding_ns) {
  all_given_ &= percent.has_value();
  if (!percent) return;
  all_whole_ &= *percent == std::floor(*percent);
  total_ns_ += total_ns;
  rounding_ns_ += rounding_ns;
  if (total_ns <= top_ns_) return;
  top_ns_ = total_ns;
  top_percent_ = *percent;
}

std::optional<std::string> Shares::fault() const {
  if (!all_given_ || total_ns_ == 0) return std::nullopt;
  // The largest row's share is a finer test than the sum, whose rounding grows with the rows.
  // Some versions of nsys cut percentages down to whole numbers.
  const double tolerance = (all_whole_ ? 1 : 0.1) + 200 * rounding_ns_ / total_ns_;
  if (std::abs(100 * top_ns_ / total_ns_ - top_percent_) <= tolerance) return std::nullopt;
  return fmt::format("the rows of a summary add up to {:.1f}% of its time, so it is not whole",
                     top_percent_ * total_ns_ / top_ns_);
}

}  // namespace ridgeline::evidence::timeline
