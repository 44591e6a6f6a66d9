add_library(
  ridgeline_measure STATIC
  bench.cpp
  matrix.cpp
  memory.cpp
  race.cpp
  timer.cpp
  conv2d/bench.cpp
  gemm/bench.cpp
  gemm/plugin_peers.cpp
  nvfp4/bench.cpp
  nvfp4/problem.cpp
  peers/copy.cpp
  reference/dense.cpp
  reference/reference.cpp
  spmm/bench.cpp
  spmm/block_matrix.cpp
  spmm/problem.cpp
  spmm/reference.cpp
  streaming/bench.cpp)
ridgeline_target_defaults(ridgeline_measure)
ridgeline_optimise_under_sanitizers(ridgeline_measure)
target_link_libraries(
  ridgeline_measure
  PUBLIC ridgeline ridgeline_paper
  PRIVATE ridgeline_fmt Threads::Threads ${CMAKE_DL_LIBS})

if(RIDGELINE_CUDA)
  target_sources(
    ridgeline_measure
    PRIVATE gpu_clock.cu
            matrix.cu
            nvfp4/expected.cu
            peers/bare_gemm.cpp
            peers/cub_sum.cu
            peers/cublas.cpp
            peers/cublaslt.cpp
            peers/cusparse.cpp
            peers/fp8.cu
            peers/other_sums.cu
            reference/compare.cu
            reference/dense.cu
            spmm/expected.cu
            streaming/expected.cu)
  # With code for Hopper, no benchmark there waits for the driver to compile PTX.
  set(targets -gencode=arch=compute_80,code=[sm_80,compute_80] -gencode=arch=compute_90,code=sm_90)
  target_compile_options(ridgeline_measure PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:${targets}>")
  # cuBLAS, cuSPARSE and cuDNN give their headers only: the peers open the libraries at run time.
  target_link_libraries(ridgeline_measure PRIVATE CUDA::cudart_static cutlass::headers)
  set_source_files_properties(peers/other_sums.cu PROPERTIES COMPILE_OPTIONS --expt-relaxed-constexpr)
  find_path(CUDNN_INCLUDE_DIR cudnn_graph.h HINTS ${CUDAToolkit_INCLUDE_DIRS}
            DOC "The include directory of cuDNN 9 or later, for a peer of `bench conv2d`")
  if(CUDNN_INCLUDE_DIR)
    target_sources(ridgeline_measure PRIVATE peers/cudnn.cpp)
    target_include_directories(ridgeline_measure SYSTEM PRIVATE ${CUDNN_INCLUDE_DIR})
  else()
    message(STATUS "ridgeline: cuDNN's headers are missing, so `bench conv2d` will have no peer")
    target_sources(ridgeline_measure PRIVATE peers/cudnn_absent.cpp)
  endif()
endif()

add_subdirectory(device)
add_subdirectory(profile)
add_subdirectory(suite)
