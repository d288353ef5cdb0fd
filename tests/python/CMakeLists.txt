# One test for each file, since each framework takes seconds to import.
file(GLOB modules CONFIGURE_DEPENDS test_*.py)
foreach(path IN LISTS modules)
  cmake_path(GET path STEM name)
  string(REPLACE test_ python. name ${name})
  add_test(NAME ${name} COMMAND ${Python_EXECUTABLE} -m pytest -q -rs -p no:cacheprovider
                                --basetemp ${CMAKE_CURRENT_BINARY_DIR}/${name} ${path})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python)
endforeach()
set_property(TEST python.cuda python.xla_cuda APPEND PROPERTY ENVIRONMENT
             LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/stand-in)
