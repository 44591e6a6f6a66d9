ridgeline_evidence_library(
  ridgeline_read_common
  SOURCES builder.cpp json_text.cpp numbers.cpp source.cpp text.cpp
  LIBRARIES FastFloat::fast_float nlohmann_json::nlohmann_json ridgeline_zstd)

add_subdirectory(ncu)
add_subdirectory(timeline)
add_subdirectory(code)
add_subdirectory(trace)

ridgeline_evidence_library(
  ridgeline_read
  SOURCES read.cpp
  LIBRARIES ridgeline_read_ncu ridgeline_read_timeline ridgeline_read_code ridgeline_read_trace)
