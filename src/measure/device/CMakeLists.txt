add_library(ridgeline_gpu_watch STATIC watch.cpp)
ridgeline_target_defaults(ridgeline_gpu_watch)
target_include_directories(ridgeline_gpu_watch PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(ridgeline_gpu_watch PRIVATE Threads::Threads ${CMAKE_DL_LIBS})

add_library(ridgeline_device STATIC ceilings.cpp document.cpp json.cpp work.cpp)
ridgeline_target_defaults(ridgeline_device)
target_link_libraries(
  ridgeline_device
  PUBLIC ridgeline_gpu_watch ridgeline_measure ridgeline_paper ridgeline_report
  PRIVATE ridgeline_fmt ridgeline_results Threads::Threads)

if(RIDGELINE_CUDA)
  set(portable_sources memory_kernels.cu mma_sync_kernel.cu)
  target_sources(ridgeline_device PRIVATE gpu_trials.cpp wgmma_kernel.cu ${portable_sources})
  target_link_libraries(ridgeline_device PRIVATE CUDA::cudart_static cutlass::headers)
  target_compile_options(ridgeline_device
                         PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr>)
  set_source_files_properties(wgmma_kernel.cu PROPERTIES COMPILE_OPTIONS
                              -gencode=arch=compute_90a,code=sm_90a)
  set(portable_targets -gencode=arch=compute_80,code=sm_80 -gencode=arch=compute_90,code=sm_90
                       -gencode=arch=compute_80,code=compute_80)
  set_source_files_properties(${portable_sources} PROPERTIES COMPILE_OPTIONS "${portable_targets}")
endif()
