find_package(benchmark REQUIRED)

file(GLOB cpu_sources CONFIGURE_DEPENDS cpu/*.cpp)
add_executable(cpu_bench ${cpu_sources})
target_link_libraries(cpu_bench PRIVATE randjit fmt::fmt benchmark::benchmark)

add_executable(streams_bench streams/main.cpp cpu/race.cpp)
target_link_libraries(streams_bench PRIVATE randjit fmt::fmt benchmark::benchmark)

# MKL is optional. MKLROOT is a prefix that holds it, such as a venv with mkl-devel.
find_path(MKL_INCLUDE_DIR mkl_vsl.h HINTS ENV MKLROOT PATH_SUFFIXES include)
find_library(MKL_LIBRARY NAMES mkl_rt libmkl_rt.so.3 libmkl_rt.so.2 HINTS ENV MKLROOT PATH_SUFFIXES lib)
if(MKL_INCLUDE_DIR AND MKL_LIBRARY)
  target_include_directories(cpu_bench SYSTEM PRIVATE ${MKL_INCLUDE_DIR})
  target_link_libraries(cpu_bench PRIVATE ${MKL_LIBRARY})
  target_compile_definitions(cpu_bench PRIVATE RANDJIT_BENCH_MKL)
  # MKL must see the benchmark's own answer to its processor check.
  set_target_properties(cpu_bench PROPERTIES ENABLE_EXPORTS ON)
endif()

# What bench/compare loads. The peers' own loops are built as their users would build them.
if(RANDJIT_WITH_LLVM)
  find_path(RANDOM123_INCLUDE_DIR Random123/philox.h REQUIRED)
  file(GLOB native_sources CONFIGURE_DEPENDS compare/native/*.cpp)
  add_library(compare_native MODULE ${native_sources})
  target_include_directories(compare_native SYSTEM PRIVATE ${RANDOM123_INCLUDE_DIR}
                                                           ${PTHREADPOOL_INCLUDE_DIR})
  target_link_libraries(compare_native PRIVATE randjit ${PTHREADPOOL_LIBRARY})
  set_source_files_properties(compare/native/loops.cpp PROPERTIES
                              COMPILE_OPTIONS "-O3;-march=native;-ffp-contract=fast")
endif()

find_package(CLI11 REQUIRED)
add_executable(cuda_write_kernels cuda/write_kernels.cpp)
target_link_libraries(cuda_write_kernels PRIVATE randjit fmt::fmt CLI11::CLI11)
add_executable(gpu_bench cuda/gpu_bench.cpp cuda/curand.cpp)
target_link_libraries(gpu_bench PRIVATE randjit_timing nlohmann_json::nlohmann_json CLI11::CLI11
                      ${CMAKE_DL_LIBS})
if(RANDJIT_BUILD_TESTS)
  add_dependencies(gpu_check_programs gpu_bench)
  add_test(NAME cuda.instructions
           COMMAND env python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/cuda/instructions.py
                   --writer $<TARGET_FILE:cuda_write_kernels>)
  set_tests_properties(cuda.instructions PROPERTIES SKIP_RETURN_CODE 77)
endif()
