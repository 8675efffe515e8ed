/* Compares a subject's gradients with finite differences of its value. Each comparison pairs a direction in
 * one input with a weighting of the output. */
#include "autograd/gradcheck/slope.h"
#include "autograd/gradcheck/subject.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    FULL_UP_TO = 2000,
    SEPARATE_OUTPUTS = 32, /* up to here each output element is a weighting of its own */
    RANDOM_WEIGHTINGS = 3,
    STEP_SIZES = 7,
    STEP_RATIO = 8,
};

typedef struct {
    const Subject *subject;
    const ct_gradcheck_options *options;
    ct_gradcheck_report *report;
    ct_random_state own_stream, function_stream;
    ct_tensor *points; /* the inputs for the differences, with half types widened */
    ct_tensor *grads;

    int64_t outputs;
    int weightings;
    double *weights;          /* [weightings][outputs] */
    double *at_point, *moved; /* the output */
    ct_dtype output_dtype;

    /* The input under test. */
    int input;
    int64_t length;
    double *point, *direction, *shifted;
    double *gradients; /* [weightings][length] */
    double step, epsilon;
    Allowance allowance;
} Check;

/* The elements of the direction that are not zero. */
typedef struct {
    int64_t first, end;
} Span;

typedef struct {
    enum { RIGHT, KINK, WRONG, FAILED } kind;
    int weighting;
    double claimed;
    Slope slope;
} Finding;

static double *numbers(int64_t count) {
    double *memory = calloc((size_t)count + 1, sizeof *memory);
    return memory ? memory : FAIL_NULL(CT_ERR_MEMORY, "gradcheck: out of memory");
}

static double epsilon_of(ct_dtype dtype) {
    return dtype == CT_F64   ? DBL_EPSILON
           : dtype == CT_F32 ? (double)FLT_EPSILON
           : dtype == CT_F16 ? 0x1p-10
                             : 0x1p-7;
}

/* A function that draws random numbers gets the same ones each time. */
static ct_tensor value_at(const Check *check, const ct_tensor *inputs) {
    ct_set_random_state(check->function_stream);
    return check->subject->value(check->subject, inputs);
}

static bool evaluate_shifted(Check *check, Span span, double distance) {
    CT_SCOPED;
    for (int64_t i = span.first; i < span.end; i++)
        check->shifted[i] = check->point[i] + distance * check->direction[i];
    ct_tensor original = check->points[check->input], moved = ct_empty_like(original);
    bool ok = ct_assign(moved, ct_to(ct_wrap(check->shifted, ct_shape(original), CT_F64, ct_wrap_defaults()),
                                     ct_device_of(original))) == CT_OK;
    check->points[check->input] = moved;
    ok = ok && ct_read(value_at(check, check->points), check->moved, check->outputs, CT_F64) == CT_OK;
    check->points[check->input] = original;
    memcpy(check->shifted + span.first, check->point + span.first,
           (size_t)(span.end - span.first) * sizeof(double));
    return ok;
}

/* Outputs that did not move add no noise. */
static void add_sample(const Check *check, int weighting, int sample, Samples *samples) {
    const double *weights = check->weights + weighting * check->outputs;
    double rise = 0, squares = 0;
    for (int64_t i = 0; i < check->outputs; i++) {
        double before = check->at_point[i], after = check->moved[i];
        if (weights[i] == 0 || (isinf(before) && before == after))
            continue;
        rise += weights[i] * (after - before);
        squares += before != after || check->outputs == 1 ? weights[i] * weights[i] * before * before : 0;
    }
    samples->rises[sample] = rise;
    samples->noise = fmax(sample ? samples->noise : 0, 2 * check->epsilon * sqrt(squares));
}

static Finding judge_all(const Check *check, Span span, const Samples *samples, double step, bool last) {
    Finding worst = {RIGHT};
    for (int weighting = 0; weighting < check->weightings && worst.kind != WRONG; weighting++) {
        const double *gradient = check->gradients + weighting * check->length;
        double claimed = 0, largest = 0, squares = 0;
        for (int64_t i = span.first; i < span.end; i++) {
            double term = gradient[i] * check->direction[i];
            claimed += term, squares += term * term, largest = fmax(largest, fabs(check->direction[i]));
        }
        Allowance allowance = check->allowance;
        allowance.scale = fmax(allowance.scale * largest, sqrt(squares));
        Slope slope = estimate_slope(&samples[weighting], step);
        Verdict verdict = judge_slope(slope, claimed, allowance);
        bool excused = verdict == UNSETTLED && (!last || between_sides(slope, claimed, allowance));
        if (verdict != AGREES)
            worst = (Finding){excused ? KINK : WRONG, weighting, claimed, slope};
    }
    return worst;
}

/* Steps shrink while the two sides disagree. What is left at the smallest useful one is a kink. A mismatch
 * must show at two step sizes, so that an unlucky rounding does not count. */
static Finding examine(Check *check, Span span) {
    Samples samples[SEPARATE_OUTPUTS];
    Finding finding = {RIGHT};
    double step = check->step;
    for (int size = 1, mismatches = 0; size <= STEP_SIZES; size++) {
        for (int sample = 0; sample < SAMPLES; sample++) {
            if (!evaluate_shifted(check, span, step * sample_offsets[sample]))
                return (Finding){FAILED};
            for (int weighting = 0; weighting < check->weightings; weighting++)
                add_sample(check, weighting, sample, &samples[weighting]);
        }
        Slope earlier = finding.slope;
        finding = judge_all(check, span, samples, step, false);
        bool last = size == STEP_SIZES || step < 256 * check->epsilon;
        if (finding.kind == KINK && (last || (size > 1 && is_lasting_kink(finding.slope, earlier))))
            return judge_all(check, span, samples, step, true);
        if (finding.kind == RIGHT || (finding.kind == WRONG && ++mismatches == 2))
            break;
        step /= finding.kind == WRONG ? 2 : STEP_RATIO;
    }
    return finding;
}

/* A power of two, so that adding a multiple of it seldom rounds. */
static double unit_for(double x) {
    return isfinite(x) && fabs(x) > 1 ? exp2(ilogb(x)) : 1;
}

static ct_status conclude(const Check *check, Span span, Finding finding) {
    if (finding.kind == FAILED)
        return ct_error_code();
    check->report->kinks += finding.kind == KINK && span.end - span.first == 1;
    if (finding.kind != WRONG)
        return CT_OK;
    char where[160] = "", against[120] = "finite differences give";
    int length = 0;
    if (span.end - span.first > 1)
        length = snprintf(where, sizeof where, " and the %" PRId64 " elements after it, taken together,",
                          span.end - span.first - 1);
    if (check->outputs > 1 && check->outputs <= SEPARATE_OUTPUTS)
        snprintf(where + length, sizeof where - (size_t)length, " of output element %d", finding.weighting);
    else if (check->outputs > 1)
        snprintf(where + length, sizeof where - (size_t)length, " of a random weighting of the output");
    double unit = span.end - span.first == 1 ? check->direction[span.first] : 1;
    if (judge_slope(finding.slope, finding.claimed, check->allowance) == UNSETTLED)
        snprintf(against, sizeof against, "at this kink the slopes are %.6g and %.6g, with a mean of",
                 finding.slope.left / unit, finding.slope.right / unit);
    ct_gradcheck_report wrong = {.order = check->subject->order,
                                 .input = check->input,
                                 .index = index_at(ct_shape(check->points[check->input]), span.first),
                                 .analytic = finding.claimed / unit,
                                 .numeric = finding.slope.central / unit};
    return report_wrong(check->report, wrong, where, against);
}

static ct_status check_element(Check *check, int64_t i) {
    check->direction[i] = unit_for(check->point[i]);
    return conclude(check, (Span){i, i + 1}, examine(check, (Span){i, i + 1}));
}

/* Halves the span while one half shows the trouble by itself, and prefers a wrong half to one with a kink. */
static ct_status check_direction(Check *check) {
    Span span = {0, check->length};
    Finding finding = examine(check, span);
    while ((finding.kind == WRONG || finding.kind == KINK) && span.end - span.first > 1) {
        int64_t middle = span.first + (span.end - span.first) / 2;
        Span half = {span.first, middle}, other = {middle, span.end};
        Finding inside = examine(check, half),
                outside = inside.kind >= WRONG ? inside : examine(check, other);
        if (outside.kind > inside.kind)
            half = other, inside = outside;
        if (inside.kind == RIGHT)
            break;
        span = half, finding = inside;
    }
    /* Many kinks together need not leave the gradient between the two sides. */
    if (finding.kind == WRONG && span.end - span.first > 1 &&
        judge_slope(finding.slope, finding.claimed, check->allowance) == UNSETTLED)
        return CT_OK;
    return conclude(check, span, finding);
}

/* The first direction follows the gradient's signs, so that an error of scale adds up instead of cancelling.
 * A random element is checked by itself after each. */
static ct_status check_directions(Check *check) {
    ct_status status = CT_OK;
    for (int turn = 0; status == CT_OK && turn <= check->options->directions; turn++) {
        CT_SCOPED;
        if (ct_read(random_weights(&check->own_stream, CT_DIMS(check->length)), check->direction,
                    check->length, CT_F64))
            return ct_error_code();
        int64_t element = (int64_t)(fmod(fabs(check->direction[0]) * 1024, 1) * (double)check->length);
        for (int64_t i = 0; i < check->length; i++)
            check->direction[i] =
                copysign(unit_for(check->point[i]), turn ? check->direction[i] : check->gradients[i]);
        status = check_direction(check);
        status = status ? status : check_element(check, element);
    }
    return status;
}

static bool read_gradients(Check *check, ct_tensor output) {
    const Subject *subject = check->subject;
    double largest = 0;
    for (int weighting = 0; weighting < check->weightings; weighting++) {
        CT_SCOPED;
        double *gradient = check->gradients + weighting * check->length;
        ct_tensor weights = ct_wrap(check->weights + weighting * check->outputs, ct_shape(output), CT_F64,
                                    ct_wrap_defaults());
        ct_set_random_state(check->function_stream);
        if (subject->pullback(subject, subject->inputs, ct_to(weights, ct_device_of(output)), check->grads) ||
            ct_read(check->grads[check->input], gradient, check->length, CT_F64))
            return false;
        for (int64_t i = 0; i < check->length; i++)
            largest = isfinite(gradient[i]) ? fmax(largest, fabs(gradient[i])) : largest;
    }
    /* A rule that uses its own result sees it rounded, which in a half type spoils the small gradients. */
    check->allowance.scale =
        ct_dtype_size(ct_dtype_of(subject->inputs[check->input])) == 2 ? largest : largest / 10;
    return true;
}

static void suit_dtypes(Check *check) {
    ct_dtype given = ct_dtype_of(check->subject->inputs[check->input]);
    check->epsilon =
        fmax(epsilon_of(ct_dtype_of(check->points[check->input])), epsilon_of(check->output_dtype));
    bool is_f64 = check->epsilon == DBL_EPSILON;
    double step = check->options->step != CT_SUIT_DTYPE ? check->options->step
                  : is_f64                              ? 0x1p-12
                  : check->epsilon < 1e-6               ? 0x1p-5
                                                        : 0x1p-2;
    check->step = exp2(ilogb(step));
    check->allowance.relative =
        fmax(tolerance_for(given, check->options), tolerance_for(check->output_dtype, check->options));
    check->allowance.floor = 16 * fmax(check->epsilon / check->step, epsilon_of(given) / 4);
    /* A gradient whose terms cancel is left with their rounding errors, which have smooth slopes of their
     * own. */
    check->allowance.least = 0;
    for (int64_t i = 0; check->subject->order == 2 && i < check->outputs; i++)
        if (isfinite(check->at_point[i]))
            check->allowance.least =
                fmax(check->allowance.least, 4 * check->epsilon * fabs(check->at_point[i]));
}

static ct_status check_input(Check *check, ct_tensor output, bool in_full) {
    int64_t length = check->length = ct_numel(check->points[check->input]);
    double *memory = numbers((3 + check->weightings) * length);
    if (!memory)
        return ct_error_code();
    check->point = memory, check->direction = memory + length, check->shifted = memory + 2 * length;
    check->gradients = memory + 3 * length;
    suit_dtypes(check);
    ct_status status = ct_read(check->points[check->input], check->point, length, CT_F64);
    memcpy(check->shifted, check->point, (size_t)length * sizeof(double));
    if (status == CT_OK && !read_gradients(check, output))
        status = ct_error_code();
    for (int64_t i = 0; status == CT_OK && in_full && i < length; i++)
        status = check_element(check, i);
    if (status == CT_OK && !in_full && length > 0)
        status = check_directions(check);
    free(memory);
    return status;
}

static ct_status check_inputs(Check *check, ct_tensor output, bool in_full) {
    int64_t outputs = check->outputs = ct_numel(output);
    check->output_dtype = ct_dtype_of(output);
    check->weightings = outputs <= SEPARATE_OUTPUTS ? (int)outputs : RANDOM_WEIGHTINGS;
    double *memory = numbers((2 + check->weightings) * outputs);
    if (!memory)
        return ct_error_code();
    check->at_point = memory, check->moved = memory + outputs, check->weights = memory + 2 * outputs;
    ct_status status = ct_read(output, check->at_point, outputs, CT_F64);
    for (int i = 0; outputs <= SEPARATE_OUTPUTS && i < outputs; i++)
        check->weights[i * outputs + i] = 1;
    if (status == CT_OK && outputs > SEPARATE_OUTPUTS)
        status = ct_read(random_weights(&check->own_stream, CT_DIMS(check->weightings, outputs)),
                         check->weights, check->weightings * outputs, CT_F64);
    for (; status == CT_OK && check->input < check->subject->count; check->input++)
        if (is_checked(check->subject->inputs[check->input]))
            status = check_input(check, output, in_full);
    free(memory);
    return status;
}

static ct_status run(Check *check) {
    const Subject *subject = check->subject;
    int64_t elements = 0;
    bool any_checked = false;
    for (int i = 0; i < subject->count; i++) {
        ct_tensor input = subject->inputs[i];
        if (!(check->points[i] = is_checked(input)
                                     ? ct_cast(ct_detach(input), compute_dtype(ct_dtype_of(input)))
                                     : ct_detach(input)))
            return ct_error_code();
        any_checked |= is_checked(input);
        elements += is_checked(input) ? ct_numel(input) : 0;
    }
    if (!any_checked)
        return FAIL(CT_ERR_DTYPE, "gradcheck: no input is a float tensor, so there is nothing to check");
    const Tensor *output = resolve("gradcheck", check->grads[0] = value_at(check, check->points));
    if (!output)
        return ct_error_code();
    if (!is_float(output->dtype))
        return FAIL(CT_ERR_DTYPE, "gradcheck: the function gives %s, which has no gradient",
                    ct_dtype_name(output->dtype));
    if (ct_item(ct_any(ct_isnan(check->grads[0]))) == 1)
        return FAIL(CT_ERR_ARITHMETIC, "gradcheck: the function gives NaN at these inputs");
    ct_check_mode mode = check->options->mode;
    return check_inputs(check, check->grads[0],
                        mode == CT_CHECK_FULL || (mode == CT_CHECK_AUTO && elements <= FULL_UP_TO));
}

ct_status check_by_differences(const Subject *subject, const ct_gradcheck_options *options,
                               ct_gradcheck_report *report) {
    CT_SCOPED;
    Check check = {
        subject, options, report, {options->seed, (uint64_t)subject->order << 60}, ct_get_random_state()};
    check.points = calloc(2 * (size_t)subject->count, sizeof(ct_tensor));
    if (!check.points)
        return FAIL(CT_ERR_MEMORY, "gradcheck: out of memory");
    check.grads = check.points + subject->count;
    ct_status status = run(&check);
    free(check.points);
    ct_set_random_state(check.function_stream);
    return status;
}
