poolproof_add_test(
  rewrite
  SOURCES catalogue_test.cpp described_test.cpp laws_test.cpp pad_fusion_test.cpp
  LABELS rewrite)
# The files share the whole catalogue.
set_target_properties(rewrite_test PROPERTIES UNITY_BUILD ${POOLPROOF_UNITY_BUILD})
