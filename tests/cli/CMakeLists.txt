add_library(gemm_test_plugin MODULE gemm_plugin.cpp)
ridgeline_target_defaults(gemm_test_plugin)
target_include_directories(gemm_test_plugin PRIVATE ${PROJECT_SOURCE_DIR}/include)

ridgeline_add_pytest_files(cli ENVIRONMENT RIDGELINE_TEST_PLUGIN=$<TARGET_FILE:gemm_test_plugin>)
