#include "evidence/judge/chips.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "evidence/read/text.hpp"

namespace ridgeline::evidence {
namespace {

constexpr std::string_view kTuring = "fp16_bf16_tf32_dst_fp32 fp16_dst_fp16 int1 int4 int8";
constexpr std::string_view kAmpere =
    "bf16_dst_fp32 fp16_dst_fp16 fp16_dst_fp32 fp64 int1 int4 int8 tf32_dst_fp32";
constexpr std::string_view kAda =
    "bf16_dst_fp32 fp16_dst_fp16 fp16_dst_fp32 fp64 fp8 int1 int4 int8 tf32_dst_fp32";
constexpr std::string_view kHopper = "bf16_dst_fp32 fp16 fp64 fp8 int1 int8 tf32_dst_fp32";
constexpr std::string_view kB200 =
    "bf16_dst_fp32 fp16_dst_fp16 fp16_dst_fp32 fp4_dst_fp32 fp4_fp6_fp8_dst_fp16 "
    "fp4_fp6_fp8_dst_fp32 fp64 int8 tf32_dst_fp32";
constexpr std::string_view kLaterBlackwell =
    "bf16_dst_fp32 fp16_dst_fp16 fp16_dst_fp32 fp4_dst_fp32 fp4_fp6_dst_fp16 fp4_fp6_dst_fp32 "
    "fp64 fp8_dst_fp16 fp8_dst_fp32 int8 tf32_dst_fp32";

// clang-format off
constexpr std::array<Chip, 13> kChips = {{
  // arch  tensor paths     shared  DMMA   fp64   DRAM        ncu's name
  {  70,   "",              false,  false, true,  "_"},    // gv100
  {  75,   kTuring,         false,  false, false, "_"},    // tu102
  {  80,   kAmpere,         true,   true,  true,  "_"},    // ga100
  {  86,   kAmpere,         false,  false, false, "_"},    // ga102
  {  87,   kAmpere,         true,   false, false, ""},     // ga10b
  {  89,   kAda,            false,  false, false, "_"},    // ad102
  {  90,   kHopper,         true,   true,  true,  "_"},    // gh100
  { 100,   kB200,           false,  true,  true,  "_"},    // gb100
  { 101,   kB200,           false,  false, false, ""},     // gb10b, before CUDA 13
  { 103,   kLaterBlackwell, false,  false, false, "_"},    // gb110
  { 110,   kB200,           false,  false, false, ""},     // gb10b
  { 120,   kLaterBlackwell, false,  false, false, "_op_"}, // gb202
  { 121,   kLaterBlackwell, false,  false, false, ""},     // gb20b
}};
// clang-format on

}  // namespace

std::optional<int> arch_number(const std::optional<std::string>& arch) {
  int number = 0;
  if (!arch || !arch->starts_with("sm_") ||
      std::from_chars(arch->data() + 3, arch->data() + arch->size(), number).ec != std::errc()) {
    return std::nullopt;
  }
  return number;
}

std::optional<std::string> arch_before_turing(std::string_view gpu) {
  constexpr std::array<std::pair<std::string_view, const char*>, 9> kNames = {{
      {"Tesla K", "sm_30"},
      {"Tesla M", "sm_50"},
      {"GTX 9", "sm_50"},
      {"Tesla P4", "sm_60"},
      {"Tesla P100", "sm_60"},
      {"Quadro P", "sm_60"},
      {"GTX 10", "sm_60"},
      {"V100", "sm_70"},
      {"TITAN V", "sm_70"},
  }};
  const std::string given = lower(gpu);
  for (const auto& [name, arch] : kNames) {
    if (given.find(lower(name)) != std::string::npos) return arch;
  }
  return std::nullopt;
}

const Chip* chip_of(const std::optional<std::string>& arch) {
  const auto* const found = std::ranges::find(kChips, arch_number(arch).value_or(0), &Chip::arch);
  return found == kChips.end() ? nullptr : found;
}

}  // namespace ridgeline::evidence
