/*
 * Writes a recording. It only appends, so a pipe will do, and every call has handed its records to the kernel
 * when it returns. After a failure every later call fails alike. Nothing is logged.
 */
#pragma once

#include "lib/store/recording.h"
#include "lib/store/stream.h"

struct recording_writer;

/* Writes the header, the metadata and the first epoch. Borrows `fd`, and none of the rest. */
int recording_writer_new(int fd, const struct metadata *metadata, const struct epoch *epoch,
                         struct recording_writer **ret);
/* Writes nothing. Accepts NULL. */
void recording_writer_free(struct recording_writer *writer);
DEFINE_CLEANUP(struct recording_writer *, recording_writer_free)

int recording_write_epoch(struct recording_writer *writer, const struct epoch *epoch);
/* Frames come in the order of time. They are stored with the last epoch's id and a sequence from 1. */
int recording_write_frame(struct recording_writer *writer, const struct frame *frame);
/* Records of further types, as stream_put_record() made them. Those that belong to a frame go before it. */
int recording_write_records(struct recording_writer *writer, const struct table *bytes);
/* Writes the totals and the summary. `entries`, PAIRS or NULL, is the metadata known only now. */
int recording_finish(struct recording_writer *writer, const struct table *entries);

/* Saves the time and memory that they take with every frame. */
void recording_writer_omit_totals(struct recording_writer *writer);
/* The PAIRS that become summary.users, to be added to. */
struct table *recording_writer_users(struct recording_writer *writer);
uint64_t recording_writer_size(const struct recording_writer *writer);
const struct extent *recording_writer_extent(const struct recording_writer *writer);
