add_executable(brine-load channel_minion.cc load_main.cc salt_minion.cc simulated_minion.cc)
target_link_libraries(brine-load PRIVATE brine_minion)
target_include_directories(brine-load PRIVATE ${PROJECT_SOURCE_DIR})
