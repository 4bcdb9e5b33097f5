poolproof_add_test(every_size SOURCES every_size_test.cpp LABELS analysis)

poolproof_add_test(
  atlas
  SOURCES atlas_test.cpp known_divergences.cpp
  LIBRARIES poolproof_atlas poolproof::conformance
  LABELS analysis)
# A table that is read once.
set_source_files_properties(known_divergences.cpp PROPERTIES COMPILE_OPTIONS -O0)
target_compile_definitions(atlas_test
                           PRIVATE POOLPROOF_DIVERGENCES="${PROJECT_SOURCE_DIR}/docs/divergences.md")

find_package(Python3 3.10 QUIET COMPONENTS Interpreter)
if(POOLPROOF_BUILD_CLI AND Python3_FOUND)
  add_test(NAME cli_atlas COMMAND Python3::Interpreter -B -m unittest test_atlas
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(
    cli_atlas
    PROPERTIES LABELS "analysis;cli"
               ENVIRONMENT "PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/cli"
               ENVIRONMENT_MODIFICATION "PATH=path_list_prepend:$<TARGET_FILE_DIR:poolproof_cli>")
endif()
