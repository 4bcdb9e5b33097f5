# Private to the project. Its objects are part of poolproof::conformance.
poolproof_require(nlohmann_json)

add_library(poolproof_support OBJECT budget.cpp escape.cpp files.cpp npy.cpp npy_header.cpp
                                     values.cpp)
target_include_directories(poolproof_support PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(poolproof_support PUBLIC poolproof::headers nlohmann_json::nlohmann_json)
poolproof_configure(poolproof_support)
