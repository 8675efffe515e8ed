/* What a kernel can find wrong with the values that it is given. */
#pragma once

#include <cotan/types.h>

/* A pointwise formula has only one kind, so its faults may be joined with |. */
typedef enum { NO_FAULT, DIVISION_BY_ZERO, NEGATIVE_POWER, BAD_INDEX, SUM_OVERFLOW } Fault;

typedef struct {
    Fault fault;
    const char *op;
    int64_t value; /* the index, or the dtype that the sum overflows */
    int64_t size;  /* of the indexed dim */
} FaultReport;

/* Sets the error, and returns its code. */
ct_status report_fault(FaultReport report);
