poolproof_add_test(
  core
  SOURCES attributes_test.cpp buffers_test.cpp compare_test.cpp lp_unpool_test.cpp parse_test.cpp quantized_test.cpp rules_test.cpp
  LABELS core)
poolproof_add_test(
  support
  SOURCES support_test.cpp
  LIBRARIES poolproof_support
  LABELS core)
# The files share most of their instantiations.
set_target_properties(core_test PROPERTIES UNITY_BUILD ${POOLPROOF_UNITY_BUILD})

# add_example(NAME PATTERN) runs examples/NAME.cpp and holds its output against a pattern.
function(add_example name pattern)
  add_executable(example_${name} ${PROJECT_SOURCE_DIR}/examples/${name}.cpp)
  target_link_libraries(example_${name} PRIVATE poolproof::cpu)
  poolproof_configure(example_${name})
  target_compile_options(example_${name} PRIVATE -O0)
  add_test(NAME example_${name} COMMAND example_${name})
  set_tests_properties(example_${name} PROPERTIES LABELS docs PASS_REGULAR_EXPRESSION "${pattern}")
endfunction()

add_example(readme "^The last window is divided by 4 here and by 9 there")
add_example(converter "^1x3x4x4\ndiffers when H mod 2 is 0[^\n]*\n([A-Za-z]+\n)+4\n$")
