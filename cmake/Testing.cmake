include(GoogleTest)

# A Python with pytest, NumPy and SciPy. Not cached, as set-up may make its own later.
find_program(RIDGELINE_PYTHON python3 HINTS ${PROJECT_SOURCE_DIR}/.deps/venv/bin NO_CACHE)

# ridgeline_add_gtest(NAME SOURCES file... [LIBRARIES target...] [PROPERTIES name value...])
# Each case is a test of its own in CTest, so that CTest lists the skipped ones.
function(ridgeline_add_gtest name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES;PROPERTIES")
  add_executable(${name} ${arg_SOURCES})
  ridgeline_target_defaults(${name})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} GTest::gmock GTest::gtest_main)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
                       PROPERTIES LABELS gtest ${arg_PROPERTIES})
endfunction()

# ridgeline_add_pytest(NAME DIRECTORY [ENVIRONMENT VARIABLE=value...])
# DIRECTORY is absolute, or relative to the calling CMakeLists.txt.
function(ridgeline_add_pytest name directory)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" ENVIRONMENT)
  add_test(NAME ${name} COMMAND ${RIDGELINE_PYTHON} -m pytest ${directory}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set(environment RIDGELINE_BIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/ridgeline ${arg_ENVIRONMENT})
  # With a cost, these long tests start first, and none is left to run alone at the end.
  set_tests_properties(${name} PROPERTIES COST 100)
  # The expression matches pytest's last line only where every test was skipped.
  set_tests_properties(${name} PROPERTIES LABELS pytest ENVIRONMENT "${environment}"
                                          SKIP_REGULAR_EXPRESSION "= [0-9]+ skipped in ")
endfunction()

# ridgeline_add_pytest_files(PREFIX [ENVIRONMENT VARIABLE=value...])
# A test for each test_*.py of the calling folder. They run side by side, each with CTest's limit.
function(ridgeline_add_pytest_files prefix)
  file(GLOB files CONFIGURE_DEPENDS test_*.py)
  foreach(file ${files})
    cmake_path(GET file STEM stem)
    string(REPLACE test_ ${prefix}_ name ${stem})
    ridgeline_add_pytest(${name} ${file} ${ARGN})
  endforeach()
endfunction()
