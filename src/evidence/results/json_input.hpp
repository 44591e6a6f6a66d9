// Reading JSON of a known shape. What does not fit is refused by its key, with `Error`.
#pragma once

#include <cstdint>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "evidence/profile.hpp"

namespace ridgeline::evidence {

/// An object in a document, which must outlive it. A key that is null counts as absent.
class JsonObject {
 public:
  explicit JsonObject(const nlohmann::json& json);

  [[nodiscard]] bool has(std::string_view key) const { return find(key) != nullptr; }
  [[nodiscard]] const nlohmann::json* find(std::string_view key) const;

  [[nodiscard]] std::optional<std::string> text(std::string_view key) const;
  [[nodiscard]] std::optional<bool> flag(std::string_view key) const;
  /// These are never negative.
  [[nodiscard]] std::optional<double> number(std::string_view key) const;
  [[nodiscard]] std::optional<std::int64_t> whole(std::string_view key) const;
  [[nodiscard]] std::optional<Dim3> shape(std::string_view key) const;

  /// `text`, for a key that must be there.
  [[nodiscard]] std::string needed_text(std::string_view key) const;

  // These are empty where the key is absent.
  [[nodiscard]] JsonObject object(std::string_view key) const;
  [[nodiscard]] std::vector<JsonObject> objects(std::string_view key) const;
  [[nodiscard]] std::vector<std::string> texts(std::string_view key) const;

  /// Refuses all but `"schema": 1`.
  void check_schema() const;

  [[nodiscard]] const nlohmann::json& json() const { return *json_; }

 private:
  const nlohmann::json* json_;
};

/// A list of times above zero, or nothing for null. `key` is for the message.
std::vector<double> read_times(const nlohmann::json* list, std::string_view key);

/// Its errors do not name the file.
nlohmann::json read_json(const std::filesystem::path& path);

}  // namespace ridgeline::evidence
