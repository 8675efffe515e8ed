#include "models.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static ct_tensor normal(ct_dims shape, ct_dtype dtype) {
    double fan_in = shape.count == 2 ? (double)shape.at[0] : 1;
    for (int d = 1; shape.count > 2 && d < shape.count; d++)
        fan_in *= (double)shape.at[d];
    return ct_mul(ct_randn(shape, dtype), ct_float(1 / sqrt(fan_in)));
}

static ct_tensor add_parameter(Workload *w, ct_tensor initial) {
    char name[16];
    snprintf(name, sizeof name, "p%d", ct_model_count(w->model));
    return ct_model_add(w->model, name, initial);
}

static ct_tensor parameter(const Workload *w, int index) {
    return ct_model_parameter(w->model, index);
}

static void add_dense(Workload *w, const int64_t *widths, int count) {
    for (w->layer_count = 0; w->layer_count < count - 1; w->layer_count++, widths++) {
        ct_linear_layer *layer = &w->layers[w->layer_count];
        layer->weight = add_parameter(w, ct_transpose(normal(CT_DIMS(widths[0], widths[1]), CT_F32), 0, 1));
        layer->bias = add_parameter(w, ct_zeros(CT_DIMS(widths[1]), CT_F32));
    }
}

static ct_tensor dense(const Workload *w, ct_tensor (*activation)(ct_tensor)) {
    ct_tensor x = w->data[0];
    for (int i = 0; i < w->layer_count; i++)
        x = ct_linear_forward(w->layers[i], i ? activation(x) : x);
    return x;
}

static ct_tensor tiny_loss(const Workload *w) {
    return ct_mean(ct_pow(ct_sub(dense(w, ct_tanh), w->data[1]), ct_int(2)));
}

static void tiny(Workload *w) {
    add_dense(w, (int64_t[]){2, 64, 64, 1}, 4);
    w->data[0] = ct_mul(normal(CT_DIMS(64, 2), CT_F32), ct_int(8));
    w->data[1] = normal(CT_DIMS(64, 1), CT_F32);
    w->loss = tiny_loss;
    w->trains = true;
}

static ct_tensor classifier_loss(const Workload *w) {
    return ct_cross_entropy(dense(w, ct_relu), w->data[1]);
}

static void classifier(Workload *w, int64_t batch, const int64_t *widths, int count) {
    add_dense(w, widths, count);
    w->data[0] = normal(CT_DIMS(batch, widths[0]), CT_F32);
    w->data[1] = ct_randint(CT_DIMS(batch), 0, widths[count - 1], CT_I64);
    w->loss = classifier_loss;
}

static void mlp(Workload *w) {
    classifier(w, 128, (int64_t[]){784, 256, 128, 10}, 4);
    w->trains = true;
}

/* relu-BATCH-WIDTH-WIDTH... */
static bool relu(Workload *w, const char *sizes) {
    int64_t numbers[MOST_LAYERS + 2];
    int count = 0;
    while (*sizes == '-' && count < MOST_LAYERS + 2)
        if ((numbers[count++] = strtoll(sizes + 1, (char **)&sizes, 10)) < 1)
            return false;
    if (*sizes || count < 3)
        return false;
    classifier(w, numbers[0], numbers + 1, count - 1);
    return true;
}

static ct_tensor bmm_loss(const Workload *w) {
    return ct_sum(ct_mul(ct_matmul(parameter(w, 0), parameter(w, 1)), w->data[0]));
}

static void bmm(Workload *w) {
    add_parameter(w, normal(CT_DIMS(16, 1, 64, 32), CT_F32));
    add_parameter(w, normal(CT_DIMS(8, 32, 64), CT_F32));
    w->data[0] = normal(CT_DIMS(16, 8, 64, 64), CT_F32);
    w->loss = bmm_loss;
}

enum { POINTS = 1000, COMPONENTS = 25, FEATURES = 20 };

static ct_tensor gmm_loss(const Workload *w) {
    ct_tensor weights = parameter(w, 0), offsets = ct_sub(ct_unsqueeze(w->data[0], 1), parameter(w, 1));
    ct_tensor z = ct_einsum("kij,nkj->nki", (ct_tensor[]){parameter(w, 2), offsets}, 2);
    ct_tensor scores = ct_sub(weights, ct_mul(ct_float(0.5), ct_sum_dims(ct_square(z), CT_DIMS(-1), false)));
    return ct_sub(ct_sum(ct_logsumexp_dims(scores, CT_DIMS(1), false)),
                  ct_mul(ct_int(POINTS), ct_logsumexp(weights)));
}

static void gmm(Workload *w) {
    add_parameter(w, normal(CT_DIMS(COMPONENTS), CT_F64));
    add_parameter(w, normal(CT_DIMS(COMPONENTS, FEATURES), CT_F64));
    add_parameter(w, normal(CT_DIMS(COMPONENTS, FEATURES, FEATURES), CT_F64));
    w->data[0] = normal(CT_DIMS(POINTS, FEATURES), CT_F64);
    w->loss = gmm_loss;
}

typedef struct {
    ct_tensor angle, speed;
} Pendulum;

static Pendulum rates(const Workload *w, Pendulum s) {
    return (Pendulum){
        s.speed, ct_sub(ct_mul(ct_neg(parameter(w, 0)), ct_sin(s.angle)), ct_mul(parameter(w, 1), s.speed))};
}

static Pendulum advanced(Pendulum s, ct_tensor time, Pendulum rate) {
    return (Pendulum){ct_add(s.angle, ct_mul(time, rate.angle)), ct_add(s.speed, ct_mul(time, rate.speed))};
}

static ct_tensor ode_loss(const Workload *w) {
    ct_tensor whole = ct_float(0.01), half = ct_float(0.01 / 2), sixth = ct_float(0.01 / 6),
              two = ct_float(2);
    Pendulum s = {parameter(w, 2), parameter(w, 3)};
    for (int step = 0; step < 1000; step++) {
        Pendulum a = rates(w, s), b = rates(w, advanced(s, half, a)), c = rates(w, advanced(s, half, b));
        Pendulum e = rates(w, advanced(s, whole, c)), total = advanced(advanced(a, two, b), two, c);
        s = advanced(s, sixth, (Pendulum){ct_add(total.angle, e.angle), ct_add(total.speed, e.speed)});
    }
    return ct_add(ct_square(s.angle), ct_square(s.speed));
}

static void ode(Workload *w) {
    const double values[] = {9.81, 0.1, 1, 0};
    for (int i = 0; i < 4; i++)
        add_parameter(w, ct_float(values[i]));
    w->loss = ode_loss;
}

static ct_tensor chain_loss(const Workload *w) {
    ct_tensor x = parameter(w, 0), y = parameter(w, 1);
    ct_tensor wave = ct_mul(ct_tanh(ct_add(ct_mul(x, y), ct_float(0.5))), ct_exp(ct_mul(ct_neg(x), x)));
    return ct_sum(ct_add(wave, ct_mul(ct_sigmoid(y), x)));
}

static void chain(Workload *w) {
    add_parameter(w, normal(CT_DIMS(1 << 22), CT_F32));
    add_parameter(w, normal(CT_DIMS(1 << 22), CT_F32));
    w->loss = chain_loss;
}

static const struct {
    const char *name;
    void (*start)(Workload *w);
} named[] = {{"tiny", tiny}, {"mlp", mlp}, {"gmm", gmm}, {"ode", ode}, {"chain", chain}, {"bmm", bmm}};

const char *workload_name(int index) {
    return index < (int)(sizeof named / sizeof *named) ? named[index].name : NULL;
}

bool workload_start(Workload *workload, const char *name) {
    *workload = (Workload){.model = ct_model_new()};
    ct_seed(0);
    for (int i = 0; workload_name(i); i++) {
        if (strcmp(name, named[i].name) == 0) {
            named[i].start(workload);
            return true;
        }
    }
    return strncmp(name, "relu", 4) == 0 && relu(workload, name + 4);
}
