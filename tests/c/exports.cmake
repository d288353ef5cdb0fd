# The library LIBRARY exports the functions that HEADER declares, and nothing else. Takes NM too.
execute_process(COMMAND ${NM} -D --defined-only ${LIBRARY} OUTPUT_VARIABLE table
                COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "[^ \n]+\n" exported "${table}")
list(TRANSFORM exported REPLACE "(@.*)?\n" "")
list(REMOVE_ITEM exported RANDJIT_1)

file(READ ${HEADER} header)
string(REGEX MATCHALL "randjit_[a-z_]+\\(" declared "${header}")
list(TRANSFORM declared REPLACE "\\(" "")

list(SORT exported)
list(SORT declared)
if(NOT declared OR NOT exported STREQUAL declared)
  message(FATAL_ERROR "exported: ${exported}\ndeclared: ${declared}")
endif()
