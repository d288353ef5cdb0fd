# The asan and tsan presets. scripts/sanitize builds and runs them.
if(NOT RANDJIT_SANITIZE)
  return()
endif()

set(checks -fsanitize=${RANDJIT_SANITIZE})
if(RANDJIT_SANITIZE STREQUAL address)
  # The check of function types reads the bytes before a kernel, which may be on no page.
  list(APPEND checks -fsanitize=undefined -fno-sanitize=function -fno-sanitize-recover=all)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
endif()
add_compile_options(${checks} -O1 -gline-tables-only -fno-omit-frame-pointer)

# A shared runtime lets the libraries link with nothing undefined, and Python preload it.
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=lib/linux OUTPUT_VARIABLE runtimes
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
add_link_options(${checks} -shared-libsan LINKER:-rpath,${runtimes})

# LLVM's own code is not instrumented, and its inline functions must agree with it.
cmake_language(DEFER CALL target_compile_options randjit_llvm PRIVATE -fno-sanitize=all)
