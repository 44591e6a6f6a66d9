#include "evidence/read/code/sass.hpp"

#include "evidence/code/support.hpp"
#include "evidence/read/text.hpp"

namespace ridgeline::evidence {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;

class Sass : public testing::Test {
 protected:
  /// Adds a section, from a compiler that marks spills. Its lines are 16 bytes apart.
  Function& add(const std::string& name, const std::vector<std::string>& lines, bool is_kernel) {
    Function& function = module_.functions[name];
    function.is_kernel = is_kernel;
    function.marks_spills = true;
    function.frame_bytes = function.stack_bytes = 0;
    function.registers = 24;
    text_ += fmt::format(".section\t.text.{},\"ax\",@progbits\n", name);
    for (std::size_t i = 0; i < lines.size(); ++i) {
      const bool is_note = lines[i].starts_with('/') || lines[i].starts_with('$');
      text_ += is_note ? lines[i] + "\n" : fmt::format("/*{:04x}*/   {} ;\n", 16 * i, lines[i]);
    }
    return function;
  }

  Function& add_kernel(const std::vector<std::string>& lines) { return add("k", lines, true); }

  KernelCode result() {
    Module module = module_;
    Disassembly disassembly(module);
    Lines lines(text_);
    while (const auto line = lines.next()) disassembly.read_line(*line);
    return kernel(kernels_of(module), "k");
  }

  Module module_;
  std::string text_;
};

TEST_F(Sass, CountsOpcodesWithTheirModifiers) {
  add_kernel({"@!UP0 HGMMA.64x8x16.F32 R24, gdesc[UR4], R24", "{ IADD R0, R1, R2", "NOP", "NOP",
              ".byte 0x1", "@P0 EXIT"});
  EXPECT_THAT(result().instructions, ElementsAre(Pair("EXIT", 1), Pair("HGMMA.64x8x16.F32", 1),
                                                 Pair("IADD", 1), Pair("NOP", 2)));
}

TEST_F(Sass, TellsMarkedSpillsFromOtherLocalMemoryByLine) {
  add_kernel({"STL [R1], R0", R"(//## File "a, b.cu", line 3)", "STL.64 [R1], R2", "LDL R2, [R5]",
              R"(//## File "c.cu", line 9 inlined at "d.cu", line 1)", "LDL.LU R0, [R1]",
              "STS [R0], R2"})
      .spill_offsets = {0x00, 0x20, 0x50, 0x60};
  const KernelCode code = result();
  EXPECT_EQ(code.spill_instructions, 3);
  EXPECT_THAT(code.spill_lines,
              ElementsAre(Pair(SourceLine{"a, b.cu", 3}, 1), Pair(SourceLine{"c.cu", 9}, 1)));
  EXPECT_THAT(code.local_lines, ElementsAre(Pair(SourceLine{"a, b.cu", 3}, 1)));
}

TEST_F(Sass, NoMarksMeanNoSpillsOnlyFromACompilerThatMarksThem) {
  Function& function = add_kernel({"STL [R1], R0"});
  EXPECT_EQ(result().spill_instructions, 0);
  function.marks_spills = false;
  EXPECT_EQ(result().spill_instructions, std::nullopt);
}

TEST_F(Sass, TheMarksOfThousandsOfSpillsMayHaveBeenDropped) {
  add_kernel(std::vector<std::string>(8192, "STL [R1], R0"));
  EXPECT_EQ(result().spill_instructions, std::nullopt);
}

TEST_F(Sass, ACopyWithItsOwnFrameMaySaveRegistersUnmarked) {
  add_kernel({"CALL.REL.NOINC `($k$f)", "$k$f:", "VIADD R1, R1, 0xffffffe8", "STL [R1], R20"});
  const KernelCode code = result();
  EXPECT_EQ(code.spill_instructions, std::nullopt);
  EXPECT_EQ(code.stack_bytes, std::nullopt);
  EXPECT_FALSE(code.calls_unseen_code);
}

TEST_F(Sass, CountsEachFunctionThatAKernelReachesOnce) {
  add_kernel({"CALL.ABS.NOINC `(f)", "@P0 CALL.ABS.NOINC P1, `(g)", "CALL.REL.NOINC `(.L_x_1)"});
  add("f", {"STL [R1], R0", "CALL.ABS.NOINC `(g)"}, false).spill_offsets = {0};
  add("g", {"DMMA.884 R0, R2, R4, R0", "CALL.ABS.NOINC `(f)"}, false).registers = 40;
  add("unused", {"HMMA.1688.F32 R0, R2, R4, R0"}, false).registers = 200;
  const KernelCode code = result();
  EXPECT_THAT(code.instructions, ElementsAre(Pair("CALL.ABS.NOINC", 4), Pair("CALL.REL.NOINC", 1),
                                             Pair("DMMA.884", 1), Pair("STL", 1)));
  EXPECT_EQ(code.spill_instructions, 1);
  EXPECT_EQ(code.registers, 40);
  EXPECT_FALSE(code.calls_unseen_code);
}

TEST_F(Sass, CallsThatCannotBeFollowedAreUnseen) {
  for (const char* call : {"CALL.ABS.NOINC R2", "CALL.ABS.NOINC R2 `(__UFT_OFFSET)",
                           "CALL.ABS.NOINC `(elsewhere)", "JCAL `(elsewhere)"}) {
    text_.clear();
    add_kernel({call});
    EXPECT_TRUE(result().calls_unseen_code) << call;
  }
}

TEST_F(Sass, TheDriversFunctionsAreNotUnseenCode) {
  add_kernel({"CALL.ABS.NOINC R2", "CALL.ABS.NOINC `(__assertfail)"}).externs = {"vprintf"};
  EXPECT_FALSE(result().calls_unseen_code);
  add("target", {"RET.ABS.NODEC R20 0x0"}, false);
  EXPECT_TRUE(result().calls_unseen_code);
}

Profile read_listing(const std::string& text) {
  return std::move(read_cuobjdump_output(text).at(0));
}

TEST(Listing, ReadsResourcesAndCode) {
  const Profile profile = read_listing(fixture("cuobjdump.txt"));
  EXPECT_THAT(summary(profile),
              ElementsAre("gemm(float*) sm_90a registers=40 shared=800 stack=16 spills=?/?",
                          "caller sm_90a registers=24 shared=0 stack=? spills=?/? unseen"));
  EXPECT_THAT(profile.code[0].instructions,
              ElementsAre(Pair("EXIT", 1), Pair("HMMA.16816.F32", 1), Pair("STL", 1)));
  EXPECT_EQ(profile.code[0].spill_instructions, std::nullopt);
  EXPECT_FALSE(profile.incomplete);
}

TEST(Listing, ReadsEitherHalfAlone) {
  const std::string text = fixture("cuobjdump.txt");
  const std::size_t code = text.find("\tcode for");
  EXPECT_EQ(kernel(read_listing(text.substr(0, code)).code, "gemm").registers, 40);
  EXPECT_THAT(summary(read_listing(text.substr(code))),
              ElementsAre("gemm(float*) sm_90a registers=? shared=? stack=? spills=?/?",
                          "caller sm_90a registers=? shared=? stack=? spills=?/? unseen"));
}

TEST(Listing, LeavesOutAKernelThatIsCutShort) {
  const std::string text = fixture("cuobjdump.txt");
  const Profile profile = read_listing(text.substr(0, text.find("/*0010*/")));
  EXPECT_THAT(summary(profile), ElementsAre(HasSubstr("caller")));
  EXPECT_TRUE(profile.incomplete);
  EXPECT_THAT(io::error_of([&] { read_listing(text.substr(0, text.find("6 SHARED"))); }),
              HasSubstr("truncated"));
}

TEST(Listing, LeavesOtherTextAlone) {
  EXPECT_THAT(read_cuobjdump_output(fixture("ptxas_whole.txt")), IsEmpty());
}

}  // namespace
}  // namespace ridgeline::evidence
