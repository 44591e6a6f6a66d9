ridgeline_evidence_library(
  ridgeline_read_trace
  SOURCES manifest.cpp timeline.cpp trace.cpp
  LIBRARIES ridgeline_read_timeline)
