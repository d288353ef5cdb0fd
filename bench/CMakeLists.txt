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
# CLI11 is slow to optimise, and what these time is on the GPU.
target_compile_options(cuda_write_kernels PRIVATE -O0)
target_compile_options(gpu_bench PRIVATE -O0)
if(RANDJIT_BUILD_TESTS)
  add_dependencies(gpu_check_programs gpu_bench)
  add_test(NAME cuda.instructions
           COMMAND env python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/cuda/instructions.py
                   --writer $<TARGET_FILE:cuda_write_kernels>)
  set_tests_properties(cuda.instructions PROPERTIES SKIP_RETURN_CODE 77)
endif()
