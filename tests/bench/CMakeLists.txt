add_executable(switch-probe switch_probe.c)
target_link_libraries(switch-probe PRIVATE workload-support)
