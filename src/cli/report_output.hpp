#pragma once

#include <CLI/CLI.hpp>
#include <functional>
#include <optional>
#include <span>
#include <string>

#include "evidence/report/document.hpp"

namespace ridgeline::cli {

/// The `--format` and `-o` of a reporting command.
class ReportOutput {
 public:
  /// This object must outlive `command`'s parsing.
  void add_options(CLI::App& command, const std::string& file_option = "-o,--output");

  [[nodiscard]] bool is_stdout() const;

  /// Call before the long work. Refuses an output that cannot be written, or is one of `inputs`.
  void check(std::span<const std::string> inputs) const;

  /// Calls the one that the format needs. Text fits the terminal, and has colour only there.
  void write(const std::function<std::string()>& json,
             const std::function<report::Document()>& document) const;

  /// That which a file's suffix asks for, or else text.
  static report::Format format_of(const std::string& path);

 private:
  [[nodiscard]] report::Format format() const;

  std::optional<report::Format> format_;
  std::string path_ = "-";
};

}  // namespace ridgeline::cli
