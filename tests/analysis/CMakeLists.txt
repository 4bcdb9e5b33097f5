poolproof_add_test(every_size SOURCES every_size_test.cpp LABELS analysis)
