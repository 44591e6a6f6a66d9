#include "evidence/read/json_text.hpp"

#include <nlohmann/json.hpp>

#include "evidence/read/text.hpp"
#include "io/input.hpp"

namespace ridgeline::evidence {

bool is_json(std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  text = trim(text);
  if (text.starts_with('[')) text = trim(text.substr(1));
  return text.starts_with('{') && trim(text.substr(1)).starts_with('"');
}

void refuse_text_above_json(std::string_view text) {
  constexpr std::int64_t kLinesSearched = 100;
  Lines lines(text);
  std::optional<std::string_view> title = lines.next();
  while (title && trim(*title).empty()) title = lines.next();
  if (!title || is_json(text) || trim(*title).starts_with('{')) return;
  const std::int64_t title_line = lines.number();
  for (auto line = lines.next(); line && lines.number() <= kLinesSearched; line = lines.next()) {
    if (!line->starts_with('{') && !line->starts_with('[')) continue;
    if (!is_json({line->begin(), text.end()})) continue;
    io::refuse("line {}: {} is above the JSON; remove all that comes before line {}", title_line,
               io::excerpt(*title), lines.number());
  }
}

nlohmann::json parse_json(std::string_view text) {
  try {
    return nlohmann::json::parse(text);
  } catch (const nlohmann::json::exception& error) {
    refuse_text_above_json(text);
    // Past "[json.exception...] ", and before a quotation that may be as long as the file.
    const std::string_view what = error.what();
    const std::size_t start = what.find("] ") + 2;
    io::refuse("not valid JSON: {}",
               what.substr(start, what.find("; last read") - start).substr(0, 200));
  }
}

}  // namespace ridgeline::evidence
