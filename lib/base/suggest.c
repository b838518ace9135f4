#include "lib/base/suggest.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

static unsigned edit_distance(const char *a, const char *b) {
    unsigned row[SUGGEST_NAME_SIZE + 1];
    size_t a_length = strnlen(a, SUGGEST_NAME_SIZE);
    size_t b_length = strnlen(b, SUGGEST_NAME_SIZE);

    for (size_t j = 0; j <= b_length; j++)
        row[j] = (unsigned)j;
    for (size_t i = 0; i < a_length; i++) {
        unsigned diagonal = row[0]++;
        for (size_t j = 0; j < b_length; j++) {
            unsigned replace = diagonal + (tolower((unsigned char)a[i]) != tolower((unsigned char)b[j]));
            diagonal = row[j + 1];
            row[j + 1] = MIN(replace, MIN(row[j], diagonal) + 1);
        }
    }
    return row[b_length];
}

void suggestions_offer(struct suggestions *suggestions, const char *valid_name) {
    if (strlen(valid_name) >= SUGGEST_NAME_SIZE)
        return;
    for (size_t i = 0; i < suggestions->count; i++)
        if (strcmp(suggestions->name[i], valid_name) == 0)
            return;

    unsigned distance = edit_distance(suggestions->typed, valid_name);
    /* People often type a part of a long name. */
    if (strlen(suggestions->typed) >= 3 && strcasestr(valid_name, suggestions->typed))
        distance = MIN(distance, 2U);

    size_t place = suggestions->count;
    if (place < SUGGEST_COUNT)
        suggestions->count++;
    for (; place > 0 && suggestions->distance[place - 1] > distance; place--) {
        if (place == SUGGEST_COUNT)
            continue;
        suggestions->distance[place] = suggestions->distance[place - 1];
        memcpy(suggestions->name[place], suggestions->name[place - 1], SUGGEST_NAME_SIZE);
    }
    if (place < SUGGEST_COUNT) {
        suggestions->distance[place] = distance;
        (void)snprintf(suggestions->name[place], SUGGEST_NAME_SIZE, "%s", valid_name);
    }
}

const char *suggestions_text(struct suggestions *suggestions) {
    char *end = suggestions->text;

    /* A name much further off than the best one is only noise. */
    for (size_t i = 0; i < suggestions->count && suggestions->distance[i] <= suggestions->distance[0] + 2;
         i++)
        end = stpcpy(stpcpy(end, i ? ", " : ""), suggestions->name[i]);
    return suggestions->count ? suggestions->text : "none";
}
