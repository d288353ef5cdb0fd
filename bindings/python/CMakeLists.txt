find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)

function(python_says variable code)
  execute_process(COMMAND ${Python_EXECUTABLE} -c ${code} OUTPUT_VARIABLE answer
                  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  set(${variable} ${answer} PARENT_SCOPE)
endfunction()

python_says(nanobind_ROOT "print(__import__('nanobind').cmake_dir())")
find_package(nanobind CONFIG REQUIRED)
python_says(jaxlib "print(__import__('importlib.util').util.find_spec('jaxlib').origin)")
cmake_path(REPLACE_FILENAME jaxlib include OUTPUT_VARIABLE xla_headers)

file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
nanobind_add_module(randjit_python NOMINSIZE NB_SUPPRESS_WARNINGS ${sources})
target_link_libraries(randjit_python PRIVATE randjit_bindings_common)
randjit_reuse_headers(randjit_python library_headers)
target_include_directories(randjit_python SYSTEM PRIVATE ${xla_headers})
target_compile_definitions(randjit_python PRIVATE RANDJIT_VERSION="${PROJECT_VERSION}"
  RANDJIT_HOST_DEVICE="$<IF:$<BOOL:${RANDJIT_WITH_LLVM}>,cpu,reference>")

# The build folder holds an importable package: PYTHONPATH=build/python.
set(package ${PROJECT_BINARY_DIR}/python/randjit)
set_target_properties(randjit_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package}
                                                INSTALL_RPATH $ORIGIN/${CMAKE_INSTALL_LIBDIR})
file(MAKE_DIRECTORY ${package})
file(GLOB modules CONFIGURE_DEPENDS randjit/*.py randjit/*.pyi randjit/py.typed)
foreach(path IN LISTS modules)
  cmake_path(GET path FILENAME name)
  file(CREATE_LINK ${path} ${package}/${name} SYMBOLIC)
endforeach()
file(CREATE_LINK ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${package}/bin SYMBOLIC)

# In a wheel the package's folder is the install prefix, and carries the libraries that a machine
# without a compiler would lack.
if(SKBUILD)
  install(TARGETS randjit_python DESTINATION .)
  install(TARGETS randjit RUNTIME_DEPENDENCIES PRE_INCLUDE_REGEXES "^lib(fmt|pthreadpool)"
                                               PRE_EXCLUDE_REGEXES .* LIBRARY)
endif()
