add_library(poolproof_recorded STATIC evaluate.cpp grade.cpp recording.cpp tensors.cpp)
target_link_libraries(poolproof_recorded PUBLIC poolproof::cpu)
poolproof_configure(poolproof_recorded QUICK_BUILD)

# The tool behind scripts/test-live.
add_executable(replay EXCLUDE_FROM_ALL replay.cpp)
target_link_libraries(replay PRIVATE poolproof_recorded)
poolproof_configure(replay QUICK_BUILD)

poolproof_add_test(recorded SOURCES documented_test.cpp manual_test.cpp recorded_test.cpp
                                    reports_test.cpp LIBRARIES poolproof_recorded)
target_compile_definitions(recorded_test PRIVATE POOLPROOF_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
set_target_properties(poolproof_recorded recorded_test PROPERTIES UNITY_BUILD
                                                                  ${POOLPROOF_UNITY_BUILD})
