randjit_layer(core)

# For shared libraries; the sources in link/ say why. Such a library also outlives a dlclose, since
# its threads and its objects do.
add_library(randjit_keep_statics INTERFACE)
target_sources(randjit_keep_statics INTERFACE link/keep_statics.cpp)
target_link_options(randjit_keep_statics INTERFACE LINKER:--wrap=__cxa_atexit,-z,nodelete)

add_library(randjit_safe_statics INTERFACE)
target_sources(randjit_safe_statics INTERFACE link/guard_statics.cpp)
target_link_libraries(randjit_safe_statics INTERFACE randjit_keep_statics)
target_link_options(randjit_safe_statics INTERFACE
  LINKER:--wrap=__cxa_guard_acquire,--wrap=__cxa_guard_release,--wrap=__cxa_guard_abort)
