function(python_package_folder variable name)
  execute_process(COMMAND ${Python_EXECUTABLE} -c
                          "import importlib.util as u; print(u.find_spec('${name}').origin)"
                  OUTPUT_VARIABLE origin OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  if(NOT origin)
    message(FATAL_ERROR "${Python_EXECUTABLE} lacks ${name}. Install the build requirements that "
                        "pyproject.toml lists, or let `pip install .` do so.")
  endif()
  cmake_path(GET origin PARENT_PATH folder)
  set(${variable} ${folder} PARENT_SCOPE)
endfunction()

python_package_folder(nanobind_ROOT nanobind)
python_package_folder(jaxlib jaxlib)
python_package_folder(tvm_ffi tvm_ffi)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
# The stable ABI takes effect only in a wheel, and from Python 3.12 on.
nanobind_add_module(randjit_python STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS ${sources})
target_link_libraries(randjit_python PRIVATE randjit_bindings_common)
randjit_reuse_headers(randjit_python library_headers)
target_include_directories(randjit_python SYSTEM PRIVATE ${jaxlib}/include ${tvm_ffi}/include)
target_compile_definitions(randjit_python PRIVATE RANDJIT_VERSION="${PROJECT_VERSION}"
  RANDJIT_HOST_DEVICE="$<IF:$<BOOL:${RANDJIT_WITH_LLVM}>,cpu,reference>")
target_link_options(randjit_python PRIVATE
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

# Where a wheel and the pack of scripts/gpu-check have their libraries.
set_target_properties(randjit_python PROPERTIES INSTALL_RPATH $ORIGIN/lib)

# The build folder holds an importable package: PYTHONPATH=build/python.
set(package ${PROJECT_BINARY_DIR}/python/randjit)
set_target_properties(randjit_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})
file(MAKE_DIRECTORY ${package})
file(GLOB modules CONFIGURE_DEPENDS randjit/*.py randjit/*.pyi randjit/py.typed)
foreach(path IN LISTS modules)
  cmake_path(GET path FILENAME name)
  file(CREATE_LINK ${path} ${package}/${name} SYMBOLIC)
endforeach()
file(CREATE_LINK ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${package}/bin SYMBOLIC)
