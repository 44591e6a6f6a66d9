// What the readers of policies and suites share. They refuse with `Error`, by line and key.
#pragma once

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <string>
#include <string_view>
#include <vector>

#include "evidence/gate/policy.hpp"
#include "evidence/gate/toml.hpp"
#include "evidence/paper/units.hpp"
#include "evidence/read/text.hpp"
#include "io/input.hpp"

namespace ridgeline::evidence {

inline constexpr std::size_t kLargestToml = std::size_t{64} << 20;

/// Enough of the file for `parse_toml` to tell if it is too large.
inline std::string read_toml_text(const std::string& path) {
  return io::InputFile(path).take(kLargestToml + 1);
}

inline std::string text_of(const toml::node& node) {
  std::string text = node.value_exact<std::string>().value_or("");
  if (trim(text).empty()) io::refuse("must be text in quotes, and not empty");
  return text;
}

/// An array of text, or text alone.
inline std::vector<std::string> words_of(const toml::node& node) {
  const toml::array* array = node.as_array();
  if (array == nullptr) return {text_of(node)};
  if (array->empty()) io::refuse("must not be empty");
  std::vector<std::string> words;
  for (const toml::node& item : *array) words.push_back(text_of(item));
  return words;
}

inline double number_of(const toml::node& node, double least, double most, std::string_view what) {
  const double value = node.is_number() ? node.value<double>().value_or(NAN) : NAN;
  if (!(value >= least && value <= most)) io::refuse("must be {}", what);
  return value;
}

inline double duration_of(const toml::node& node) {
  if (!node.is_string()) io::refuse("must be a time with its unit, in quotes, such as \"12.5us\"");
  return parse_nanoseconds(text_of(node));
}

/// Hands out a table's values by key, and refuses the keys that nobody asked for.
class Keys {
 public:
  explicit Keys(const toml::table& table) : table_(table) {}

  [[nodiscard]] std::int64_t line() const { return table_.source().begin.line; }

  template <class Read>
  void read(std::string_view key, const Read& read_value) {
    asked_.push_back(key);
    const toml::node* node = table_.get(key);
    if (node == nullptr) return;
    io::at_place(fmt::format("line {}: {}", node->source().begin.line, key),
                 [&] { read_value(*node); });
  }

  void read_schema(std::int64_t schema) {
    read("schema", [&](const toml::node& node) {
      if (node.value_exact<std::int64_t>() == schema) return;
      io::refuse("this version of ridgeline reads only `schema = {}`", schema);
    });
  }

  /// The [[key]] sections.
  std::vector<const toml::table*> sections(std::string_view key) {
    std::vector<const toml::table*> tables;
    read(key, [&](const toml::node& node) {
      if (!node.is_array_of_tables()) io::refuse("must be written [[{}]], in double brackets", key);
      for (const toml::node& item : *node.as_array()) tables.push_back(item.as_table());
    });
    return tables;
  }

  void refuse_others() const {
    for (const auto& [key, value] : table_) {
      if (std::ranges::count(asked_, key.str()) > 0) continue;
      io::refuse("line {}: unknown key {}: the keys here are {}", key.source().begin.line,
                 io::excerpt(key.str()), fmt::join(asked_, ", "));
    }
  }

 private:
  const toml::table& table_;
  std::vector<std::string_view> asked_;
};

inline toml::table parse_toml(std::string_view text) {
  if (text.size() > kLargestToml) io::refuse("the file may have {} MiB", kLargestToml >> 20);
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    io::refuse("the file is UTF-16, and TOML must be saved as UTF-8");
  }
  Lines lines(text);
  while (const auto line = lines.next()) {
    if (std::ranges::count(*line, '.') <= kMostDotsInALine) continue;
    io::refuse("line {}: a line may have {} dots", lines.number(), kMostDotsInALine);
  }
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    const std::int64_t number = error.source().begin.line;
    std::string_view line;
    for (lines = Lines(text); lines.number() < number;) {
      const auto next = lines.next();
      if (!next) break;
      line = *next;
    }
    if (error.description().find("key-value pair") != std::string_view::npos &&
        line.find_first_of("=[") == std::string_view::npos) {
      io::refuse("line {}: not valid TOML: {} is no `key = value`; a title must start with #",
                 number, io::excerpt(line));
    }
    const bool escape = error.description().find("escape sequence") != std::string_view::npos;
    io::refuse("line {}: not valid TOML: {}{}", number, error.description(),
               escape ? "; put a regular expression in single quotes" : "");
  }
}

}  // namespace ridgeline::evidence
