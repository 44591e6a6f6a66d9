set(CMAKE_CUDA_STANDARD 20)
set(CMAKE_CUDA_STANDARD_REQUIRED ON)
if(CMAKE_VERSION VERSION_LESS 3.25.2) # Which is when CMake learned this flag of nvcc's.
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
  set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
endif()

# What every target of ours is compiled with. None of it reaches the library's users.
function(ridgeline_target_defaults target)
  set(cxx_options -Wall -Wextra -Wpedantic -Wshadow)
  set(cuda_options -Xcompiler=-Wall,-Wextra)
  if(RIDGELINE_WERROR)
    list(APPEND cxx_options -Werror)
    list(APPEND cuda_options --Werror=all-warnings)
  endif()
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${cxx_options}>"
                                           "$<$<COMPILE_LANGUAGE:CUDA>:${cuda_options}>")
  target_compile_definitions(${target} PRIVATE RIDGELINE_CUDA=$<BOOL:${RIDGELINE_CUDA}>)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  if(RIDGELINE_UNITY)
    cmake_language(EVAL CODE "cmake_language(DEFER CALL ridgeline_compile_as_one ${target})")
  endif()
endfunction()

# Most of a file's time goes to its libraries' templates, which a target then pays for once. The
# kernels stay apart, as do files with options of their own.
function(ridgeline_compile_as_one target)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "\\.cpp$")
  list(LENGTH sources count)
  if(count GREATER 1)
    set_source_files_properties(${sources} PROPERTIES UNITY_GROUP all)
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  endif()
endfunction()

# The sanitizers slow unoptimised arithmetic thirtyfold.
function(ridgeline_optimise_under_sanitizers target)
  target_compile_options(${target} PRIVATE $<$<CONFIG:Sanitize>:-O2>)
endfunction()

# A shared library then exports only what it marks, so that its static CUDA runtime can share a
# process with PyTorch's and with those of other builds.
function(ridgeline_keep_symbols_private target)
  target_link_options(${target} PRIVATE LINKER:--exclude-libs,ALL LINKER:--no-undefined)
  set_target_properties(${target} PROPERTIES CXX_VISIBILITY_PRESET hidden
                                             VISIBILITY_INLINES_HIDDEN ON)
endfunction()
