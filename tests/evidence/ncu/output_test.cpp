#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "../../io/scratch.hpp"
#include "evidence/read/ncu/units.hpp"
#include "support.hpp"

namespace ridgeline::evidence::ncu {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::IsSupersetOf;
using testing::Pair;

const std::string kDuration = "gpu__time_duration.sum";
const Values kValues = {{"dram__bytes.sum.per_second", 3.06e12},
                        {"gpc__cycles_elapsed.avg.per_second", 1.5e9},
                        {"gpc__cycles_elapsed.max", 386730},
                        {"gpu__compute_memory_throughput.avg.pct_of_peak_sustained_elapsed", 91.25},
                        {"gpu__dram_throughput.avg.pct_of_peak_sustained_elapsed", 91.25},
                        {kDuration, 257820},
                        {"launch__registers_per_thread", 18},
                        {"launch__shared_mem_per_block_dynamic", 2000},
                        {"launch__shared_mem_per_block_static", 128},
                        {"sm__throughput.avg.pct_of_peak_sustained_elapsed", 5.75}};

const std::string kHeadings =
    R"("ID","Process ID","Kernel Name","Grid Size","CC","Section Name","Body Item Label",)"
    R"("Metric Name","Metric Unit","Metric Value")"
    "\n";

std::string row(std::string_view label, std::string_view unit, std::string_view value,
                std::string_view table = "", int id = 0) {
  return fmt::format(R"x("{}","77","k","(8, 1, 1)","9.0","","{}","{}","{}","{}"{})x", id, table,
                     label, unit, value, '\n');
}

std::string refusal(const std::string& text) {
  return io::error_of([&] { read_ncu_output(text); });
}

class NcuLayout : public testing::TestWithParam<std::string> {};

TEST_P(NcuLayout, GivesTheSameLaunch) {
  const Profile profile = from_file(fixture_path(GetParam()));
  EXPECT_THAT(profile.warnings, IsEmpty());
  EXPECT_FALSE(profile.incomplete);
  ASSERT_EQ(profile.kernels.size(), 1U);
  const KernelRun& run = profile.kernels[0];
  KernelId id{"scale(float *, int)", Dim3{4096, 2, 1}, Dim3{256, 1, 1}, "sm_90"};
  if (GetParam().find("old") != std::string::npos) id = {id.name, {}, {}, {}};
  EXPECT_EQ(run.id, id);
  EXPECT_EQ(run.registers, 18);
  EXPECT_EQ(run.shared_bytes, 2128);
  EXPECT_THAT(values_of(run), IsSupersetOf(kValues));
  if (GetParam().starts_with("summary")) {
    EXPECT_EQ(run.timing.count, 3);
    EXPECT_EQ(run.timing.total_ns, 3 * 257820);
    EXPECT_THAT(run.timing.each_ns, IsEmpty());
  } else {
    EXPECT_EQ(run.timing.count, 1);
    EXPECT_THAT(run.timing.each_ns, ElementsAre(257820));
  }
}

const std::vector<std::string> kPrinted = {
    "details.txt",     "details_old.txt",   "raw.txt",         "summary.txt", "summary_per_gpu.txt",
    "summary_old.txt", "details.csv",       "details_old.csv", "raw.csv",     "summary.csv",
    "gui.csv",         "gui_transposed.csv"};
INSTANTIATE_TEST_SUITE_P(Printed, NcuLayout, testing::ValuesIn(kPrinted));
INSTANTIATE_TEST_SUITE_P(Report, NcuLayout, testing::Values("report.ncu-rep"));

TEST(NcuOutput, ALastLineNeedsNoEnding) {
  for (const std::string& name : kPrinted) {
    const std::string text = fixture(name);
    for (const std::string& variant :
         {text.substr(0, text.find_last_not_of('\n') + 1), text + "user@host:~$ "}) {
      const Profile profile = from_text(variant);
      EXPECT_EQ(values_of(profile), values_of(from_text(text))) << variant;
      EXPECT_THAT(profile.warnings, IsEmpty()) << variant;
    }
  }
}

TEST(NcuOutput, JoinedRunsAddUp) {
  for (const std::string& name : kPrinted) {
    const Profile profile = from_text(fixture(name) + fixture(name));
    ASSERT_EQ(profile.kernels.size(), 1U) << name;
    EXPECT_EQ(profile.kernels[0].timing.count, name.starts_with("summary") ? 6 : 2) << name;
    EXPECT_FALSE(profile.incomplete) << name;
  }
  const Profile mixed = from_text(fixture("summary.txt") + fixture("details.txt"));
  EXPECT_EQ(mixed.kernels.at(0).timing.total_ns, 4 * 257820);
  EXPECT_THAT(mixed.kernels.at(0).timing.each_ns, IsEmpty());
}

TEST(NcuOutput, ReadsWhatGrepLeaves) {
  const Profile profile = from_text(
      "  k(int) (8, 1, 1)x(32, 1, 1), Context 1, Stream 7, Device 0, CC 12.0\n"
      "    Duration                  us       336,70\n"
      "    Elapsed Cycles cycle 505 649\n"
      "    Block Limit SM block 16\n"
      "    Waves Per SM 0,25\n");
  EXPECT_EQ(profile.kernels.at(0).id.arch, "sm_120");
  EXPECT_EQ(values_of(profile), (Values{{kDuration, 336700},
                                        {"gpc__cycles_elapsed.max", 505649},
                                        {"launch__occupancy_limit_blocks", 16},
                                        {"launch__waves_per_multiprocessor", 0.25}}));
}

TEST(NcuOutput, JoinsWrappedNamesAndValues) {
  const Profile raw = from_text(fixture("raw.txt"));
  EXPECT_EQ(raw.kernels.at(0).gpu, "NVIDIA H100 80GB HBM3");
  EXPECT_EQ(raw.kernels.at(0).counters.at(0).executed,
            (Opcodes{{"EXIT", 32}, {"HGMMA.64x256x16.F32.BF16", 64}, {"IMAD", 1024}}));
  EXPECT_EQ(values_of(from_text("  k, Context 1, Stream 7\n"
                                "  ------------ ----- --------\n"
                                "  dram__bytes.  byte       12\n"
                                "  sum                        \n"
                                "  sm__x.sum          1,234,56\n"
                                "                        7,890\n"
                                "  ------------ ----- --------\n")),
            (Values{{"dram__bytes.sum", 12}, {"sm__x.sum", 1234567890}}));
}

TEST(NcuOutput, LeavesOutOpcodesThatDoNotAddUp) {
  for (const char* value : {"96 (IMAD: 64)", "96 (64; 32)", "96 {2}"}) {
    const Profile profile = from_text(kHeadings + row("sass__inst_executed_per_opcode", "", value));
    EXPECT_THAT(profile.kernels.at(0).counters.at(0).executed, IsEmpty()) << value;
    EXPECT_THAT(values_of(profile), ElementsAre(Pair("sass__inst_executed_per_opcode", 96)));
  }
}

TEST(NcuOutput, IgnoresTheTablesOfRules) {
  const Profile profile = from_text(fixture("details.txt") +
                                    "          --------------- ----- --------\n"
                                    "          Metric Name     Value Guidance\n"
                                    "          --------------- ----- --------\n"
                                    "          dram__bytes.sum 12    100\n");
  EXPECT_EQ(values_of(profile), kValues);
  EXPECT_FALSE(profile.incomplete);
}

TEST(NcuOutput, NamesWhatLabelsStandFor) {
  const std::string all = ".avg.pct_of_peak_sustained_elapsed";
  const std::string active = ".avg.pct_of_peak_sustained_active";
  const std::vector<std::array<std::string, 3>> cases = {
      {"", "Duration (gpu__time_duration.max)", "gpu__time_duration.max"},
      {"", "SM__THROUGHPUT.AVG.PCT", "sm__throughput.avg.pct"},
      {"", "Stall Long Scoreboard",
       "smsp__average_warps_issue_stalled_long_scoreboard_per_issue_active.ratio"},
      {"Compute Throughput Breakdown", "SM: Inst Executed Pipe Lsu",
       "sm__inst_executed_pipe_lsu" + all},
      {"Memory Throughput Breakdown", "L2: T Sectors", "lts__t_sectors" + all},
      {"Pipe Utilization (% of elapsed cycles)", "Tensor (All)",
       "sm__pipe_tensor_cycles_active" + all},
      {"Pipe Utilization (% of peak instructions executed over active cycles)", "FMA",
       "sm__inst_executed_pipe_fma" + active},
      {"Pipe Utilization", "FMA", "sm__pipe_fma_cycles_active" + active}};
  for (const auto& [table, label, name] : cases) {
    EXPECT_THAT(values_of(from_text(kHeadings + row(label, "%", "12.50", table))),
                ElementsAre(Pair(name, 12.5)));
  }
}

TEST(NcuOutput, TellsWhichCyclesIssueSlotsAreAShareOf) {
  const std::string start = kHeadings + row("Issued Ipc Active", "inst/cycle", "2.00");
  EXPECT_THAT(values_of(from_text(start + row("Issue Slots Busy", "%", "49.90"))),
              Contains(Pair("sm__inst_issued.avg.pct_of_peak_sustained_active", 49.9)));
  EXPECT_THAT(values_of(from_text(start + row("Issue Slots Busy", "%", "3.00"))),
              Contains(Pair("sm__inst_issued.avg.pct_of_peak_sustained_elapsed", 3)));
}

TEST(NcuOutput, ScalesUnits) {
  const Values scales = {{"", 1},           {"block", 1},        {"thread", 1},
                         {"pass", 1},       {"KB", 1e3},         {"Kbyte/block", 1e3},
                         {"%/Kbyte", 1e3},  {"Mhz", 1e6},        {"ms", 1e6},
                         {"second", 1e9},   {"sector/us", 1e6},  {"GB/s", 1e9},
                         {"byte/cycle", 1}, {"cycle/second", 1}, {"cycle/nsecond", 1e9}};
  for (const auto& [unit, scale] : scales) EXPECT_EQ(scale_of(unit), scale) << unit;
}

TEST(NcuOutput, AnyLocaleAndUnitGiveTheSameValues) {
  io::expect_property([] {
    const auto count = *rc::gen::inRange<std::int64_t>(0, 1'000'000'000'000);
    const int hundredths = *rc::gen::inRange(1, 100'000);
    const auto [group, mark] = *rc::gen::element<std::pair<std::string, char>>(
        std::pair<std::string, char>{"", '.'}, std::pair{",", '.'}, std::pair{".", ','},
        std::pair{" ", ','}, std::pair{"\u202F", ','}, std::pair{"'", '.'});
    const auto [unit, scale] =
        *rc::gen::element(std::pair{"ns", 1.0}, std::pair{"usecond", 1e3}, std::pair{"ms", 1e6});
    std::string grouped = std::to_string(count);
    for (std::size_t at = grouped.size(); at > 3; at -= 3) grouped.insert(at - 3, group);
    const std::string time = fmt::format("{}{}{:02}", hundredths / 100, mark, hundredths % 100);
    const Values values = values_of(from_text(kHeadings + row("Elapsed Cycles", "cycle", grouped) +
                                              row("Duration", unit, time)));
    RC_ASSERT(values.at("gpc__cycles_elapsed.max") == static_cast<double>(count));
    RC_ASSERT(values.at(kDuration) == hundredths * scale / 100);
  });
}

TEST(NcuOutput, AListIsNoFraction) {
  const Profile profile =
      from_text(kHeadings + row("launch__tpc_enabled", "", "0,1") + row("Duration", "us", "1.50"));
  EXPECT_EQ(values_of(profile), (Values{{kDuration, 1500}}));
}

TEST(NcuOutput, RefusesWhatIsAmbiguous) {
  EXPECT_THAT(refusal(kHeadings + row("Duration", "ms", "1.024")), HasSubstr("locale"));
  EXPECT_THAT(refusal(kHeadings + row("Duration", "", "12")), HasSubstr("not one of time"));
  EXPECT_THAT(refusal("ID,Kernel Name,dram__bytes.sum\n0,k,12\n"), HasSubstr("row of units"));
  EXPECT_THAT(refusal(replaced(fixture("summary.csv"), R"("9.0","3")", R"("9.0","")")),
              HasSubstr("invocations"));
}

TEST(NcuOutput, AFailedCollectionIsUnknown) {
  for (const char* duration : {"0", "(!) nan"}) {
    const Profile profile = from_text(kHeadings + row("Duration", "ns", duration) +
                                      row("DRAM Throughput", "%", "0") + row("# SMs", "SM", "132"));
    EXPECT_EQ(values_of(profile), (Values{{"launch__sm_count", 132}}));
    EXPECT_EQ(profile.kernels.at(0).timing.count, 1);
    EXPECT_THAT(profile.kernels.at(0).timing.each_ns, IsEmpty());
    EXPECT_THAT(profile.warnings, ElementsAre(HasSubstr("failed to collect")));
  }
}

TEST(NcuOutput, NotAvailableIsNotZero) {
  const Profile profile = from_text(kHeadings + row("lts__made_up.sum", "", "n/a"));
  EXPECT_THAT(values_of(profile), IsEmpty());
  EXPECT_THAT(profile.warnings, ElementsAre(HasSubstr("lts__made_up.sum")));
}

TEST(NcuOutput, WarnsOfAValueThatIsNoNumber) {
  const Profile profile = from_text(kHeadings + row("Duration", "us", "#VALUE!"));
  EXPECT_THAT(values_of(profile), IsEmpty());
  EXPECT_THAT(profile.warnings, ElementsAre(HasSubstr("#VALUE!")));
}

TEST(NcuOutput, MarksCutNamesAndRanges) {
  const std::string text = fixture("details.txt");
  const Profile cut = from_text(replaced(text, "scale(float *, int)", "scale<flo..."));
  EXPECT_EQ(cut.kernels.at(0).id.name, "scale<flo");
  EXPECT_TRUE(cut.kernels.at(0).name_is_cut);
  const Profile range =
      from_text(replaced(text, "scale(float *, int) (4096, 2, 1)x(256, 1, 1), Context 1, Stream 7",
                         "range, Context 1"));
  EXPECT_EQ(range.kernels.at(0).registers, std::nullopt);
  EXPECT_THAT(range.warnings, ElementsAre(HasSubstr("range")));
}

TEST(NcuOutput, LogsWithoutResultsNameTheCause) {
  EXPECT_THAT(refusal("==ERROR== ERR_NVGPUCTRPERM - no access\n"),
              AllOf(HasSubstr("permission"), HasSubstr("NVreg_RestrictProfilingToAdminUsers=0")));
  EXPECT_THAT(refusal("step 1==ERROR== Failed to find metric regex:^no_such\\.(sum|min)$\n"),
              HasSubstr("no metric no_such on"));
  EXPECT_THAT(refusal("==PROF== Report: out.ncu-rep\n"), HasSubstr("the report out.ncu-rep"));
  EXPECT_THAT(refusal("==WARNING== No kernels were profiled.\n"), HasSubstr("no kernels"));
  EXPECT_THAT(refusal("==PROF== Connected to process 1\n"), HasSubstr("progress lines"));
  EXPECT_THAT(refusal(kHeadings), HasSubstr("no row"));
}

TEST(NcuOutput, OtherToolsOutputIsNotItsOwn) {
  for (const char* text :
       {"Time (%),Instances,Kernel Name\n50.0,3,k\n", "ID,0\nName,k\n",
        "==12== ERROR: a sanitizer\n", "Device,Kernel,Metric Name,Avg\n0,k,ipc,1\n"}) {
    EXPECT_TRUE(read_ncu_output(text).empty()) << text;
  }
}

TEST(NcuOutput, MissingResultsAreNeverSilent) {
  const std::string text = fixture("details.txt");
  const std::string first = row("Duration", "us", "1.00") + row("L2 Hit Rate", "%", "1.00");
  const std::vector<std::pair<std::string, std::string>> cases = {
      {text + "==ERROR== LaunchFailed\n", "LaunchFailed"},
      {"==PROF== Profiling \"other\" - 1: 0%....100% - 9 passes\n" + text, "2 launches"},
      {text.substr(0, text.find("    Duration")), "truncated"},
      {text + "  other(int) (4, 1", "truncated"},
      {kHeadings + first + row("Duration", "us", "1.00", "", 1), "truncated"},
      {kHeadings + first + "\"1\",\"77\",\"k\n" + row("Duration", "us", "1.00", "", 2), "line 4"}};
  for (const auto& [input, cause] : cases) {
    const Profile profile = from_text(input);
    EXPECT_TRUE(profile.incomplete) << input;
    EXPECT_THAT(profile.warnings, Contains(HasSubstr(cause)));
  }
}

/// The rows of a launch whose breakdown is in the given order.
std::vector<std::string> rows_of_launch(int id, bool reversed, bool clusters) {
  std::vector<std::string> rows = {row("Duration", "us", "1.00", "", id)};
  for (const char* label : {"SM: Issue Active", "SM: Inst Executed", "SM: Mio Inst Issued"}) {
    rows.insert(reversed ? rows.begin() + 1 : rows.end(),
                row(label, "%", "1.00", "Compute Throughput Breakdown", id));
  }
  if (clusters) rows.push_back(row("Cluster Size", "", "2", "", id));
  rows.push_back(row("Waves Per SM", "", "1.00", "", id));
  rows.push_back(row("A Label Of Tomorrow", "", "1", "", id));
  return rows;
}

TEST(NcuOutput, ALastLaunchIsWholeOnlyWithItsLastRow) {
  for (const bool first_has_clusters : {false, true}) {
    for (const bool last_has_clusters : {false, true}) {
      std::string text = kHeadings;
      for (const std::string& line : rows_of_launch(0, false, first_has_clusters)) text += line;
      const std::vector<std::string> last = rows_of_launch(1, true, last_has_clusters);
      for (const std::string& line : last) {
        text += line;
        EXPECT_EQ(from_text(text).incomplete, &line != &last.back()) << text;
      }
    }
  }
}

TEST(NcuOutput, SeesTextCutAfterABreakdownInAnotherOrder) {
  const auto table = [](std::string_view title, std::initializer_list<const char*> labels) {
    const std::string rule = "    -------------------- ----------- ------------\n";
    std::string text = fmt::format(
        "    {}\n{}    Metric Name          Metric Unit Metric Value\n{}", title, rule, rule);
    for (const char* label : labels)
      text += fmt::format("    {:20} {:>11} {:>12}\n", label, "%", 5);
    return text + rule;
  };
  const std::string start = "  k (8, 1, 1)x(256, 1, 1), Context 1, Stream 7, Device 0, CC 9.0\n";
  const std::string title = "Table Name : Compute Throughput Breakdown";
  const std::string end = table("Section: Occupancy", {"Achieved Occupancy"});
  const std::string cut = start + table(title, {"SM: Issue Active", "SM: Inst Executed"}) + end +
                          start + table(title, {"SM: Inst Executed", "SM: Issue Active"});
  EXPECT_TRUE(from_text(cut).incomplete);
  EXPECT_FALSE(from_text(cut + end).incomplete);
}

TEST(NcuOutput, ApplicationReplayNamesALaunchInEveryPass) {
  const Profile profile = from_text(
      "==PROF== Profiling \"scale\" - 0: Application replay pass 1\n"
      "==PROF== Profiling \"scale\" - 0: Application replay pass 2\n"
      "==WARNING== Note: Running with unmodified GPU clocks.\n" +
      fixture("raw.csv"));
  EXPECT_THAT(profile.warnings, IsEmpty());
  EXPECT_EQ(profile.clocks_locked, false);
}

// Not the layouts whose last number may be whole at any length: unquoted, or aligned to the left.
TEST(NcuOutput, ACutNeverChangesAValue) {
  for (const char* name : {"details.txt", "details_old.txt", "raw.txt", "summary.txt",
                           "details.csv", "raw.csv", "summary.csv"}) {
    const std::string text = fixture(name);
    const Values whole = values_of(from_text(text));
    for (std::size_t size = 0; size < text.size(); ++size) {
      std::vector<Profile> profiles;
      io::error_of([&] { profiles = read_ncu_output(text.substr(0, size)); });
      if (profiles.empty()) continue;
      ASSERT_TRUE(std::ranges::includes(whole, values_of(profiles[0]))) << text.substr(0, size);
    }
  }
}

TEST(NcuOutput, ReadsARowUnderARuleThatLostAColumn) {
  const std::vector<Profile> profiles = read_ncu_output(R"([1] demo@127.0.0.1
  k (8, 1, 1)x(256, 1, 1), Context 1, Stream 7, Device 0, CC 9.0
    Section: GPU Speed Of Light Throughput
    Metric Name             Metric Unit Metric Value
    ----------------------- ------------
    Metric Name             Metric Unit Metric Value
    Duration                         us       257.82
    ----------------------- ----------- ------------
)");
  EXPECT_THAT(profiles.at(0).kernels.at(0).timing.each_ns, ElementsAre(257820));
}

TEST(NcuOutput, AGridThatNoGpuTakesIsNotKnown) {
  std::string text = kHeadings + row("Duration", "us", "5");
  text.replace(text.find("(8,"), 3, "(4294967295,");
  EXPECT_EQ(read_ncu_output(text).at(0).kernels.at(0).id.grid, std::nullopt);
}

}  // namespace
}  // namespace ridgeline::evidence::ncu
