# What pyproject.toml builds and installs. The program and its tracer land in the environment's own
# bin/ and libexec/, so the command starts no Python.
if(NOT SKBUILD) # The tests install the same files under a prefix.
  set(SKBUILD_SCRIPTS_DIR ${CMAKE_INSTALL_BINDIR})
  set(SKBUILD_DATA_DIR .)
endif()

add_custom_target(ridgeline_wheel)
function(ridgeline_add_to_wheel target destination)
  if(TARGET ${target})
    add_dependencies(ridgeline_wheel ${target})
    install(TARGETS ${target} DESTINATION ${destination} COMPONENT wheel EXCLUDE_FROM_ALL)
  endif()
endfunction()

ridgeline_add_to_wheel(ridgeline_native ridgeline)
ridgeline_add_to_wheel(ridgeline_cli ${SKBUILD_SCRIPTS_DIR})
ridgeline_add_to_wheel(ridgeline_tracer ${SKBUILD_DATA_DIR}/${CMAKE_INSTALL_LIBDIR}/ridgeline)
