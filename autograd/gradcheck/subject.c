/* What all forms of the check share: options, tolerances, random weights and the report. */
#include "autograd/gradcheck/subject.h"

#include <math.h>

ct_gradcheck_options ct_gradcheck_defaults(void) {
    return (ct_gradcheck_options){.order = 1,
                                  .mode = CT_CHECK_AUTO,
                                  .directions = 8,
                                  .step = CT_SUIT_DTYPE,
                                  .tolerance = CT_SUIT_DTYPE};
}

static bool is_setting(double value) {
    return value == CT_SUIT_DTYPE || (value > 0 && isfinite(value));
}

bool begin_check(const ct_gradcheck_options *options, ct_gradcheck_report *report) {
    *report = (ct_gradcheck_report){0};
    if (options->order < 1 || options->order > 2 || (unsigned)options->mode > CT_CHECK_DIRECTIONS ||
        options->directions < 0 || !is_setting(options->step) || !is_setting(options->tolerance))
        return FAIL_FALSE(CT_ERR_ARGUMENT, "gradcheck: the order must be 1 or 2, and the step and tolerance "
                                           "positive; start from ct_gradcheck_defaults()");
    return true;
}

double tolerance_for(ct_dtype dtype, const ct_gradcheck_options *options) {
    if (options->tolerance != CT_SUIT_DTYPE)
        return options->tolerance;
    return dtype == CT_F64 ? 1e-7 : dtype == CT_F32 ? 5e-4 : dtype == CT_F16 ? 5e-3 : 4e-2;
}

ct_tensor random_weights(ct_random_state *state, ct_dims shape) {
    ct_random_state programs = ct_get_random_state();
    ct_set_random_state(*state);
    ct_tensor around_zero = ct_uniform(shape, -1, 1, CT_F64);
    *state = ct_get_random_state();
    ct_set_random_state(programs);
    return ct_add(around_zero, ct_where(ct_lt(around_zero, ct_int(0)), ct_float(-0.5), ct_float(0.5)));
}

ct_status report_wrong(ct_gradcheck_report *report, ct_gradcheck_report wrong, const char *where,
                       const char *against) {
    wrong.kinks = report->kinks;
    wrong.error = fabs(wrong.analytic - wrong.numeric) / fmax(fabs(wrong.analytic), fabs(wrong.numeric));
    *report = wrong;
    return FAIL(CT_ERR_AUTOGRAD,
                "gradcheck: the %s by input %d at %s%s is %.9g, but %s %.9g: a relative error of %.2g",
                wrong.order == 1 ? "gradient" : "second-order gradient", wrong.input, DIMS_TEXT(wrong.index),
                where, wrong.analytic, against, wrong.numeric, wrong.error);
}
