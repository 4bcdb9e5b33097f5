foreach(name explain run runtimes descriptions bench bad_input output_files manual)
  poolproof_add_command_test(${name} test_${name}.py)
endforeach()
