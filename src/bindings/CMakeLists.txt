# ridgeline._C uses the stable ABI of Python 3.11, and none of PyTorch's headers.
find_package(Python 3.11 COMPONENTS Interpreter Development.Module)
if(NOT Python_FOUND)
  if(SKBUILD)
    message(FATAL_ERROR "The wheel needs Python's headers: on Debian and Ubuntu, python3-dev")
  endif()
  message(STATUS "The Python package is not built, as Python's headers are missing")
  return()
endif()

add_library(ridgeline_native MODULE dense.cpp module.cpp nvfp4.cpp place.cpp sparse.cpp tensor.cpp
                                    ways.cpp)
ridgeline_target_defaults(ridgeline_native)
ridgeline_keep_symbols_private(ridgeline_native)
# Python's symbols come from the interpreter.
target_link_options(ridgeline_native PRIVATE LINKER:-z,undefs)
set_target_properties(ridgeline_native PROPERTIES PREFIX "" OUTPUT_NAME _C SUFFIX .abi3.so)
target_compile_definitions(ridgeline_native PRIVATE Py_LIMITED_API=0x030B0000
                                                    RIDGELINE_VERSION="${PROJECT_VERSION}")
target_link_libraries(ridgeline_native PRIVATE ridgeline Python::Module
                                               $<TARGET_NAME_IF_EXISTS:CUDA::cudart_static>)

# With links to the sources beside it, PYTHONPATH=build/python is a working package.
set(package ${PROJECT_BINARY_DIR}/python/ridgeline)
set_target_properties(ridgeline_native PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
file(MAKE_DIRECTORY ${package})
file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/python/ridgeline/*.py)
foreach(source ${sources})
  cmake_path(GET source FILENAME name)
  file(CREATE_LINK ${source} ${package}/${name} SYMBOLIC)
endforeach()
