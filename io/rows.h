/* The rows of a CSV text, from libcsv. */
#pragma once

#include "io/file.h"

typedef struct {
    int64_t line; /* where it starts, from 1 */
    char **cells; /* without their quotes and the spaces around them */
    int count;    /* up to the last that is not empty, which a row always has */
} CsvRow;

/* Returns false to stop. */
typedef bool RowReader(const CsvRow *row, void *context);

/* text starts on the given line. False, with the error set, for broken quotes or a lack of memory. */
bool read_rows(const File *file, const char *text, int64_t line, char delimiter, RowReader *reader,
               void *context);
