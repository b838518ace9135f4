add_library(simulator STATIC population.c readings.c round.c simulator.c tracing.c)
target_link_libraries(simulator PUBLIC topotop-lib)
