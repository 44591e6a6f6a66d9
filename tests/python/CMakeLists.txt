ridgeline_add_pytest_files(python ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python
                                              RIDGELINE_BUILD_DIR=${PROJECT_BINARY_DIR})
