cmake_minimum_required(VERSION 3.25)
project(randjit VERSION 0.2.0 LANGUAGES NONE
        DESCRIPTION "JIT-compiled random-number kernels with the same bits on every backend")

option(RANDJIT_WITH_LLVM "Build the CPU backend, which needs LLVM 19" ON)
option(RANDJIT_BUILD_PYTHON "Build the Python package, with the build requirements of pyproject.toml" OFF)
option(RANDJIT_BUILD_TESTS "Build the tests and examples" OFF)
option(RANDJIT_BUILD_BENCHMARKS "Build the benchmarks" OFF)
option(RANDJIT_PORTABLE "For scripts/build-wheel: take neither fmt nor the C++ runtime from the system" OFF)
set(RANDJIT_SANITIZE "" CACHE STRING "Build with Clang's sanitizer: address (with undefined) or thread")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
include(cmake/requirements.cmake)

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
# The disk cache tells builds apart by this.
add_link_options(LINKER:--build-id $<$<BOOL:${RANDJIT_PORTABLE}>:-static-libstdc++>)

include(GNUInstallDirs)
include(cmake/compile_time.cmake)
include(cmake/layer.cmake)
include(cmake/sanitize.cmake)

randjit_precompiled_headers(library_headers)
add_subdirectory(core)
add_subdirectory(codegen)
add_subdirectory(backends)
add_subdirectory(distributions)

# In a wheel the module and the command each hold the library, and share no C++ object.
if(SKBUILD)
  add_library(randjit STATIC)
else()
  add_library(randjit SHARED)
endif()
add_library(randjit::randjit ALIAS randjit)
randjit_absorb_layers(randjit core codegen backends schedule random expression foreign request)
target_link_libraries(randjit PRIVATE $<BUILD_INTERFACE:randjit_safe_statics>)

include(cmake/umbrella.cmake)

add_subdirectory(bindings)
add_subdirectory(cli)
if(SKBUILD)
  include(cmake/wheel.cmake)
else()
  include(cmake/install.cmake)
endif()

if(RANDJIT_BUILD_TESTS)
  enable_testing()
  add_subdirectory(examples)
  add_subdirectory(tests)
endif()

if(RANDJIT_BUILD_BENCHMARKS)
  add_subdirectory(bench)
endif()
