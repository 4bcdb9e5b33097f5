poolproof_require(nlohmann_json)

add_library(
  poolproof_conformance
  attribution.cpp
  cases.cpp
  catalogue.cpp
  diagnosis.cpp
  faults.cpp
  folder.cpp
  grading.cpp
  json.cpp
  kernels.cpp
  attribute_faults.cpp
  operands.cpp
  recipe.cpp
  report.cpp
  run.cpp
  output_checker.cpp
  $<TARGET_OBJECTS:poolproof_support>)
target_link_libraries(
  poolproof_conformance
  PUBLIC poolproof::cpu
  PRIVATE $<BUILD_INTERFACE:poolproof_support> $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
poolproof_configure(poolproof_conformance QUICK_BUILD)
set_target_properties(poolproof_conformance PROPERTIES UNITY_BUILD ${POOLPROOF_UNITY_BUILD}
                                                       UNITY_BUILD_BATCH_SIZE 0)
# The catalogue's short names would clash, and the other two hold the rules and the reference.
set_source_files_properties(cases.cpp catalogue.cpp kernels.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION
                                                                           ON)
poolproof_publish(conformance)
