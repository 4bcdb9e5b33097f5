poolproof_add_test(
  core
  SOURCES buffers_test.cpp compare_test.cpp parse_test.cpp rules_test.cpp
  LABELS core)
poolproof_add_test(
  support
  SOURCES support_test.cpp
  LIBRARIES poolproof_support
  LABELS core)
# The files share most of their instantiations.
set_target_properties(core_test PROPERTIES UNITY_BUILD ${POOLPROOF_UNITY_BUILD})
