add_library(ridgeline STATIC
            common/cpu_product.cpp
            common/operands.cpp
            common/plan_memory.cpp
            common/route.cpp
            conv2d/routes.cpp
            gemm/routes.cpp
            gemm/tilings.cpp
            nvfp4/routes.cpp
            conv2d/conv2d.cpp
            conv2d/cpu.cpp
            elementwise/add.cpp
            elementwise/cpu.cpp
            elementwise/routes.cpp
            gemm/cpu.cpp
            gemm/gemm.cpp
            nvfp4/cpu.cpp
            nvfp4/nvfp4.cpp
            nvfp4/quantize.cpp
            nvfp4/view.cpp
            nvfp4/weights.cpp
            reduce/cpu.cpp
            reduce/routes.cpp
            reduce/sum.cpp
            rmsnorm/cpu.cpp
            rmsnorm/rms_norm.cpp
            rmsnorm/routes.cpp
            sddmm/cpu.cpp
            sddmm/plan.cpp
            sddmm/tiles.cpp
            spmm/bands.cpp
            spmm/cost_model.cpp
            spmm/cpu.cpp
            spmm/gather.cpp
            spmm/grouping.cpp
            spmm/heuristics.cpp
            spmm/layout.cpp
            spmm/pack.cpp
            spmm/pattern.cpp
            spmm/plan.cpp
            spmm/planner.cpp
            spmm/rates.cpp
            spmm/source.cpp
            spmm/spmm.cpp
            streaming/views.cpp)
add_library(ridgeline::ridgeline ALIAS ridgeline)
ridgeline_target_defaults(ridgeline)
ridgeline_optimise_under_sanitizers(ridgeline)
set_target_properties(ridgeline PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_include_directories(ridgeline PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(ridgeline INTERFACE cxx_std_17)
target_link_libraries(ridgeline PRIVATE Threads::Threads)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64) # Or std::popcount is a call.
  set_source_files_properties(spmm/grouping.cpp PROPERTIES COMPILE_OPTIONS -mpopcnt)
endif()

if(NOT RIDGELINE_CUDA)
  target_sources(ridgeline PRIVATE ../core/gpu_absent.cpp)
  return()
endif()

set(hopper_sources conv2d/sm90_kernel.cu gemm/sm90_kernel.cu nvfp4/sm90_kernel.cu
                   sddmm/sm90_kernel.cu sm90/persistent_launch.cu spmm/band_kernel.cu
                   spmm/sm90_kernel.cu)
set(portable_sources conv2d/portable_kernel.cu gemm/portable_kernel.cu nvfp4/convert_kernels.cu
                     nvfp4/portable_kernel.cu sddmm/region_kernel.cu spmm/gather_kernel.cu
                     spmm/narrow_kernel.cu spmm/portable_kernel.cu)
set(streaming_sources elementwise/kernel.cu reduce/kernels.cu rmsnorm/backward_kernel.cu
                      rmsnorm/forward_kernel.cu rmsnorm/backward_launch.cu rmsnorm/plain_backward_kernel.cu
                      rmsnorm/plain_forward_kernel.cu)
target_sources(ridgeline PRIVATE ../core/gpu.cpp sm90/tensor_map.cpp streaming/launch.cpp
                                 ${hopper_sources} ${portable_sources} ${streaming_sources})
target_link_libraries(ridgeline PRIVATE CUDA::cudart_static $<BUILD_INTERFACE:cutlass::headers>)
target_compile_options(ridgeline PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr>)
set_source_files_properties(${hopper_sources} PROPERTIES COMPILE_OPTIONS
                            -gencode=arch=compute_90a,code=sm_90a)
# sm_80 code also runs on sm_86 and sm_89. For GPUs after Hopper the driver compiles the PTX.
set(portable_targets -gencode=arch=compute_80,code=sm_80 -gencode=arch=compute_90,code=sm_90
                     -gencode=arch=compute_80,code=compute_80)
set_source_files_properties(${portable_sources} PROPERTIES COMPILE_OPTIONS "${portable_targets}")
# These use clusters from sm_90 on, so their PTX is that of sm_90.
set(streaming_targets -gencode=arch=compute_80,code=sm_80
                      -gencode=arch=compute_90,code=[sm_90,compute_90])
set_source_files_properties(${streaming_sources} PROPERTIES COMPILE_OPTIONS "${streaming_targets}")
