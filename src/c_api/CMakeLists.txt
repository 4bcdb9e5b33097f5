# libpoolproof, static and shared whatever BUILD_SHARED_LIBS says. Each holds the kernels too.
poolproof_require(hwy)
find_package(Threads REQUIRED)

add_library(poolproof_c_objects OBJECT answers.cpp handles.cpp layers.cpp plans.cpp)
target_link_libraries(poolproof_c_objects PRIVATE poolproof_support)
poolproof_configure(poolproof_c_objects QUICK_BUILD)
set_target_properties(poolproof_c_objects PROPERTIES UNITY_BUILD ${POOLPROOF_UNITY_BUILD})

add_library(poolproof_c SHARED)
add_library(poolproof_c_static STATIC)
foreach(name c c_static)
  set(target poolproof_${name})
  target_sources(${target} PRIVATE $<TARGET_OBJECTS:poolproof_c_objects> $<TARGET_OBJECTS:poolproof_cpu>
                                   $<TARGET_OBJECTS:poolproof_support>)
  add_dependencies(${target} poolproof_cpu)
  target_include_directories(${target} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                                 $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_link_libraries(${target} PRIVATE hwy::hwy Threads::Threads)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME poolproof LINKER_LANGUAGE CXX)
  poolproof_configure(${target})
  poolproof_publish(${name})
endforeach()
# The C API only grows, so its library keeps one name.
set_target_properties(poolproof_c PROPERTIES SOVERSION 0 LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  # Idle worker threads run the library's code until the process ends.
  target_link_options(poolproof_c PRIVATE LINKER:-z,nodelete
                      LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
endif()

# A C project links with a C compiler, which does not add these.
set(runtime ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
list(FILTER runtime INCLUDE REGEX "^(stdc\\+\\+|c\\+\\+|m)$")
target_link_libraries(poolproof_c_static INTERFACE ${runtime})

if(POOLPROOF_INSTALL)
  list(TRANSFORM runtime PREPEND -l)
  list(JOIN runtime " " runtime)
  file(RELATIVE_PATH from_libdir ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  configure_file(poolproof.pc.in poolproof.pc @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/poolproof.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endif()
