# LLVM is linked statically and hidden. With its symbols visible, a process that holds another
# LLVM, as those of JAX and Numba do, would abort.
add_library(randjit_llvm SHARED compile.cpp load.cpp processor.cpp)
target_include_directories(randjit_llvm SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
target_include_directories(randjit_llvm INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>)
target_compile_definitions(randjit_llvm PRIVATE RANDJIT_VERSION="${PROJECT_VERSION}")
# The time is spent inside LLVM, so these files are built for a short compile.
target_compile_options(randjit_llvm PRIVATE -O1)
target_link_libraries(randjit_llvm PRIVATE LLVMAsmParser LLVMOrcJIT LLVMX86CodeGen
                                           LLVMAArch64CodeGen randjit_keep_statics)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(randjit_llvm PRIVATE
                    LINKER:--version-script=${exports},--gc-sections,--as-needed,--strip-all,-z,defs)
set_target_properties(randjit_llvm PROPERTIES LINK_DEPENDS ${exports})
