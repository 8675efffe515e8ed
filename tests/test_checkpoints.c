#include "support.h"

#include <limits.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

typedef enum { SGD, ADAM, ADAMW, RMSPROP, METHODS } Method;

/* It has every kind of state: buffers, dropout, shuffling, a schedule, a group, and gradients that wait. */
typedef struct {
    ct_training training;
    ct_linear_layer layer;
    ct_norm_layer norm;
    ct_tensor passes;
} Run;

static ct_optimizer *optimizer_for(const ct_model *model, Method method) {
    return method == SGD ? ct_sgd(model, (ct_sgd_options){0.1, 0.9})
           : method == RMSPROP
               ? ct_rmsprop(model, (ct_rmsprop_options){0.01, 0.9, 1e-8, .momentum = 0.5, .centered = true})
               : (method == ADAM ? ct_adam : ct_adamw)(model, (ct_adam_options){0.05, 0.9, 0.99, 1e-8, 0.1});
}

static void start(Run *run, Method method, ct_dtype dtype, uint64_t seed) {
    ct_seed(seed);
    ct_model *model = ct_model_new();
    run->layer = ct_model_add_linear(model, "fc", 3, 2, (ct_linear_options){true, dtype});
    run->norm = ct_model_add_batch_norm(model, "bn", 2, (ct_norm_options){1e-5, 0.1, true, dtype});
    run->passes = ct_zeros(CT_SCALAR, CT_I64);
    ct_tensor data = ct_cast(ct_sin(ct_reshape(ct_arange(0, 60, 1, CT_F32), CT_DIMS(20, 3))), dtype);
    run->training = (ct_training){model,
                                  optimizer_for(model, method),
                                  ct_batches_new(&data, 1, (ct_batch_options){.size = 4, .shuffle = true}),
                                  ct_metrics_new(),
                                  &run->passes,
                                  1};
}

static void start_afresh(Run *run, Method method, ct_dtype dtype) {
    start(run, method, dtype, 1);
    ct_assert_ok(ct_optimizer_set_schedule(run->training.optimizer, (ct_schedule){2, 9, 0.1, 3, 0.5}));
    ct_assert_ok(ct_optimizer_set_group(run->training.optimizer, "bn.*", (ct_group){0.02, 0}));
}

/* Two passes make a step. */
static void run_until(Run *run, int64_t end) {
    const ct_training *training = &run->training;
    for (int64_t pass = (int64_t)ct_item(run->passes); pass < end; pass++) {
        CT_SCOPED;
        ct_tensor x;
        ct_assert_ok(ct_batches_next(training->batches, &x));
        ct_tensor y = ct_dropout(ct_norm_forward(run->norm, ct_linear_forward(run->layer, x)), 0.25, true);
        ct_tensor loss = ct_mse_loss(y, ct_narrow(x, 1, 0, 2), CT_REDUCE_MEAN);
        ct_assert_ok(ct_backward(loss));
        if (pass % 2)
            ct_assert_ok(ct_optimizer_step(training->optimizer));
        ct_assert_ok(ct_metrics_add(training->metrics, "loss", pass, ct_item(loss)));
        ct_assert_ok(ct_assign(run->passes, ct_int(pass + 1)));
    }
}

static ct_archive *snapshot(const Run *run) {
    const char *path = scratch_path("snapshot");
    ct_assert_ok(ct_save_checkpoint(path, run->training));
    return ct_load_safetensors(path);
}

static ct_archive *finish(const Run *run) {
    ct_archive *state = snapshot(run);
    ct_metrics_free(run->training.metrics);
    ct_batches_free(run->training.batches);
    ct_optimizer_free(run->training.optimizer);
    ct_model_free(run->training.model);
    return state;
}

/* Frees both. */
static void assert_same_state(ct_archive *actual, ct_archive *expected) {
    assert_int_equal(ct_archive_count(actual), ct_archive_count(expected));
    for (int i = 0; i < ct_archive_count(expected); i++) {
        const char *name = ct_archive_name(expected, i);
        assert_same_at(ct_archive_get(actual, name), ct_archive_get(expected, name), name, __FILE__,
                       __LINE__);
    }
    ct_archive_free(actual), ct_archive_free(expected);
}

static ct_archive *unbroken(Method method, ct_dtype dtype, int64_t passes) {
    Run run;
    start_afresh(&run, method, dtype);
    run_until(&run, passes);
    return finish(&run);
}

static ct_archive *resumed(const char *path, Method method, ct_dtype dtype, int64_t passes) {
    Run run;
    start(&run, method, dtype, 99);
    ct_assert_ok(ct_load_checkpoint(path, run.training));
    run_until(&run, passes);
    return finish(&run);
}

static void a_resumed_run_has_the_bits_of_an_unbroken_one(void **state) {
    /* Before any step, in the middle of one, at the end of an epoch, and after three steps. */
    const int64_t stops[] = {0, 3, 5, 6};
    for (Method method = 0; method < METHODS; method++) {
        for (int i = 0; i < LENGTH(stops); i++) {
            const ct_dtype dtype = i == 3 ? CT_BF16 : CT_F32;
            ct_archive *saved = unbroken(method, dtype, stops[i]);
            if (dtype == CT_BF16 && method == ADAM)
                assert_int_equal(ct_dtype_of(ct_archive_get(saved, "optimizer.state.fc.weight.exp_avg")),
                                 CT_F32);
            ct_archive_free(saved);
            ct_archive *actual = resumed(scratch_path("snapshot"), method, dtype, 12);
            assert_same_state(actual, unbroken(method, dtype, 12));
        }
    }
}

static void loading_rolls_a_run_back(void **state) {
    Run run;
    start_afresh(&run, ADAMW, CT_F32);
    ct_archive *first = snapshot(&run);
    run_until(&run, 3);
    ct_assert_ok(ct_load_checkpoint(scratch_path("snapshot"), run.training));
    assert_same_state(finish(&run), first);
}

static void a_run_that_is_killed_while_it_saves_resumes(void **state) {
    need_cpu();
    const int trials = 100, passes = 400;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s", scratch_path("killed"));
    for (int trial = 0; trial < trials; trial++) {
        CT_SCOPED;
        int saved[2];
        assert_int_equal(pipe(saved), 0);
        pid_t child = fork();
        if (child == 0) {
            Run run;
            start_afresh(&run, ADAMW, CT_F32);
            for (int pass = 1; pass < passes; pass++) {
                run_until(&run, pass);
                if (ct_save_checkpoint(path, run.training) || write(saved[1], "", 1) != 1)
                    break;
            }
            _exit(EXIT_FAILURE);
        }
        close(saved[1]);
        assert_int_equal(read(saved[0], &(char){0}, 1), 1);
        usleep((useconds_t)(trial * 61));
        assert_true(kill(child, SIGKILL) == 0 && waitpid(child, NULL, 0) == child);
        close(saved[0]);
        ct_archive *file = ct_load_safetensors(path);
        const int64_t end = (int64_t)ct_item(ct_archive_get(file, "extras.0")) + 3;
        ct_archive_free(file);
        ct_archive *actual = resumed(path, ADAMW, CT_F32, end);
        assert_same_state(actual, unbroken(ADAMW, CT_F32, end));
    }
}

/* The file is of the AdamW run after three passes. Never write it again. */
static void a_version_1_checkpoint_opens_whole(void **state) {
    const char *path = FIXTURES "/checkpoint-v1.safetensors";
    assert_same_state(resumed(path, ADAMW, CT_F32, 3), ct_load_safetensors(path));
    ct_archive *actual = resumed(path, ADAMW, CT_F32, 8), *expected = unbroken(ADAMW, CT_F32, 8);
    ct_assert_close(ct_archive_get(actual, "metrics.loss"), ct_archive_get(expected, "metrics.loss"), 1e-3,
                    0);
    ct_archive_free(actual), ct_archive_free(expected);
}

static void parts_may_be_left_out(void **state) {
    ct_archive *saved = unbroken(ADAM, CT_F32, 4);
    Run run;
    start(&run, SGD, CT_F32, 2);
    ct_assert_ok(ct_model_load(run.training.model, scratch_path("snapshot"), NULL));
    assert_same(run.layer.weight, ct_archive_get(saved, "model.fc.weight"));
    const ct_random_state random = ct_get_random_state();
    ct_assert_ok(ct_load_checkpoint(scratch_path("snapshot"), (ct_training){run.training.model}));
    assert_int_equal(ct_get_random_state().seed, random.seed);
    ct_archive_free(finish(&run)), ct_archive_free(saved);
}

/* Saves `state` with one tensor replaced, or with another version. */
static const char *altered(const ct_archive *state, const char *name, ct_tensor t, const char *version) {
    ct_archive *copy = ct_archive_new();
    for (int i = 0; i < ct_archive_count(state); i++) {
        const char *own = ct_archive_name(state, i);
        ct_assert_ok(ct_archive_add(copy, own, strcmp(own, name) == 0 ? t : ct_archive_get(state, own)));
    }
    if (version)
        ct_assert_ok(ct_archive_set_metadata(copy, "cotan_checkpoint", version));
    ct_assert_ok(ct_save_safetensors(scratch_path("altered"), copy));
    ct_archive_free(copy);
    return scratch_path("altered");
}

static void a_checkpoint_that_does_not_fit_changes_nothing(void **state) {
    ct_archive *other = unbroken(SGD, CT_F32, 4), *saved = unbroken(ADAM, CT_F32, 4);
    Run run;
    start(&run, ADAM, CT_F32, 2);
    run_until(&run, 1);
    ct_archive *before = snapshot(&run);
    const ct_training training = run.training;
    assert_refuses(ct_load_checkpoint(altered(other, "", NULL, "1"), training), CT_ERR_SHAPE,
                   "Missing: optimizer.adam. Extra: ");
    assert_refuses(ct_load_checkpoint(altered(saved, "", NULL, "2"), training), CT_ERR_IO, "version 2");
    assert_refuses(ct_load_checkpoint(altered(saved, "", NULL, NULL), training), CT_ERR_IO,
                   "not a checkpoint");
    for (int i = 0; i < ct_archive_count(saved); i++) {
        const char *name = ct_archive_name(saved, i);
        assert_refuses(
            ct_load_checkpoint(altered(saved, name, ct_zeros(CT_DIMS(7, 7), CT_F64), "1"), training),
            CT_ERR_SHAPE, name);
    }
    const char *const counts[] = {"optimizer.steps", "batches.position", "optimizer.adam",
                                  "optimizer.factors", "optimizer.state.fc.bias.group"};
    for (int i = 0; i < LENGTH(counts); i++)
        assert_refuses(ct_load_checkpoint(altered(saved, counts[i],
                                                  ct_sub(ct_archive_get(saved, counts[i]), ct_int(99)), "1"),
                                          training),
                       CT_ERR_SHAPE, "Different");
    ct_training with_number = training;
    with_number.extras = (ct_tensor[]){ct_int(0)};
    assert_refuses(ct_load_checkpoint(altered(saved, "", NULL, "1"), with_number), CT_ERR_ARGUMENT,
                   "extra 0");
    assert_same_state(finish(&run), before);
    ct_archive_free(other), ct_archive_free(saved);
}

static void a_tied_name_may_be_left_out(void **state) {
    ct_model *model = ct_model_new();
    ct_tensor table = ct_model_add(model, "table", VECTOR(CT_F32, 0));
    ct_model_add(model, "head", table);
    ct_assert_ok(ct_model_tie(model, "head", "table"));
    ct_archive *file = ct_archive_new();
    ct_assert_ok(ct_archive_add(file, "table", VECTOR(CT_F32, 3)));
    assert_refuses(ct_model_load_state(model, file, "table"), CT_ERR_SHAPE, "head");
    ct_assert_ok(ct_archive_add(file, "head", VECTOR(CT_F32, 5)));
    ct_assert_ok(ct_model_load_state(model, file, "table"));
    assert_same(table, VECTOR(CT_F32, 5));
    ct_assert_ok(ct_model_load_state(model, file, "head"));
    assert_same(table, VECTOR(CT_F32, 3));
    ct_archive_free(file);
    ct_model_free(model);
}

static void a_saved_gradient_does_not_move_a_frozen_parameter(void **state) {
    ct_training run = {ct_model_new()};
    ct_tensor w = ct_model_add(run.model, "w", VECTOR(CT_F32, 1));
    run.optimizer = ct_sgd(run.model, ct_sgd_defaults());
    ct_assert_ok(ct_backward(w));
    ct_assert_ok(ct_save_checkpoint(scratch_path("run"), run));
    ct_assert_ok(ct_model_freeze(run.model, "w", true));
    ct_assert_ok(ct_load_checkpoint(scratch_path("run"), run));
    ct_assert_ok(ct_optimizer_step(run.optimizer));
    assert_same(w, VECTOR(CT_F32, 1));
    ct_optimizer_free(run.optimizer);
    ct_model_free(run.model);
}

TEST_MAIN(TEST(a_tied_name_may_be_left_out), TEST(a_saved_gradient_does_not_move_a_frozen_parameter),
          TEST(a_resumed_run_has_the_bits_of_an_unbroken_one), TEST(loading_rolls_a_run_back),
          TEST(a_run_that_is_killed_while_it_saves_resumes), TEST(a_version_1_checkpoint_opens_whole),
          TEST(parts_may_be_left_out), TEST(a_checkpoint_that_does_not_fit_changes_nothing))
