add_library(randjit_c SHARED src/api.cpp src/reduce.cpp src/status.cpp)
add_library(randjit::c ALIAS randjit_c)
target_include_directories(randjit_c PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(randjit_c PRIVATE $<BUILD_INTERFACE:randjit_bindings_common>)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(randjit_c PRIVATE LINKER:--version-script=${exports},-z,defs)
set_target_properties(randjit_c PROPERTIES EXPORT_NAME c SOVERSION 1 INSTALL_RPATH $ORIGIN
                                           LINK_DEPENDS ${exports})

install(TARGETS randjit_c EXPORT randjit INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/ TYPE INCLUDE)
