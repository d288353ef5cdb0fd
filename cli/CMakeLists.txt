file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
add_executable(randjit_cli ${sources})
set_target_properties(randjit_cli PROPERTIES OUTPUT_NAME randjit)
target_link_libraries(randjit_cli PRIVATE randjit randjit_fmt nlohmann_json::nlohmann_json CLI11::CLI11)
target_include_directories(randjit_cli SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
target_compile_definitions(randjit_cli PRIVATE XXH_INLINE_ALL)
randjit_reuse_headers(randjit_cli library_headers)
# CLI11 is slow to optimise, and runs once.
set_source_files_properties(src/main.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON
                            COMPILE_OPTIONS -O0 COMPILE_DEFINITIONS RANDJIT_VERSION="${PROJECT_VERSION}")
