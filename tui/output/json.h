/* JSON, one object to a line. As with Jansson's own constructors, NULL means out of memory. */
#pragma once

#include <jansson.h>
#include <stdio.h>

/* A string from any bytes. */
json_t *json_text(const char *raw);
/* Like json_object_set_new(), for a name of any bytes. */
int json_put(json_t *object, const char *raw_name, json_t *value);
/* -ENOMEM is the only error: those of the stream are left for its flush. */
int json_print_line(const json_t *json, FILE *stream);
