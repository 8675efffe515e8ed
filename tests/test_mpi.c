/* Each test starts this program again under mpirun, with the name of a job. */
#include "support.h"

#include <cotan/mpi.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

enum { BATCH = 4, STEPS = 9, FATAL_STEP = 5 };

static char *program;

static void require(bool ok) {
    if (!ok) {
        fprintf(stderr, "rank %d: %s\n", ct_mpi_rank(), ct_error());
        _exit(EXIT_FAILURE);
    }
}

/* An epoch's last step has one row. The first layer fills more than a bucket. */
static void train(const char *job, const char *path) {
    const bool noisy = strcmp(job, "plain") != 0;
    ct_seed(0);
    ct_tensor x = ct_randn(CT_DIMS(25, 1100), CT_F64), seen = ct_zeros(CT_SCALAR, CT_F64);
    ct_seed((uint64_t)ct_mpi_rank());
    ct_model *model = ct_model_new();
    ct_linear_layer first =
        ct_model_add_linear(model, "first", 1100, noisy ? 8 : 1000, (ct_linear_options){true, CT_F64});
    ct_linear_layer last =
        ct_model_add_linear(model, "last", ct_size(first.weight, 0), 1, (ct_linear_options){true, CT_F64});
    ct_model_add(model, "unused", ct_rand(CT_DIMS(2), CT_F32));
    ct_training run = {
        model,
        ct_sgd(model, (ct_sgd_options){0.01, 0.9, .weight_decay = 0.1}),
        ct_batches_new(&x, 1, (ct_batch_options){.size = 2 * BATCH / ct_mpi_ranks(), .shuffle = true}),
        NULL,
        &seen,
        1};
    require(ct_mpi_broadcast(model) == CT_OK && ct_mpi_shard(run.batches) == CT_OK);
    require(access(path, F_OK) != 0 || ct_mpi_load_checkpoint(path, run) == CT_OK);
    while (ct_optimizer_steps(run.optimizer) < STEPS) {
        CT_SCOPED;
        ct_tensor batch;
        require(ct_batches_next(run.batches, &batch) == CT_OK);
        ct_tensor hidden = ct_dropout(ct_tanh(ct_linear_forward(first, batch)), 0.5, noisy);
        require(ct_backward(ct_mse_loss(ct_linear_forward(last, hidden), ct_narrow(batch, 1, 0, 1),
                                        CT_REDUCE_MEAN)) == CT_OK);
        if (strcmp(job, "fatal") == 0 && ct_mpi_rank() == 1 &&
            ct_optimizer_steps(run.optimizer) == FATAL_STEP)
            raise(SIGKILL);
        require(ct_mpi_average_gradients(model, ct_size(batch, 0)) == CT_OK &&
                ct_optimizer_step(run.optimizer) == CT_OK);
        require(ct_assign(seen, ct_add(seen, ct_sum(batch))) == CT_OK &&
                ct_mpi_save_checkpoint(path, run) == CT_OK);
    }
}

static void require_error(ct_status status, const char *words) {
    require(status != CT_OK && strstr(ct_error(), words));
    ct_error_clear();
}

static void fail_together(void) {
    ct_model *model = ct_model_new();
    ct_model_add(model, "w", ct_zeros(CT_DIMS(2 + ct_mpi_rank()), CT_F32));
    require_error(ct_mpi_broadcast(model), "the ranks have different models");
    require_error(ct_mpi_average_gradients(model, 1), "the ranks have different models");
    require_error(ct_mpi_average_gradients(model, -ct_mpi_rank()), "the rows are negative");
    require_error(ct_mpi_save_checkpoint("/dev/null/run", (ct_training){model}), "/dev/null/run");
    double numbers[] = {1, ct_mpi_local_rank()};
    require(ct_mpi_sum(numbers, 2) == CT_OK && numbers[0] == 2 && numbers[1] == 1);
}

/* Returns whether it succeeded. */
static bool launch(char *ranks, char *job, const char *file) {
    char *arguments[] = {MPIRUN,
                         "--allow-run-as-root",
                         "--oversubscribe",
                         "-n",
                         ranks,
                         program,
                         job,
                         (char *)scratch_path(file),
                         NULL};
    pid_t child;
    int status;
    assert_int_equal(posix_spawn(&child, MPIRUN, NULL, NULL, arguments, environ), 0);
    assert_int_equal(waitpid(child, &status, 0), child);
    return status == 0;
}

static ct_tensor saved(const char *file, const char *name) {
    ct_archive *archive = ct_load_safetensors(scratch_path(file));
    ct_tensor t = ct_archive_get(archive, name);
    ct_archive_free(archive);
    return t;
}

static void two_ranks_match_one_with_the_doubled_batch(void **state) {
    assert_true(launch("1", "plain", "one") && launch("2", "plain", "two"));
    const char *const names[] = {"model.first.weight", "model.first.bias", "model.last.weight",
                                 "model.unused"};
    for (int i = 0; i < LENGTH(names); i++) {
        ct_tensor expected = saved("one", names[i]);
        ct_assert_close(saved("two", names[i]), expected, 0, 1e-13);
    }
}

static void a_dead_rank_ends_the_job_and_leaves_a_whole_checkpoint(void **state) {
    assert_false(launch("2", "fatal", "broken"));
    assert_true(ct_item(ct_select(saved("broken", "optimizer.steps"), 0, 0)) == FATAL_STEP);
    assert_true(launch("2", "noisy", "broken") && launch("2", "noisy", "unbroken"));
    ct_tensor weight = saved("unbroken", "model.first.weight"), seen = saved("unbroken", "extras.0");
    assert_same(saved("broken", "model.first.weight"), weight);
    assert_same(saved("broken", "extras.0"), seen);
    assert_false(ct_equal(ct_select(seen, 0, 0), ct_select(seen, 0, 1)));
}

static void errors_reach_every_rank(void **state) {
    assert_refuses(ct_mpi_sum(NULL, 0), CT_ERR_ARGUMENT, "call ct_mpi_start first");
    assert_true(launch("2", "errors", "unused"));
}

int main(int argc, char **argv) {
    if (argc == 3) {
        require(ct_mpi_start() == CT_OK);
        strcmp(argv[1], "errors") == 0 ? fail_together() : train(argv[1], argv[2]);
        require(ct_mpi_finish() == CT_OK);
        _exit(EXIT_SUCCESS); /* Open MPI does not free all that it has, so there is no check for leaks */
    }
    program = argv[0];
    const struct CMUnitTest tests[] = {TEST(two_ranks_match_one_with_the_doubled_batch),
                                       TEST(a_dead_rank_ends_the_job_and_leaves_a_whole_checkpoint),
                                       TEST(errors_reach_every_rank)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
