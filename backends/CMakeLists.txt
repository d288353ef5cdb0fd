if(RANDJIT_WITH_LLVM)
  randjit_layer(backends NEEDS codegen EXCLUDE cpu/absent)
  add_subdirectory(llvm)
  target_include_directories(randjit_backends SYSTEM PRIVATE ${BOOST_INCLUDE_DIR})
  target_link_libraries(randjit_backends PRIVATE randjit_llvm)
  # The host may hold another release of Boost.Asio, whose symbols must not meet these.
  set_source_files_properties(src/cpu/pool.cpp PROPERTIES COMPILE_OPTIONS -fvisibility=hidden
                              COMPILE_DEFINITIONS BOOST_ASIO_DISABLE_VISIBILITY)
else()
  randjit_layer(backends NEEDS codegen EXCLUDE "cpu/(compiler|deferred|device|kernel|pool)")
endif()

target_include_directories(randjit_backends SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
target_compile_definitions(randjit_backends PRIVATE XXH_INLINE_ALL)
target_link_libraries(randjit_backends PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
