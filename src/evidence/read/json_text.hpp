// Telling JSON from other text, and parsing it. They refuse with `Error`, by line.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string_view>

namespace ridgeline::evidence {

/// Whether it starts with an object, or an array of them. A log's "[1/8] Executing" is neither.
bool is_json(std::string_view text);

/// Refuses `text` if JSON starts in it under a title or other lines.
void refuse_text_above_json(std::string_view text);

nlohmann::json parse_json(std::string_view text);

}  // namespace ridgeline::evidence
