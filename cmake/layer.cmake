# A layer is an object library made of its folder's src/. It sees only the headers of the layers
# that it links, which is what keeps the dependencies one way.
function(randjit_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "NEEDS;EXCLUDE")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
  foreach(pattern IN LISTS arg_EXCLUDE)
    list(FILTER sources EXCLUDE REGEX "/src/${pattern}")
  endforeach()
  add_library(randjit_${name} OBJECT ${sources})
  target_include_directories(randjit_${name} PUBLIC include)
  list(TRANSFORM arg_NEEDS PREPEND randjit_)
  target_link_libraries(randjit_${name} PUBLIC ${arg_NEEDS} PRIVATE fmt::fmt)
  randjit_reuse_headers(randjit_${name} library_headers)
endfunction()

# Links layers into a library and passes their headers on to its users.
function(randjit_absorb_layers target)
  foreach(layer IN LISTS ARGN)
    target_link_libraries(${target} PRIVATE $<BUILD_INTERFACE:randjit_${layer}>)
    target_include_directories(${target}
                               INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/${layer}/include>)
  endforeach()
  target_compile_features(${target} PUBLIC cxx_std_20)
endfunction()
