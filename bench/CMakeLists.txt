find_package(benchmark REQUIRED)

file(GLOB cpu_sources CONFIGURE_DEPENDS cpu/*.cpp)
add_executable(cpu_bench ${cpu_sources})
target_link_libraries(cpu_bench PRIVATE randjit fmt::fmt benchmark::benchmark)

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
