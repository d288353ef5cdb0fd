add_library(digests OBJECT digests.cpp programs.cpp)
# The expression language's table of functions is not public.
target_include_directories(digests PRIVATE ${PROJECT_SOURCE_DIR}/distributions/expression)
target_link_libraries(digests PUBLIC test_support)

add_executable(digest_writer EXCLUDE_FROM_ALL add_digests.cpp)
target_link_libraries(digest_writer PRIVATE digests)
add_custom_target(add_digests digest_writer USES_TERMINAL)
