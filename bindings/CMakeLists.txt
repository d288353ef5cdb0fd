find_path(DLPACK_INCLUDE_DIR dlpack/dlpack.h REQUIRED)

add_library(randjit_bindings_common INTERFACE)
target_include_directories(randjit_bindings_common INTERFACE .)
target_include_directories(randjit_bindings_common SYSTEM INTERFACE ${DLPACK_INCLUDE_DIR})
target_link_libraries(randjit_bindings_common INTERFACE randjit randjit_safe_statics fmt::fmt)

add_subdirectory(c)
if(RANDJIT_BUILD_PYTHON)
  add_subdirectory(python)
endif()
