// What our tracer recorded of one process. docs/formats-profile.md has the format.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "evidence/profile.hpp"

namespace ridgeline::evidence::trace {

inline constexpr std::string_view kFormat = "ridgeline-trace";

struct Event {
  std::int64_t start_ns = 0;
  std::int64_t end_ns = 0;
  std::int64_t device = 0;
  std::int64_t call = 0;  ///< The API call that asked for it.
  bool kept = true;       ///< False for one that was outside the range, or narrowed away.
};

struct Shape {
  std::size_t name = 0;  ///< In `Trace::names`.
  Dim3 grid{};
  Dim3 block{};
  std::int64_t shared_bytes = 0;

  auto operator<=>(const Shape&) const = default;  // NOLINT(modernize-use-nullptr)
};

struct Launch : Event {
  std::size_t shape = 0;  ///< In `Trace::shapes`.
  std::int64_t registers = 0;
  bool skipped = false;  ///< Only `Narrowing::skip` leaves it out.
};

struct Transfer : Event {
  std::optional<Transfers::Kind> kind;
  std::int64_t bytes = 0;
};

struct Device {
  std::string uuid;  ///< Each process numbers the GPUs in its own way.
  std::optional<std::string> name;
  std::optional<std::string> arch;
};

struct Trace {
  std::optional<std::string> cupti_version;
  std::map<std::int64_t, Device> devices;
  std::vector<std::string> names;  ///< Mangled.
  std::vector<Shape> shapes;
  std::vector<Launch> launches;  ///< By their start.
  std::vector<Transfer> transfers;
  std::vector<std::string> gaps;  ///< Why launches may be missing.
};

/// Whether its heading is among the first lines. Those above it are passed over.
bool is_trace(std::string_view text);

Trace parse(std::string_view text);

struct Narrowing {
  std::int64_t skip = 0;  ///< Of the launches of each shape that are in the range.
  std::optional<std::vector<std::string>> kernels;  ///< The only mangled names to keep.
};

/// Clears `kept` in what is left out.
void narrow(Trace& trace, const Narrowing& narrowing);

/// Says so if skipping has left out, whole, kernels that ran late and long: those are no warm-up.
std::optional<std::string> work_lost_to_skip(const Trace& trace);

/// The kept events of processes that ran on one machine.
Profile timeline_of(std::span<const Trace> traces);

}  // namespace ridgeline::evidence::trace
