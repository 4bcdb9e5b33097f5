poolproof_add_test(c_api SOURCES c_api_test.cpp LIBRARIES poolproof::c LABELS c)
target_compile_options(c_api_test PRIVATE -O0)

if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  add_test(NAME c_exports
           COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DLIBRARY=$<TARGET_FILE:poolproof_c>
                   -DHEADER=${PROJECT_SOURCE_DIR}/include/poolproof/poolproof.h -P
                   ${CMAKE_CURRENT_SOURCE_DIR}/exports.cmake)
  set_tests_properties(c_exports PROPERTIES LABELS c)
endif()
