# What keeps builds short. None of it changes the code that comes out.

# With paths relative to the checkout, one checkout's objects serve another.
find_program(RANDJIT_CCACHE ccache)
if(RANDJIT_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER
      ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}
      CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime ${RANDJIT_CCACHE})
  add_compile_options("$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")
endif()

# A change inside the library does not link its users again.
set(CMAKE_LINK_DEPENDS_NO_SHARED ON)

# Reading these is half of a small file's compile.
set(common_headers algorithm atomic cmath functional map memory memory_resource mutex optional span
                   string unordered_map variant vector fmt/format.h)

# A target that only precompiles the common headers and any further ones, for others to reuse.
function(randjit_precompiled_headers name)
  set(headers ${common_headers} ${ARGN})
  list(TRANSFORM headers REPLACE .+ <\\0>)
  file(CONFIGURE OUTPUT ${name}.cpp CONTENT "")
  add_library(${name} OBJECT ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  target_link_libraries(${name} PRIVATE randjit_fmt)
  target_precompile_headers(${name} PRIVATE ${headers})
endfunction()

function(randjit_reuse_headers target from)
  target_precompile_headers(${target} REUSE_FROM ${from})
  # A program is otherwise built with -fPIE, which would not match.
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE OFF)
  target_compile_options(${target} PRIVATE -fPIC)
endfunction()
