find_package(benchmark REQUIRED)
find_path(PTHREADPOOL_INCLUDE_DIR pthreadpool.h REQUIRED)
find_library(PTHREADPOOL_LIBRARY pthreadpool REQUIRED)

add_executable(randjit_bench native/main.cpp native/measure.cpp native/ours.cpp native/floors.cpp
                             native/curand.cpp)
target_include_directories(randjit_bench PRIVATE ${PROJECT_SOURCE_DIR}/cli/src)
target_include_directories(randjit_bench SYSTEM PRIVATE ${PTHREADPOOL_INCLUDE_DIR})
target_link_libraries(randjit_bench PRIVATE randjit benchmark::benchmark CLI11::CLI11 fmt::fmt
                                            ${PTHREADPOOL_LIBRARY} ${CMAKE_DL_LIBS})
if(RANDJIT_WITH_LLVM)
  find_path(RANDOM123_INCLUDE_DIR Random123/philox.h REQUIRED)
  target_sources(randjit_bench PRIVATE native/mkl.cpp native/loops.cpp)
  target_include_directories(randjit_bench SYSTEM PRIVATE ${RANDOM123_INCLUDE_DIR})
  target_compile_definitions(randjit_bench PRIVATE RANDJIT_BENCH_ON_CPU)
  # MKL must see the program's answer to its processor check.
  target_link_options(randjit_bench PRIVATE "LINKER:--export-dynamic-symbol=mkl_serv_*")
  # The peers' own loops are built as their users would build them.
  set_source_files_properties(native/loops.cpp PROPERTIES
                              COMPILE_OPTIONS "-O3;-march=native;-ffp-contract=fast")
endif()

add_executable(cuda_write_kernels cuda/write_kernels.cpp)
target_link_libraries(cuda_write_kernels PRIVATE randjit fmt::fmt CLI11::CLI11)
# CLI11 is slow to optimise, and runs once.
set_source_files_properties(native/main.cpp cuda/write_kernels.cpp PROPERTIES COMPILE_OPTIONS -O0)

if(RANDJIT_BUILD_TESTS)
  add_dependencies(gpu_check_programs randjit_bench)
  add_test(NAME cuda.instructions
           COMMAND env python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/cuda/instructions.py
                   --writer $<TARGET_FILE:cuda_write_kernels>)
  set_tests_properties(cuda.instructions PROPERTIES SKIP_RETURN_CODE 77)
endif()
