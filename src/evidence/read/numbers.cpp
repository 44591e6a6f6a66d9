#include "evidence/read/numbers.hpp"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "evidence/read/text.hpp"
#include "io/input.hpp"

namespace ridgeline::evidence {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
char other_mark(char mark) { return mark == '.' ? ',' : '.'; }

/// `text` without the group separators that are never decimal marks, or empty if it is no number.
std::string digits_and_marks(std::string_view text) {
  // Space, apostrophe, no-break and thin spaces, right quote, and the no-break space of Latin-1.
  constexpr std::array<std::string_view, 7> kSeparators = {" ",      "'",      "\u00A0", "\u202F",
                                                           "\u2009", "\u2019", "\xA0"};
  std::string kept;
  text = trim(text);
  if (text.starts_with('+')) text.remove_prefix(1);
  while (!text.empty()) {
    const char c = text.front();
    if (is_digit(c) || std::string_view(".,+-eE").find(c) != npos) {
      kept += c;
      text.remove_prefix(1);
      continue;
    }
    const auto* separator = std::ranges::find_if(
        kSeparators, [&](std::string_view candidate) { return text.starts_with(candidate); });
    if (separator == kSeparators.end() || kept.empty() || !is_digit(kept.back())) return {};
    text.remove_prefix(separator->size());
    if (text.size() < 2 || !is_digit(text[0]) || !is_digit(text[1])) return {};
  }
  return kept;
}

/// The decimal mark that `number` proves, or 0. Groups have three digits or, in Chinese, four.
char proven_mark(std::string_view number) {
  if (number.starts_with('-')) number.remove_prefix(1);
  const std::size_t first = number.find_first_of(".,");
  if (first == npos) return 0;
  const std::size_t last = number.find_last_of(".,");
  if (first != last) return number[first] == number[last] ? other_mark(number[last]) : number[last];
  const std::size_t after = number.size() - last - 1;
  const bool may_group = (after == 3 || after == 4) && first >= 1 && first <= after &&
                         number.front() != '0' && is_digit(number.back()) &&
                         number.find_first_of("eE") == npos;
  return may_group ? '\0' : number[last];
}

std::optional<double> to_double(std::string number, char mark) {
  const std::size_t group = number.rfind(other_mark(mark));
  if (group != npos) {
    // The last group is whole, and comes before the decimal mark: 1.2.3 is no number.
    const std::size_t end = std::min(number.find(mark), number.size());
    if (end < group + 4 || end > group + 5) return std::nullopt;
    std::erase(number, other_mark(mark));
  }
  std::ranges::replace(number, ',', '.');
  double value = 0;
  const char* const end = number.data() + number.size();
  const auto [stop, error] = fast_float::from_chars(number.data(), end, value);
  if (error != std::errc() || stop != end || !std::isfinite(value)) return std::nullopt;
  return value;
}

}  // namespace

void Numbers::observe(std::string_view text) {
  if (std::ranges::none_of(text, [](char c) { return c == '.' || c == ','; })) return;
  const std::string number = digits_and_marks(text);
  const char mark = proven_mark(number);
  if (mark == 0 || mark == mark_ || !to_double(number, mark)) return;
  if (mark_ != 0) {
    io::refuse("the numbers {} and {} are in different locales; export the file again",
               io::excerpt(witness_), io::excerpt(text));
  }
  mark_ = mark;
  witness_ = text;
}

std::optional<double> Numbers::parse(std::string_view text) const {
  std::string number = digits_and_marks(text);
  char mark = mark_ != 0 ? mark_ : proven_mark(number);
  if (mark == 0) {
    const std::size_t at = number.find_first_of(".,");
    mark = at == npos ? '.' : other_mark(number[at]);
    if (at != npos && in_doubt_ == InDoubt::refuse && to_double(number, mark)) {
      io::refuse(
          "{} may be a whole number or a fraction, and nothing in the file settles its locale; "
          "export it again under LC_ALL=C",
          io::excerpt(text));
    }
  }
  return to_double(std::move(number), mark);
}

std::optional<double> nanoseconds_in(std::string_view unit) {
  constexpr std::array<std::pair<std::string_view, double>, 6> kPrefixes = {
      {{"n", 1}, {"u", 1e3}, {"\u00B5", 1e3}, {"\u03BC", 1e3}, {"m", 1e6}, {"", 1e9}}};
  const std::string name = lower(trim(unit));
  for (const auto& [prefix, scale] : kPrefixes) {
    if (!name.starts_with(prefix)) continue;
    const std::string_view rest = std::string_view(name).substr(prefix.size());
    if (rest == "s" || rest == "sec" || rest == "second" || rest == "seconds") return scale;
  }
  return std::nullopt;
}

}  // namespace ridgeline::evidence
