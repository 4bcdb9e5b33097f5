# What all of poolproof's own targets share.

# Applies the project's warnings and arithmetic to a compiled target. QUICK_BUILD is for code whose
# speed does not matter, where -O1 halves the time to compile.
function(poolproof_configure target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "QUICK_BUILD" "" "")
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_EXTENSIONS OFF)
  target_compile_features(${target} PRIVATE cxx_std_20)
  # These follow the flags of an enclosing project, and so undo its -ffast-math.
  set(flags -Wall -Wextra -Wconversion -Wshadow -Wswitch-enum -fno-fast-math -ffp-contract=off)
  if(POOLPROOF_WERROR)
    list(APPEND flags -Werror)
  endif()
  if(arg_QUICK_BUILD)
    list(APPEND flags $<$<NOT:$<CONFIG:Debug>>:-O1>)
  endif()
  if(POOLPROOF_SANITIZE)
    list(APPEND flags -fsanitize=${POOLPROOF_SANITIZE} -fno-sanitize-recover=all -g1)
    target_link_options(${target} PUBLIC -fsanitize=${POOLPROOF_SANITIZE})
  endif()
  foreach(flag IN LISTS flags)
    target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:${flag}>)
  endforeach()
endfunction()

# Offers the target poolproof_NAME as poolproof::NAME, in the build tree and once installed.
function(poolproof_publish name)
  set(target poolproof_${name})
  add_library(poolproof::${name} ALIAS ${target})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
  get_target_property(type ${target} TYPE)
  if(type STREQUAL "SHARED_LIBRARY")
    set_target_properties(
      ${target} PROPERTIES VERSION ${PROJECT_VERSION} INSTALL_RPATH "$ORIGIN"
                           SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
  endif()
  if(POOLPROOF_INSTALL)
    install(TARGETS ${target} EXPORT poolproof-${name})
    install(EXPORT poolproof-${name} NAMESPACE poolproof::
            DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/poolproof)
  endif()
endfunction()
