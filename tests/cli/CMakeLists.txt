add_library(gemm_test_plugin MODULE gemm_plugin.cpp)
ridgeline_target_defaults(gemm_test_plugin)
target_include_directories(gemm_test_plugin PRIVATE ${PROJECT_SOURCE_DIR}/include)

# One by one, as together they could outlast CTest's limit under the sanitizers.
file(GLOB files CONFIGURE_DEPENDS test_*.py)
foreach(file ${files})
  cmake_path(GET file STEM stem)
  string(REPLACE test_ cli_ name ${stem})
  ridgeline_add_pytest(${name} ${file}
                       ENVIRONMENT RIDGELINE_TEST_PLUGIN=$<TARGET_FILE:gemm_test_plugin>)
endforeach()
