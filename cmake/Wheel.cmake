# Makes a wheel self-contained. A fetched Highway is linked statically; an installed shared one
# travels in the wheel.

# Links hwy::hwy as a copy with a name of its own, which cannot stand in for another version of
# Highway in the same process, or the other way round.
function(poolproof_bundle_highway)
  get_target_property(type hwy::hwy TYPE)
  if(NOT type STREQUAL "SHARED_LIBRARY" OR NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
    return()
  endif()
  find_program(POOLPROOF_PATCHELF patchelf REQUIRED)
  set(name libpoolproof_hwy.so)
  set(copy ${PROJECT_BINARY_DIR}/${name})
  get_target_property(installed hwy::hwy LOCATION)
  execute_process(COMMAND ${POOLPROOF_PATCHELF} --set-soname ${name} --output ${copy} ${installed}
                  COMMAND_ERROR_IS_FATAL ANY)
  get_target_property(configurations hwy::hwy IMPORTED_CONFIGURATIONS)
  foreach(configuration IN LISTS configurations)
    set_target_properties(hwy::hwy PROPERTIES IMPORTED_LOCATION_${configuration} ${copy}
                                              IMPORTED_SONAME_${configuration} ${name})
  endforeach()
  # One copy for the extension and one for the command, since the way from an environment's bin
  # folder to its packages varies.
  install(FILES ${copy} DESTINATION poolproof COMPONENT wheel)
  install(FILES ${copy} DESTINATION ${SKBUILD_DATA_DIR}/lib/poolproof COMPONENT wheel)
endfunction()
