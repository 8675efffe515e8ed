/* Works out how a CSV text is written. */
#pragma once

#include "io/rows.h"

typedef struct {
    const char *text; /* after the lines to skip */
    int64_t line;
    char delimiter;
    char mark; /* 0 if nothing shows which it is */
    int width; /* of the widest of the first rows with numbers */
} Dialect;

/* False with the error set. */
bool find_dialect(const File *file, const char *text, const ct_csv_options *options, Dialect *dialect);
/* With either decimal mark. */
bool is_numeral(const char *cell);
