add_executable(switch-probe switch_probe.c)
target_link_libraries(switch-probe PRIVATE workload-support)

add_executable(sample-probe sample_probe.c)
target_link_libraries(sample-probe PRIVATE workload-support)

add_executable(monitor-cost monitor_cost.c)
target_link_libraries(monitor-cost PRIVATE topotop-lib)
target_link_options(monitor-cost PRIVATE -Wl,--wrap=malloc,--wrap=calloc,--wrap=reallocarray)

add_executable(history-week history_week.c)
target_link_libraries(history-week PRIVATE simulator)

add_executable(marker-probe marker_probe.c)
target_link_libraries(marker-probe PRIVATE workload-support)

add_executable(frame-cost frame_cost.c)
target_link_libraries(frame-cost PRIVATE simulator topotop-tui)
