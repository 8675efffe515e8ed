#include "kernels/fault.h"

#include "tensor/error.h"

#include <inttypes.h>

ct_status report_fault(FaultReport report) {
    switch (report.fault) {
    case NO_FAULT: return CT_OK;
    case DIVISION_BY_ZERO: return FAIL(CT_ERR_ARITHMETIC, "%s: integer division by zero", report.op);
    case NEGATIVE_POWER:
        return FAIL(CT_ERR_ARITHMETIC, "%s: an integer cannot be raised to a negative power", report.op);
    case BAD_INDEX:
        return FAIL(CT_ERR_INDEX, "%s: index %" PRId64 " is out of range for a dim of size %" PRId64,
                    report.op, report.value, report.size);
    default:
        return FAIL(CT_ERR_ARITHMETIC,
                    "%s: a sum does not fit in %s; ask for a wider result with ct_matmul_as", report.op,
                    ct_dtype_name((ct_dtype)report.value));
    }
}
