# The linker keeps one copy of a weak symbol, which may be the caller's, built with -ffast-math. So
# whatever is weak in LIBRARY and has to do with floating point must be the library's own.
execute_process(COMMAND ${NM} --demangle --defined-only ${LIBRARY} OUTPUT_VARIABLE listing
                        COMMAND_ERROR_IS_FATAL ANY)
if(NOT listing MATCHES " T poolproof::cpu::pool\\(")
  message(FATAL_ERROR "${NM} does not list poolproof::cpu::pool in ${LIBRARY}")
endif()
string(REGEX MATCHALL " W [^\n]*" weak "${listing}")
list(FILTER weak INCLUDE REGEX "[^a-z_](float|double|Eigen::)")
list(FILTER weak EXCLUDE REGEX "poolproof::cpu::")
if(weak)
  list(JOIN weak "\n" names)
  message(FATAL_ERROR "A caller's build could replace these functions:\n${names}")
endif()
