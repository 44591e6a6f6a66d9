add_library(ridgeline_runner STATIC batch.cpp row.cpp runner.cpp)
ridgeline_target_defaults(ridgeline_runner)
target_link_libraries(ridgeline_runner PUBLIC ridgeline_suite PRIVATE ridgeline_device
                                                                      ridgeline_profiler)
