// The details page prints labels, and the judge reads raw names. Labels are in lower case here.
#include "evidence/read/ncu/labels.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "evidence/read/text.hpp"

namespace ridgeline::evidence::ncu {
namespace {

using Names = std::unordered_map<std::string_view, std::string_view>;

std::string_view look_up(const Names& names, std::string_view label) {
  const auto found = names.find(label);
  return found == names.end() ? std::string_view() : found->second;
}

std::string_view fixed_name(std::string_view label) {
  static const Names kNames = {
      // Speed of light, with the labels of 2019 to 2021, and the GUI's summary page.
      {"duration", "gpu__time_duration.sum"},
      {"elapsed cycles", "gpc__cycles_elapsed.max"},
      {"cycles", "gpc__cycles_elapsed.max"},
      {"sm active cycles", "sm__cycles_active.avg"},
      {"average sm active cycles", "sm__cycles_active.avg"},
      {"sm frequency", "gpc__cycles_elapsed.avg.per_second"},
      {"dram frequency", "dram__cycles_elapsed.avg.per_second"},
      {"memory frequency", "dram__cycles_elapsed.avg.per_second"},
      {"compute (sm) throughput", "sm__throughput.avg.pct_of_peak_sustained_elapsed"},
      {"compute (sm) [%]", "sm__throughput.avg.pct_of_peak_sustained_elapsed"},
      {"compute throughput", "sm__throughput.avg.pct_of_peak_sustained_elapsed"},
      {"sm [%]", "sm__throughput.avg.pct_of_peak_sustained_elapsed"},
      {"sol sm", "sm__throughput.avg.pct_of_peak_sustained_elapsed"},
      {"memory throughput", "gpu__compute_memory_throughput.avg.pct_of_peak_sustained_elapsed"},
      {"memory [%]", "gpu__compute_memory_throughput.avg.pct_of_peak_sustained_elapsed"},
      {"sol memory", "gpu__compute_memory_throughput.avg.pct_of_peak_sustained_elapsed"},
      {"dram throughput", "gpu__dram_throughput.avg.pct_of_peak_sustained_elapsed"},
      {"sol dram", "gpu__dram_throughput.avg.pct_of_peak_sustained_elapsed"},
      {"sol fb", "gpu__dram_throughput.avg.pct_of_peak_sustained_elapsed"},
      {"l1/tex cache throughput", "l1tex__throughput.avg.pct_of_peak_sustained_active"},
      {"sol l1/tex cache", "l1tex__throughput.avg.pct_of_peak_sustained_active"},
      {"sol tex", "l1tex__throughput.avg.pct_of_peak_sustained_active"},
      {"l2 cache throughput", "lts__throughput.avg.pct_of_peak_sustained_elapsed"},
      {"l2 throughput", "lts__throughput.avg.pct_of_peak_sustained_elapsed"},
      {"sol l2 cache", "lts__throughput.avg.pct_of_peak_sustained_elapsed"},
      {"sol l2", "lts__throughput.avg.pct_of_peak_sustained_elapsed"},
      // Compute workload and instructions.
      {"executed ipc active", "sm__inst_executed.avg.per_cycle_active"},
      {"executed ipc elapsed", "sm__inst_executed.avg.per_cycle_elapsed"},
      {"issued ipc active", "sm__inst_issued.avg.per_cycle_active"},
      {"issue slots busy", "sm__inst_issued.avg.pct_of_peak_sustained_active"},
      {"sm busy", "sm__instruction_throughput.avg.pct_of_peak_sustained_active"},
      {"executed instructions", "smsp__inst_executed.sum"},
      {"issued instructions", "smsp__inst_issued.sum"},
      {"avg. executed instructions per scheduler", "smsp__inst_executed.avg"},
      {"avg. issued instructions per scheduler", "smsp__inst_issued.avg"},
      {"instructions executed", "inst_executed"},
      {"thread instructions executed", "thread_inst_executed"},
      {"predicated-on thread instructions executed", "thread_inst_executed_true"},
      {"executed warp-level instructions by basic sass opcode", "sass__inst_executed_per_opcode"},
      // Memory workload.
      {"mem busy", "gpu__compute_memory_access_throughput.avg.pct_of_peak_sustained_elapsed"},
      {"max bandwidth", "gpu__compute_memory_request_throughput.avg.pct_of_peak_sustained_elapsed"},
      {"mem pipes busy", "sm__memory_throughput.avg.pct_of_peak_sustained_elapsed"},
      {"l1/tex hit rate", "l1tex__t_sector_hit_rate.pct"},
      {"l1 hit rate", "l1tex__t_sector_hit_rate.pct"},
      {"l2 hit rate", "lts__t_sector_hit_rate.pct"},
      {"dram bandwidth", "dram__bytes.sum.per_second"},
      {"theoretical dram bytes accessible", "dram__bytes.sum.peak_sustained"},
      {"l1tex throughput", "l1tex__throughput.avg.pct_of_peak_sustained_elapsed"},
      {"l1tex sectors", "l1tex__t_sectors.sum"},
      {"l2 cache sectors", "lts__t_sectors.sum"},
      {"local memory spilling requests", "derived__local_spilling_requests"},
      {"shared memory spilling requests", "derived__shared_spilling_requests"},
      {"local memory spilling request overhead", "derived__local_spilling_requests_pct"},
      {"average bytes per sector for global loads",
       "smsp__sass_average_data_bytes_per_sector_mem_global_op_ld.ratio"},
      {"average bytes per sector for global stores",
       "smsp__sass_average_data_bytes_per_sector_mem_global_op_st.ratio"},
      // Schedulers and warps.
      {"one or more eligible", "smsp__issue_active.avg.pct_of_peak_sustained_active"},
      {"no eligible", "smsp__issue_inst0.avg.pct_of_peak_sustained_active"},
      {"issued warp per scheduler", "smsp__issue_active.avg.per_cycle_active"},
      {"active warps per scheduler", "smsp__warps_active.avg.per_cycle_active"},
      {"eligible warps per scheduler", "smsp__warps_eligible.avg.per_cycle_active"},
      {"gpu maximum warps per scheduler", "smsp__warps_active.avg.peak_sustained"},
      {"theoretical warps per scheduler", "smsp__maximum_warps_avg_per_active_cycle"},
      {"warp cycles per issued instruction", "smsp__average_warp_latency_per_inst_issued.ratio"},
      {"warp cycles per executed instruction",
       "smsp__average_warps_active_per_inst_executed.ratio"},
      {"avg. active threads per warp", "smsp__thread_inst_executed_per_inst_executed.ratio"},
      {"avg. not predicated off threads per warp",
       "smsp__thread_inst_executed_pred_on_per_inst_executed.ratio"},
      {"selected", "smsp__average_warps_issue_stalled_selected_per_issue_active.ratio"},
      // Launch and occupancy.
      {"grid size", "launch__grid_size"},
      {"block size", "launch__block_size"},
      {"cluster size", "launch__cluster_size"},
      {"threads", "launch__thread_count"},
      {"registers per thread", "launch__registers_per_thread"},
      {"# registers", "launch__registers_per_thread"},
      {"static shared memory per block", "launch__shared_mem_per_block_static"},
      {"dynamic shared memory per block", "launch__shared_mem_per_block_dynamic"},
      {"driver shared memory per block", "launch__shared_mem_per_block_driver"},
      {"shared memory per block", "launch__shared_mem_per_block"},
      {"shared memory configuration size", "launch__shared_mem_config_size"},
      {"stack size", "launch__stack_size"},
      {"# sms", "launch__sm_count"},
      {"waves per sm", "launch__waves_per_multiprocessor"},
      {"block limit sm", "launch__occupancy_limit_blocks"},
      {"block limit registers", "launch__occupancy_limit_registers"},
      {"block limit shared mem", "launch__occupancy_limit_shared_mem"},
      {"block limit warps", "launch__occupancy_limit_warps"},
      {"block limit barriers", "launch__occupancy_limit_barriers"},
      {"max active clusters", "launch__cluster_max_active"},
      {"theoretical occupancy", "sm__maximum_warps_per_active_cycle_pct"},
      {"theoretical active warps per sm", "sm__maximum_warps_avg_per_active_cycle"},
      {"theoretical active warps/sm", "sm__maximum_warps_avg_per_active_cycle"},
      {"achieved occupancy", "sm__warps_active.avg.pct_of_peak_sustained_active"},
      {"achieved active warps per sm", "sm__warps_active.avg.per_cycle_active"},
      // Workload distribution.
      {"average l1 active cycles", "l1tex__cycles_active.avg"},
      {"average l2 active cycles", "lts__cycles_active.avg"},
      {"average smsp active cycles", "smsp__cycles_active.avg"},
      {"average dram active cycles", "dram__cycles_active.avg"},
      {"total sm elapsed cycles", "sm__cycles_elapsed.sum"},
      {"total l1 elapsed cycles", "l1tex__cycles_elapsed.sum"},
      {"total l2 elapsed cycles", "lts__cycles_elapsed.sum"},
      {"total smsp elapsed cycles", "smsp__cycles_elapsed.sum"},
      {"total dram elapsed cycles", "dram__cycles_elapsed.sum"},
      // Source counters.
      {"branch instructions", "smsp__inst_executed_op_branch.sum"},
      {"branch efficiency", "smsp__sass_average_branch_targets_threads_uniform.pct"},
      {"avg. divergent branches", "smsp__sass_branch_targets_threads_divergent.avg"},
      {"l1 wavefronts shared", "memory_l1_wavefronts_shared"},
      {"l1 wavefronts shared ideal", "memory_l1_wavefronts_shared_ideal"},
      {"l1 wavefronts shared excessive", "derived__memory_l1_wavefronts_shared_excessive"},
      {"l2 theoretical sectors global", "memory_l2_theoretical_sectors_global"},
      {"l2 theoretical sectors global ideal", "memory_l2_theoretical_sectors_global_ideal"},
      {"l2 theoretical sectors global excessive",
       "derived__memory_l2_theoretical_sectors_global_excessive"},
      {"l2 theoretical sectors local", "memory_l2_theoretical_sectors_local"},
  };
  return look_up(kNames, label);
}

std::string snake_case(std::string_view label) {
  std::string name(label);
  std::ranges::replace(name, ' ', '_');
  return name;
}

/// "Predicated-On FFMA Thread Instructions Executed Per Cycle" and its peak, of the rooflines.
std::string arithmetic_name(std::string_view label) {
  const std::vector<std::string_view> parts = words(label);
  if (parts.size() == 7 && parts[0] == "predicated-on" && label.ends_with(" executed per cycle")) {
    return fmt::format("smsp__sass_thread_inst_executed_op_{}_pred_on.sum.per_cycle_elapsed",
                       parts[1]);
  }
  if (parts.size() == 6 && label.starts_with("theoretical predicated-on ") &&
      label.ends_with(" thread instructions executed")) {
    return fmt::format("sm__sass_thread_inst_executed_op_{}_pred_on.sum.peak_sustained", parts[2]);
  }
  return {};
}

/// "SM: Inst Executed Pipe Lsu" is made from the raw name, and so can be turned back.
std::string breakdown_name(std::string_view label) {
  static const Names kUnits = {{"sm", "sm"},        {"l1", "l1tex"}, {"l2", "lts"},
                               {"dram", "dram"},    {"idc", "idc"},  {"gpu", "gpu"},
                               {"syslts", "syslts"}};
  const std::size_t colon = label.find(": ");
  std::string_view unit = look_up(kUnits, label.substr(0, colon));
  if (colon == npos || unit.empty()) return {};
  if (label == "dram: dram sectors") unit = "fbpa";
  return fmt::format("{}__{}.avg.pct_of_peak_sustained_elapsed", unit,
                     snake_case(label.substr(colon + 2)));
}

/// Up to four tables have the same labels: busy cycles or instructions, over all or active cycles.
std::string pipe_name(std::string_view label, std::string_view table, std::string_view arch) {
  static const Names kPipes = {{"adu", "adu"},
                               {"alu", "alu"},
                               {"cbu", "cbu"},
                               {"fma", "fma"},
                               {"fma (fp16)", "fma_type_fp16"},
                               {"fp16", "fp16"},
                               {"fp64", "fp64"},
                               {"lsu", "lsu"},
                               {"tc", "tc"},
                               {"tensor (all)", "tensor"},
                               {"tensor (dp)", "tensor_op_dmma"},
                               {"tensor (fp)", "tensor_op_hmma"},
                               {"tensor (int)", "tensor_op_imma"},
                               {"tensor (warp group)", "tensor_op_gmma"},
                               {"tex", "tex"},
                               {"tma", "tma"},
                               {"uniform", "uniform"},
                               {"xu", "xu"}};
  std::string pipe(look_up(kPipes, label));
  if (pipe.empty()) return {};
  const bool blackwell = arch.size() > std::string_view("sm_90").size();
  if (blackwell && pipe.starts_with("tensor_op_")) pipe.replace(7, 2, "subpipe");
  const std::string_view over = table.find("elapsed") != npos ? "elapsed" : "active";
  // Old versions have one table, in which only these two count cycles.
  const bool cycles = table == "pipe utilization" ? pipe == "alu" || pipe == "fma"
                                                  : table.find("instructions") == npos;
  if (cycles) {
    return fmt::format("sm__pipe_{}_cycles_active.avg.pct_of_peak_sustained_{}", pipe, over);
  }
  return fmt::format("sm__inst_executed_pipe_{}.avg.pct_of_peak_sustained_{}", pipe, over);
}

}  // namespace

bool is_raw_name(std::string_view text) {
  const auto fits = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' ||
           c == '.' || c == ':';
  };
  // The counts for each instruction are the only metrics named after no hardware unit.
  const bool by_instruction = starts_ignoring_case(text, "memory_") ||
                              starts_ignoring_case(text, "inst_executed") ||
                              starts_ignoring_case(text, "thread_inst_executed");
  return (by_instruction || text.find("__") != npos) && std::ranges::all_of(text, fits);
}

std::string printed_name(std::string_view label) {
  if (label.ends_with(')')) {
    const std::size_t open = label.rfind('(');
    if (open == npos) return {};
    label = label.substr(open + 1, label.size() - open - 2);
  }
  if (!is_raw_name(label)) return {};
  // A few names have capitals of their own, but none in the unit before the two underscores.
  const std::string_view start = label.substr(0, label.find("__"));
  const std::string_view unit = start.substr(start.rfind('.') + 1);
  return unit == lower(unit) ? std::string(label) : lower(label);
}

std::string labelled_name(const Row& row, std::string_view arch) {
  const std::string label = lower(row.label);
  const std::string table = lower(row.table);
  if (table.starts_with("pipe utilization")) return pipe_name(label, table, arch);
  if (table.ends_with("breakdown")) return breakdown_name(label);
  if (label == "memory throughput" && row.unit.find('/') != npos) {
    return "dram__bytes.sum.per_second";
  }
  if (label.ends_with(" memory spilling requests") &&
      equal_ignoring_case(row.section, "Instruction Statistics")) {
    return "sass__inst_executed_register_spilling_mem_" + label.substr(0, label.find(' '));
  }
  if (label.starts_with("stall ") && label.find('(') == npos) {
    return fmt::format("smsp__average_warps_issue_stalled_{}_per_issue_active.ratio",
                       snake_case(label.substr(6)));
  }
  const std::string_view name = fixed_name(label);
  return name.empty() ? arithmetic_name(label) : std::string(name);
}

}  // namespace ridgeline::evidence::ncu
