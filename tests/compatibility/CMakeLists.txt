ridgeline_add_pytest(compatibility test_program_files.py
                     ENVIRONMENT PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/measure/profile)
if(TARGET ridgeline_native)
  ridgeline_add_pytest(compatibility_layers test_state_dicts.py
                       ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python)
endif()
