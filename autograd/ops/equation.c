#include "autograd/ops/equation.h"

#include "tensor/error.h"

#include <inttypes.h>
#include <string.h>

static const char letters[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

#define BAD_EQUATION(code, text, format, ...) \
    FAIL_FALSE(code, "einsum: \"%.200s\": " format, text, __VA_ARGS__)

/* The letters of one term, and where among them its "..." stands, or -1. */
typedef struct {
    Term named;
    int ellipsis;
} Written;

uint64_t labels_of(const Term *term) {
    uint64_t labels = 0;
    for (int d = 0; d < term->rank; d++)
        labels |= 1ULL << term->labels[d];
    return labels;
}

static bool read_term(const char *text, const char **at, Written *term) {
    *term = (Written){.ellipsis = -1};
    for (; **at && **at != ',' && strncmp(*at, "->", 2) != 0; ++*at) {
        const char *letter = strchr(letters, **at);
        if (letter && term->named.rank < CT_MAX_RANK) {
            term->named.labels[term->named.rank++] = (int)(letter - letters);
        } else if (letter) {
            return BAD_EQUATION(CT_ERR_SHAPE, text, "a term has more than %d letters", CT_MAX_RANK);
        } else if (term->ellipsis < 0 && strncmp(*at, "...", 3) == 0) {
            term->ellipsis = term->named.rank;
            *at += 2;
        } else if (**at != ' ') {
            return BAD_EQUATION(CT_ERR_ARGUMENT, text, "character %d is not a letter, or is out of place",
                                (int)(*at - text) + 1);
        }
    }
    return true;
}

static Term spelled_out(const Written *written, int unnamed) {
    Term term = {0};
    for (int i = 0; i <= written->named.rank; i++) {
        for (int left = i == written->ellipsis ? unnamed : 0; left > 0; left--)
            term.labels[term.rank++] = LETTERS + left - 1;
        if (i < written->named.rank)
            term.labels[term.rank++] = written->named.labels[i];
    }
    return term;
}

/* Sizes broadcast between operands, but a label that repeats in one must have one size there. */
static bool note_sizes(const char *text, const Term *term, const Tensor *operand, int number,
                       int64_t *sizes) {
    for (int d = 0; d < term->rank; d++) {
        int64_t size = operand->axes[d].size, *known = &sizes[term->labels[d]];
        bool agrees = size == *known || size == 1 || *known == 1;
        for (int earlier = 0; earlier < d; earlier++)
            agrees &= term->labels[earlier] != term->labels[d] || operand->axes[earlier].size == size;
        if (!agrees)
            return BAD_EQUATION(CT_ERR_SHAPE, text,
                                "dim %d of operand %d, %s, does not match the size %" PRId64
                                " that its label has elsewhere",
                                d, number, SHAPE_TEXT(operand), *known);
        *known = size == 1 ? *known : size;
    }
    return true;
}

/* Without an arrow, the output is the "..." and then the letters that occur once, in order. */
static bool implicit_output(const char *text, const int *uses, Written *output) {
    *output = (Written){.ellipsis = 0};
    for (int label = 0; label < LETTERS; label++) {
        if (uses[label] == 1 && output->named.rank == CT_MAX_RANK)
            return BAD_EQUATION(CT_ERR_SHAPE, text, "the result has more than %d dims", CT_MAX_RANK);
        if (uses[label] == 1)
            output->named.labels[output->named.rank++] = label;
    }
    return true;
}

static bool read_output(const char *text, const char *at, const int *uses, int unnamed, Term *output) {
    Written written;
    bool has_arrow = *at != '\0';
    at += has_arrow ? 2 : 0;
    if (!(has_arrow ? read_term(text, &at, &written) : implicit_output(text, uses, &written)))
        return false;
    if (*at)
        return BAD_EQUATION(CT_ERR_ARGUMENT, text, "character %d is out of place", (int)(at - text) + 1);
    if (!check_rank("einsum", written.named.rank + (written.ellipsis < 0 ? 0 : unnamed)))
        return false;
    uint64_t seen = 0;
    for (int d = 0; d < written.named.rank; d++) {
        int label = written.named.labels[d];
        if (!uses[label] || seen >> label & 1)
            return BAD_EQUATION(CT_ERR_ARGUMENT, text, "the output's '%c' is repeated, or is in no operand",
                                letters[label]);
        seen |= 1ULL << label;
    }
    *output = spelled_out(&written, unnamed);
    return true;
}

bool parse_equation(const char *text, Tensor *const *operands, int count, Equation *equation) {
    int uses[LETTERS] = {0}, most_unnamed = 0;
    for (int label = 0; label < LABELS; label++)
        equation->sizes[label] = 1;
    const char *at = text;
    for (int i = 0; i < count; i++) {
        Written written;
        if (!read_term(text, &at, &written))
            return false;
        if ((*at == ',') != (i + 1 < count))
            return BAD_EQUATION(CT_ERR_ARGUMENT, text,
                                "it does not have one term for each of the %d operands", count);
        at += *at == ',';
        int unnamed = operands[i]->rank - written.named.rank;
        if (unnamed < 0 || (unnamed > 0 && written.ellipsis < 0))
            return BAD_EQUATION(CT_ERR_SHAPE, text, "operand %d is %s, but its term has %d letters", i,
                                SHAPE_TEXT(operands[i]), written.named.rank);
        for (int d = 0; d < written.named.rank; d++)
            uses[written.named.labels[d]]++;
        most_unnamed = unnamed > most_unnamed ? unnamed : most_unnamed;
        equation->inputs[i] = spelled_out(&written, unnamed);
        if (!note_sizes(text, &equation->inputs[i], operands[i], i, equation->sizes))
            return false;
    }
    return read_output(text, at, uses, most_unnamed, &equation->output);
}
