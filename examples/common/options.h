/* The command line that all the examples share. */
#pragma once

#include <cotan/cotan.h>

/* --name VALUE sets the one of text, count and real that is not NULL. It starts with the default. */
typedef struct {
    const char *name, *help;
    const char **text;
    int64_t *count;
    double *real;
} Option;

/* options ends with an empty one. There is also --help, and --device, which this makes the current one. One
 * other argument may be given, and replaces *operand, unless that is NULL. */
void parse_options(int argc, char **argv, const char *about, const char *operand_name, const char **operand,
                   const Option *options);

/* Prints cotan's error and exits. */
_Noreturn void give_up(void);
#define FAIL(...) (ct_set_error(CT_ERR_ARGUMENT, __VA_ARGS__), give_up())

static inline void check(bool ok) {
    if (!ok)
        give_up();
}

double seconds(void);
