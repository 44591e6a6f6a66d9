#include "cli/report_output.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <charconv>
#include <cstdlib>
#include <filesystem>
#include <string_view>

#include "cli/choice_option.hpp"
#include "core/fail.hpp"
#include "evidence/read/text.hpp"
#include "io/output_file.hpp"

namespace ridgeline::cli {
namespace {

using report::Format;

std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

report::TextStyle style_for(const io::OutputFile& output) {
  report::TextStyle style;
  const std::string_view columns = environment("COLUMNS");
  int width = 0;
  std::from_chars(columns.data(), columns.data() + columns.size(), width);
  if (width > 0) style.width = width;
  if (!output.is_stdout() || ::isatty(STDOUT_FILENO) == 0) return style;
  winsize size{};
  if (::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0) style.width = size.ws_col;
  style.color = environment("NO_COLOR").empty() && environment("TERM") != "dumb";
  return style;
}

}  // namespace

void ReportOutput::add_options(CLI::App& command, const std::string& file_option) {
  add_choice<Format>(command, "--format", format_,
                     {{"text", Format::text},
                      {"json", Format::json},
                      {"markdown", Format::markdown},
                      {"html", Format::html}},
                     "The report's format (default: as the file's suffix says, or else text)");
  command.add_option(file_option, path_, "Where to write the report (default -, standard output)")
      ->type_name("FILE");
}

Format ReportOutput::format() const { return format_.value_or(format_of(path_)); }

Format ReportOutput::format_of(const std::string& path) {
  const std::string suffix = evidence::lower(std::filesystem::path(path).extension().native());
  if (suffix == ".json") return Format::json;
  if (suffix == ".md") return Format::markdown;
  return suffix == ".html" ? Format::html : Format::text;
}

bool ReportOutput::is_stdout() const { return io::OutputFile(path_).is_stdout(); }

void ReportOutput::check(std::span<const std::string> inputs) const {
  const io::OutputFile output(path_);
  for (const std::string& input : inputs) {
    require(!output.is_file(input), "the output ", path_, " would replace the input ", input);
  }
}

void ReportOutput::write(const std::function<std::string()>& json,
                         const std::function<report::Document()>& document) const {
  const io::OutputFile output(path_);
  output.write(format() == Format::json ? json()
                                        : report::write(document(), format(), style_for(output)));
}

}  // namespace ridgeline::cli
