poolproof_add_test(every_size SOURCES every_size_test.cpp counterexample_test.cpp LABELS analysis)
set_target_properties(every_size_test PROPERTIES UNITY_BUILD ${POOLPROOF_UNITY_BUILD})
# A program of its own, since its registry has one more row.
poolproof_add_test(toy_runtime SOURCES toy_runtime_test.cpp LABELS analysis)
target_compile_options(toy_runtime_test PRIVATE -O0)

poolproof_add_test(
  atlas
  SOURCES atlas_test.cpp known_divergences.cpp
  LIBRARIES poolproof_atlas poolproof::conformance
  LABELS analysis)
# A table that is read once.
set_source_files_properties(known_divergences.cpp PROPERTIES COMPILE_OPTIONS -O0)
target_compile_definitions(atlas_test
                           PRIVATE POOLPROOF_DIVERGENCES="${PROJECT_SOURCE_DIR}/docs/divergences.md")

poolproof_add_command_test(atlas test_atlas.py)
