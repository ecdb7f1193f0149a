add_executable(brine-load load_main.cc simulated_minion.cc)
target_link_libraries(brine-load PRIVATE brine_minion)
target_include_directories(brine-load PRIVATE ${PROJECT_SOURCE_DIR})
