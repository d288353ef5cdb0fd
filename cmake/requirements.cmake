# Finds all that the library needs, so that one error names whatever is missing and how to get it.

set(missing "")

function(randjit_stop_if_missing)
  if(NOT missing)
    return()
  endif()
  file(STRINGS ${PROJECT_SOURCE_DIR}/scripts/packages packages REGEX "^run ")
  list(TRANSFORM packages REPLACE "^run +" "")
  if(RANDJIT_BUILD_PYTHON)
    list(APPEND packages python3-dev)
  endif()
  list(JOIN packages " " packages)
  list(JOIN missing ", " names)
  # CMake does not wrap an indented line.
  message(FATAL_ERROR "randjit needs ${names}. On Debian 12 or Ubuntu 24.04, run:\n"
                      "  sudo apt-get update && sudo apt-get install ${packages}\n"
                      "On another system, install its packages of those.")
endfunction()

macro(randjit_need found name)
  if(NOT ${found})
    list(APPEND missing "${name}")
  endif()
endmacro()

include(CheckLanguage)
check_language(CXX)
randjit_need(CMAKE_CXX_COMPILER "a C++20 compiler")
if(missing)
  # Or the next attempt would not look again.
  unset(CMAKE_CXX_COMPILER CACHE)
endif()
randjit_stop_if_missing()
enable_language(C CXX)

find_package(Threads REQUIRED)
find_package(fmt 9 QUIET)
randjit_need(fmt_FOUND "fmt 9 or later")
find_package(nlohmann_json 3.10 QUIET)
randjit_need(nlohmann_json_FOUND "nlohmann's JSON 3.10 or later")
find_package(CLI11 2 QUIET)
randjit_need(CLI11_FOUND "CLI11 2")
find_path(XXHASH_INCLUDE_DIR xxhash.h)
randjit_need(XXHASH_INCLUDE_DIR xxHash)
find_path(DLPACK_INCLUDE_DIR dlpack/dlpack.h)
randjit_need(DLPACK_INCLUDE_DIR DLPack)
find_path(BOOST_INCLUDE_DIR boost/random/detail/sobol_table.hpp)
randjit_need(BOOST_INCLUDE_DIR "Boost's headers")

if(RANDJIT_WITH_LLVM)
  find_package(LLVM 19.1 QUIET CONFIG PATHS /usr/lib/llvm-19)
  randjit_need(LLVM_FOUND "LLVM 19.1")
  if(LLVM_ENABLE_ZLIB)
    randjit_need(ZLIB_FOUND zlib)
  endif()
  if(LLVM_ENABLE_ZSTD)
    randjit_need(zstd_FOUND zstd)
  endif()
endif()

if(RANDJIT_BUILD_PYTHON)
  find_package(Python 3.11 QUIET COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
  randjit_need(Python_FOUND "Python 3.11 or later with its headers")
endif()
randjit_stop_if_missing()

add_library(randjit_fmt INTERFACE)
target_link_libraries(randjit_fmt INTERFACE
                      $<IF:$<BOOL:${RANDJIT_PORTABLE}>,fmt::fmt-header-only,fmt::fmt>)
