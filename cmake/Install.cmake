# The headers and the package files. Each library installs itself through poolproof_publish.

include(CMakePackageConfigHelpers)

set(package_directory ${CMAKE_INSTALL_LIBDIR}/cmake/poolproof)
get_property(fetched_highway GLOBAL PROPERTY POOLPROOF_FETCHED_HIGHWAY)
configure_package_config_file(cmake/poolproof-config.cmake.in poolproof-config.cmake
                              INSTALL_DESTINATION ${package_directory})
write_basic_package_version_file(poolproof-config-version.cmake COMPATIBILITY AnyNewerVersion)

install(DIRECTORY include/poolproof TYPE INCLUDE)
install(DIRECTORY backends DESTINATION ${CMAKE_INSTALL_DATADIR}/poolproof)
install(FILES LICENSE TYPE DOC)
install(FILES ${PROJECT_BINARY_DIR}/poolproof-config.cmake
              ${PROJECT_BINARY_DIR}/poolproof-config-version.cmake DESTINATION ${package_directory})
