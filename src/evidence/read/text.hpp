// Lines, words and CSV rows, for the readers of text.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ridgeline::evidence {

inline constexpr auto npos = std::string_view::npos;

std::string_view trim(std::string_view text);

/// Of ASCII letters only.
std::string lower(std::string_view text);
bool equal_ignoring_case(std::string_view a, std::string_view b);

inline bool starts_ignoring_case(std::string_view text, std::string_view start) {
  return equal_ignoring_case(text.substr(0, start.size()), start);
}

/// The parts between runs of white space.
std::vector<std::string_view> words(std::string_view text);

/// Lines end in LF, CRLF or CR. A copy keeps its place, and so can look ahead.
class Lines {
 public:
  explicit Lines(std::string_view text) : rest_(text) {}

  /// The next line, without its ending.
  std::optional<std::string_view> next();

  /// Of the line that `next` last gave, from 1.
  [[nodiscard]] std::int64_t number() const { return number_; }

  /// Whether that line had no ending, as the last one of a truncated file.
  [[nodiscard]] bool unfinished() const { return unfinished_; }

 private:
  std::string_view rest_;
  std::int64_t number_ = 0;
  bool unfinished_ = false;
};

/// The comma, semicolon or tab that is most common outside quotes in a CSV heading.
char separator_of(std::string_view heading);

/// Splits one line of CSV into `cells`, unquoted and trimmed. False if a quote is left open, which
/// in a log may be a program's output and no row at all: so a cell never spans lines.
bool split_csv(std::string_view line, char separator, std::vector<std::string>& cells);

}  // namespace ridgeline::evidence
