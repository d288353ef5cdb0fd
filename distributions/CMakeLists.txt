randjit_layer(schedule FOLDER schedule NEEDS core)
randjit_layer(random FOLDER random NEEDS schedule)
randjit_layer(expression FOLDER expression NEEDS random)
randjit_layer(foreign FOLDER foreign NEEDS random)
randjit_layer(request FOLDER request NEEDS expression foreign)
target_link_libraries(randjit_random PRIVATE nlohmann_json::nlohmann_json Threads::Threads)
target_link_libraries(randjit_request PRIVATE nlohmann_json::nlohmann_json)
target_include_directories(randjit_random SYSTEM PRIVATE ${BOOST_INCLUDE_DIR})
# Tables are built by plain loops, which -O2 leaves scalar.
set_source_files_properties(random/src/families/cholesky.cpp random/src/families/categorical.cpp
                            PROPERTIES COMPILE_OPTIONS -O3)
