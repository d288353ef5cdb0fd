randjit_layer(backends NEEDS codegen)

find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
target_include_directories(randjit_backends SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
target_compile_definitions(randjit_backends PRIVATE XXH_INLINE_ALL)
target_link_libraries(randjit_backends PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
