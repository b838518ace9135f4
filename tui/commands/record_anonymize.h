/* Replaces names with numbered ones, such as command-3, alike in all parts of one recording. */
#pragma once

#include "lib/frame/rewrite.h"
#include "lib/store/recording.h"

struct anonymizer;

int anonymizer_new(struct anonymizer **ret);
void anonymizer_free(struct anonymizer *anonymizer); /* accepts NULL */

/* The new strings live as long as the anonymizer. */
int anonymize_owner(struct anonymizer *anonymizer, struct owner *owner);
int anonymize_address(struct anonymizer *anonymizer, struct address *address);
/* Keeps only what is known to hold no name, and the tags. */
int anonymize_metadata(struct metadata *metadata);
int anonymize_entries(struct table *entries);
int anonymize_epoch(const struct epoch *epoch, struct epoch **ret);
/* Adds the name of a uid that anonymize_owner() gave to the PAIRS. */
int anonymize_name_user(struct table *users, uint64_t uid);
