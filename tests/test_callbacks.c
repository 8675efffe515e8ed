/* Other libraries' optimizers, driven by a ct_problem. */
#include "rosenbrock.h"

#include <cotan/gsl.h>
#include <lbfgs.h>
#include <nlopt.h>

static ct_tensor outside_circle(const ct_tensor *x, void *context) {
    return ct_sub(ct_sum(ct_square(*x)), ct_int(1));
}

static void nlopt_minimizes_under_a_constraint(void **state) {
    ct_problem *objective = ct_problem_new(rosenbrock, NULL, 2, 1),
               *constraint = ct_problem_new(outside_circle, NULL, 2, 1);
    nlopt_opt optimizer = nlopt_create(NLOPT_LD_SLSQP, 2);
    nlopt_set_min_objective(optimizer, ct_nlopt_func, objective);
    nlopt_add_inequality_mconstraint(optimizer, 1, ct_nlopt_mfunc, constraint, &(double){1e-10});
    nlopt_set_xtol_rel(optimizer, 1e-8);
    double x[] = {0, 0}, value;
    assert_true(nlopt_optimize(optimizer, x, &value) > 0);
    assert_true(fabs(x[0] - 0.7864) < 1e-4 && fabs(x[1] - 0.6177) < 1e-4);
    nlopt_destroy(optimizer);
    ct_problem_free(objective), ct_problem_free(constraint);
}

static void liblbfgs_minimizes(void **state) {
    ct_problem *objective = ct_problem_new(rosenbrock, NULL, 16, 1);
    double *x = lbfgs_malloc(16);
    assert_int_equal(lbfgs(16, x, NULL, ct_liblbfgs_evaluate, NULL, objective, NULL), 0);
    assert_all_ones(x, 16);
    lbfgs_free(x);
    ct_problem_free(objective);
}

static void gsl_minimizes(void **state) {
    ct_problem *objective = ct_problem_new(rosenbrock, NULL, 2, 1);
    gsl_multimin_function_fdf function = ct_gsl_multimin(objective, 2);
    gsl_multimin_fdfminimizer *solver =
        gsl_multimin_fdfminimizer_alloc(gsl_multimin_fdfminimizer_vector_bfgs2, 2);
    gsl_vector_view start = gsl_vector_view_array((double[]){-1.2, 1}, 2);
    gsl_multimin_fdfminimizer_set(solver, &function, &start.vector, 0.1, 0.1);
    for (int i = 0; i < 200 && gsl_multimin_fdfminimizer_iterate(solver) == GSL_SUCCESS; i++)
        continue;
    assert_all_ones(solver->x->data, 2);
    gsl_multimin_fdfminimizer_free(solver);
    ct_problem_free(objective);
}

static void gsl_fits_residuals(void **state) {
    ct_problem *residuals = ct_problem_new(rosenbrock_residuals, NULL, 3, 4);
    gsl_multifit_nlinear_fdf function = ct_gsl_multifit(residuals, 3, 4);
    gsl_multifit_nlinear_parameters parameters = gsl_multifit_nlinear_default_parameters();
    gsl_multifit_nlinear_workspace *solver =
        gsl_multifit_nlinear_alloc(gsl_multifit_nlinear_trust, &parameters, 4, 3);
    gsl_vector_view start = gsl_vector_view_array((double[]){-1.2, 1, 0}, 3);
    gsl_multifit_nlinear_init(&start.vector, &function, solver);
    assert_int_equal(gsl_multifit_nlinear_driver(200, 1e-10, 1e-10, 0, NULL, NULL, &(int){0}, solver),
                     GSL_SUCCESS);
    assert_all_ones(solver->x->data, 3);
    gsl_multifit_nlinear_free(solver);
    ct_problem_free(residuals);
}

TEST_MAIN(TEST(nlopt_minimizes_under_a_constraint), TEST(liblbfgs_minimizes), TEST(gsl_minimizes),
          TEST(gsl_fits_residuals))
