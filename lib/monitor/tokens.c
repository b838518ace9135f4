#include "lib/monitor/tokens.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "lib/base/cleanup.h"
#include "lib/base/time.h"

#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"

static bool is_among(char c, const char *set) {
    return c && strchr(set, c);
}

static int take_text(struct token *token, const char *text, size_t length, struct reason *why) {
    if (length >= sizeof(token->text))
        return reason_set(why, -EINVAL, "a word passes the limit of %d bytes", TOKEN_SIZE - 1);
    *(char *)mempcpy(token->text, text, length) = '\0';
    return 0;
}

static int read_number(const char **rest, struct token *token, struct reason *why) {
    char *end = NULL;
    uint64_t ns = 0;

    token->number = strtod(*rest, &end);
    size_t unit_length = strspn(end, LETTERS "µ");
    *rest = end + (unit_length ? strspn(end, LETTERS DIGITS "µ.") : 0);
    if (take_text(token, token->start, (size_t)(*rest - token->start), why) < 0)
        return -EINVAL;
    token->kind = unit_length ? TOKEN_DURATION : TOKEN_NUMBER;
    if (!isfinite(token->number))
        return reason_set(why, -EINVAL, "the number %s is too large", token->text);
    if (unit_length == 0)
        return 0;
    /* Nobody means five months by 5M. */
    if ((unit_length == 1 && *end == 'M') || duration_parse(token->text, &ns) < 0)
        return reason_set(why, -EINVAL,
                          "'%s' is neither a number, such as 2.5e6, nor a duration, such as 30s",
                          token->text);
    token->number = ns_to_seconds(ns);
    return 0;
}

static int read_name(const char **rest, struct token *token, struct reason *why) {
    static const char *const words[][2] = { { "and", "&&" }, { "or", "||" }, { "not", "!" } };

    do
        *rest += 1 + strspn(*rest + 1, LETTERS DIGITS ".");
    while (**rest == '-' && is_among((*rest)[1], LETTERS DIGITS));
    token->kind = TOKEN_NAME;
    int r = take_text(token, token->start, (size_t)(*rest - token->start), why);
    for (size_t i = 0; r >= 0 && i < ARRAY_SIZE(words); i++) {
        if (strcasecmp(token->text, words[i][0]) == 0) {
            token->kind = TOKEN_SIGN;
            return take_text(token, words[i][1], strlen(words[i][1]), why);
        }
    }
    return r;
}

static int read_quoted(const char **rest, struct token *token, struct reason *why) {
    const char *close = strchr(*rest + 1, '`');

    if (!close || close == *rest + 1)
        return reason_set(why, -EINVAL, "a backtick needs a name and a second backtick");
    token->kind = TOKEN_QUOTED_NAME;
    *rest = close + 1;
    return take_text(token, token->start + 1, (size_t)(close - token->start - 1), why);
}

static int read_sign(const char **rest, struct token *token, struct reason *why) {
    static const char *const signs[] = { "<=", ">=", "==", "!=", "&&", "||", "+", "-", "*", "/",
                                         "%",  "^",  "<",  ">",  "!",  "?",  ":", "(", ")", "," };

    for (size_t i = 0; i < ARRAY_SIZE(signs); i++) {
        if (strncmp(*rest, signs[i], strlen(signs[i])) == 0) {
            token->kind = TOKEN_SIGN;
            *rest += strlen(signs[i]);
            return take_text(token, signs[i], strlen(signs[i]), why);
        }
    }
    const char *hint = **rest == '='            ? "; comparing takes =="
                       : is_among(**rest, "#;") ? "; a comment takes a line of its own"
                                                : "";
    return reason_set(why, -EINVAL, "unexpected character at '%.24s'%s", *rest, hint);
}

int token_next(const char **rest, struct token *ret, struct reason *why) {
    *rest += strspn(*rest, " \t\r\n");
    ret->kind = TOKEN_END;
    ret->start = *rest;
    ret->text[0] = '\0';
    if (**rest == '\0')
        return 0;
    if (is_among((*rest)[**rest == '.'], DIGITS))
        return read_number(rest, ret, why);
    if (is_among(**rest, LETTERS))
        return read_name(rest, ret, why);
    return **rest == '`' ? read_quoted(rest, ret, why) : read_sign(rest, ret, why);
}

bool token_is_plain_name(const char *text) {
    struct token token;
    struct reason ignored;
    return token_next(&text, &token, &ignored) >= 0 && token.kind == TOKEN_NAME && *text == '\0';
}
