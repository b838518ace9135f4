/* A nameless file, for a recording that the viewer makes only to replay it. Errors are logged here. */
#pragma once

int scratch_open(int *ret_fd);
/* Passes on 0 for the result of a write that went well. */
int scratch_check(int result);
