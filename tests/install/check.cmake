# Installs the build, moves the tree, and uses it as another project would.
# Takes SOURCE, BUILD, COMPILER and DEVICE.
set(scratch ${BUILD}/install-test)
set(prefix "${scratch}/moved prefix")
file(REMOVE_RECURSE ${scratch})

function(run)
  execute_process(COMMAND ${ARGN} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

run(${CMAKE_COMMAND} --install ${BUILD} --prefix ${scratch}/prefix)
file(RENAME ${scratch}/prefix ${prefix})
run(${prefix}/bin/randjit sample normal --shape 4 --device ${DEVICE})

# The examples include the umbrella header, and so every public one.
run(${CMAKE_COMMAND} -S ${SOURCE}/examples -B ${scratch}/examples -G Ninja
    -DCMAKE_CXX_COMPILER=${COMPILER} -DCMAKE_PREFIX_PATH=${prefix} -DRANDJIT_EXAMPLE_DEVICE=${DEVICE})
run(${CMAKE_COMMAND} --build ${scratch}/examples)
run(${CMAKE_CTEST_COMMAND} --test-dir ${scratch}/examples --output-on-failure --no-tests=error)
file(REMOVE_RECURSE ${scratch})
