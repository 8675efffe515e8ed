/* Tables of numbers in text files. docs/files.md lists the forms that are understood. */
#ifndef COTAN_CSV_H
#define COTAN_CSV_H

#include <cotan/types.h>

CT_BEGIN_API

#define CT_CSV_DETECT (-1)

typedef struct {
    int delimiter;    /* CT_CSV_DETECT: a tab, ';', '|' or ',' */
    int decimal_mark; /* CT_CSV_DETECT: '.' or ','. A file that could mean either is an error */
    int header; /* CT_CSV_DETECT: 1 if the first row of the table has the columns' names, and 0 if not */
    int64_t skip_lines; /* 0 */
    /* NULL and 0, for all. Otherwise the names of those to read, in this order; the others may hold any text.
     */
    const char *const *columns;
    int column_count;
    bool empty_is_nan; /* false: an empty cell, or "NA", is an error */
    ct_dtype dtype;    /* CT_F32 */
} ct_csv_options;
ct_csv_options ct_csv_defaults(void);

/* [rows, columns]. A bad cell is CT_ERR_IO, with its line and column. */
ct_tensor ct_load_csv(const char *path, ct_csv_options options);

CT_END_API

#endif
