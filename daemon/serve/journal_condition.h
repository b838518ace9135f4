/* Follows a log's condition for each row, and logs when it begins and ends. */
#pragma once

#include "daemon/serve/journal_plan.h"
#include "daemon/serve/journal_row.h"

/* The rows for which the condition holds, or did until lately. */
struct table episodes_empty(void);
int episodes_follow(struct table *episodes, const struct log_plan *plan, const struct log_period *period);
/* Ends those that have begun, since nobody watches them any more, and releases the table. */
void episodes_close(struct table *episodes, const char *log_name);
