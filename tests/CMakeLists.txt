find_package(GTest REQUIRED)
include(GoogleTest)

# Tests spend their time in kernels, so their own code is built for a short compile.
add_compile_options($<IF:$<BOOL:${RANDJIT_SANITIZE}>,-O0,-Og>)
randjit_precompiled_headers(test_headers gtest/gtest.h nlohmann/json.hpp)
target_link_libraries(test_headers PRIVATE GTest::gtest)

file(GLOB_RECURSE support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support SHARED ${support_sources})
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_support PUBLIC randjit fmt::fmt nlohmann_json::nlohmann_json)
target_compile_options(test_support PRIVATE $<TARGET_PROPERTY:GTest::gtest,INTERFACE_COMPILE_OPTIONS>)
randjit_reuse_headers(test_support test_headers)
set_source_files_properties(support/paths.cpp PROPERTIES COMPILE_DEFINITIONS
  "RANDJIT_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\";RANDJIT_BINARY_DIR=\"${PROJECT_BINARY_DIR}\"")
set_source_files_properties(support/cuda/host_build.cpp PROPERTIES COMPILE_DEFINITIONS
  "RANDJIT_CXX_COMPILER=\"${CMAKE_CXX_COMPILER}\"")

# ctest reads this before it starts any test. None may touch the user's kernel cache, and all find
# the built command and the Python that scripts/test set up.
file(CONFIGURE OUTPUT environment.cmake @ONLY CONTENT [[
set(ENV{RANDJIT_CACHE_DIR} "@PROJECT_BINARY_DIR@/test-cache")
set(ENV{PATH} "@PROJECT_BINARY_DIR@/bin:@PROJECT_BINARY_DIR@/venv/bin:$ENV{PATH}")
# Or small fills would test the interpreter, and not the compiled code.
set(ENV{RANDJIT_WAIT_FOR_COMPILER} 1)
# pip compiles nothing, so the few modules that the tests import are compiled once, on first use.
set(ENV{PYTHONPYCACHEPREFIX} "@PROJECT_BINARY_DIR@/pycache")
unset(ENV{PYTHONDONTWRITEBYTECODE})
set(ENV{RANDJIT_SANITIZE} "@RANDJIT_SANITIZE@")
]])
set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES
             ${CMAKE_CURRENT_BINARY_DIR}/environment.cmake)
# support/private_cache.cpp must be loaded even by a program that calls nothing in the library.
target_link_options(test_support INTERFACE LINKER:--no-as-needed)

# What scripts/gpu-check packs.
add_custom_target(gpu_check_programs)

# One program, <folder>_test, from all the sources in a folder. Further arguments are libraries.
function(randjit_test folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(${folder}_test ${sources})
  target_link_libraries(${folder}_test PRIVATE test_support GTest::gtest_main ${ARGN})
  add_dependencies(gpu_check_programs ${folder}_test)
  randjit_reuse_headers(${folder}_test test_headers)
  gtest_discover_tests(${folder}_test DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES)
endfunction()

# One test for each test_*.py in a folder.
function(randjit_pytest folder)
  file(GLOB files CONFIGURE_DEPENDS ${folder}/test_*.py)
  foreach(file IN LISTS files)
    cmake_path(GET file STEM name)
    add_test(NAME ${folder}.${name} COMMAND env python3 -B -m pytest -q -p no:cacheprovider ${file})
  endforeach()
endfunction()

add_test(NAME install.find_package
         COMMAND ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR} -DBUILD=${PROJECT_BINARY_DIR}
                 -DCOMPILER=${CMAKE_CXX_COMPILER} -DDEVICE=$<IF:$<BOOL:${RANDJIT_WITH_LLVM}>,cpu,reference>
                 -P ${CMAKE_CURRENT_SOURCE_DIR}/install/check.cmake)
add_library(stand_in_libcuda MODULE cli/libcuda.cpp)
target_link_libraries(stand_in_libcuda PRIVATE test_support)
set_target_properties(stand_in_libcuda PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/stand-in)
add_dependencies(gpu_check_programs stand_in_libcuda)
randjit_pytest(gpu_check)
if(RANDJIT_WITH_LLVM)
  randjit_pytest(cli)
  randjit_pytest(streams)
endif()

randjit_test(core)
randjit_test(backends)
if(RANDJIT_WITH_LLVM)
  randjit_test(stress)
  target_compile_definitions(stress_test PRIVATE RANDJIT_SANITIZE="${RANDJIT_SANITIZE}")
  add_subdirectory(aarch64)
  find_package(OpenCL REQUIRED)
  randjit_test(pocl OpenCL::OpenCL)
endif()

randjit_test(cuda)
find_path(CUDA_HEADER_DIR cuda.h PATHS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES include)
if(CUDA_HEADER_DIR)
  target_include_directories(cuda_test SYSTEM PRIVATE ${CUDA_HEADER_DIR})
endif()

find_library(MPFR_LIBRARY mpfr REQUIRED)
randjit_test(math ${MPFR_LIBRARY})
# This takes minutes to run, so it is built and run by hand.
add_executable(math_exhaustive EXCLUDE_FROM_ALL slow/math_exhaustive.cpp math/catalogue.cpp)
target_compile_options(math_exhaustive PRIVATE -O2)
target_link_libraries(math_exhaustive PRIVATE test_support ${MPFR_LIBRARY})
add_executable(through_cdf slow/through_cdf.cpp)
target_compile_options(through_cdf PRIVATE -O2)
randjit_test(distributions)
randjit_test(streams)
randjit_test(continuous)
randjit_test(discrete)

randjit_test(c randjit::c)
add_test(NAME c.exports
         COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DLIBRARY=$<TARGET_FILE:randjit_c>
                 -DHEADER=${PROJECT_SOURCE_DIR}/bindings/c/include/randjit/c/randjit.h
                 -DRECORD=${CMAKE_CURRENT_SOURCE_DIR}/c/abi_1.c
                 -P ${CMAKE_CURRENT_SOURCE_DIR}/c/exports.cmake)
add_test(NAME c.abi
         COMMAND ${CMAKE_C_COMPILER} -std=c11 -fsyntax-only -Werror -idirafter ${DLPACK_INCLUDE_DIR}
                 -I${PROJECT_SOURCE_DIR}/bindings/c/include ${CMAKE_CURRENT_SOURCE_DIR}/c/abi_1.c)

if(RANDJIT_BUILD_PYTHON)
  add_subdirectory(python)
endif()
randjit_test(expression ${CMAKE_DL_LIBS})
add_subdirectory(fuzz)
add_subdirectory(digests)
randjit_test(freeze digests)
