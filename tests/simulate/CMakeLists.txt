add_library(simulator STATIC plant.c population.c readings.c round.c simulator.c sums.c tracing.c)
target_link_libraries(simulator PUBLIC topotop-lib)

add_executable(topotop-simulate main.c)
target_link_libraries(topotop-simulate PRIVATE simulator)
