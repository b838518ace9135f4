#include "lib/monitor/expression.h"

#include <errno.h>
#include <string.h>
#include <strings.h>

#include "lib/base/cleanup.h"
#include "lib/monitor/levels.h"
#include "lib/monitor/tokens.h"

enum {
    ARGUMENTS_MAX = 4,
    BINDS_LIKE_NOT = 3,
    BINDS_LIKE_COMPARISON = 4,
    BINDS_LIKE_POWER = 7,
};

struct parser {
    struct forest *forest;
    size_t first_node;
    const char *rest;
    struct token token;
    unsigned nesting;
    struct reason *why;
};

/* What stands between a call's commas. Only operands become nodes that are used. */
struct call {
    char name[TOKEN_SIZE];
    unsigned count;
    node_ref arguments[ARGUMENTS_MAX];
    bool is_duration[ARGUMENTS_MAX];
    bool has_level; /* as the last argument, which `count` leaves out */
    struct dimension level;
};

struct forest forest_empty(void) {
    return (struct forest){ ARRAY_OF(struct node), names_empty(), ARRAY_OF(struct function) };
}

void forest_release(struct forest *forest) {
    table_release(&forest->nodes);
    names_release(&forest->names);
    table_release(&forest->plugin_functions);
}

static int advance(struct parser *parser) {
    return token_next(&parser->rest, &parser->token, parser->why);
}

static bool at_sign(const struct parser *parser, const char *sign) {
    return parser->token.kind == TOKEN_SIGN && strcmp(parser->token.text, sign) == 0;
}

static int refuse(const struct parser *parser, const char *expected) {
    if (parser->token.kind == TOKEN_END)
        return reason_set(parser->why, -EINVAL, "expected %s at the end of the expression", expected);
    return reason_set(parser->why, -EINVAL, "expected %s at '%.24s'%s", expected, parser->token.start,
                      at_sign(parser, ":") ? "; a name with a colon takes backticks" : "");
}

static int expect(struct parser *parser, const char *sign) {
    char quoted[] = { '\'', *sign, '\'', '\0' };
    return at_sign(parser, sign) ? advance(parser) : refuse(parser, quoted);
}

static int add_node(struct parser *parser, struct node node, node_ref *ret) {
    struct table *nodes = &parser->forest->nodes;

    if (nodes->count - parser->first_node == EXPRESSION_NODES_MAX)
        return reason_set(parser->why, -EINVAL,
                          "the expression passes the limit of %d operands and operators",
                          EXPRESSION_NODES_MAX);
    *ret = (node_ref)nodes->count;
    return table_extend(nodes, &node, 1) < 0 ? reason_set(parser->why, -ENOMEM, "out of memory") : 0;
}

static struct node applying(enum node_kind kind, const struct function *function, const node_ref *operands) {
    struct node node = { .kind = kind, .function = function, .operand_count = function->operands };
    memcpy(node.operands, operands, function->operands * sizeof(*operands));
    return node;
}

static int add_operator(struct parser *parser, const char *sign, const node_ref *operands, node_ref *ret) {
    return add_node(parser, applying(NODE_POINTWISE, function_find_pointwise(sign), operands), ret);
}

static const struct function *find_statistic(const struct forest *forest, const char *name) {
    TABLE_FOREACH(const struct function, function, &forest->plugin_functions)
        if (strcasecmp(function->name, name) == 0)
            return function;
    return function_find_statistic(name);
}

static int refuse_statistic(const struct parser *parser, const struct call *call, const struct node *node) {
    unsigned traits = node->function->traits;
    return reason_set(parser->why, -EINVAL, "write %s(%s%s%s)", call->name,
                      node->operand_count == 2 ? "X, Y" : "X",
                      traits & FUNCTION_TAKES_SHARE ? ", a number from 0 to 1" : "",
                      node->kind == NODE_ACROSS           ? "[, a level such as core]"
                      : traits & FUNCTION_WINDOW_OPTIONAL ? "[, a window such as 30s]"
                                                          : ", a window such as 30s");
}

/* The argument's number, or -1 unless it is one. */
static double literal(const struct parser *parser, const struct call *call, unsigned position) {
    const struct node *node =
        position < call->count ? forest_node(parser->forest, call->arguments[position]) : NULL;
    return node && node->kind == NODE_NUMBER ? node->number : -1;
}

static int add_statistic(struct parser *parser, const struct call *call, struct node node, node_ref *ret) {
    unsigned traits = node.function->traits;
    unsigned used = node.operand_count;
    bool valid = node.kind == NODE_ACROSS || !call->has_level;

    if (traits & FUNCTION_TAKES_SHARE) {
        node.number = literal(parser, call, used++);
        valid &= node.number >= 0 && node.number <= 1;
    }
    if (node.kind == NODE_OVER && (used < call->count || !(traits & FUNCTION_WINDOW_OPTIONAL))) {
        double length = literal(parser, call, used);
        bool is_weight = traits & FUNCTION_SMOOTHS && !call->is_duration[used] && length <= 1;
        *(is_weight ? &node.number : &node.window_s) = length;
        valid &= length > 0;
        used++;
    }
    if (!valid || used != call->count)
        return refuse_statistic(parser, call, &node);
    if (node.window_s > WINDOW_MAX_S)
        return reason_set(parser->why, -EINVAL, "the window of %s() passes the limit of 24h", call->name);
    node.has_level = call->has_level;
    node.level = call->level;
    return add_node(parser, node, ret);
}

static int refuse_function(const struct parser *parser, const char *name) {
    struct suggestions nearest = { .typed = name };

    functions_suggest(&nearest);
    suggestions_offer(&nearest, "parent");
    TABLE_FOREACH(const struct function, function, &parser->forest->plugin_functions)
        suggestions_offer(&nearest, function->name);
    return reason_set(parser->why, -EINVAL, "unknown function '%s'; nearest: %s", name,
                      suggestions_text(&nearest));
}

static int add_call(struct parser *parser, const struct call *call, node_ref *ret) {
    static const char suffix[] = "_over";
    const struct function *pointwise = function_find_pointwise(call->name);
    const struct function *statistic = find_statistic(parser->forest, call->name);
    char stem[TOKEN_SIZE] = "";

    if (strcasecmp(call->name, "parent") == 0) {
        struct node node = { NODE_PARENT, .operand_count = 1, .operands = { call->arguments[0] },
                             .has_level = call->has_level, .level = call->level };
        return call->count == 1 ? add_node(parser, node, ret)
                                : reason_set(parser->why, -EINVAL, "write parent(X[, a level such as l3])");
    }
    if (pointwise && call->count == pointwise->operands && !call->has_level)
        return add_node(parser, applying(NODE_POINTWISE, pointwise, call->arguments), ret);
    if (statistic) {
        enum node_kind kind = statistic->traits & FUNCTION_ACROSS ? NODE_ACROSS : NODE_OVER;
        return add_statistic(parser, call, applying(kind, statistic, call->arguments), ret);
    }
    if (pointwise)
        return reason_set(parser->why, -EINVAL, "%s() takes %u value%s", call->name, pointwise->operands,
                          pointwise->operands == 1 ? "" : "s");
    int stem_length = (int)strlen(call->name) - (int)strlen(suffix);
    if (stem_length > 0 && strcasecmp(call->name + stem_length, suffix) == 0)
        snprintf(stem, sizeof(stem), "%.*s", stem_length, call->name);
    statistic = find_statistic(parser->forest, stem);
    return statistic ? add_statistic(parser, call, applying(NODE_OVER, statistic, call->arguments), ret)
                     : refuse_function(parser, call->name);
}

static int parse_conditional(struct parser *parser, node_ref *ret);

static bool at_last_level(const struct parser *parser, struct dimension *ret) {
    struct reason ignored;
    return parser->token.kind == TOKEN_NAME && parser->rest[strspn(parser->rest, " \t\r\n")] == ')' &&
           monitor_level_parse(parser->token.text, ret, &ignored) >= 0;
}

static int parse_arguments(struct parser *parser, struct call *call) {
    int r = 0;

    do {
        r = advance(parser);
        call->has_level = r >= 0 && call->count > 0 && at_last_level(parser, &call->level);
        if (r >= 0 && call->has_level) {
            r = advance(parser);
        } else if (r >= 0 && call->count == ARGUMENTS_MAX) {
            r = reason_set(parser->why, -EINVAL, "too many arguments for %s()", call->name);
        } else if (r >= 0) {
            call->is_duration[call->count] = parser->token.kind == TOKEN_DURATION;
            r = parse_conditional(parser, &call->arguments[call->count++]);
        }
    } while (r >= 0 && at_sign(parser, ","));
    return r < 0 ? r : expect(parser, ")");
}

static int parse_named(struct parser *parser, node_ref *ret) {
    struct call call = { 0 };
    struct node node = { .kind = NODE_NAME };
    bool quoted = parser->token.kind == TOKEN_QUOTED_NAME;

    memcpy(call.name, parser->token.text, sizeof(call.name));
    int r = advance(parser);
    if (r >= 0 && !quoted && at_sign(parser, "(")) {
        r = parse_arguments(parser, &call);
        return r < 0 ? r : add_call(parser, &call, ret);
    }
    if (r >= 0 && names_add(&parser->forest->names, call.name, &node.name) < 0)
        return reason_set(parser->why, -ENOMEM, "out of memory");
    return r < 0 ? r : add_node(parser, node, ret);
}

static int parse_binary(struct parser *parser, unsigned binding, node_ref *ret);

static int parse_operand(struct parser *parser, node_ref *ret) {
    enum token_kind kind = parser->token.kind;
    bool negative = at_sign(parser, "-");
    bool denied = at_sign(parser, "!");
    bool nested = at_sign(parser, "(");
    node_ref operands[OPERANDS_MAX] = { 0 };

    if (kind == TOKEN_NAME || kind == TOKEN_QUOTED_NAME)
        return parse_named(parser, ret);
    if (kind == TOKEN_NUMBER || kind == TOKEN_DURATION) {
        int r = add_node(parser, (struct node){ NODE_NUMBER, .number = parser->token.number }, ret);
        return r < 0 ? r : advance(parser);
    }
    if (!negative && !denied && !nested && !at_sign(parser, "+"))
        return refuse(parser, "a value");
    int r = advance(parser);
    if (r >= 0)
        r = nested ? parse_conditional(parser, ret)
                   : parse_binary(parser, denied ? BINDS_LIKE_NOT : BINDS_LIKE_POWER, ret);
    if (r < 0 || !(negative || denied))
        return r >= 0 && nested ? expect(parser, ")") : r;
    operands[0] = *ret;
    return add_operator(parser, negative ? "0-" : "!", operands, ret);
}

/* How tightly the operator at hand binds, or 0 when there is none. */
static unsigned binding_of(const struct parser *parser) {
    static const char *const ranks[] = {
        " || ", " && ", "", " < <= > >= == != ", " + - ", " * / % ", " ^ ",
    };
    char spaced[8];

    snprintf(spaced, sizeof(spaced), " %.2s ", parser->token.text);
    for (unsigned i = 0; parser->token.kind == TOKEN_SIGN && i < ARRAY_SIZE(ranks); i++)
        if (strstr(ranks[i], spaced))
            return i + 1;
    return 0;
}

static int descend(struct parser *parser) {
    if (++parser->nesting <= 2 * EXPRESSION_NESTING_MAX)
        return 0;
    return reason_set(parser->why, -EINVAL, "the expression passes the limit of %d levels of nesting",
                      EXPRESSION_NESTING_MAX);
}

/* Operands joined by operators that bind at least this tightly. */
static int parse_binary(struct parser *parser, unsigned binding, node_ref *ret) {
    int r = descend(parser);
    if (r >= 0)
        r = parse_operand(parser, ret);

    for (unsigned found; r >= 0 && (found = binding_of(parser)) >= binding;) {
        char sign[] = { parser->token.text[0], parser->token.text[1], '\0' };
        node_ref operands[OPERANDS_MAX] = { *ret };
        r = advance(parser);
        if (r >= 0)
            r = parse_binary(parser, found + (found != BINDS_LIKE_POWER), &operands[1]);
        if (r >= 0 && found == BINDS_LIKE_COMPARISON && binding_of(parser) == found)
            r = reason_set(parser->why, -EINVAL, "comparisons do not chain; write a < b and b < c");
        if (r >= 0)
            r = add_operator(parser, sign, operands, ret);
    }
    parser->nesting--;
    return r;
}

static int parse_conditional(struct parser *parser, node_ref *ret) {
    int r = descend(parser);
    if (r >= 0)
        r = parse_binary(parser, 1, ret);

    if (r >= 0 && at_sign(parser, "?")) {
        node_ref operands[OPERANDS_MAX] = { *ret };
        for (size_t i = 1; r >= 0 && i < ARRAY_SIZE(operands); i++) {
            r = expect(parser, i == 1 ? "?" : ":");
            if (r >= 0)
                r = parse_conditional(parser, &operands[i]);
        }
        if (r >= 0)
            r = add_operator(parser, "if", operands, ret);
    }
    parser->nesting--;
    return r;
}

int expression_parse(struct forest *forest, const char *text, node_ref *ret_root, struct reason *why) {
    struct parser parser = { .forest = forest, .first_node = forest->nodes.count, .rest = text, .why = why };

    int r = advance(&parser);
    if (r >= 0)
        r = parse_conditional(&parser, ret_root);
    return r < 0 || parser.token.kind == TOKEN_END ? r : refuse(&parser, "an operator");
}
