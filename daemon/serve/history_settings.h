/* The [history] section. */
#pragma once

#include "lib/config/config.h"
#include "lib/history/shelf.h"

struct history_settings {
    bool enabled;
    struct history_limits limits;
};

/* -EINVAL with "FILE:LINE: cause". */
int history_settings_read(const struct config *config, struct history_settings *ret, struct reason *why);
