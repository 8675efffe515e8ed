/* Variance and norms, made of other ops. Half types round once. */
#include "autograd/ops/ops.h"

#include <math.h>

typedef struct {
    ct_tensor values; /* NULL after a failure */
    ct_dims dims;
    int64_t terms;
    ct_dtype result;
    unsigned mask; /* the dims again */
} Sample;

/* dims is NULL for all. */
static Sample sample_of(const char *op, ct_tensor x, const ct_dims *dims) {
    const Tensor *t = resolve(op, x);
    unsigned mask = ~0U;
    if (!t || (dims && !check_dims(op, *dims, t->rank, &mask)))
        return (Sample){0};
    mask &= (1U << t->rank) - 1;
    ct_dtype result = mean_dtype(t->dtype);
    return (Sample){x, dims_in(mask), count_terms(shape_of(t), mask), result, mask};
}

static ct_tensor norm_root(ct_tensor x) {
    return pointwise(ROW_norm_root, &x);
}

/* The mean, but exactly the value where all are equal, so that their spread is exactly zero. */
static ct_tensor centre(const Sample *sample) {
    ct_tensor mean = ct_mean_dims(sample->values, sample->dims, true);
    if (sample->terms == 0)
        return mean;
    ct_tensor values = ct_detach(sample->values), most = ct_max_dims(values, sample->dims, true);
    ct_tensor all_equal = ct_eq(most, ct_min_dims(values, sample->dims, true));
    return ct_add(mean, ct_where(all_equal, ct_sub(most, ct_detach(mean)), ct_int(0)));
}

enum { VALUES, DEVIATIONS };

/* The deviations add up to zero, so a first derivative need not follow the mean. */
static void squares_backward(Pullback *p) {
    const ct_dims dims = dims_in(*(const unsigned *)p->args);
    ct_tensor values = p->recording ? saved_input(p, VALUES) : CT_NONE;
    ct_tensor deviations =
        p->recording
            ? ct_sub(values, centre(&(Sample){values, dims,
                                              count_terms(ct_shape(values), *(const unsigned *)p->args)}))
            : saved_input(p, DEVIATIONS);
    send_gradient(p, VALUES, ct_mul(deviations, ct_mul(p->grad, ct_int(2))));
}

static ct_tensor squared_deviations(const Sample *sample) {
    static const Op op = {"var", .backward = squares_backward, .saves_inputs = true};
    const bool was_enabled = ct_set_grad_enabled(false);
    ct_tensor deviations = ct_sub(sample->values, centre(sample)),
              total = sum_of_squares(deviations, sample->dims, true);
    ct_set_grad_enabled(was_enabled);
    Call call;
    if (!call_begin(&call, &op, (ct_tensor[]){sample->values, deviations}, 2))
        return NULL;
    CALL_ARGS(&call, sample->mask);
    return call_record_value(&call, total);
}

static ct_tensor spread(const char *op, ct_tensor x, const ct_dims *dims, double correction, bool keepdim,
                        bool root) {
    CT_SCOPED;
    Sample sample = sample_of(op, x, dims);
    if (sample.values && is_float(ct_dtype_of(x)))
        sample.values = ct_cast(x, compute_dtype(sample.result));
    ct_tensor total = squared_deviations(&sample);
    for (int i = sample.dims.count - 1; !keepdim && i >= 0; i--)
        total = ct_squeeze(total, (int)sample.dims.at[i]);
    ct_tensor variance = ct_div(total, ct_float(fmax(0, (double)sample.terms - correction)));
    return ct_escape(ct_cast(root ? norm_root(variance) : variance, sample.result));
}

ct_tensor ct_var(ct_tensor x) {
    return spread("var", x, NULL, 1, false, false);
}

ct_tensor ct_var_dims(ct_tensor x, ct_dims dims, double correction, bool keepdim) {
    return spread("var", x, &dims, correction, keepdim, false);
}

ct_tensor ct_std(ct_tensor x) {
    return spread("std", x, NULL, 1, false, true);
}

ct_tensor ct_std_dims(ct_tensor x, ct_dims dims, double correction, bool keepdim) {
    return spread("std", x, &dims, correction, keepdim, true);
}

/* x^p, with a zero gradient where x is zero. */
static ct_tensor power_of_magnitude(ct_tensor x, double p) {
    ct_tensor zero = ct_eq(x, ct_int(0));
    return ct_where(zero, ct_float(pow(0, p)), ct_pow(ct_where(zero, ct_int(1), x), ct_float(p)));
}

/* Integers become f64 in the same pass. */
static ct_tensor magnitudes_of(ct_tensor x) {
    if (is_float(ct_dtype_of(x)))
        return ct_abs(x);
    return pointwise(ROW_absolute_error, (ct_tensor[]){x, ct_cast(scalar_like(ct_int(0), x), CT_F64)});
}

static ct_tensor p_norm(const Sample *sample, double p, bool keepdim) {
    ct_tensor x = sample->values;
    if (p == 2)
        return norm_root(sum_of_squares(ct_cast(x, sample->result), sample->dims, keepdim));
    ct_tensor magnitudes = magnitudes_of(x);
    if (isinf(p))
        return (p > 0 ? ct_max_dims : ct_min_dims)(magnitudes, sample->dims, keepdim);
    if (p == 0)
        return ct_sum_dims(ct_where(ct_isnan(magnitudes), ct_int(1), ct_sign(magnitudes)), sample->dims,
                           keepdim);
    if (p == 1)
        return ct_sum_dims(magnitudes, sample->dims, keepdim);
    magnitudes = ct_cast(magnitudes, compute_dtype(sample->result));
    return power_of_magnitude(ct_sum_dims(power_of_magnitude(magnitudes, p), sample->dims, keepdim), 1 / p);
}

static ct_tensor norm(ct_tensor x, double p, const ct_dims *dims, bool keepdim) {
    if (isnan(p))
        return FAIL_NULL(CT_ERR_ARGUMENT, "norm: p is NaN");
    CT_SCOPED;
    Sample sample = sample_of("norm", x, dims);
    return sample.values ? ct_escape(ct_cast(p_norm(&sample, p, keepdim), sample.result)) : NULL;
}

ct_tensor ct_norm(ct_tensor x, double p) {
    return norm(x, p, NULL, false);
}

ct_tensor ct_norm_dims(ct_tensor x, double p, ct_dims dims, bool keepdim) {
    return norm(x, p, &dims, keepdim);
}
