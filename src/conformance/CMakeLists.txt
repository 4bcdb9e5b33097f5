poolproof_require(nlohmann_json)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(poolproof_conformance ${sources} $<TARGET_OBJECTS:poolproof_support>)
target_link_libraries(
  poolproof_conformance
  PUBLIC poolproof::cpu
  PRIVATE $<BUILD_INTERFACE:poolproof_support> $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
poolproof_configure(poolproof_conformance QUICK_BUILD)
set_target_properties(poolproof_conformance PROPERTIES UNITY_BUILD ${POOLPROOF_UNITY_BUILD}
                                                       UNITY_BUILD_BATCH_SIZE 0)
# The catalogues' short names would clash, and two others hold the rules.
set_source_files_properties(cases.cpp proposal.cpp suite_1.cpp suite_2_operators.cpp suite_2_sizes.cpp
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# These go over every element of every case.
set_source_files_properties(
  generation.cpp kernels.cpp operands.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
                                                     COMPILE_OPTIONS $<$<NOT:$<CONFIG:Debug>>:-O2>)
poolproof_publish(conformance)
