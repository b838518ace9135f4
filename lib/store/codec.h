/* Epochs and frames as records of a stream. */
#pragma once

#include "lib/frame/epoch.h"
#include "lib/frame/frame.h"
#include "lib/store/stream.h"

/* Both append one record to `out`, an ARRAY_OF(char). */
int epoch_encode(const struct epoch *epoch, struct table *out);
int frame_encode(const struct frame *frame, struct table *out);
/* The same message as a record of another type. */
int frame_encode_as(const struct frame *frame, enum record_type type, struct table *out);

/* -EBADMSG unless every reference in the record is valid. */
int epoch_decode(const struct record *record, struct epoch **ret);
/* Replaces what `frame` holds, also on failure. */
int frame_decode(const struct record *record, const struct epoch *epoch, struct frame *frame);
