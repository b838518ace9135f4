# The system tests build these against the installed header. Here they get the warnings and the linters.
add_library(plugins OBJECT clock_plugin.c ${PROJECT_SOURCE_DIR}/examples/load_plugin.c)
target_include_directories(plugins PRIVATE ${PROJECT_SOURCE_DIR}/lib/include)
