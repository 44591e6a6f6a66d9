file(GLOB_RECURSE pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/docs/*.md)
set(examples ${CMAKE_CURRENT_BINARY_DIR}/examples.cpp)
add_custom_command(
  OUTPUT ${examples}
  COMMAND ${RIDGELINE_PYTHON} embed_cpp.py ${CMAKE_CURRENT_SOURCE_DIR}/examples.cpp.in ${examples}
  DEPENDS embed_cpp.py blocks.py examples.cpp.in ${PROJECT_SOURCE_DIR}/README.md ${pages}
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
ridgeline_add_gtest(docs_examples SOURCES ${examples} LIBRARIES ridgeline)

ridgeline_add_pytest(docs . ENVIRONMENT PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/measure/profile)
