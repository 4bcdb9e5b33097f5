add_library(poolproof_laws OBJECT parser_laws.cpp plan_laws.cpp)
target_include_directories(poolproof_laws PUBLIC ..)
target_link_libraries(poolproof_laws PUBLIC poolproof_support)
poolproof_configure(poolproof_laws QUICK_BUILD)
set_target_properties(poolproof_laws PROPERTIES UNITY_BUILD ${POOLPROOF_UNITY_BUILD})

poolproof_add_test(
  properties
  SOURCES properties_test.cpp
  LIBRARIES poolproof_laws poolproof_support
  LABELS core)
target_compile_definitions(properties_test
                           PRIVATE POOLPROOF_CORPUS="${CMAKE_CURRENT_SOURCE_DIR}/corpus")

# scripts/fuzz builds these with Clang. They are never part of the default build.
foreach(law text npy plan)
  add_executable(fuzz_${law} EXCLUDE_FROM_ALL fuzzer.cpp)
  target_compile_definitions(fuzz_${law} PRIVATE POOLPROOF_LAW=check_${law})
  target_link_libraries(fuzz_${law} PRIVATE poolproof_laws poolproof_support)
  target_link_options(fuzz_${law} PRIVATE -fsanitize=fuzzer)
  poolproof_configure(fuzz_${law})
endforeach()
