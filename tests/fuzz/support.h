/* What the fuzz targets share. docs/testing.md says how to run them. */
#pragma once

#include "lib/analysis/rules.h"
#include "lib/store/codec.h"
#include "tests/simulate/simulator.h"

enum {
    FUZZ_FRAMES = 3
};

/* In the input of the targets for streams, each record's payload follows one of these. */
struct chunk {
    uint16_t type;
    uint16_t size;
    uint32_t time_ms;
};

/* It comes before the chunks. Checksums would stop every mutation, so damage is done after they are made. */
struct damage_plan {
    uint16_t offset;
    uint8_t flipped_bits;
    uint8_t bytes_cut;
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

void require(bool condition, const char *what);

/* A small simulated machine in trouble. All of these are kept until the program ends. */
struct simulation fuzz_simulation(void);
const struct epoch *fuzz_epoch(void);
const struct frame *fuzz_frame(size_t position);
const struct rules *fuzz_shipped_rules(void);

/* Takes a frame through all that the viewer and the daemon do with one. */
void fuzz_use_frame(const struct epoch *epoch, const struct frame *frame);
/* Searches the frames for findings and phases, and evaluates the monitors that were not shipped. */
void fuzz_use_config(const struct config *config);
/* A descriptor, at its start, of the stream that the input describes. */
int fuzz_open_stream(const uint8_t *data, size_t size);
