// An experiment: what to run, and what is claimed of it. docs/run.md describes the file.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "evidence/gate/check.hpp"
#include "evidence/gate/pattern.hpp"

namespace ridgeline::evidence {

inline constexpr std::size_t kMostRows = 10'000;

struct Value {
  std::variant<bool, std::int64_t, double, std::string> typed;
  std::string text;  ///< As a command gets it. Values are equal if this is.
};

struct Param {
  std::string name;
  std::vector<Value> values;  ///< More than one make a sweep.
};

struct SuiteCase {
  std::string name{};
  std::int64_t line = 0;
  std::string op{};                    ///< One of `ridgeline bench`; or empty, for `command`.
  std::vector<std::string> command{};  ///< With "{name}" for a parameter, as in `environment`.
  std::map<std::string, std::string> environment{};
  bool traced = false;  ///< Otherwise it reports its own times.
  bool batch = false;   ///< It does so for many rows in one process.
  std::vector<Param> params{};

  std::int64_t repeats = 1;  ///< Processes for each row.
  std::int64_t reruns = 2;   ///< Further attempts at a noisy row.
  double max_noise = 0.05;
  std::optional<double> timeout_ns{};

  bool profiled = true;  ///< In a run with profiling.
  // What is traced and profiled.
  std::optional<std::string> kernel{};
  std::optional<std::string> nvtx{};
  std::int64_t skip = 0;
};

/// A case with one value for each of its parameters.
struct Row {
  std::size_t case_index = 0;
  std::vector<std::pair<std::string, Value>> params;
  std::string label;  ///< The case and what is swept: "spmm block=64".

  [[nodiscard]] const Value* find(std::string_view name) const;
};

struct Claim {
  /// What a speed-up is over. Whatever is not given is as in the row that the claim is about.
  struct Reference {
    std::optional<std::size_t> case_index{};
    std::optional<std::string> result{};
    std::vector<Param> params{};
  };
  /// The rows of the claim, and of its reference.
  struct Subject {
    std::size_t row;
    std::size_t reference;
  };

  std::string text{};
  std::int64_t line = 0;
  std::vector<Subject> subjects{};
  std::optional<std::string> of{};
  std::optional<double> speedup{};
  Reference over{};
  std::optional<double> max_duration_ns{};
  std::optional<double> min_flops_per_second{};
  std::optional<double> min_bytes_per_second{};
  std::vector<Check> checks{};
  std::optional<KernelPattern> kernel{};
};

struct Suite {
  std::string text;  ///< Of the file.
  std::vector<SuiteCase> cases;
  std::vector<Row> rows;  ///< Case by case, with the last parameter changing fastest.
  std::vector<Claim> claims;
};

/// Throws `Error`, which names the line, for anything that is malformed, unknown or without effect.
Suite parse_suite(std::string text);

/// Its errors name the file too.
Suite read_suite(const std::string& path);

}  // namespace ridgeline::evidence
