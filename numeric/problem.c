/* The transforms, on arrays of doubles. */
#include "numeric/problem.h"

#include <inttypes.h>
#include <math.h>

ct_problem *ct_problem_new(ct_function *function, void *context, int64_t n, int64_t m) {
    if (!function || n < 1 || m < 1 || n > INT32_MAX || m > INT32_MAX) {
        ct_set_error(CT_ERR_ARGUMENT, "problem_new: needs a function, and sizes from 1 to 2^31 - 1");
        return NULL;
    }
    ct_problem *problem = check_memory("problem_new", malloc(sizeof *problem));
    if (problem)
        *problem = (ct_problem){function, context, n, m};
    return problem;
}

void ct_problem_free(ct_problem *problem) {
    free(problem);
}

/* The problem's function, as a vector. */
static ct_tensor values_of(const ct_tensor *x, void *context) {
    const ct_problem *problem = context;
    ct_tensor y = problem->function(x, problem->context);
    const int64_t count = ct_numel(y);
    if (count >= 0 && count != problem->m)
        ct_set_error(CT_ERR_SHAPE, "problem: the function gave %s, but m is %" PRId64, SHAPE_STRING(y),
                     problem->m);
    return count != problem->m ? NULL : ct_reshape(y, CT_DIMS(count));
}

static ct_tensor vector_of(const double *numbers, int64_t count) {
    return ct_from_data(numbers, CT_DIMS(count), CT_F64);
}

/* Switches gradients off, since the results leave as numbers. */
static ct_tensor point_of(const char *function, const ct_problem *problem, const double *x) {
    ct_set_grad_enabled(false);
    return check_object(function, problem, "problem") ? vector_of(x, problem->n) : NULL;
}

static ct_status deliver(ct_tensor t, double *out) {
    return out ? ct_read(t, out, ct_numel(t), CT_F64) : t ? CT_OK : ct_error_code();
}

/* For when the derivative is not wanted. Gradients are on all the same, since the function may take some
 * itself. */
static ct_tensor value_alone(ct_problem *problem, ct_tensor point) {
    ct_set_grad_enabled(true);
    return point ? values_of(&point, problem) : NULL;
}

static ct_status deliver_both(ct_tensor value, double *values, const ct_tensor *derivative, double *out) {
    return deliver(value, values) || (out && deliver(*derivative, out)) ? ct_error_code() : CT_OK;
}

ct_status ct_problem_gradient(ct_problem *problem, const double *x, double *value, double *gradient) {
    if (problem && problem->m != 1)
        return ct_set_error(CT_ERR_SHAPE,
                            "problem_gradient: m is %" PRId64 ", not 1; use ct_problem_jacobian", problem->m);
    return ct_problem_vjp(problem, x, &(double){1}, value, gradient);
}

ct_status ct_problem_jacobian(ct_problem *problem, const double *x, double *values, double *jacobian) {
    CT_SCOPED;
    ct_tensor point = point_of("problem_jacobian", problem, x), matrix = NULL;
    return deliver_both(!jacobian ? value_alone(problem, point)
                                  : ct_value_and_jacobian(values_of, problem, point, &matrix),
                        values, &matrix, jacobian);
}

ct_status ct_problem_vjp(ct_problem *problem, const double *x, const double *cotangent, double *values,
                         double *product) {
    CT_SCOPED;
    ct_tensor point = point_of("problem_vjp", problem, x), result = NULL;
    return deliver_both(!product || !point ? value_alone(problem, point)
                                           : ct_value_and_vjp(values_of, problem, &point, 1,
                                                              vector_of(cotangent, problem->m), &result),
                        values, &result, product);
}

ct_status ct_problem_jvp(ct_problem *problem, const double *x, const double *tangent, double *values,
                         double *product) {
    CT_SCOPED;
    ct_tensor point = point_of("problem_jvp", problem, x), result = NULL;
    return deliver_both(!product || !point
                            ? value_alone(problem, point)
                            : ct_value_and_jvp(values_of, problem, &point, 1,
                                               (ct_tensor[]){vector_of(tangent, problem->n)}, &result),
                        values, &result, product);
}

ct_status ct_problem_hessian(ct_problem *problem, const double *x, double *hessian) {
    CT_SCOPED;
    return deliver(ct_hessian(values_of, problem, point_of("problem_hessian", problem, x)), hessian);
}

ct_status ct_problem_hvp(ct_problem *problem, const double *x, const double *v, double *product) {
    CT_SCOPED;
    ct_tensor point = point_of("problem_hvp", problem, x);
    return deliver(point ? ct_hvp(values_of, problem, point, vector_of(v, problem->n)) : NULL, product);
}

static void fill_with_nan(double *numbers, size_t count) {
    for (size_t i = 0; numbers && i < count; i++)
        numbers[i] = (double)NAN;
}

void ct_nlopt_mfunc(unsigned m, double *values, unsigned n, const double *x, double *jacobian,
                    void *problem) {
    const ct_problem *own = problem;
    if (own && (own->n != n || own->m != m))
        ct_set_error(CT_ERR_SHAPE,
                     "problem: it has n = %" PRId64 " and m = %" PRId64 ", but was called with %u and %u",
                     own->n, own->m, n, m);
    else if ((m == 1 ? ct_problem_gradient : ct_problem_jacobian)(problem, x, values, jacobian) == CT_OK)
        return;
    fill_with_nan(values, m), fill_with_nan(jacobian, (size_t)m * n);
}

double ct_nlopt_func(unsigned n, const double *x, double *gradient, void *problem) {
    double value;
    ct_nlopt_mfunc(1, &value, n, x, gradient, problem);
    return value;
}

double ct_liblbfgs_evaluate(void *problem, const double *x, double *gradient, int n, double step) {
    return ct_nlopt_func((unsigned)n, x, gradient, problem);
}
