# Installs the build in BUILD, then builds and runs tests/consumer against that copy with the
# compiler CXX: with the headers alone, linked, and through the C API.
set(scratch "${BUILD}/tests/installed")
file(REMOVE_RECURSE "${scratch}")

function(run)
  execute_process(COMMAND ${ARGV} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

function(consume project name)
  run(${CMAKE_COMMAND} -S "${CMAKE_CURRENT_LIST_DIR}/${project}" -B "${scratch}/${name}" -G "${GENERATOR}"
      "-DCMAKE_CXX_COMPILER=${CXX}" "-DCMAKE_PREFIX_PATH=${scratch}/moved"
      "-DCMAKE_CXX_FLAGS=-isystem '${EIGEN}'" ${ARGN})
  run(${CMAKE_COMMAND} --build "${scratch}/${name}")
  run(${CMAKE_CTEST_COMMAND} --test-dir "${scratch}/${name}" --output-on-failure --no-tests=error)
endfunction()

# The package must work wherever it is moved.
run(${CMAKE_COMMAND} --install "${BUILD}" --prefix "${scratch}/prefix")
file(RENAME "${scratch}/prefix" "${scratch}/moved")
run("${scratch}/moved/bin/poolproof" --version)
consume(consumer headers -DHEADERS_ONLY=ON -DCMAKE_DISABLE_FIND_PACKAGE_hwy=ON)
consume(consumer linked)
consume(consumer/cxx17 c)
