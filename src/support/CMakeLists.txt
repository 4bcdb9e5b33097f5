# Private to the project. Its objects are part of poolproof::conformance.
poolproof_require(nlohmann_json)

# The descriptions that come with poolproof are compiled in.
file(GLOB descriptions CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/backends/*.json)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${descriptions})
foreach(description IN LISTS descriptions)
  cmake_path(GET description STEM stem)
  file(READ ${description} text)
  string(APPEND shipped "{\"${stem}\", R\"json(${text})json\"},")
endforeach()
configure_file(shipped.hpp.in generated/support/shipped.hpp @ONLY)

add_library(poolproof_support OBJECT budget.cpp description_file.cpp escape.cpp files.cpp
                                     interruption.cpp npy.cpp npy_header.cpp values.cpp)
target_include_directories(poolproof_support PUBLIC ${PROJECT_SOURCE_DIR}/src
                           PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_link_libraries(poolproof_support PUBLIC poolproof::headers nlohmann_json::nlohmann_json)
poolproof_configure(poolproof_support)
set_source_files_properties(description_file.cpp PROPERTIES COMPILE_OPTIONS $<$<NOT:$<CONFIG:Debug>>:-O1>)
