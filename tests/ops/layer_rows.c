#include "layer_rows.h"

#include "reference.h"

#include <math.h>

ct_tensor as_images(ct_tensor a) {
    return ct_flatten(ct_unsqueeze(a, -3), 0, -3);
}

ct_tensor as_lines(ct_tensor a) {
    return ct_flatten(ct_unsqueeze(a, -2), 0, -2);
}

ct_tensor for_channels(ct_tensor taps, ct_tensor x, int dim) {
    if (!x || !taps)
        return NULL;
    return ct_expand(taps, with(inserted(inserted(ct_shape(taps), 0, 1), 0, 1), dim, ct_size(x, 0)));
}

ct_conv_options padded_conv(int64_t stride) {
    ct_conv_options options = ct_conv_defaults();
    options.stride = CT_DIMS(stride), options.padding = CT_DIMS(1);
    return options;
}

ct_pool_options padded_pool(void) {
    ct_pool_options options = ct_pool_defaults();
    options.stride = CT_DIMS(2), options.padding = CT_DIMS(1);
    return options;
}

ct_tensor first_keys(ct_tensor t) {
    return ct_slice(t, -2, 0, 5, 1);
}

ct_tensor as_steps(ct_tensor a) {
    return ct_unsqueeze(ct_transpose(as_lines(a), 0, 1), 2);
}

ct_tensor from_steps(ct_tensor steps) {
    return ct_transpose(ct_squeeze(steps, 2), 0, 1);
}

ct_rnn_weights one_unit(ct_tensor numbers, int64_t gates) {
    ct_tensor column = ct_reshape(numbers, CT_DIMS(-1, 1));
    return (ct_rnn_weights){ct_narrow(column, 0, 0, gates), ct_narrow(column, 0, 4, gates), CT_NONE, CT_NONE};
}

Array matrix(Array a) {
    a.shape = CT_DIMS(count_of(without(a.shape, -1)), size_at(a.shape, -1));
    return a;
}

static Real pixel(Array a, int64_t height, int64_t plane, int64_t row, int64_t column, Real outside) {
    int64_t width = size_at(a.shape, -1);
    return row < 0 || row >= height || column < 0 || column >= width
               ? outside
               : a.values[(plane * height + row) * width + column];
}

static int64_t planes_of(Array a, int64_t height) {
    return count_of(a.shape) / (height * size_at(a.shape, -1));
}

Real convolved(Array a, Array taps, int64_t height, int64_t row, int64_t column) {
    Real sum = 0;
    for (int64_t plane = 0; plane < planes_of(a, height); plane++)
        for (int tap = 0; tap < 9; tap++)
            sum += taps.values[tap] * pixel(a, height, plane, row + tap / 3 - 1, column + tap % 3 - 1, 0);
    return sum;
}

Real deconvolved(Array a, Array taps, int64_t row, int64_t column) {
    const int64_t height = size_at(a.shape, -2);
    Real sum = 0;
    for (int64_t plane = 0; plane < planes_of(a, height); plane++) {
        for (int tap = 0; tap < 9; tap++) {
            int64_t down = row + 1 - tap / 3, across = column + 1 - tap % 3;
            if (down % 2 == 0 && across % 2 == 0)
                sum += taps.values[tap] * pixel(a, height, plane, down / 2, across / 2, 0);
        }
    }
    return sum;
}

Real pooled(Array a, int64_t height, int64_t plane, int64_t row, int64_t column, bool takes_largest) {
    Real nothing = takes_largest ? -HUGE_VALL : 0, result = nothing;
    for (int tap = 0; tap < 9; tap++) {
        Real value = pixel(a, height, plane, 2 * row + tap / 3 - 1, 2 * column + tap % 3 - 1, nothing);
        result = takes_largest ? fmaxl(result, value) : result + value;
    }
    return result;
}

Real standardised(Real value, Array among, bool centres) {
    Real mean = average(among), spread = variance(among, 0) + (centres ? 0 : mean * mean);
    return (value - (centres ? mean : 0)) / sqrtl(spread + 0.1L);
}

Real attended(Array q, Array k, Array v, ct_dims index, int64_t keys) {
    const int64_t depth = size_at(q.shape, -1);
    Real total = 0, weighted = 0;
    for (int64_t key = 0; key < keys; key++) {
        Real score = 0;
        for (int64_t d = 0; d < depth; d++)
            score += at(q, with(index, -1, d)) * at(k, with(with(index, -1, d), -2, key));
        total += score = expl(score / sqrtl((Real)depth));
        weighted += score * at(v, with(index, -2, key));
    }
    return weighted / total;
}

Real turned(Array a, ct_dims index) {
    const int64_t half = size_at(a.shape, -1) / 2, own = place_at(index, -1);
    Real angle = (Real)place_at(index, -2) * powl(10000, -(Real)(own % half) / (Real)half);
    Real partner = at(a, with(index, -1, own < half ? own + half : own - half));
    return at(a, index) * cosl(angle) + (own < half ? -partner : partner) * sinl(angle);
}

static Real logistic(Real x) {
    return 1 / (1 + expl(-x));
}

Real recurred(Array steps, Array numbers, bool is_lstm) {
    const Real *w = numbers.values, *u = w + 4;
    Real h = 0, c = 0;
    for (const Real *x = steps.values; x < steps.values + count_of(steps.shape); x++) {
        Real first = logistic(w[0] * *x + u[0] * h), second = logistic(w[1] * *x + u[1] * h);
        if (is_lstm) {
            c = second * c + first * tanhl(w[2] * *x + u[2] * h);
            h = logistic(w[3] * *x + u[3] * h) * tanhl(c);
        } else {
            h = (1 - second) * tanhl(w[2] * *x + first * u[2] * h) + second * h;
        }
    }
    return h;
}

Real huber(Real distance, Real delta) {
    return distance < delta ? distance * distance / 2 : delta * (distance - delta / 2);
}

Real smoothed_loss(Array logits, int64_t target) {
    return target == 1 ? 0 : log_total_exp(logits) - 0.75L * logits.values[target] - 0.25L * average(logits);
}
