#include "evidence/read/text.hpp"

#include <algorithm>
#include <array>

namespace ridgeline::evidence {
namespace {

bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
char to_lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

}  // namespace

std::string_view trim(std::string_view text) {
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

std::string lower(std::string_view text) {
  std::string result(text);
  std::ranges::transform(result, result.begin(), to_lower);
  return result;
}

bool equal_ignoring_case(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, {}, to_lower, to_lower);
}

std::vector<std::string_view> words(std::string_view text) {
  std::vector<std::string_view> found;
  for (text = trim(text); !text.empty(); text = trim(text.substr(found.back().size()))) {
    found.emplace_back(text.begin(), std::ranges::find_if(text, is_space));
  }
  return found;
}

std::optional<std::string_view> Lines::next() {
  if (rest_.empty()) return std::nullopt;
  // Two searches for one byte beat one for either. The window keeps the search for an LF short in
  // a file that has none.
  constexpr std::size_t kWindow = 512;
  std::size_t length = 0;
  for (std::size_t step = kWindow; step == kWindow; length += step) {
    std::string_view window = rest_.substr(length, kWindow);
    window = window.substr(0, window.find('\n'));
    step = window.substr(0, window.find('\r')).size();
  }
  const std::string_view line = rest_.substr(0, length);
  rest_.remove_prefix(length);
  unfinished_ = rest_.empty();
  if (rest_.starts_with("\r\r\n")) rest_.remove_prefix(1);  // CRLF, converted once more.
  if (rest_.starts_with('\r')) rest_.remove_prefix(1);
  if (rest_.starts_with('\n')) rest_.remove_prefix(1);
  ++number_;
  // A title that is joined to a file leaves its byte-order mark below.
  return line.starts_with("\xEF\xBB\xBF") ? line.substr(3) : line;
}

char separator_of(std::string_view heading) {
  constexpr std::string_view kSeparators = ",;\t";
  std::array<std::size_t, kSeparators.size()> counts{};
  bool quoted = false;
  for (const char c : heading) {
    quoted ^= c == '"';
    const std::size_t which = kSeparators.find(c);
    if (!quoted && which != std::string_view::npos) ++counts[which];
  }
  return kSeparators[std::ranges::max_element(counts) - counts.begin()];
}

bool split_csv(std::string_view line, char separator, std::vector<std::string>& cells) {
  std::size_t count = 0;
  bool closed = true;
  for (bool more = true; more && closed;) {
    // The strings of the last row are reused, to keep their memory.
    std::string& cell = count < cells.size() ? cells[count] : cells.emplace_back();
    ++count;
    cell.clear();
    while (line.starts_with(' ')) line.remove_prefix(1);
    for (bool first = true; closed && line.starts_with('"'); first = false) {
      if (!first) cell += '"';
      const std::size_t end = line.find('"', 1);
      closed = end != std::string_view::npos;
      cell += line.substr(1, end - 1);
      line.remove_prefix(closed ? end + 1 : line.size());
    }
    const std::size_t end = line.find(separator);
    more = end != std::string_view::npos;
    cell += line.substr(0, end);
    if (const std::string_view kept = trim(cell); kept.size() < cell.size()) {
      cell = std::string(kept);
    }
    line.remove_prefix(more ? end + 1 : line.size());
  }
  cells.resize(count);
  return closed;
}

}  // namespace ridgeline::evidence
