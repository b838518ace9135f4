/* What an ordinary user may know of an epoch and its frames. docs/access.md states the rules. */
#pragma once

#include "lib/frame/epoch.h"
#include "lib/frame/frame.h"

struct viewer {
    uint32_t uid;
    bool sees_all;
};

/* Both build their result from what is allowed, so a field that is added to the format starts out withheld.
 */
int epoch_redact(const struct epoch *epoch, uint32_t uid, struct epoch **ret);
/* Empties `into` first. */
int frame_redact(const struct frame *from, uint32_t uid, struct frame *into);
