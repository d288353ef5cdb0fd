# Without the cross compiler there is no runner, and the tests on `qemu:` devices skip.
find_program(AARCH64_CXX aarch64-linux-gnu-g++)
if(NOT AARCH64_CXX)
  return()
endif()

set(root ${PROJECT_SOURCE_DIR})
set(includes core/include codegen/include backends/llvm backends/src/cpu)
list(TRANSFORM includes PREPEND -I${root}/)
set(objects)
foreach(source tests/aarch64/runner codegen/src/llvm/move_lines codegen/src/llvm/mix_blocks
               core/src/ir/evaluate core/src/ir/evaluate_aes)
  cmake_path(GET source FILENAME object)
  add_custom_command(OUTPUT ${object}.o DEPENDS ${root}/${source}.cpp DEPFILE ${object}.d VERBATIM
    COMMAND ${AARCH64_CXX} -std=c++20 -O1 -Wall -Wextra -ffp-contract=off -ffunction-sections
            ${includes} -MD -MF ${object}.d -c ${root}/${source}.cpp -o ${object}.o)
  list(APPEND objects ${object}.o)
endforeach()

set(runner ${PROJECT_BINARY_DIR}/aarch64-runner)
add_custom_command(OUTPUT ${runner} DEPENDS ${objects} VERBATIM
                   COMMAND ${AARCH64_CXX} -static -Wl,--gc-sections ${objects} -o ${runner})
add_custom_target(aarch64_runner DEPENDS ${runner})
add_dependencies(backends_test aarch64_runner)
add_dependencies(core_test aarch64_runner)
