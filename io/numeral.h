/* Numbers as people and spreadsheets write them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    double real;
    bool is_whole; /* and within i64, with this exact value: */
    int64_t whole;
} Numeral;

/* mark is '.' or ','. The other one, a space or an apostrophe may part the thousands. False if it is no
 * number. */
bool read_numeral(const char *text, char mark, Numeral *numeral);
