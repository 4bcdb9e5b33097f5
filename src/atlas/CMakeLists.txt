# The page is self-contained, so its style and script are compiled in.
file(READ page.css page_css)
file(READ page.js page_js)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page.css page.js)
configure_file(page_assets.hpp.in generated/atlas/page_assets.hpp @ONLY)

# Private to the project: the command, its tests and its benchmark link it.
add_library(poolproof_atlas STATIC json.cpp markdown.cpp  page.cpp picture.cpp subjects.cpp
                                   sweep.cpp wording.cpp)
target_include_directories(poolproof_atlas PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_link_libraries(poolproof_atlas PUBLIC poolproof_support)
poolproof_configure(poolproof_atlas QUICK_BUILD)
set_target_properties(poolproof_atlas PROPERTIES UNITY_BUILD ${POOLPROOF_UNITY_BUILD})
