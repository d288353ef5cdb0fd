# What a wheel holds beside the Python files. The package's folder is the install prefix.

set_target_properties(randjit_cli PROPERTIES INSTALL_RPATH $ORIGIN/../lib)
install(TARGETS randjit_python DESTINATION .)
install(TARGETS randjit_cli DESTINATION bin)
if(TARGET randjit_llvm)
  install(TARGETS randjit_llvm DESTINATION lib)
endif()

set(RANDJIT_NOTICES "" CACHE PATH "A folder with the licences of all that the wheel contains")
if(RANDJIT_NOTICES)
  install(DIRECTORY ${RANDJIT_NOTICES}/ DESTINATION ${SKBUILD_METADATA_DIR}/licenses/bundled)
endif()
