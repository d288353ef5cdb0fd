find_package(CLI11 2 REQUIRED)

# The GPU's benchmark times fills in the same way.
set(timing_sources ${CMAKE_CURRENT_SOURCE_DIR}/src/timing.cpp)
add_library(randjit_timing OBJECT ${timing_sources})
target_include_directories(randjit_timing INTERFACE src)
target_link_libraries(randjit_timing PUBLIC randjit fmt::fmt)

file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
list(REMOVE_ITEM sources ${timing_sources})
add_executable(randjit_cli ${sources})
set_target_properties(randjit_cli PROPERTIES OUTPUT_NAME randjit)
target_link_libraries(randjit_cli PRIVATE randjit_timing nlohmann_json::nlohmann_json CLI11::CLI11)
target_include_directories(randjit_cli SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
target_compile_definitions(randjit_cli PRIVATE XXH_INLINE_ALL)
randjit_reuse_headers(randjit_cli library_headers)
# CLI11 is slow to optimise, and runs once.
set_source_files_properties(src/main.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON
                            COMPILE_OPTIONS -O0 COMPILE_DEFINITIONS RANDJIT_VERSION="${PROJECT_VERSION}")
