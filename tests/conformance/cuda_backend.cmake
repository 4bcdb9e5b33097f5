# Runs the suite on the GPU, or says that there is none. PROGRAM is the poolproof command.
foreach(claim "torch" "onnx;--opset;22" "onnxruntime@1.23.2;--opset;19" "onnxruntime")
  execute_process(COMMAND ${PROGRAM} conform --backend cuda --as ${claim}
                  RESULT_VARIABLE status ERROR_VARIABLE reason)
  # With these arguments, only a back end that is not available gives status 2.
  if(status EQUAL 2 AND claim STREQUAL "torch")
    message("Skipped: ${reason}")
    return()
  elseif(NOT status EQUAL 0)
    message(FATAL_ERROR "The suite ended with ${status} as ${claim}. ${reason}")
  endif()
endforeach()
