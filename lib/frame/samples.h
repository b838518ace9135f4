/* Samples of the code that threads run. A frame names a place by file and offset; a viewer finds the symbol.
 */
#pragma once

#include "lib/frame/epoch.h"
#include "lib/frame/frame.h"

/* The series of an epoch whose frames have sample rows. Its readings count the samples. */
#define SAMPLES_TAKEN "samples_taken"
#define SAMPLE_SETTING "'sample = yes' under [collect] in the service's configuration"

/* In place of a path, which starts with a slash. */
#define BINARY_UNKNOWN "(unknown)"
#define BINARY_ANONYMOUS "(anonymous)" /* code that no file holds, such as a JIT compiler's */
#define BINARY_VDSO "(vdso)"

#define OFFSET_UNKNOWN UINT64_MAX

/* The key of a sample row, with its strings. They are untrusted bytes, and none is NULL. */
struct address {
    const char *binary;
    const char *build_id;
    uint64_t modified_ns;
    uint64_t offset;
    bool in_kernel;
};

struct address sample_address(const struct frame *frame, const struct sample_row *row);
/* Adds the strings to the frame's names, so they must not be among them. */
int sample_set_address(struct frame *frame, struct sample_row *row, const struct address *address);

/* `clock` names the event that triggers them. */
int samples_declare(struct epoch *epoch, const char *clock, unsigned hz);
/* Why the epoch's frames have no sample rows, or NULL. */
const char *samples_why_missing(const struct epoch *epoch);

/* Once a frame has its work and its counts of samples: shares out the run time, and adds the reading. */
int samples_finish(struct frame *frame);
/* Leaves only the heaviest `rows` their offsets. Several then have one key, which a merge adds up. */
void samples_fold(struct frame *frame, size_t rows);
