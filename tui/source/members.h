/* The recordings of one job's ranks, open side by side. Every failure is logged here. */
#pragma once

#include "lib/frame/join.h"
#include "lib/store/recording_reader.h"
#include "tui/options.h"

#define ALL_HOSTS SIZE_MAX

enum {
    MEMBERS_MAX = 4096
};

struct member {
    struct replay_file *file;
    struct recording *recording;
    struct extent extent;
    struct share share;
    const struct frame *frame; /* the next one, or NULL at the end */
    bool is_quiet;             /* its damage has been told of */
};

/*
 * Fills an array of struct member with those of `files` that are from one host, each at its first frame.
 * ALL_HOSTS must come first: it checks that they are one job, and numbers the files' hosts.
 */
int members_open(struct table *members, const struct table *files, size_t host);
void members_release(struct table *members);

int member_advance(struct member *member);
