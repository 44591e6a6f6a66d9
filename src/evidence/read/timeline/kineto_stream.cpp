#include "evidence/read/timeline/kineto_stream.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "evidence/read/text.hpp"

namespace ridgeline::evidence::timeline {
namespace {

constexpr std::size_t kChunk = std::size_t{1} << 18;
constexpr std::size_t kLookAhead = std::size_t{1} << 14;
constexpr std::string_view kEventStart = "\n  {\n    \"ph\": \"";

template <class Test>
constexpr std::array<bool, 256> bytes_where(const Test& test) {
  std::array<bool, 256> table{};
  for (std::size_t c = 0; c < table.size(); ++c) table[c] = test(c);
  return table;
}

// Both hold for the null that ends the buffer.
constexpr auto kEndsText = bytes_where([](auto c) { return c < ' ' || c == '"' || c == '\\'; });
constexpr auto kEndsStructure = bytes_where([](auto c) {
  return c == 0 || c == '"' || c == '\n' || c == 'N' || c == 'n' || c == 'I' || c == 'i';
});

std::size_t find(const std::string& text, std::size_t at, const std::array<bool, 256>& stops) {
  const char* next = text.c_str() + at;
  while (!stops[static_cast<unsigned char>(*next)]) ++next;
  return static_cast<std::size_t>(next - text.c_str());
}

}  // namespace

KinetoStream::KinetoStream(io::ByteSource& source) : source_(source), buffer_(source.take(3)) {
  if (buffer_ == "\xEF\xBB\xBF") buffer_.clear();
  next_ = end_ = buffer_.data();
  refill();
}

std::int64_t KinetoStream::line() const {
  return 1 + lines_mended_ - std::count(next_, end_, '\n');
}

void KinetoStream::refill() {
  next_ = end_;
  while (next_ == end_) {
    if (!drained_ && resume_ + 1 >= limit_) read_chunk();
    if (resume_ >= limit_) return;
    const std::size_t skipped = host_event_length(resume_);
    lines_mended_ += std::count(&buffer_[resume_], &buffer_[resume_ + skipped], '\n');
    next_ = &buffer_[resume_ + skipped];
    resume_ = skipped > 0 ? resume_ + skipped : mend(resume_);
    end_ = &buffer_[resume_];
  }
}

void KinetoStream::read_chunk() {
  past_first_chunk_ = limit_ > 0;
  buffer_.erase(0, std::exchange(resume_, 0));
  const std::size_t kept = buffer_.size();
  buffer_.resize(kept + kChunk);
  const std::size_t got = source_.read(&buffer_[kept], kChunk);
  buffer_.resize(kept + got);
  drained_ = got < kChunk;
  limit_ = buffer_.size() - (drained_ ? 0 : 2 * kLookAhead);
  next_ = end_ = buffer_.data();
}

/// Of the host's event that starts at `at` in the profiler's own layout, with its comma; or 0.
/// The first ones are kept, to tell a trace without kernels from other JSON.
std::size_t KinetoStream::host_event_length(std::size_t at) const {
  constexpr std::string_view kBetween = "\n  },\n  {\n    ";
  constexpr std::array<std::string_view, 6> kHost = {"s\"",
                                                     "f\"",
                                                     R"(X", "cat": "cpu_op")",
                                                     R"(X", "cat": "cuda_runtime")",
                                                     R"(X", "cat": "cuda_driver")",
                                                     R"(X", "cat": "python_function")"};
  const std::string_view rest = std::string_view(buffer_).substr(at, kLookAhead);
  if (in_string_ || !past_first_chunk_ || !rest.starts_with(kEventStart)) return 0;
  const std::string_view kind = rest.substr(kEventStart.size());
  if (std::ranges::none_of(kHost, [&](auto host) { return kind.starts_with(host); })) return 0;
  // It must end just where the next one starts, so that damage cannot hide a kernel in it.
  const auto* const next = static_cast<const char*>(memmem(kind.data(), kind.size(), "\"ph\"", 4));
  if (next == nullptr) return 0;
  const std::string_view event(rest.data(), next);
  return event.ends_with(kBetween) ? event.rfind(',') + 1 : 0;
}

/// Mends in place as far as the next event, or `limit_`, or up to `kLookAhead` further, and says
/// how far.
std::size_t KinetoStream::mend(std::size_t start) {
  const std::size_t limit = limit_;
  std::size_t at = start;
  while (at < limit) {
    if (in_string_) {
      at = mend_string(at, limit);
      continue;
    }
    at = find(buffer_, at, kEndsStructure);
    // A minus sign stays with the word that it may be part of.
    if (at >= limit) return !drained_ && buffer_[limit - 1] == '-' ? limit - 1 : limit;
    if (buffer_[at] == '"') {
      in_string_ = true;
      ++at;
    } else if (buffer_[at] == '\n') {
      if (at > start && std::string_view(buffer_).substr(at).starts_with(kEventStart)) return at;
      ++lines_mended_;
      at = mend_host_name(at);
    } else {
      at = mend_word(at);
    }
  }
  return at;
}

std::size_t KinetoStream::mend_string(std::size_t at, std::size_t limit) {
  at = find(buffer_, at, kEndsText);
  if (at >= limit) return limit;
  if (buffer_[at] == '\\') return mend_escape(at);
  in_string_ = buffer_[at] != '"';
  if (in_string_) {
    if (buffer_[at] == '\n') ++lines_mended_;
    buffer_[at] = ' ';
  }
  return at + 1;
}

/// A backslash that escapes nothing is from a Windows path.
std::size_t KinetoStream::mend_escape(std::size_t at) {
  const std::string_view rest = std::string_view(buffer_).substr(at + 1, 5);
  if (!rest.empty() && std::string_view("\"\\/bfnrt").find(rest[0]) != npos) return at + 2;
  if (rest.size() < 5 || rest[0] != 'u' ||
      rest.find_first_not_of("0123456789abcdefABCDEF", 1) != npos) {
    buffer_[at] = '/';
    return at + 1;
  }
  // Python writes a byte that is not UTF-8 as half of a surrogate pair.
  const std::string code = lower(rest);
  if (code < "ud800" || code > "udfff") return at + 6;
  const std::string next = lower(std::string_view(buffer_).substr(at + 6, 6));
  if (code < "udc00" && next.size() == 6 && next >= "\\udc00" && next <= "\\udfff") return at + 12;
  buffer_.replace(at + 2, 4, "FFFD");
  return at + 6;
}

/// Turns what stands for no number into an empty string.
std::size_t KinetoStream::mend_word(std::size_t at) {
  for (const std::string_view word : {"infinity", "inf", "nan", "n/a"}) {
    if (!equal_ignoring_case(std::string_view(buffer_).substr(at, word.size()), word)) continue;
    buffer_.replace(at, word.size(), word.size(), ' ');
    buffer_[at] = buffer_[at + 1] = '"';
    if (at > 0 && buffer_[at - 1] == '-') buffer_[at - 1] = ' ';
    return at + word.size();
  }
  return at + 1;
}

/// The name of a Python frame may be source code, with its quotes. In the profiler's own layout,
/// whose line starts at `at`, the key after the name shows where that ends.
std::size_t KinetoStream::mend_host_name(std::size_t at) {
  constexpr std::string_view kStart = "\n    \"ph\": \"X\", \"cat\": \"";
  constexpr std::string_view kName = "\", \"name\": \"";
  constexpr std::string_view kNext = "\", \"pid\": ";
  std::string_view rest = std::string_view(buffer_).substr(at, kLookAhead);
  if (!rest.starts_with(kStart)) return at + 1;
  rest.remove_prefix(kStart.size());
  const std::string_view category = rest.substr(0, rest.find('"'));
  if (category != "python_function" && !category.ends_with("user_annotation")) return at + 1;
  rest.remove_prefix(category.size());
  if (!rest.starts_with(kName)) return at + 1;
  rest.remove_prefix(kName.size());
  const std::size_t length = rest.substr(0, rest.find("\"ph\":")).find(kNext);
  if (length == npos) return at + 1;
  const auto name = buffer_.begin() + (rest.data() - buffer_.data());
  std::replace_if(
      name, name + static_cast<std::ptrdiff_t>(length),
      [](char c) { return c == '"' || c == '\\'; }, '\'');
  return at + 1;
}

}  // namespace ridgeline::evidence::timeline
