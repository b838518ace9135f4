/* Serves one page, /metrics, from the event loop. No client can make it block. */
#pragma once

#include <netinet/in.h>
#include <systemd/sd-event.h>

#include "lib/base/cleanup.h"
#include "lib/base/log.h"

union http_address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

/* "127.0.0.1:9477", "[::1]:9477" or "localhost:9477". No name is looked up. Port 0 takes a free one. */
int http_address_parse(const char *text, union http_address *ret, struct reason *why);
bool http_address_equal(const union http_address *a, const union http_address *b);

struct http;

int http_new(const union http_address *address, sd_event *loop, void (*write_page)(FILE *out, void *context),
             void *context, struct http **ret, struct reason *why);
void http_free(struct http *http); /* accepts NULL */

/* Until this is called, all requests get the page that the first one got. */
void http_page_changed(struct http *http);
/* How many connections a limit has ended since the last call. */
uint64_t http_take_dropped(struct http *http);
