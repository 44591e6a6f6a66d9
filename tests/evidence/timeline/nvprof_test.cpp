#include "support.hpp"

namespace ridgeline::evidence {
namespace {

Profile read_nvprof(const std::string& text) { return only(read_nvprof_output(text)); }

std::string nvprof_refusal(const std::string& text) {
  return error_of([&] { read_nvprof_output(text); });
}

std::vector<std::string> metrics(const KernelRun& run, std::size_t launch = 0) {
  std::vector<std::string> lines;
  for (const auto& [name, value] : run.counters.at(launch).metrics) {
    lines.push_back(fmt::format("{}={}", *name, value));
  }
  return lines;
}

TEST(Nvprof, ReadsASummaryWithoutItsCallsOrRanges) {
  const Profile text = read_nvprof(fixture("nvprof_summary.txt"));
  EXPECT_EQ(text.format, "nvprof-text");
  EXPECT_THAT(kernels(text), ElementsAre("void gemm 3 in 3750800", "scale 2 in 30000"));
  EXPECT_THAT(transfers(text), ElementsAre("HtoD 2 in 810000", "DtoH 8 in 65000, 524288 B"));
  EXPECT_THAT(text.warnings, IsEmpty());

  const Profile csv = read_nvprof(fixture("nvprof_summary.csv"));
  EXPECT_EQ(csv.format, "nvprof-csv");
  EXPECT_THAT(kernels(csv), ElementsAre("void gemm 3 in 3750750", "scale 2 in 30000"));
  EXPECT_THAT(csv.warnings, IsEmpty());
}

TEST(Nvprof, ReadsASummaryAsASpreadsheetSavesIt) {
  const Profile profile = read_nvprof(
      "==1== Profiling result:;;;;;\r\n;;;;;\r\nType;Time(%);Time;Calls;Name;Notes\r\n"
      ";%;ms;;;check\r\nGPU activities;100;1.200,5;8.192;cube(float*);slow\r\n");
  EXPECT_THAT(kernels(profile), ElementsAre("cube 8192 in 1200500000"));
  EXPECT_THAT(profile.warnings, IsEmpty());
}

TEST(Nvprof, ReadsTheSummaryOfCuda8) {
  const std::string gpu =
      "Time(%)      Time     Calls       Avg       Min       Max  Name\n"
      "100.00%  1.50000s         2  750.00ms  700.00ms  800.00ms  cube(float*)\n\n";
  const std::string calls =
      "Time(%)      Time     Calls       Avg       Min       Max  Name\n"
      "100.00%     800ns         1     800ns     800ns     800ns  cudaFree\n";
  for (const std::string& between : {std::string("==1== API calls:\n"), std::string()}) {
    EXPECT_THAT(kernels(read_nvprof(fmt::format("{}{}{}", gpu, between, calls))),
                ElementsAre("cube 2 in 1500000000"));
  }
}

TEST(Nvprof, ReadsATrace) {
  for (const char* name : {"nvprof_trace.txt", "nvprof_trace.csv"}) {
    SCOPED_TRACE(name);
    const Profile profile = read_nvprof(fixture(name));
    ASSERT_THAT(kernels(profile), ElementsAre("void gemm <<<32 16 1, 256 1 1>>> 1 in 1200000",
                                              "scale <<<8192 1 1, 128 1 1>>> 2 in 30000"));
    EXPECT_EQ(profile.kernels[1].id.name, "scale(float*, int)");
    EXPECT_EQ(profile.kernels[0].registers, 168);
    EXPECT_EQ(profile.kernels[0].shared_bytes, 50176);
    EXPECT_THAT(transfers(profile), ElementsAre("HtoD 1 in 400000, 4194304 B"));
    // Text gives the last two launches one start.
    ASSERT_EQ(profile.spans.size(), 4);
    EXPECT_EQ(profile.spans[3].start_ns, 154'625'020'000);
    EXPECT_EQ(profile.spans[3].end_ns, 154'625'030'000);
    EXPECT_THAT(profile.warnings, IsEmpty());
  }
}

TEST(Nvprof, AddsUpProcessesAndSaysSo) {
  const std::string trace = fixture("nvprof_trace.txt");
  const Profile profile = read_nvprof(trace + replaced(trace, "==77==", "==78=="));
  EXPECT_EQ(profile.kernels.at(1).timing.count, 4);
  EXPECT_THAT(profile.spans, IsEmpty());
  EXPECT_THAT(profile.warnings, ElementsAre(HasSubstr("2 processes")));
}

TEST(Nvprof, ReadsMetricsAndEventsInBaseUnits) {
  for (const char* name : {"nvprof_metrics.txt", "nvprof_metrics.csv"}) {
    SCOPED_TRACE(name);
    const Profile profile = read_nvprof(fixture(name));
    EXPECT_EQ(profile.kind, Profile::Kind::counters);
    ASSERT_THAT(kernels(profile), ElementsAre("void gemm 3 in 0", "scale 2 in 0"));
    EXPECT_EQ(profile.kernels[0].timing.total_ns, std::nullopt);
    EXPECT_EQ(profile.kernels[0].gpu, "Tesla V100-PCIE-16GB");
    EXPECT_THAT(metrics(profile.kernels[0]),
                ElementsAre("warps_launched=4096", "tensor_precision_fu_utilization=7",
                            "achieved_occupancy=0.125", "gld_efficiency=12.5",
                            "dram_read_throughput=2147483648"));
    EXPECT_THAT(metrics(profile.kernels[1]), ElementsAre("tensor_precision_fu_utilization=0"));
    EXPECT_THAT(profile.warnings, ElementsAre(HasSubstr("could not collect \"flop_count_sp\"")));
    EXPECT_FALSE(profile.incomplete);
  }
}

TEST(Nvprof, NeverTakesAMeanThatWasCutDownForZero) {
  const Profile profile = read_nvprof(
      replaced(fixture("nvprof_metrics.csv"), "(0)\",\"Idle (0)\",\"", "(0)\",\"Low (1)\",\""));
  EXPECT_THAT(metrics(profile.kernels.at(1)), IsEmpty());
}

TEST(Nvprof, ReadsMetricsLaunchByLaunch) {
  const Profile csv = read_nvprof(fixture("nvprof_launch_metrics.csv"));
  ASSERT_THAT(kernels(csv), ElementsAre("scale 2 in 0"));
  EXPECT_THAT(
      metrics(csv.kernels[0], 1),
      ElementsAre("gld_efficiency=50", "dram_read_throughput=536870912", "dram_utilization=1"));
  const Profile text = read_nvprof(fixture("nvprof_launch_metrics.txt"));
  ASSERT_THAT(kernels(text), ElementsAre("scale 1 in 0", "void gemm... 1 in 0"));
  EXPECT_THAT(metrics(text.kernels[1]),
              ElementsAre("gld_efficiency=12.5", "dram_read_throughput=536870912"));
}

TEST(Nvprof, GivesTimesAndCountersOfOneLogApart) {
  const std::vector<Profile> profiles =
      read_nvprof_output(fixture("nvprof_summary.txt") + fixture("nvprof_metrics.txt"));
  ASSERT_EQ(profiles.size(), 2);
  EXPECT_EQ(profiles[0].kind, Profile::Kind::timeline);
  EXPECT_EQ(profiles[1].kind, Profile::Kind::counters);
}

TEST(Nvprof, NoticesARowThatIsCutShort) {
  for (const char* name : {"nvprof_summary.csv", "nvprof_trace.txt", "nvprof_trace.csv",
                           "nvprof_metrics.csv", "nvprof_launch_metrics.csv"}) {
    expect_cuts_noticed(fixture(name), "float*, int)", read_nvprof_output);
  }
  const std::string text = fixture("nvprof_metrics.txt");
  EXPECT_TRUE(read_nvprof(text.substr(0, text.find("scale(") + 3)).incomplete);
  expect_cuts_noticed(text, "B/s\n", read_nvprof_output);
  expect_cuts_noticed(text, "000\n", read_nvprof_output);
  expect_cuts_noticed(fixture("nvprof_metrics.csv"), "000\n", read_nvprof_output);
}

TEST(Nvprof, PassesOnItsErrors) {
  const Profile profile = read_nvprof(fixture("nvprof_summary.csv") +
                                      "==77== Warning: 12 records have invalid timestamps due to "
                                      "insufficient device buffer space.\n");
  EXPECT_TRUE(profile.incomplete);
  EXPECT_THAT(profile.warnings, ElementsAre(HasSubstr("12 records")));
}

TEST(Nvprof, SaysWhyAFileHoldsNoKernel) {
  const std::string start = "==1== NVPROF is profiling process 1, command: ./run\n";
  EXPECT_THAT(nvprof_refusal(start), HasSubstr("cut short"));
  EXPECT_THAT(nvprof_refusal("==1== Profiling result:\nType Time(%) Time Calls Avg Min Max Name\n"),
              HasSubstr("lost the spacing"));
  EXPECT_THAT(nvprof_refusal(start + "==1== Profiling result:\nNo kernels were profiled.\n"),
              HasSubstr("none was profiled"));
  EXPECT_THAT(
      nvprof_refusal(start + "==1== Warning: ERR_NVGPUCTRPERM - The user does not have it\n"),
      HasSubstr("NVreg_RestrictProfilingToAdminUsers=0"));
  EXPECT_THAT(nvprof_refusal("======== Warning: nvprof is not supported on devices with compute "
                             "capability 8.0 and higher.\n"),
              HasSubstr("use nsys"));
  EXPECT_THAT(nvprof_refusal(replaced(fixture("nvprof_summary.csv"), ",%,ms,,ms,ms,ms,\n", "")),
              HasSubstr("has no unit"));
}

TEST(Nvprof, LeavesOtherTextAlone) {
  for (const char* name : {"nsys_summaries.txt", "nsys_trace.csv", "nsys_api_gpu_sum.tsv"}) {
    EXPECT_THAT(read_nvprof_output(fixture(name)), IsEmpty()) << name;
  }
  EXPECT_THAT(read_nvprof_output("==12== Warning: set address range perms\n"), IsEmpty());
  EXPECT_THAT(read_nvprof_output("==PROF== Connected\n==ERROR== ERR_NVGPUCTRPERM\n"), IsEmpty());
}

}  // namespace
}  // namespace ridgeline::evidence
