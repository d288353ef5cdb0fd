cmake_minimum_required(VERSION 3.25)
project(randjit VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "JIT-compiled random-number kernels with the same bits on every backend")

option(RANDJIT_WITH_LLVM "Build the CPU backend, which needs LLVM 19" ON)
option(RANDJIT_BUILD_PYTHON "Build the Python package, which needs nanobind and jaxlib" OFF)
option(RANDJIT_BUILD_TESTS "Build the tests and examples" OFF)
option(RANDJIT_BUILD_BENCHMARKS "Build the benchmarks" OFF)
set(RANDJIT_SANITIZE "" CACHE STRING "Build with Clang's sanitizer: address (with undefined) or thread")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
# Host arithmetic decides some bits too, so it must never be contracted.
add_compile_options(-Wall -Wextra -ffp-contract=off
                    $<$<CXX_COMPILER_ID:GNU>:-fno-semantic-interposition>)

include(GNUInstallDirs)
include(cmake/compile_time.cmake)
include(cmake/layer.cmake)
include(cmake/sanitize.cmake)

find_package(Threads REQUIRED)
find_package(fmt 9 REQUIRED)
find_package(nlohmann_json 3.10 REQUIRED)

randjit_precompiled_headers(library_headers)
add_subdirectory(core)
add_subdirectory(codegen)
add_subdirectory(backends)
add_subdirectory(distributions)

add_library(randjit SHARED)
add_library(randjit::randjit ALIAS randjit)
randjit_absorb_layers(randjit core codegen backends schedule random expression foreign request)
target_link_libraries(randjit PRIVATE $<BUILD_INTERFACE:randjit_safe_statics>)
# The disk cache tells builds apart by this.
target_link_options(randjit PRIVATE LINKER:--build-id)

include(cmake/umbrella.cmake)

add_subdirectory(bindings)
add_subdirectory(cli)
include(cmake/install.cmake)

if(RANDJIT_BUILD_TESTS)
  enable_testing()
  add_subdirectory(examples)
  add_subdirectory(tests)
endif()

if(RANDJIT_BUILD_BENCHMARKS)
  add_subdirectory(bench)
endif()
