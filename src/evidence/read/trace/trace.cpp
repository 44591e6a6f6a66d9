#include "evidence/read/trace/trace.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <unordered_map>
#include <utility>

#include "evidence/read/text.hpp"
#include "evidence/read/timeline/activity.hpp"
#include "io/input.hpp"

namespace ridgeline::evidence::trace {
namespace {

constexpr std::size_t kMaxProblems = 5;

/// The words of a line, one at a time.
class Fields {
 public:
  explicit Fields(std::string_view line) : rest_(trim(line)) {}

  std::string_view word() {
    const auto end = std::ranges::find_if(rest_, [](char c) { return c == ' ' || c == '\t'; });
    const std::string_view found(rest_.begin(), end);
    rest_ = trim(rest_.substr(found.size()));
    return found;
  }

  std::int64_t number(std::int64_t least = 0, std::int64_t most = INT64_MAX) {
    const std::string_view text = word();
    if (text.empty()) io::refuse("a number is missing");
    std::int64_t value = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
    if (error != std::errc() || end != text.end() || value < least || value > most) {
      io::refuse("{} is not a whole number from {} to {}", io::excerpt(text), least, most);
    }
    return value;
  }

  Dim3 sizes() { return {number(1, INT32_MAX), number(1, INT32_MAX), number(1, INT32_MAX)}; }

  std::string_view rest() { return std::exchange(rest_, {}); }

 private:
  std::string_view rest_;
};

/// Moves `lines` past the heading, and gives the schema that it names.
std::optional<std::string_view> find_heading(Lines& lines) {
  constexpr std::int64_t kLinesSearched = 100;
  for (auto line = lines.next(); line && lines.number() <= kLinesSearched; line = lines.next()) {
    Fields fields(*line);
    if (fields.word() == kFormat && fields.word() == "schema") return fields.word();
  }
  return std::nullopt;
}

class Parser {
 public:
  Trace parse(std::string_view text) && {
    Lines lines(text);
    const std::optional<std::string_view> schema = find_heading(lines);
    if (!schema) io::refuse("it does not start with \"{} schema\"", kFormat);
    if (schema != "1") {
      io::refuse("this trace has schema {}, and only schema 1 is known; it needs a later ridgeline",
                 io::excerpt(*schema));
    }
    while (const auto line = lines.next()) {
      if (lines.unfinished() && trim(*line) != "end") break;  // Its last number may be cut.
      try {
        read(Fields(*line));
      } catch (const Error& error) {
        throw Error(error.code(), fmt::format("line {}: {}", lines.number(), error.what()));
      }
    }
    finish();
    return std::move(trace_);
  }

 private:
  void read(Fields fields) {
    const std::string_view kind = fields.word();
    if (kind.empty()) return;
    if (ended_) io::refuse("there is more after the end of the trace");
    if (kind == "kernel") {
      read_launch(fields);
    } else if (kind == "transfer") {
      read_transfer(fields);
    } else if (kind == "in-range") {
      calls_in_range_.push_back(fields.number());
    } else if (kind == "name") {
      read_name(fields);
    } else if (kind == "device") {
      read_device(fields);
    } else if (kind == "range") {
      has_range_ = !fields.rest().empty();
    } else if (kind == "cupti") {
      trace_.cupti_version = fmt::format("CUPTI {}", fields.number());
    } else if (kind == "dropped") {
      dropped_ += static_cast<double>(fields.number());
    } else if (kind == "problem") {
      const std::string_view problem = fields.rest();
      if (trace_.gaps.size() < kMaxProblems) trace_.gaps.emplace_back(problem.substr(0, 500));
    } else if (kind == "end") {
      ended_ = true;
    } else {
      io::refuse("{} is no kind of record", io::excerpt(kind));
    }
    if (const std::string_view extra = fields.rest(); !extra.empty()) {
      io::refuse("{} follows the last field", io::excerpt(extra));
    }
  }

  static Event event_in(Fields& fields) {
    return {fields.number(), fields.number(), fields.number(), fields.number()};
  }

  /// CUPTI gives zeros for what had not finished, and where it had no memory for the times.
  bool is_timed(const Event& event) {
    const bool timed = event.start_ns > 0 && event.end_ns >= event.start_ns;
    if (!timed) untimed_calls_.push_back(event.call);
    return timed;
  }

  void read_launch(Fields& fields) {
    const Event event = event_in(fields);
    const auto name = names_.find(fields.number());
    if (name == names_.end()) io::refuse("the kernel's name is not defined");
    const Shape shape{name->second, fields.sizes(), fields.sizes(), fields.number(0, INT32_MAX)};
    const std::int64_t registers = fields.number(0, INT32_MAX);
    if (!is_timed(event)) return;
    const auto [entry, is_new] = shapes_.try_emplace(shape, shapes_.size());
    if (is_new) trace_.shapes.push_back(shape);
    if (shapes_.size() > kMaxKernels) {
      throw Error(ErrorCode::too_large,
                  fmt::format("it holds more than {} different kernels and shapes", kMaxKernels));
    }
    trace_.launches.push_back({event, entry->second, registers});
  }

  void read_transfer(Fields& fields) {
    // In the order of `Transfers::Kind`.
    constexpr std::array<std::string_view, 7> kKinds = {
        "host-to-device", "device-to-host", "device-to-device", "peer",
        "host-to-host",   "memset",         "unknown"};
    Transfer transfer{event_in(fields), std::nullopt, 0};
    const std::string_view kind = fields.word();
    const auto* const found = std::ranges::find(kKinds, kind);
    if (found == kKinds.end()) io::refuse("{} is no kind of transfer", io::excerpt(kind));
    if (kind != "unknown") transfer.kind = static_cast<Transfers::Kind>(found - kKinds.begin());
    transfer.bytes = fields.number();
    if (is_timed(transfer)) trace_.transfers.push_back(transfer);
  }

  void read_name(Fields& fields) {
    const std::int64_t number = fields.number();
    const std::string_view name = fields.rest();
    if (name.empty()) io::refuse("the name is empty");
    if (!names_.emplace(number, trace_.names.size()).second) {
      io::refuse("name {} is defined twice", number);
    }
    trace_.names.emplace_back(name);
  }

  void read_device(Fields& fields) {
    Device& device = trace_.devices[fields.number()];
    const std::int64_t major = fields.number();
    device.arch = timeline::arch_of(major, fields.number());
    device.uuid = fields.word();
    if (const std::string_view name = fields.rest(); !name.empty()) device.name = name;
  }

  void finish() {
    std::ranges::stable_sort(trace_.launches, {}, &Event::start_ns);
    std::ranges::sort(calls_in_range_);
    const auto in_range = [&](std::int64_t call) {
      return !has_range_ || std::ranges::binary_search(calls_in_range_, call);
    };
    for (Event& event : trace_.launches) event.kept = in_range(event.call);
    for (Event& event : trace_.transfers) event.kept = in_range(event.call);

    if (dropped_ > 0) trace_.gaps.push_back(fmt::format("CUPTI dropped {:.0f} records", dropped_));
    if (const auto untimed = std::ranges::count_if(untimed_calls_, in_range); untimed > 0) {
      trace_.gaps.push_back(fmt::format(
          "{} of the launches and transfers have no time and are left out: they failed or were "
          "still running at exit, or the GPU's memory was full",
          untimed));
    }
    if (!ended_) {
      trace_.gaps.emplace_back(
          "the trace has no end, so the last launches may be missing: the process crashed, was "
          "killed, or left by _exit or exec");
    }
  }

  Trace trace_;
  std::unordered_map<std::int64_t, std::size_t> names_;
  std::map<Shape, std::size_t> shapes_;
  std::vector<std::int64_t> calls_in_range_;
  std::vector<std::int64_t> untimed_calls_;
  double dropped_ = 0;
  bool has_range_ = false;
  bool ended_ = false;
};

}  // namespace

bool is_trace(std::string_view text) {
  Lines lines(text);
  return find_heading(lines).has_value();
}

Trace parse(std::string_view text) { return Parser().parse(text); }

}  // namespace ridgeline::evidence::trace
