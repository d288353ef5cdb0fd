randjit_layer(distributions NEEDS core)
target_link_libraries(randjit_distributions PRIVATE nlohmann_json::nlohmann_json Threads::Threads)
