# The command with `explain` alone, which needs no tuned kernel. It is built without optimisation,
# so that scripts/poolproof gives its first answer soon.
poolproof_require(nlohmann_json)
get_target_property(support_sources poolproof_support SOURCES)
list(TRANSFORM support_sources PREPEND ${PROJECT_SOURCE_DIR}/src/support/)
list(FILTER support_sources EXCLUDE REGEX "/npy[a-z_]*.cpp$")
list(APPEND support_sources ../grid.cpp ../layer_options.cpp ../terminal.cpp)

add_executable(poolproof_explain EXCLUDE_FROM_ALL ${explain_sources} ${support_sources} commands.cpp
                                                  ../main.cpp ../model_commands.cpp)
target_include_directories(poolproof_explain
                           PRIVATE $<TARGET_PROPERTY:poolproof_support,INCLUDE_DIRECTORIES>)
target_link_libraries(poolproof_explain PRIVATE poolproof::headers nlohmann_json::nlohmann_json
                                                CLI11::CLI11)
poolproof_configure(poolproof_explain)
target_compile_options(poolproof_explain PRIVATE -O0)
set_source_files_properties(${explain_sources} PROPERTIES UNITY_GROUP explain)
set_source_files_properties(${support_sources} PROPERTIES UNITY_GROUP support)
set_target_properties(poolproof_explain PROPERTIES UNITY_BUILD ${POOLPROOF_UNITY_BUILD}
                                                   UNITY_BUILD_MODE GROUP)
