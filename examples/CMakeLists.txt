# This folder also builds alone, against an installed randjit.
cmake_minimum_required(VERSION 3.25)
project(randjit_examples LANGUAGES C CXX)

if(PROJECT_IS_TOP_LEVEL)
  find_package(randjit 0.2 REQUIRED)
  enable_testing()
elseif(NOT RANDJIT_WITH_LLVM)
  set(RANDJIT_EXAMPLE_DEVICE reference)
endif()

# Each example checks its own result.
foreach(example reduction custom_kernel custom_family attention_dropout jax_weights)
  add_executable(${example} ${example}.cpp)
  target_link_libraries(${example} PRIVATE randjit::randjit)
  add_test(NAME example.${example} COMMAND ${example} ${RANDJIT_EXAMPLE_DEVICE})
endforeach()

add_executable(c_shards c_shards.c)
target_link_libraries(c_shards PRIVATE randjit::c)
add_test(NAME example.c_shards COMMAND c_shards ${RANDJIT_EXAMPLE_DEVICE})
