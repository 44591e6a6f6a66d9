# Sets have_cuda_compiler to whether the GPU code can be built. If it was asked for, a compiler that
# is too old is an error.
include(CheckLanguage)

set(cuda_minimum 12.5) # For cudaGetDriverEntryPointByVersion.
set(have_cuda_compiler OFF)
if(DEFINED RIDGELINE_CUDA AND NOT RIDGELINE_CUDA)
  return()
endif()

# NVIDIA's installers leave the toolkit off the PATH. A parent project's search is its own affair.
if(PROJECT_IS_TOP_LEVEL)
  set(ENV{PATH} "$ENV{PATH}:/usr/local/cuda/bin")
endif()
check_language(CUDA)
if(NOT CMAKE_CUDA_COMPILER)
  # So that enable_language, if it is reached, looks for itself and says what is wrong.
  unset(CMAKE_CUDA_COMPILER)
  unset(CMAKE_CUDA_COMPILER CACHE)
  return()
endif()

# CMake knows the version only once the language is enabled, which cannot be undone.
execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --version OUTPUT_VARIABLE banner)
if(banner MATCHES "release ([0-9]+\\.[0-9]+)" AND CMAKE_MATCH_1 VERSION_LESS cuda_minimum)
  set(severity WARNING)
  if(RIDGELINE_CUDA)
    set(severity FATAL_ERROR)
  endif()
  message(${severity} "ridgeline: the GPU code needs CUDA ${cuda_minimum} or later, and "
                      "${CMAKE_CUDA_COMPILER} is from CUDA ${CMAKE_MATCH_1}")
else()
  set(have_cuda_compiler ON)
endif()
