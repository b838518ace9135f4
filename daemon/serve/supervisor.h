/* What the service manager is told. Without one, all of this does nothing. */
#pragma once

#include <systemd/sd-event.h>

#include "daemon/serve/pace.h"
#include "lib/frame/epoch.h"

/* `trouble` is why the last reload failed, or NULL. */
void supervisor_ready(const struct epoch *epoch, const char *trouble);
void supervisor_reloading(void);
void supervisor_stopping(void);

/* Feeds the watchdog, if there is one, for as long as `pace` shows that frames come on time. */
int supervisor_watch(sd_event *loop, struct pace *pace);
