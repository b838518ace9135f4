/* The words of an expression. */
#pragma once

#include <stdbool.h>

#include "lib/base/log.h"

enum {
    TOKEN_SIZE = 256
};

enum token_kind {
    TOKEN_END,
    TOKEN_NUMBER,
    TOKEN_DURATION, /* its number is in seconds */
    TOKEN_NAME,
    TOKEN_QUOTED_NAME,
    TOKEN_SIGN, /* "and", "or" and "not" come as their signs */
};

struct token {
    enum token_kind kind;
    const char *start;
    char text[TOKEN_SIZE];
    double number;
};

/* Reads the token at `*rest` and moves on. -EINVAL with the cause. */
int token_next(const char **rest, struct token *ret, struct reason *why);
/* Whether an expression can hold `text` as a name without backticks. */
bool token_is_plain_name(const char *text);
