/* How cotan behaves as a guest in a process: threads, forks, malloc and the floating-point mode. */
#include "network.h"

#include <fenv.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

static _Atomic long allocations;

/* NOLINTBEGIN(bugprone-reserved-identifier): libc's names */
#ifdef SANITIZED
int __sanitizer_install_malloc_and_free_hooks(void (*on_malloc)(const volatile void *, size_t),
                                              void (*on_free)(const volatile void *));

static void on_malloc(const volatile void *memory, size_t bytes) {
    allocations++;
}

static void on_free(const volatile void *memory) {}

__attribute__((constructor)) static void count_allocations(void) {
    __sanitizer_install_malloc_and_free_hooks(on_malloc, on_free);
}
#else
void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t),
    *__libc_memalign(size_t, size_t);

void *malloc(size_t size) {
    allocations++;
    return __libc_malloc(size);
}

void *calloc(size_t nmemb, size_t size) {
    allocations++;
    return __libc_calloc(nmemb, size);
}

void *realloc(void *ptr, size_t size) {
    allocations++;
    return __libc_realloc(ptr, size);
}

int posix_memalign(void **memptr, size_t alignment, size_t size) {
    allocations++;
    *memptr = __libc_memalign(alignment, size);
    return !*memptr;
}
#endif
/* NOLINTEND(bugprone-reserved-identifier) */

static void train(const Network *net, int steps) {
    for (int step = 0; step < steps; step++) {
        CT_SCOPED;
        assert_non_null(network_step(net));
    }
}

/* Batch, inputs and hidden width: too small for threads, the tile kernels, a split inner dim, and BLIS. */
static const int64_t sizes[][3] = {{8, 12, 9}, {128, 784, 256}, {9001, 21, 33}, {512, 515, 520}};

static void a_steady_step_calls_no_malloc(void **state) {
    for (int i = 0; i < 2 * LENGTH(sizes); i++) {
        ct_assert_ok(ct_set_threads(1 + i % 2));
        long before = allocations;
        Network net = network_new(sizes[i / 2][0], sizes[i / 2][1], sizes[i / 2][2]);
        train(&net, 4);
        assert_true(allocations > before);
        before = allocations;
        train(&net, 7);
        assert_int_equal(allocations - before, 0);
        network_free(&net);
    }
}

static ct_tensor trained_parameters(const int64_t *size) {
    Network net = network_new(size[0], size[1], size[2]);
    train(&net, 3);
    return network_free(&net);
}

static void training_gives_the_same_bits_on_any_number_of_threads(void **state) {
    for (int set = 0; use_instruction_set(&set); set++) {
        for (int i = 0; i < LENGTH(sizes); i++) {
            CT_SCOPED;
            ct_assert_ok(ct_set_threads(1));
            ct_tensor alone = trained_parameters(sizes[i]);
            for (int threads = 2; threads <= 5; threads += threads - 1) {
                ct_assert_ok(ct_set_threads(threads));
                assert_memory_equal(ct_data(trained_parameters(sizes[i])), ct_data(alone),
                                    ct_numel(alone) * sizeof(float));
            }
        }
    }
}

static ct_tensor large_results(void) {
    ct_seed(3);
    ct_tensor x = ct_randn(CT_DIMS(700, 600), CT_F32), rows = ct_randint(CT_DIMS(700), 0, 700, CT_I64);
    ct_tensor parts[] = {ct_sum(x),
                         ct_sum_dims(x, CT_DIMS(0), false),
                         ct_softmax(x, 0),
                         ct_cumsum(x, 1),
                         ct_div(x, ct_exp(x)),
                         ct_index_add(x, 0, rows, x),
                         ct_matmul(ct_transpose(x, 0, 1), x),
                         ct_matmul(x, ct_select(x, 0, 0))};
    for (int i = 0; i < LENGTH(parts); i++)
        parts[i] = ct_flatten(parts[i], 0, -1);
    return ct_cat(parts, LENGTH(parts), 0);
}

static void workers_follow_the_callers_rounding_mode(void **state) {
    ct_tensor to_nearest = large_results();
    fesetround(FE_UPWARD);
    ct_tensor together = large_results();
    ct_set_threads(1);
    ct_tensor alone = large_results();
    assert_int_equal(fegetround(), FE_UPWARD);
    fesetround(FE_TONEAREST);
    assert_same(together, alone);
    assert_false(ct_equal(alone, to_nearest));
    assert_same(large_results(), to_nearest);
}

static void a_forked_child_keeps_working(void **state) {
    ct_tensor expected = large_results();
    pid_t child = fork();
    if (child == 0) {
        alarm(60);
        _exit(!ct_equal(large_results(), expected));
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

enum { THREADS = 3, PASSES = 200 };

static void *add_gradients(void *shared) {
    for (int pass = 0; pass < PASSES; pass++) {
        CT_SCOPED;
        if (ct_backward(ct_sum(ct_square(ct_reshape(shared, CT_DIMS(-1, 2))))))
            return NULL;
    }
    return shared;
}

static void threads_train_on_one_kept_variable(void **state) {
    ct_tensor w = ct_keep(ct_variable(ct_ones(CT_DIMS(50000), CT_F32)));
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, add_gradients, w), 0);
    for (int i = 0; i < THREADS; i++) {
        void *result;
        pthread_join(threads[i], &result);
        assert_non_null(result);
    }
    assert_same(ct_grad(w), ct_full_like(w, ct_int(2LL * THREADS * PASSES)));
    ct_release(w);
}

TEST_MAIN(TEST(a_steady_step_calls_no_malloc), TEST(training_gives_the_same_bits_on_any_number_of_threads),
          TEST(workers_follow_the_callers_rounding_mode), TEST(a_forked_child_keeps_working),
          TEST(threads_train_on_one_kept_variable))
