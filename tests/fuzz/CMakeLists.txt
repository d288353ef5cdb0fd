# libFuzzer targets, outside the default build. They need clang-19 and libclang-rt-19-dev.
#
#   ninja -C build fuzz_expression fuzz_request fuzz_npy
#   mkdir -p build/found
#   build/bin/fuzz_expression.run build/found tests/fuzz/seeds/expression -max_total_time=60
#
# Clang compiles the parsers again with sanitizers, and the rest comes from the library.

file(GLOB includes ${PROJECT_SOURCE_DIR}/core/include ${PROJECT_SOURCE_DIR}/backends/include
     ${PROJECT_SOURCE_DIR}/distributions/*/include)
list(TRANSFORM includes PREPEND -I)
set(compile clang++-19 -std=c++20 -O1 -gline-tables-only -ffp-contract=off
            -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all
            ${includes})

function(randjit_fuzzer name)
  set(objects)
  foreach(source ${CMAKE_CURRENT_SOURCE_DIR}/${name}.cpp ${ARGN})
    cmake_path(GET source STEM stem)
    list(LENGTH objects number)
    set(object ${name}_${number}_${stem}.o)
    add_custom_command(OUTPUT ${object} DEPENDS ${source} DEPFILE ${object}.d VERBATIM
                       COMMAND ${compile} -MD -MF ${object}.d -c ${source} -o ${object})
    list(APPEND objects ${object})
  endforeach()
  add_custom_target(fuzz_${name} DEPENDS ${objects} randjit VERBATIM
    COMMAND ${compile} ${objects} $<TARGET_FILE:randjit> $<TARGET_LINKER_FILE:fmt::fmt>
            -Wl,-rpath,$<TARGET_FILE_DIR:randjit> -o ${PROJECT_BINARY_DIR}/bin/fuzz_${name}.run)
endfunction()

file(GLOB_RECURSE language CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/distributions/expression/src/*.cpp)
randjit_fuzzer(expression ${language})
randjit_fuzzer(request ${PROJECT_SOURCE_DIR}/distributions/request/src/request_json.cpp)
randjit_fuzzer(npy ${PROJECT_SOURCE_DIR}/cli/src/npy.cpp)
