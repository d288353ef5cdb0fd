# The library LIBRARY exports the functions that HEADER declares and RECORD lists, under the symbol
# version that programs were linked against, and nothing else. Takes NM too.
execute_process(COMMAND ${NM} -D --defined-only ${LIBRARY} OUTPUT_VARIABLE table
                COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "[^ \n]+\n" exported "${table}")
list(TRANSFORM exported STRIP)
list(FILTER exported EXCLUDE REGEX "^RANDJIT_1")
list(SORT exported)

foreach(source ${HEADER} ${RECORD})
  file(READ ${source} text)
  string(REGEX MATCHALL "randjit_[a-z0-9_]+\\(" declared "${text}")
  list(TRANSFORM declared REPLACE "\\(" "@@RANDJIT_1")
  list(SORT declared)
  if(NOT declared OR NOT exported STREQUAL declared)
    message(FATAL_ERROR "exported: ${exported}\ndeclared in ${source}: ${declared}")
  endif()
endforeach()
