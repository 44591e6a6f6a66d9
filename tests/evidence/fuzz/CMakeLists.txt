ridgeline_add_gtest(
  fuzz_test
  SOURCES fuzz_test.cpp mutate.cpp
  LIBRARIES ridgeline_read ridgeline_judge ridgeline_analysis_report ridgeline_gate ridgeline_compare
            ridgeline_rapidjson ZLIB::ZLIB rapidcheck)
target_include_directories(fuzz_test PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_compile_definitions(
  fuzz_test PRIVATE RIDGELINE_FIXTURES="${PROJECT_SOURCE_DIR}/tests/evidence/fixtures"
                    RIDGELINE_STORED_RUN="${PROJECT_SOURCE_DIR}/tests/compatibility/0.1.0/runs/made-up")
