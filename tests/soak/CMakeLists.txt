# It runs alone, as it takes all of the GPU's memory in use for its own.
ridgeline_add_gtest(soak_test
                    SOURCES case.cpp
                            dense_cases.cpp
                            dice.cpp
                            nvfp4_cases.cpp
                            soak.cpp
                            soak_test.cpp
                            sparse_cases.cpp
                            streaming_cases.cpp
                    LIBRARIES kernel_test_support
                    PROPERTIES RUN_SERIAL ON)

if(RIDGELINE_CUDA)
  target_sources(soak_test PRIVATE gpu_streams.cpp)
endif()
