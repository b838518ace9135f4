/*
 * A fault of known size, planted on a process `victim` in /victim.service. Where it takes another, that is
 * `suspect` in /suspect.service. Both stay on CPUs at the end of the topology, which are otherwise nearly
 * idle.
 */
#pragma once

#include "lib/frame/epoch.h"
#include "tests/simulate/population.h"

/* Reads KIND or KIND=SIZE. */
int plant_parse(const char *text, struct plant *ret);

/* Adds the plant's tasks and series. -ENODEV when the machine lacks what the fault takes. */
int plant_prepare(const struct plant *plant, struct epoch *epoch, struct population *population);
/* Sets their appetite and speed for the interval that starts then. */
void plant_advance(const struct plant *plant, struct population *population, double elapsed_s);
/* Adds pages or stolen time to a frame that has its work. */
int plant_finish(const struct plant *plant, const struct population *population,
                 const struct topology *topology, struct frame *frame);
