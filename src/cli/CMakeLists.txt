poolproof_require(CLI11)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(poolproof_cli ${sources})
set_target_properties(
  poolproof_cli PROPERTIES OUTPUT_NAME poolproof RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin
                           INSTALL_RPATH "$ORIGIN/../${CMAKE_INSTALL_LIBDIR}")
target_link_libraries(poolproof_cli PRIVATE poolproof::bench poolproof_atlas
                                            poolproof_support CLI11::CLI11)
if(TARGET poolproof::cuda)
  find_package(CUDAToolkit REQUIRED)
  target_link_libraries(poolproof_cli PRIVATE poolproof::cuda CUDA::cudart_static)
  target_compile_definitions(poolproof_cli PRIVATE POOLPROOF_HAS_CUDA)
endif()
poolproof_configure(poolproof_cli QUICK_BUILD)
# Each group's files instantiate the same inline rules, which are compiled only once this way.
file(GLOB explain_sources explain*.cpp)
file(GLOB run_sources run*.cpp grid.cpp layer_options.cpp layers_option.cpp operand.cpp
     terminal.cpp)
set_source_files_properties(${explain_sources} PROPERTIES UNITY_GROUP explain)
set_source_files_properties(${run_sources} PROPERTIES UNITY_GROUP run)
set_target_properties(poolproof_cli PROPERTIES UNITY_BUILD ${POOLPROOF_UNITY_BUILD}
                                               UNITY_BUILD_MODE GROUP)
# CLI11 takes longer to optimise than all the commands' own code.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)

add_subdirectory(explain_only)

if(POOLPROOF_INSTALL)
  install(TARGETS poolproof_cli)
endif()
