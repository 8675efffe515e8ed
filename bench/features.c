/* Times the features that the op table does not reach at their usual shapes. features.py has the same in
 * PyTorch, and supplies the inputs. */
#include "timing.h"
#include "valley.h"

#include <cotan/cotan.h>
#include <string.h>

enum { MOST_GRADIENTS = 8 };

typedef struct {
    const char *name, *path;
    const ct_tensor *in;
    int count;
    const int64_t *settings;
    ct_tensor cotangent;
    ct_model *model;
    ct_optimizer *optimizer;
    ct_batches *batches;
} Case;

static bool is(const Case *c, const char *prefix) {
    return strncmp(c->name, prefix, strlen(prefix)) == 0;
}

static ct_tensor windowed(const Case *c) {
    const ct_tensor *in = c->in;
    const int64_t *s = c->settings;
    ct_pool_options pool = ct_pool_defaults();
    ct_conv_options conv = {CT_DIMS(s[0]), CT_DIMS(s[1]), CT_DIMS(s[2]), CT_DIMS(0), s[3]};
    pool.stride = conv.stride, pool.padding = conv.padding;
    if (strstr(c->name, "pool"))
        return (is(c, "max") ? ct_max_pool2d : ct_avg_pool2d)(in[0], CT_DIMS(s[2]), pool);
    return (is(c, "conv1d")   ? ct_conv1d
            : is(c, "conv2d") ? ct_conv2d
                              : ct_conv_transpose2d)(in[0], in[1], in[2], conv);
}

static ct_tensor squashed(const ct_tensor *in, void *c) {
    return ct_sum(ct_tanh(ct_matmul(((const Case *)c)->in[1], in[0])));
}

static ct_status squash_twice(const ct_tensor *in, ct_tensor *out, void *context) {
    *out = ct_tanh(ct_matmul(ct_tanh(ct_matmul(in[0], in[1])), in[1]));
    return ct_error_code();
}

static ct_tensor squash_state(ct_tensor *state, ct_tensor x, void *c) {
    return *state = ct_tanh(ct_add(ct_matmul(*state, ((const Case *)c)->in[1]), x));
}

static ct_tensor layer(Case *c) {
    const ct_tensor *in = c->in;
    ct_tensor result = NULL;
    if (strstr(c->name, "bf16") && ct_set_autocast(CT_BF16))
        return NULL;
    if (is(c, "conv") || strstr(c->name, "pool"))
        return windowed(c);
    if (is(c, "linear"))
        return ct_linear(in[0], in[1], in[2]);
    if (is(c, "einsum"))
        return ct_einsum("bij,jkl,bl->bik", in, 3);
    if (is(c, "layer_norm"))
        return ct_layer_norm(in[0], ct_shape(in[1]), in[1], in[2], 1e-5);
    if (is(c, "rms_norm"))
        return ct_rms_norm(in[0], ct_shape(in[1]), in[1], 1e-5);
    if (is(c, "batch_norm"))
        return ct_batch_norm(in[0], (ct_batch_norm_options){in[1], in[2], CT_NONE, CT_NONE, true, 0.1, 1e-5});
    if (is(c, "embedding"))
        return ct_embedding(in[0], in[1], CT_NO_PADDING);
    if (is(c, "attention"))
        return ct_scaled_dot_product_attention(
            in[0], in[1], in[2],
            (ct_attention_options){c->count > 3 ? in[3] : CT_NONE, c->settings[0], CT_USUAL_SCALE});
    if (is(c, "rotary"))
        return ct_rotary_embedding(in[0], ct_rotary_defaults());
    if (is(c, "lstm") || is(c, "gru"))
        return (is(c, "lstm") ? ct_lstm : ct_gru)(in[0], (ct_rnn_weights){in[1], in[2], in[3], in[4]}, NULL);
    if (is(c, "dropout"))
        return ct_dropout(in[0], 0.1, true);
    if (is(c, "cross_entropy"))
        return ct_cross_entropy(in[0], in[1]);
    if (is(c, "scan"))
        return ct_scan(squash_state, c, (ct_tensor[]){in[2]}, 1, ct_size(in[0], 0), (ct_scan_options){in[0]});
    return ct_recompute(squash_twice, NULL, in, 2, &result, 1) ? NULL : result;
}

/* Failures stay pending in all of these, and end the timing. */
static void run_layer(void *context) {
    Case *c = context;
    CT_SCOPED;
    ct_tensor result = layer(c), tracked[MOST_GRADIENTS], grads[MOST_GRADIENTS];
    int count = 0;
    for (int i = 0; i < c->count; i++)
        if (ct_is_tracked(c->in[i]))
            tracked[count++] = c->in[i];
    ct_set_grad_enabled(false);
    if (count && ct_vjp(result, c->cotangent, tracked, count, grads))
        return;
}

static void run_transform(void *context) {
    Case *c = context;
    CT_SCOPED;
    ct_set_grad_enabled(false);
    ct_tensor slope;
    if (is(c, "jvp"))
        ct_value_and_jvp(squashed, c, c->in, 1, c->in + 2, &slope);
    else if (is(c, "hvp"))
        ct_hvp(squashed, c, c->in[0], c->in[2]);
    else if (ct_gradcheck(squashed, c, c->in, 1,
                          (ct_gradcheck_options){1, CT_CHECK_FULL, 8, CT_SUIT_DTYPE, CT_SUIT_DTYPE}, NULL))
        return;
}

static void run_draw(void *context) {
    const Case *c = context;
    CT_SCOPED;
    const ct_dims shape = ct_shape(c->in[0]);
    if (is(c, "randn") || is(c, "uniform"))
        (is(c, "randn") ? ct_randn : ct_rand)(shape, CT_F32);
    else if (is(c, "randint"))
        ct_randint(shape, 0, 1000, CT_I64);
    else if (is(c, "randperm"))
        ct_randperm(shape.at[0]);
    else if (is(c, "bernoulli"))
        ct_bernoulli(shape, c->in[0], CT_F32);
    else
        ct_multinomial(c->in[0], c->settings[0], c->settings[1]);
}

static void run_optimizer(void *context) {
    const Case *c = context;
    CT_SCOPED;
    for (int i = 0; i < c->count; i++)
        if (ct_set_grad(ct_model_parameter(c->model, i), c->in[i]))
            return;
    if (is(c, "clip"))
        ct_clip_grad_norm(c->model, 1);
    else if (ct_optimizer_step(c->optimizer))
        return;
}

static ct_tensor rosenbrock(void *model) {
    return valley(ct_model_parameter(model, 0));
}

static void run_minimizer(void *context) {
    const Case *c = context;
    const ct_lbfgs_options options = {c->settings[0], (int)c->settings[1]};
    ct_lbfgs_report report;
    const bool was_enabled = ct_set_grad_enabled(false);
    const ct_status status = ct_assign(ct_model_parameter(c->model, 0), c->in[0]);
    ct_set_grad_enabled(was_enabled);
    if (!status && !ct_lbfgs_model(c->model, rosenbrock, c->model, options, &report) &&
        report.iterations != options.iterations)
        ct_set_error(CT_ERR_ARITHMETIC, "L-BFGS stopped early");
}

static ct_status move_data(const Case *c) {
    const ct_training training = {c->model, c->optimizer};
    ct_tensor batch[2];
    if (is(c, "batches"))
        return ct_batches_next(c->batches, batch);
    if (strstr(c->name, "checkpoint"))
        return (is(c, "save") ? ct_save_checkpoint : ct_load_checkpoint)(c->path, training);
    if (strstr(c->name, "model"))
        return is(c, "save") ? ct_model_save(c->model, c->path) : ct_model_load(c->model, c->path, NULL);
    if (is(c, "save_npy"))
        return ct_save_npy(c->path, c->in[0]);
    if (is(c, "load_csv"))
        ct_load_csv(c->path, ct_csv_defaults());
    else
        (is(c, "load_npy") ? ct_load_npy : ct_load_idx)(c->path);
    return ct_error_code();
}

static void run_data(void *c) {
    CT_SCOPED;
    move_data(c);
}

static void make_model(Case *c) {
    c->model = ct_model_new();
    for (int i = 0; i < c->count; i++) {
        char name[16];
        snprintf(name, sizeof name, "%d", i);
        ct_model_add(c->model, name, c->in[i]);
    }
    c->optimizer = is(c, "sgd")       ? ct_sgd(c->model, (ct_sgd_options){1e-3, 0.9, .rate_factor = CT_NONE})
                   : is(c, "rmsprop") ? ct_rmsprop(c->model, ct_rmsprop_defaults())
                   : is(c, "adamw")   ? ct_adamw(c->model, ct_adamw_defaults())
                                      : ct_adam(c->model, ct_adam_defaults());
    run_optimizer(c);
}

/* group counts the groups of features.py. */
double time_feature(int group, const char *name, const ct_tensor *in, int count, const int64_t *settings,
                    ct_tensor cotangent, const char *path, double seconds);
double time_feature(int group, const char *name, const ct_tensor *in, int count, const int64_t *settings,
                    ct_tensor cotangent, const char *path, double seconds) {
    static void (*const runs[])(void *) = {run_layer,     run_transform, run_draw,
                                           run_optimizer, run_minimizer, run_data};
    Case c = {name, path, in, count, settings, cotangent};
    if (runs[group] == run_optimizer || runs[group] == run_minimizer || strstr(name, "model") ||
        strstr(name, "checkpoint"))
        make_model(&c);
    if (is(&c, "batches"))
        c.batches = ct_batches_new(in, count, (ct_batch_options){settings[0], true});
    if (is(&c, "load_checkpoint") && ct_save_checkpoint(path, (ct_training){c.model, c.optimizer}))
        return 0;
    const double microseconds = median_microseconds(runs[group], &c, seconds);
    ct_batches_free(c.batches);
    ct_optimizer_free(c.optimizer);
    ct_model_free(c.model);
    return microseconds;
}
