# The extension poolproof._core. Building the target poolproof_python makes this folder of the
# build tree importable: PYTHONPATH=build/release/python.

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(
  COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_hint
  OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
find_package(nanobind CONFIG QUIET HINTS ${nanobind_hint})
if(NOT nanobind_FOUND)
  message(FATAL_ERROR "poolproof: nanobind is missing: ${Python_EXECUTABLE} -m pip install nanobind")
endif()

set(package ${CMAKE_CURRENT_BINARY_DIR}/poolproof)

file(GLOB bindings CONFIGURE_DEPENDS bindings/*.cpp)
nanobind_add_module(poolproof_extension NB_SUPPRESS_WARNINGS NOMINSIZE NB_DOMAIN poolproof
                    ${bindings})
set_target_properties(poolproof_extension PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY
                                                                       $<1:${package}>)
target_link_libraries(poolproof_extension PRIVATE poolproof::bench poolproof_support)
poolproof_configure(poolproof_extension QUICK_BUILD)
# The files instantiate the same inline rules, which are compiled only once this way.
set_target_properties(poolproof_extension PROPERTIES UNITY_BUILD ${POOLPROOF_UNITY_BUILD}
                                                     UNITY_BUILD_BATCH_SIZE 0)

nanobind_add_stub(
  poolproof_python
  MODULE _core
  OUTPUT ${package}/_core.pyi
  PYTHON_PATH ${package}
  DEPENDS poolproof_extension)

if(SKBUILD)
  set_target_properties(poolproof_extension PROPERTIES INSTALL_RPATH "$ORIGIN")
  install(TARGETS poolproof_extension LIBRARY DESTINATION poolproof COMPONENT wheel)
  install(FILES ${package}/_core.pyi DESTINATION poolproof COMPONENT wheel)
  if(TARGET poolproof_cli)
    set_target_properties(poolproof_cli PROPERTIES INSTALL_RPATH "$ORIGIN/../lib/poolproof")
    install(TARGETS poolproof_cli RUNTIME DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT wheel)
  endif()
  return()
endif()

# Links, not copies, so that an edit to a Python file needs no build.
file(MAKE_DIRECTORY ${package})
file(GLOB old_entries ${package}/*)
foreach(entry IN LISTS old_entries)
  if(IS_SYMLINK ${entry})
    file(REMOVE ${entry})
  endif()
endforeach()
file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/poolproof poolproof/*)
list(REMOVE_ITEM entries __pycache__)
foreach(entry IN LISTS entries)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/poolproof/${entry} ${package}/${entry} SYMBOLIC)
endforeach()
