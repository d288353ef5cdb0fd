# randjit/randjit.hpp includes every public header: each one of a layer that is not under detail/.
file(GLOB_RECURSE public_headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
     core/include/*.hpp backends/include/*.hpp distributions/*/include/*.hpp)
list(FILTER public_headers EXCLUDE REGEX /detail/)
list(TRANSFORM public_headers REPLACE "^[a-z/]+/include/" "")

list(JOIN public_headers "\"\n#include \"" includes)
set(umbrella ${PROJECT_BINARY_DIR}/include/randjit/randjit.hpp)
file(CONFIGURE OUTPUT ${umbrella} CONTENT "#pragma once\n\n#include \"${includes}\"\n")
target_include_directories(randjit INTERFACE $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include>)
