add_library(kernel_test_support STATIC
            conv2d/trial.cpp
            dense.cpp
            gemm/trial.cpp
            nvfp4/model.cpp
            nvfp4/trial.cpp
            routes/reference.cpp
            routes/trial.cpp
            spmm/fixture.cpp
            streaming/trial.cpp)
ridgeline_target_defaults(kernel_test_support)
ridgeline_optimise_under_sanitizers(kernel_test_support)
target_include_directories(kernel_test_support PUBLIC .)
target_link_libraries(kernel_test_support PUBLIC ridgeline GTest::gmock)

ridgeline_add_gtest(kernels_test
                    SOURCES ../core/dtype_test.cpp
                            common/operands_test.cpp
                            common/tile_order_test.cpp
                            sddmm/sddmm_test.cpp
                            sddmm/tiles_test.cpp
                            spmm/bands_test.cpp
                            spmm/plan_test.cpp
                            spmm/planner_test.cpp
                            spmm/product_test.cpp
                            spmm/values_test.cpp
                    LIBRARIES kernel_test_support)

ridgeline_add_gtest(dense_test
                    SOURCES conv2d/conv2d_test.cpp
                            gemm/gemm_test.cpp
                            nvfp4/product_test.cpp
                            nvfp4/quantize_test.cpp
                            routes/fixture.cpp
                            routes/offered_test.cpp
                            streaming/calls_test.cpp
                            streaming/results_test.cpp
                    LIBRARIES kernel_test_support)

if(RIDGELINE_CUDA)
  target_sources(kernels_test PRIVATE spmm/launch_test.cpp)
  target_sources(dense_test PRIVATE routes/huge_test.cpp routes/launch_test.cpp)
  target_link_libraries(kernel_test_support PUBLIC CUDA::cudart_static)
endif()
