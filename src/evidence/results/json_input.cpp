#include "evidence/results/json_input.hpp"

#include <algorithm>

#include "evidence/read/json_text.hpp"
#include "evidence/read/source.hpp"
#include "io/input.hpp"

namespace ridgeline::evidence {
namespace {

using io::refuse;
using Json = nlohmann::json;

constexpr double kLargest = 1e30;
constexpr double kLargestWhole = 9e15;

bool is_within(const Json& value, double least, double most) {
  return value.is_number() && value.get<double>() >= least && value.get<double>() <= most;
}

bool is_whole(const Json& value) {
  return value.is_number_integer() && is_within(value, 0, kLargestWhole);
}

template <class Value, class Test>
std::optional<Value> checked(const Json* value, std::string_view key, const Test& fits,
                             std::string_view what) {
  if (value == nullptr) return std::nullopt;
  if (!std::invoke(fits, *value)) refuse("\"{}\" must be {}", key, what);
  return value->get<Value>();
}

template <class Test>
auto list_of(const Test& fits) {
  return [fits](const Json& list) {
    return list.is_array() && std::all_of(list.begin(), list.end(), [&](const Json& item) {
             return std::invoke(fits, item);
           });
  };
}

}  // namespace

JsonObject::JsonObject(const Json& json) : json_(&json) {
  if (!json.is_object()) refuse("there is a JSON {} where an object must be", json.type_name());
}

const Json* JsonObject::find(std::string_view key) const {
  const auto found = json_->find(key);
  return found == json_->end() || found->is_null() ? nullptr : &*found;
}

std::optional<std::string> JsonObject::text(std::string_view key) const {
  return checked<std::string>(find(key), key, &Json::is_string, "text");
}

std::optional<bool> JsonObject::flag(std::string_view key) const {
  return checked<bool>(find(key), key, &Json::is_boolean, "true or false");
}

std::optional<double> JsonObject::number(std::string_view key) const {
  const auto fits = [](const Json& value) { return is_within(value, 0, kLargest); };
  return checked<double>(find(key), key, fits, "a number from 0 to 1e30");
}

std::optional<std::int64_t> JsonObject::whole(std::string_view key) const {
  return checked<std::int64_t>(find(key), key, is_whole, "a whole number that is not negative");
}

std::optional<Dim3> JsonObject::shape(std::string_view key) const {
  const auto fits = [](const Json& list) { return list_of(is_whole)(list) && list.size() == 3; };
  return checked<Dim3>(find(key), key, fits, "three sizes");
}

std::string JsonObject::needed_text(std::string_view key) const {
  std::string value = text(key).value_or("");
  if (value.empty()) refuse("\"{}\" is missing or empty", key);
  return value;
}

JsonObject JsonObject::object(std::string_view key) const {
  static const Json empty = Json::object();
  const Json* value = find(key);
  if (value != nullptr && !value->is_object()) refuse("\"{}\" must be an object", key);
  return JsonObject(value != nullptr ? *value : empty);
}

std::vector<JsonObject> JsonObject::objects(std::string_view key) const {
  const Json* list = find(key);
  if (list == nullptr) return {};
  if (!list_of(&Json::is_object)(*list)) refuse("\"{}\" must be a list of objects", key);
  std::vector<JsonObject> items;
  for (const Json& item : *list) items.emplace_back(item);
  return items;
}

std::vector<std::string> JsonObject::texts(std::string_view key) const {
  return checked<std::vector<std::string>>(find(key), key, list_of(&Json::is_string),
                                           "a list of text")
      .value_or(std::vector<std::string>());
}

void JsonObject::check_schema() const {
  const auto schema = whole("schema");
  if (!schema) refuse("it has no \"schema\": 1");
  if (schema != 1) refuse("it has schema {}, and this version of ridgeline reads only 1", *schema);
}

std::vector<double> read_times(const Json* list, std::string_view key) {
  const auto is_time = [](const Json& value) { return is_within(value, 1e-3, kLargest); };
  return checked<std::vector<double>>(list, key, list_of(is_time),
                                      "a list of nanoseconds, each above 0")
      .value_or(std::vector<double>());
}

Json read_json(const std::filesystem::path& path) { return parse_json(Source(path).text()); }

}  // namespace ridgeline::evidence
