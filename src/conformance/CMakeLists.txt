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
  operands.cpp
  recipe.cpp
  report.cpp
  run.cpp
  yardstick.cpp
  $<TARGET_OBJECTS:poolproof_support>)
target_link_libraries(
  poolproof_conformance
  PUBLIC poolproof::cpu
  PRIVATE $<BUILD_INTERFACE:poolproof_support> $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
poolproof_configure(poolproof_conformance QUICK_BUILD)
poolproof_publish(conformance)
