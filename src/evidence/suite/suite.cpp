#include "evidence/suite/suite.hpp"

#include <set>

#include "evidence/gate/toml_input.hpp"
#include "evidence/suite/rows.hpp"

namespace ridgeline::evidence {
namespace {

using io::excerpt;
using io::refuse;

constexpr std::int64_t kSchema = 1;
constexpr std::int64_t kCommandRepeats = 3;
constexpr std::size_t kMostParams = 100;
constexpr std::size_t kMostClaims = 1000;

std::int64_t whole_of(const toml::node& node, std::int64_t least, std::int64_t most) {
  const auto value = node.value_exact<std::int64_t>();
  if (!value || *value < least || *value > most) {
    refuse("must be a whole number from {} to {}", least, most);
  }
  return *value;
}

const toml::table& table_of(const toml::node& node) {
  if (!node.is_table()) refuse("must be a table, such as {{ n = 1024 }}");
  return *node.as_table();
}

Value value_of(const toml::node& node) {
  if (const auto flag = node.value_exact<bool>()) return {*flag, fmt::to_string(*flag)};
  if (const auto whole = node.value_exact<std::int64_t>()) return {*whole, fmt::to_string(*whole)};
  if (const auto real = node.value_exact<double>(); real && std::isfinite(*real)) {
    return {*real, fmt::to_string(*real)};
  }
  const auto text = node.value_exact<std::string>();
  if (!text || text->find('\0') != text->npos) refuse("must be a number, text, true or false");
  return {*text, *text};
}

/// In the file's order, which a table does not keep.
std::vector<Param> params_of(const toml::node& node) {
  std::map<toml::source_position, Param> sorted;
  if (table_of(node).size() > kMostParams) refuse("there may be {} parameters", kMostParams);
  for (const auto& [key, given] : table_of(node)) {
    Param param{std::string(key.str()), {}};
    const toml::node& values = given;
    io::at_place(excerpt(param.name), [&] {
      if (!values.is_array()) return param.values.push_back(value_of(values));
      std::set<std::string> seen;
      for (const toml::node& item : *values.as_array()) {
        param.values.push_back(value_of(item));
        const std::string& text = param.values.back().text;
        if (!seen.insert(text).second) refuse("{} is there twice", excerpt(text));
      }
      if (param.values.empty()) refuse("must not be empty");
    });
    sorted.emplace(key.source().begin, std::move(param));
  }
  std::vector<Param> params;
  params.reserve(sorted.size());
  for (auto& [place, param] : sorted) params.push_back(std::move(param));
  return params;
}

std::vector<std::string> command_of(const toml::node& node) {
  if (!node.is_array() || node.as_array()->empty()) {
    refuse(R"(must be a list such as ["./bench", "--n", "{{n}}"], as no shell splits it)");
  }
  std::vector<std::string> command;
  for (const toml::node& word : *node.as_array()) command.push_back(value_of(word).text);
  return command;
}

/// A parameter that reaches nothing is a slip, and would sweep one thing many times.
void check_used(const SuiteCase& spec) {
  for (const Param& param : spec.params) {
    const std::string mark = '{' + param.name + '}';
    bool used = false;
    for (const std::string& word : spec.command) used |= word.find(mark) != word.npos;
    for (const auto& [name, text] : spec.environment) used |= text.find(mark) != text.npos;
    if (used && spec.batch) {
      refuse("a batch gets its parameters in a file, so it cannot have {}", excerpt(mark));
    }
    if (!used && !spec.batch)
      refuse("neither the command nor its environment has {}", excerpt(mark));
  }
}

SuiteCase read_case(const toml::table& table) {
  Keys keys(table);
  SuiteCase spec{.line = keys.line()};
  keys.read("name", [&](const toml::node& node) { spec.name = text_of(node); });
  keys.read("op", [&](const toml::node& node) { spec.op = lower(text_of(node)); });
  keys.read("command", [&](const toml::node& node) {
    spec.command = command_of(node);
    spec.traced = true;
    spec.repeats = kCommandRepeats;
  });
  keys.read("timing", [&](const toml::node& node) {
    const std::string timing = lower(text_of(node));
    if (spec.command.empty()) refuse("is only for a command");
    spec.traced = timing == "trace";
    spec.batch = timing == "batch";
    if (!spec.traced && !spec.batch && timing != "json") {
      refuse(R"(must be "trace", "json" or "batch")");
    }
  });
  keys.read("profile", [&](const toml::node& node) {
    if (!node.is_boolean()) refuse("must be true or false");
    spec.profiled = node.value_or(true);
  });
  keys.read("params", [&](const toml::node& node) { spec.params = params_of(node); });
  keys.read("environment", [&](const toml::node& node) {
    for (const auto& [name, value] : table_of(node)) {
      spec.environment.emplace(name.str(), value_of(value).text);
    }
  });
  keys.read("repeats", [&](const toml::node& node) { spec.repeats = whole_of(node, 1, 1000); });
  keys.read("reruns", [&](const toml::node& node) { spec.reruns = whole_of(node, 0, 100); });
  keys.read("max_noise", [&](const toml::node& node) {
    spec.max_noise = number_of(node, 0, 1, "a share from 0 to 1, such as 0.05 for 5%");
  });
  keys.read("timeout", [&](const toml::node& node) { spec.timeout_ns = duration_of(node); });
  keys.read("kernel",
            [&](const toml::node& node) { spec.kernel = KernelPattern(text_of(node)).text(); });
  keys.read("nvtx", [&](const toml::node& node) { spec.nvtx = text_of(node); });
  keys.read("skip", [&](const toml::node& node) { spec.skip = whole_of(node, 0, 1'000'000'000); });
  keys.refuse_others();
  io::at_place(fmt::format("line {}", spec.line), [&] {
    if (spec.op.empty() == spec.command.empty()) refuse("a case has either `op` or `command`");
    if (spec.name.empty()) spec.name = spec.op;
    if (spec.name.empty()) refuse("a case with a command needs a `name`");
    if (spec.op.empty()) check_used(spec);
  });
  return spec;
}

std::size_t case_named(const Suite& suite, const toml::node& node) {
  const std::string name = text_of(node);
  const auto found = std::ranges::find(suite.cases, name, &SuiteCase::name);
  if (found == suite.cases.end()) refuse("no case is named {}", excerpt(name));
  return found - suite.cases.begin();
}

Claim::Reference reference_of(const Suite& suite, const toml::node& given) {
  if (!given.is_table()) return {.result = text_of(given)};
  Claim::Reference over;
  Keys keys(*given.as_table());
  keys.read("case", [&](const toml::node& node) { over.case_index = case_named(suite, node); });
  keys.read("result", [&](const toml::node& node) { over.result = text_of(node); });
  keys.read("params", [&](const toml::node& node) {
    over.params = params_of(node);
    for (const Param& param : over.params) {
      if (param.values.size() > 1) refuse("{} must have one value", excerpt(param.name));
    }
  });
  keys.refuse_others();
  return over;
}

Claim read_claim(const Suite& suite, const toml::table& table) {
  Keys keys(table);
  Claim claim{.line = keys.line()};
  std::size_t case_index = 0;
  std::vector<Param> where;
  const auto positive = [&](std::string_view key, std::optional<double>& target, const char* what) {
    keys.read(key, [&](const toml::node& node) { target = number_of(node, 1e-9, 1e30, what); });
  };
  keys.read("text", [&](const toml::node& node) { claim.text = text_of(node); });
  keys.read("case", [&](const toml::node& node) { case_index = case_named(suite, node); });
  keys.read("where", [&](const toml::node& node) { where = params_of(node); });
  keys.read("of", [&](const toml::node& node) { claim.of = text_of(node); });
  positive("speedup", claim.speedup, "a ratio such as 1.1");
  keys.read("over", [&](const toml::node& node) { claim.over = reference_of(suite, node); });
  keys.read("max_duration", [&](const toml::node& node) {
    claim.max_duration_ns = duration_of(node);
    if (claim.max_duration_ns <= 0) refuse("must be above zero");
  });
  positive("min_flops_per_second", claim.min_flops_per_second, "a number such as 700e12");
  positive("min_bytes_per_second", claim.min_bytes_per_second, "a number such as 2.9e12");
  keys.read("require", [&](const toml::node& node) {
    for (const std::string& word : words_of(node)) claim.checks.push_back(requirement_named(word));
  });
  keys.read("kernel", [&](const toml::node& node) { claim.kernel.emplace(text_of(node)); });
  keys.refuse_others();
  io::at_place(fmt::format("line {}", claim.line), [&] {
    if (claim.text.empty()) refuse("a claim needs its `text`");
    if (suite.cases.size() > 1 && !table.contains("case")) refuse("the claim must name its `case`");
    if (claim.speedup.has_value() != table.contains("over")) {
      refuse("`speedup` and `over` go together");
    }
    if (claim.kernel && claim.checks.empty()) refuse("`kernel` is only for `require`");
    if (!claim.speedup && !claim.max_duration_ns && !claim.min_flops_per_second &&
        !claim.min_bytes_per_second && claim.checks.empty()) {
      refuse("the claim has nothing to test, such as `speedup`, `max_duration` or `require`");
    }
    if (!claim.checks.empty() && !suite.cases[case_index].profiled) {
      refuse("`require` needs counters, and the case has `profile = false`");
    }
    claim.subjects = subjects_of(suite, claim, case_index, where);
  });
  return claim;
}

}  // namespace

Suite parse_suite(std::string text) {
  const toml::table top = parse_toml(text);
  Keys keys(top);
  keys.read_schema(kSchema);
  const auto cases = keys.sections("case");
  const auto claims = keys.sections("claim");
  keys.refuse_others();
  if (!top.contains("schema")) refuse("a suite starts with `schema = {}`", kSchema);
  if (cases.empty()) refuse("the suite has no [[case]]");
  if (claims.size() > kMostClaims) refuse("a suite may have {} claims", kMostClaims);

  Suite suite{std::move(text), {}, {}, {}};
  std::set<std::string> names;
  for (const toml::table* table : cases) {
    const SuiteCase& spec = suite.cases.emplace_back(read_case(*table));
    if (names.insert(spec.name).second) continue;
    refuse("line {}: another case is named {}", spec.line, excerpt(spec.name));
  }
  suite.rows = expand(suite.cases);
  for (const toml::table* table : claims) suite.claims.push_back(read_claim(suite, *table));
  return suite;
}

Suite read_suite(const std::string& path) {
  return io::at_place(path, [&] { return parse_suite(read_toml_text(path)); });
}

}  // namespace ridgeline::evidence
