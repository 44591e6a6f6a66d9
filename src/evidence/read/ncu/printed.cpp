#include "evidence/read/ncu/printed.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <utility>

#include "evidence/read/ncu/units.hpp"
#include "evidence/read/text.hpp"
#include "io/input.hpp"

namespace ridgeline::evidence::ncu {
namespace {

std::optional<std::uint32_t> whole_number(std::string_view text) {
  text = trim(text);
  std::uint32_t number = 0;
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, number);
  return error == std::errc() && stop == end ? std::optional(number) : std::nullopt;
}

/// Without ncu's mark of a doubtful value, "(!) ", and the instances after it: "(1; 2)" or "{2}".
std::string_view total_in(std::string_view value) {
  if (value.starts_with("(!)")) value.remove_prefix(3);
  return trim(value.substr(0, value.find_first_of("({")));
}

bool is_nan(std::string_view number) {
  return equal_ignoring_case(number, "nan") || equal_ignoring_case(number, "-nan");
}

/// The ways in which ncu says that it has no value.
bool is_absent(std::string_view value) {
  const std::string text = lower(value);
  return text.empty() || text == "n/a" || text == "no data" || text.ends_with("inf");
}

/// A heading or a table's name comes with every row, so a huge one would cost quadratic time.
bool is_too_long(const Row& row) {
  constexpr std::size_t kLongestLabel = 1024;
  return row.label.size() + row.unit.size() + row.table.size() > kLongestLabel;
}

/// As ncu spells it: in capitals, but for the x of a shape such as 64x256x16.
std::string opcode_in(std::string_view text) {
  std::string opcode(text);
  std::erase(opcode, ' ');  // Where the text page wrapped it.
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  const bool lowered = opcode == lower(opcode);
  for (std::size_t i = 0; i < opcode.size(); ++i) {
    char& c = opcode[i];
    if (lowered && c >= 'a' && c <= 'z') c = static_cast<char>(c - 'a' + 'A');
    if (c == 'X' && i > 0 && is_digit(opcode[i - 1]) && is_digit(opcode[i + 1])) c = 'x';
  }
  return opcode;
}

bool is_busy_label(std::string_view label) {
  return equal_ignoring_case(label, "Issue Slots Busy") || equal_ignoring_case(label, "SM Busy");
}

}  // namespace

std::optional<Dim3> parse_shape(std::string_view text) {
  text = trim(text);
  if (text.starts_with('(') && text.ends_with(')')) text = text.substr(1, text.size() - 2);
  if (std::ranges::count(text, ',') != 2) return std::nullopt;
  // With no spaces, 1,048,576 is a count of blocks.
  if (text.find(' ') == npos && text.size() - text.find(',') == 8) return std::nullopt;
  Dim3 shape{};
  for (std::int64_t& axis : shape) {
    const std::size_t comma = text.find(',');
    const std::optional<std::uint32_t> size = whole_number(text.substr(0, comma));
    if (!size) return std::nullopt;
    axis = *size;
    text.remove_prefix(comma + 1);
  }
  return shape;
}

std::optional<std::string> parse_arch(std::string_view text) {
  // A spreadsheet saves 9.0 as 9, and may save 8.6 as 8,6.
  const std::size_t mark = text.find_first_of(".,");
  const std::optional<std::uint32_t> major = whole_number(text.substr(0, mark));
  const std::optional<std::uint32_t> minor =
      whole_number(mark == npos ? "0" : text.substr(mark + 1));
  if (!major || !minor || *major < 1 || *major > 30 || *minor > 9) return std::nullopt;
  return fmt::format("sm_{}{}", *major, *minor);
}

std::int64_t parse_invocations(std::string_view text) {
  const double count = Numbers(Numbers::InDoubt::whole).parse(text).value_or(0);
  if (count < 1 || count > 1e9 || count != std::floor(count)) {
    io::refuse(
        "ncu's summary gives {} as a number of invocations; if it is the raw page's per-gpu CSV, "
        "whose columns ncu misplaces, use --print-summary per-kernel",
        io::excerpt(text));
  }
  return static_cast<std::int64_t>(count);
}

void Printed::start_keeping(std::string_view format) {
  launches_.emplace(format);
  launch_count_ = 0;
}

void Printed::begin(Launch launch) {
  end_launch();
  const bool has_grid = launch.id.grid.value_or(Dim3{}) != Dim3{};
  const std::string& name = launch.id.name;
  launch.is_range = !has_grid && (name == "range" || name == "graph" || name == "cmdlist");
  launch_count_ += launch.invocations.value_or(1);
  launch_ = std::move(launch);
}

void Printed::count_row(const Row& row) {
  if (!launch_ || row.label.empty() || is_too_long(row)) return;
  // A breakdown is sorted by value, so its rows come in another order in each launch.
  const std::hash<std::string_view> hash;
  const bool is_sorted = lower(row.table).ends_with("breakdown");
  rows_.push_back(31 * hash(row.table) + (is_sorted ? 0 : hash(row.label)));
}

bool Printed::add(const Row& row) {
  if (!launch_ || is_too_long(row)) return false;
  std::string name = printed_name(row.label);
  if (name.empty()) name = labelled_name(row, launch_->id.arch.value_or(""));
  if (name.empty()) return false;
  count_row(row);
  if (launches_) {
    keep(name, row);
  } else {
    observe(name, row);
  }
  return true;
}

void Printed::observe(const std::string& name, const Row& row) {
  // The rest are whole numbers or texts, and a list such as "0,1" would pass for a fraction.
  const bool measured =
      !row.unit.empty() || name.find('.') != npos || name == "launch__waves_per_multiprocessor";
  if (!measured) return;
  const std::string_view text = total_in(row.value);
  counts_.observe(text);
  fractions_.observe(text);
}

double Printed::scale(std::string_view unit) {
  const auto known = scales_.find(unit);
  return known != scales_.end() ? known->second : scales_[std::string(unit)] = scale_of(unit);
}

void Printed::keep(const std::string& name, const Row& row) {
  if (!launch_ || !launches_) return;
  const std::string_view text = total_in(row.value);
  if (name == kGpuName) {
    if (!row.value.empty()) launch_->gpu = row.value;
    return;
  }
  // ncu's own sections list metrics of other GPUs as a matter of course.
  const bool asked_for = row.section.empty() || starts_ignoring_case(row.section, "Command line");
  if (asked_for && equal_ignoring_case(text, "n/a")) not_available_.insert(name);

  // ncu gives a scaled value or a percentage two or six decimals, so 1.024 there is not its own.
  const double factor = scale(row.unit);
  const Numbers& numbers = factor != 1 || row.unit == "%" ? fractions_ : counts_;
  const std::optional<double> number =
      is_nan(text) ? std::numeric_limits<double>::quiet_NaN() : numbers.parse(text);
  if (!number) {
    if (!unreadable_ && !row.unit.empty() && !is_absent(text)) {
      unreadable_ = fmt::format("values that are not numbers are left out, such as {} for {}",
                                io::excerpt(text), io::excerpt(name));
    }
    return;
  }
  double value = *number * factor;
  if (name == kDuration) {
    if (value > 0 && !nanoseconds_in(row.unit)) {
      io::refuse("the duration {} has the unit {}, which is not one of time", io::excerpt(text),
                 io::excerpt(row.unit));
    }
    value = std::round(value * 1e3) / 1e3;  // 257.82 us is 257820 ns, not 257819.99999999997.
  }
  if (is_busy_label(row.label)) busy_labels_.push_back(launch_->metrics.size());
  launch_->metrics.push_back({launches_->intern(name), value});
  if (const int detail = opcode_detail(name); detail > opcode_detail_) {
    keep_opcodes(row.value, value, detail);
  }
}

/// From "96 (IMAD: 64; EXIT: 32)". The counts must add up to the total, or some are missing.
void Printed::keep_opcodes(std::string_view value, double total, int detail) {
  const std::size_t open = value.find('(');
  if (!launch_ || open == npos || !value.ends_with(')')) return;
  std::string_view list = value.substr(open + 1);
  Opcodes executed;
  double sum = 0;
  while (!list.empty()) {
    const std::string_view item = list.substr(0, list.find_first_of(";)"));
    list.remove_prefix(item.size() + 1);
    const std::size_t colon = item.rfind(':');
    if (colon == npos) return;
    const std::optional<double> count = counts_.parse(item.substr(colon + 1));
    if (!count) return;
    if (*count > 0) executed[opcode_in(item.substr(0, colon))] += *count;
    sum += *count;
  }
  if (!(std::abs(sum - total) <= 1e-9 * total)) return;
  launch_->executed = std::move(executed);
  opcode_detail_ = detail;
}

/// "Issue Slots Busy" and "SM Busy" were shares of the active cycles, and are now shares of all
/// cycles. The old figure is the instructions issued in an active cycle, out of four.
void Printed::settle_busy_labels() {
  if (!launch_ || !launches_ || busy_labels_.empty()) return;
  std::vector<Metric>& metrics = launch_->metrics;
  const auto find = [&](std::string_view name) {
    return std::ranges::find(metrics, launches_->intern(name), &Metric::name);
  };
  const auto issued = find("sm__inst_issued.avg.per_cycle_active");
  const auto busy = find("sm__inst_issued.avg.pct_of_peak_sustained_active");
  if (issued == metrics.end() || busy == metrics.end()) return;
  constexpr double kRounding = 0.14;  // Of two figures with two decimals each.
  if (!(25 * issued->value - busy->value > kRounding)) return;
  for (const std::size_t place : busy_labels_) {
    const std::string& name = *metrics[place].name;
    metrics[place].name = launches_->intern(name.substr(0, name.rfind('_')) + "_elapsed");
  }
}

void Printed::end_launch() {
  if (!launch_) return;
  settle_busy_labels();
  if (launches_) launches_->add(std::move(*launch_));
  launch_.reset();
  opcode_detail_ = 0;
  busy_labels_.clear();
  endings_.insert(ending_of(rows_));
  previous_rows_ = std::exchange(rows_, {});
}

void Printed::start_run() {
  end_launch();
  previous_rows_.clear();
  endings_.clear();
}

void Printed::note_damage(std::int64_t line, std::string_view why) {
  if (!damage_) damage_ = fmt::format("line {}: {}", line, why);
}

Printed::Ending Printed::ending_of(const std::vector<std::size_t>& rows) {
  return rows.empty() ? Ending() : Ending(rows.back(), std::ranges::count(rows, rows.back()));
}

/// A file cut between two lines shows only in a last launch that stops where others go on. Whole
/// launches may differ before their end: one with clusters has more rows.
bool Printed::stops_early() const {
  if (!launch_ || previous_rows_.empty() || endings_.contains(ending_of(rows_))) return false;
  const auto [closing_row, times] = ending_of(previous_rows_);
  if (std::ranges::count(rows_, closing_row) >= times) return false;
  if (rows_.empty()) return true;
  const bool has_more_to_come =
      rows_.size() < previous_rows_.size() || std::ranges::count(previous_rows_, rows_.back()) > 0;
  return has_more_to_come && rows_.front() == previous_rows_.front();
}

void Printed::end_text() {
  if (!damage_ && stops_early()) {
    damage_ = "ncu's output is truncated: its last launch has only the first of the metrics";
  }
  start_run();
}

Profile Printed::finish() && {
  Profile profile = launches_ ? std::move(*launches_).finish() : Profile();
  if (!not_available_.empty()) {
    constexpr std::size_t kShown = 4;
    std::vector<std::string> names(not_available_.begin(), not_available_.end());
    if (names.size() > kShown) {
      names.resize(kShown);
      names.push_back(fmt::format("and {} more", not_available_.size() - kShown));
    }
    profile.warnings.push_back(
        fmt::format("ncu printed n/a, as it does for a metric that the GPU does not have, for {}",
                    fmt::join(names, ", ")));
  }
  if (unreadable_) profile.warnings.push_back(*unreadable_);
  if (damage_) {
    profile.warnings.insert(profile.warnings.begin(), *damage_);
    profile.incomplete = true;
  }
  return profile;
}

}  // namespace ridgeline::evidence::ncu
