#include "evidence/read/trace/manifest.hpp"

#include "evidence/read/json_text.hpp"
#include "evidence/read/source.hpp"
#include "evidence/report/json.hpp"

namespace ridgeline::evidence::trace {
namespace {

using report::or_null;
using Json = nlohmann::json;

const Json& member(const Json& object, const char* key, bool (Json::*is_right)() const noexcept,
                   std::string_view type) {
  const auto found = object.find(key);
  if (found == object.end() || !((*found).*is_right)()) io::refuse("\"{}\" must be {}", key, type);
  return *found;
}

std::vector<std::string> texts(const Json& object, const char* key) {
  std::vector<std::string> found;
  for (const Json& text : member(object, key, &Json::is_array, "a list of strings")) {
    if (!text.is_string()) io::refuse("\"{}\" must be a list of strings", key);
    found.push_back(text.get<std::string>());
  }
  return found;
}

std::vector<std::string> file_names(const Json& object, const char* key) {
  std::vector<std::string> names = texts(object, key);
  for (const std::string& name : names) {
    if (name.find('/') != std::string::npos) {
      io::refuse("\"{}\" names {}, which is no file of the folder", key, io::excerpt(name));
    }
  }
  return names;
}

Manifest parse_manifest(const std::string& text) {
  const Json json = parse_json(text);
  if (!json.is_object()) io::refuse("it is not a JSON object");
  const auto schema =
      member(json, "schema", &Json::is_number_unsigned, "a whole number").get<std::uint64_t>();
  if (schema != 1) {
    io::refuse("it has schema {}, and only schema 1 is known; it needs a later ridgeline", schema);
  }
  Manifest manifest;
  const Json& options = member(json, "options", &Json::is_object, "an object");
  manifest.narrowing.skip = static_cast<std::int64_t>(std::min<std::uint64_t>(
      member(options, "skip", &Json::is_number_unsigned, "a whole number").get<std::uint64_t>(),
      INT64_MAX));
  const auto text_of = [&](const char* key) -> std::optional<std::string> {
    if (!options.contains(key) || options[key].is_null()) return std::nullopt;
    return member(options, key, &Json::is_string, "a string").get<std::string>();
  };
  manifest.kernel = text_of("kernel");
  manifest.nvtx = text_of("nvtx");
  if (json.contains("kernels") && !json["kernels"].is_null()) {
    manifest.narrowing.kernels = texts(json, "kernels");
  }
  manifest.finished = member(json, "finished", &Json::is_boolean, "true or false").get<bool>();
  manifest.traces = file_names(json, "traces");
  manifest.captures = file_names(json, "captures");
  manifest.missing = texts(json, "missing");
  return manifest;
}

}  // namespace

std::string to_json(const Manifest& manifest) {
  return report::dump({{"schema", 1},
                       {"command", manifest.command},
                       {"options",
                        {{"trace_only", manifest.trace_only},
                         {"kernel", or_null(manifest.kernel)},
                         {"nvtx", or_null(manifest.nvtx)},
                         {"skip", manifest.narrowing.skip},
                         {"top", manifest.top}}},
                       {"exit_status", or_null(manifest.exit_status)},
                       {"exit_signal", or_null(manifest.exit_signal)},
                       {"finished", manifest.finished},
                       {"kernels", or_null(manifest.narrowing.kernels)},
                       {"traces", manifest.traces},
                       {"captures", manifest.captures},
                       {"missing", manifest.missing},
                       {"ncu_command", manifest.ncu_command}});
}

Manifest read_manifest(const std::filesystem::path& folder) {
  const std::filesystem::path path = folder / kManifestName;
  if (!std::filesystem::exists(path)) {
    if (std::filesystem::exists(folder / "run.json")) {
      io::refuse("this is a run: `ridgeline run` shows it, and its captures are in rows/*/profile");
    }
    io::refuse("this directory has no {}, so `ridgeline profile` did not fill it; name its files",
               kManifestName);
  }
  return io::at_place(kManifestName, [&] { return parse_manifest(Source(path).text()); });
}

std::vector<Trace> read_traces(const std::filesystem::path& folder, const Manifest& manifest) {
  std::vector<Trace> traces;
  for (const std::string& name : manifest.traces) {
    Trace& trace = traces.emplace_back();
    try {
      trace = parse(Source(folder / name).text());
    } catch (const Error& error) {
      trace.gaps = {error.what()};
    }
    narrow(trace, manifest.narrowing);
    for (std::string& gap : trace.gaps) gap = fmt::format("{}: {}", name, gap);
  }
  return traces;
}

}  // namespace ridgeline::evidence::trace
