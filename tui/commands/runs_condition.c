#include "tui/commands/runs_condition.h"

#include <errno.h>
#include <fnmatch.h>
#include <math.h>
#include <string.h>

#include "lib/base/cleanup.h"
#include "lib/base/text.h"

#define UNEQUAL (ORDER_LESS | ORDER_GREATER)

/* Longest first. */
static const struct operator_spelling {
    const char *text;
    unsigned accepted;
} operators[] = {
    { "<=", ORDER_LESS | ORDER_EQUAL },
    { ">=", ORDER_GREATER | ORDER_EQUAL },
    { "!=", UNEQUAL },
    { "==", ORDER_EQUAL },
    { "=", ORDER_EQUAL },
    { "<", ORDER_LESS },
    { ">", ORDER_GREATER },
};

int condition_parse(const char *text, struct condition *ret, struct reason *why) {
    *ret = (struct condition){ .text = strdup(text) };
    if (!ret->text)
        return reason_set(why, -ENOMEM, "out of memory");

    char *sign = ret->text + strcspn(ret->text, "=!<>");
    for (size_t i = 0; i < ARRAY_SIZE(operators) && !ret->value; i++) {
        if (!text_starts_with(sign, operators[i].text))
            continue;
        ret->value = text_trim(sign + strlen(operators[i].text));
        ret->accepted = operators[i].accepted;
        *sign = '\0';
    }
    bool is_ordering = ret->value && ret->accepted != ORDER_EQUAL && ret->accepted != UNEQUAL;
    ret->key = text_trim(ret->text);
    if (!*ret->key || *sign || (ret->value && strspn(ret->value, "=<>") > 0) || (is_ordering && !*ret->value))
        return reason_set(why, -EINVAL,
                          "'%s' is not a condition such as KEY=VALUE; there are = != < <= > >=", text);
    return 0;
}

bool text_is_number(const char *text, double *ret) {
    char *end = NULL;

    *ret = strtod(text, &end);
    return end != text && end[strspn(end, " \t\r\n")] == '\0' && isfinite(*ret) && !strpbrk(text, "xX");
}

int text_order(const char *a, const char *b) {
    double first = 0;
    double second = 0;
    bool a_is_number = text_is_number(a, &first);
    bool b_is_number = text_is_number(b, &second);

    if (!a_is_number || !b_is_number)
        return a_is_number || b_is_number ? b_is_number - a_is_number : strverscmp(a, b);
    /* Ids and seeds of 64 bits differ where a double no longer does. */
    long double difference = strtold(a, NULL) - strtold(b, NULL);
    return (difference > 0) - (difference < 0);
}

bool condition_holds(const struct condition *condition, const char *value) {
    double number = 0;

    if (!value || !condition->value)
        return value || condition->accepted == UNEQUAL;
    bool both_numbers = text_is_number(value, &number) && text_is_number(condition->value, &number);
    if (!both_numbers && (condition->accepted == ORDER_EQUAL || condition->accepted == UNEQUAL)) {
        bool equal = strcasecmp(condition->value, value) == 0 ||
                     fnmatch(condition->value, value, FNM_CASEFOLD | FNM_NOESCAPE) == 0;
        return equal == (condition->accepted == ORDER_EQUAL);
    }
    /* "auto" is not at least 8, though version "6.12.1" is at least 6.9. */
    if (!both_numbers && text_is_number(condition->value, &number) && strspn(value, "0123456789") == 0)
        return false;
    int order = both_numbers ? text_order(value, condition->value) : strverscmp(value, condition->value);
    return condition->accepted & (order < 0 ? ORDER_LESS : order > 0 ? ORDER_GREATER : ORDER_EQUAL);
}
