/* Reads a gradient formula of the pointwise table, and applies an op for each operator and call in it. */
#include "autograd/ops/ops.h"

#include <locale.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *at;
    const ct_tensor *values;
} Reader;

/* Loosest first, and a longer token before its prefix. */
static const struct {
    const char *token;
    int precedence;
    Row row;
} operators[] = {
    {"|", 1, ROW_logical_or}, {"&", 2, ROW_logical_and}, {"==", 3, ROW_eq}, {"!=", 3, ROW_ne},
    {"<=", 3, ROW_le},        {">=", 3, ROW_ge},         {"<", 3, ROW_lt},  {">", 3, ROW_gt},
    {"+", 4, ROW_add},        {"-", 4, ROW_sub},         {"*", 5, ROW_mul}, {"/", 5, ROW_div},
};
enum { OPERATORS = sizeof operators / sizeof *operators };

/* The host program's locale may spell the decimal point differently. */
static locale_t c_locale;

static void open_c_locale(void) {
    c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
}

static bool consume(Reader *reader, const char *token) {
    reader->at += strspn(reader->at, " ");
    bool found = strncmp(reader->at, token, strlen(token)) == 0;
    reader->at += found ? strlen(token) : 0;
    return found;
}

static ct_tensor read_expression(Reader *reader, int precedence);

static ct_tensor read_call(Reader *reader, const char *name, size_t length) {
    ct_tensor arguments[MOST_ARITY] = {0};
    int count = 0;
    do
        arguments[count++] = read_expression(reader, 1);
    while (count < MOST_ARITY && consume(reader, ","));
    consume(reader, ")");
    for (Row row = 0; row < ROW_COUNT; row++)
        if (strncmp(row_facts[row].name, name, length) == 0 && !row_facts[row].name[length])
            return pointwise(row, arguments);
    return FAIL_NULL(CT_ERR_AUTOGRAD, "a gradient formula calls %.*s, which is not an op", (int)length, name);
}

static ct_tensor read_operand(Reader *reader) {
    if (consume(reader, "-"))
        return ct_neg(read_operand(reader));
    if (consume(reader, "(") || consume(reader, "K(") || consume(reader, "constant(")) {
        ct_tensor inside = read_expression(reader, 1);
        consume(reader, ")");
        return inside;
    }
    const char *start = reader->at;
    if (*start >= '0' && *start <= '9')
        return ct_float(strtod_l(start, (char **)&reader->at, c_locale));
    size_t length = (size_t)name_length(start);
    reader->at += length;
    return consume(reader, "(") ? read_call(reader, start, length)
                                : reader->values[strchr(ROLE_NAMES, *start) - ROLE_NAMES];
}

/* Reads the operators that bind at least this tightly. */
static ct_tensor read_expression(Reader *reader, int precedence) {
    ct_tensor left = read_operand(reader);
    for (int i = 0; i < OPERATORS; i++) {
        if (operators[i].precedence < precedence || !consume(reader, operators[i].token))
            continue;
        ct_tensor right = read_expression(reader, operators[i].precedence + 1);
        left = pointwise(operators[i].row, (ct_tensor[]){left, right});
        i = -1;
    }
    return left;
}

ct_tensor evaluate_formula(const char *formula, const ct_tensor *values) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_c_locale);
    return read_expression(&(Reader){formula, values}, 1);
}
