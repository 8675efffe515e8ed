/* A ct_problem as the GNU Scientific Library's minimizers and least-squares solvers want it. <cotan/cotan.h>
 * does not include this header, which needs GSL's. Vectors must have a stride of 1, as those of its solvers
 * do. */
#ifndef COTAN_GSL_H
#define COTAN_GSL_H

#include <cotan/arrays.h>
#include <gsl/gsl_multifit_nlinear.h>
#include <gsl/gsl_multimin.h>

static inline void ct_gsl_fdf_(const gsl_vector *x, void *problem, double *value, gsl_vector *gradient) {
    *value = ct_nlopt_func((unsigned)x->size, x->data, gradient ? gradient->data : NULL, problem);
}

static inline double ct_gsl_f_(const gsl_vector *x, void *problem) {
    return ct_nlopt_func((unsigned)x->size, x->data, NULL, problem);
}

static inline void ct_gsl_df_(const gsl_vector *x, void *problem, gsl_vector *gradient) {
    ct_nlopt_func((unsigned)x->size, x->data, gradient->data, problem);
}

static inline gsl_multimin_function_fdf ct_gsl_multimin(ct_problem *problem, size_t n) {
    gsl_multimin_function_fdf function = {ct_gsl_f_, ct_gsl_df_, ct_gsl_fdf_, n, problem};
    return function;
}

static inline int ct_gsl_residuals_(const gsl_vector *x, void *problem, gsl_vector *values) {
    return ct_problem_jacobian((ct_problem *)problem, x->data, values->data, NULL) ? GSL_EBADFUNC
                                                                                   : GSL_SUCCESS;
}

static inline int ct_gsl_jacobian_(const gsl_vector *x, void *problem, gsl_matrix *jacobian) {
    return ct_problem_jacobian((ct_problem *)problem, x->data, NULL, jacobian->data) ? GSL_EBADFUNC
                                                                                     : GSL_SUCCESS;
}

/* n and m must be the problem's. */
static inline gsl_multifit_nlinear_fdf ct_gsl_multifit(ct_problem *problem, size_t n, size_t m) {
    gsl_multifit_nlinear_fdf function = {ct_gsl_residuals_, ct_gsl_jacobian_, NULL, m, n, problem, 0, 0, 0};
    return function;
}

#endif
