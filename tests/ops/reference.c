#include "reference.h"

#include <math.h>

#define EACH(i, array) for (int64_t i = 0; (i) < (array).shape.at[0]; (i)++)

Real total(Array values) {
    Real sum = 0;
    EACH (i, values)
        sum += values.values[i];
    return sum;
}

Real average(Array values) {
    return total(values) / (Real)values.shape.at[0];
}

Real product(Array values) {
    Real result = 1;
    uint64_t bits = 1;
    EACH (i, values)
        result *= values.values[i], bits *= (uint64_t)(int64_t)values.values[i];
    return ct_dtype_is_float(values.dtype) ? result : (Real)bits;
}

Real variance(Array values, Real correction) {
    Real mean = average(values), squares = 0;
    EACH (i, values)
        squares += (values.values[i] - mean) * (values.values[i] - mean);
    return squares / fmaxl(0, (Real)values.shape.at[0] - correction);
}

Real p_norm(Array values, Real p) {
    Real sum = 0, largest = 0;
    EACH (i, values)
        sum += powl(fabsl(values.values[i]), p), largest = fmaxl(largest, fabsl(values.values[i]));
    return isinf(p) ? largest : powl(sum, 1 / p);
}

Real log_total_exp(Array values) {
    Real sum = 0;
    EACH (i, values)
        sum += expl(values.values[i]);
    return logl(sum);
}

Real count_true(Array values) {
    Real count = 0;
    EACH (i, values)
        count += values.values[i] != 0;
    return count;
}

static bool comes_before(Array values, int64_t i, int64_t j, bool descending) {
    return values.values[i] == values.values[j] ? i < j : (values.values[i] > values.values[j]) == descending;
}

/* Counts what comes before a candidate. Candidates outside the nearest misses so far need no count. */
int64_t position_of_rank(Array values, int64_t rank, bool descending) {
    int64_t too_early = -1, too_late = -1;
    EACH (i, values) {
        if ((too_early >= 0 && comes_before(values, i, too_early, descending)) ||
            (too_late >= 0 && comes_before(values, too_late, i, descending)))
            continue;
        int64_t before = 0;
        EACH (j, values)
            before += comes_before(values, j, i, descending);
        if (before == rank)
            return i;
        *(before < rank ? &too_early : &too_late) = i;
    }
    return 0;
}

Real value_of_rank(Array values, int64_t rank, bool descending) {
    return values.values[position_of_rank(values, rank, descending)];
}

Real inner_product(Array a, Array b, ct_dims index) {
    Real sum = 0;
    for (int64_t k = 0; k < size_at(a.shape, -1); k++)
        sum += at(a, with(index, -1, k)) * at(b, CT_DIMS(k, place_at(index, -1)));
    return sum;
}

Real scattered(Array into, Array positions, Array source, ct_dims index, int dim, bool adds) {
    Real value = at(into, index);
    bool is_list = positions.shape.count == 1;
    for (int64_t k = 0; k < size_at(source.shape, dim); k++)
        if (at(positions, is_list ? CT_DIMS(k) : with(index, dim, k)) == (Real)place_at(index, dim))
            value = at(source, with(index, dim, k)) + (adds ? value : 0);
    return value;
}

Real mean_cross_entropy(Array logits, Array targets) {
    Real sum = 0;
    EACH (i, flat(targets)) {
        Array scores = line(logits, inserted(index_of(targets.shape, i), -1, 0), -1);
        sum += log_total_exp(scores) - scores.values[(int64_t)targets.values[i]];
    }
    return sum / (Real)count_of(targets.shape);
}

Real whole_power(Real base, Real exponent) {
    return exponent > 0 ? base * whole_power(base, exponent - 1) : 1;
}

enum { SERIES_FROM = 200 };

Real reference_digamma(Real x) {
    Real passed = 0;
    for (int step = 0; step < SERIES_FROM; step++, x++)
        passed += 1 / x;
    return logl(x) - 1 / (2 * x) - 1 / (12 * x * x) + 1 / (120 * powl(x, 4)) - 1 / (252 * powl(x, 6)) -
           passed;
}
