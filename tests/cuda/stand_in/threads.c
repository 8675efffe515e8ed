/* Runs a block's threads as fibers. A warp runs alone up to the next barrier, and blocks and warps take turns
 * in changing orders, so that a kernel that lacks a barrier gets a wrong answer. */
#include "internal.h"

#include <ucontext.h>

enum { WARP = 32, MOST_THREADS = 256, STACK_BYTES = 64 << 10 };

typedef enum { FINISHED, AT_SHUFFLE, AT_BARRIER } Stop;

/* GCC's own setjmp, since swapcontext makes a system call. */
typedef void *Jump[5];

static struct {
    Jump resume;
    Stop stop;
    uint32_t offered, published;
    char stack[STACK_BYTES] __attribute__((aligned(64)));
} fibers[MOST_THREADS];

static Jump scheduler;
static Entry *kernel;
static const void *kernel_parameters;

static __attribute__((noinline)) void jump(Jump to) {
    __builtin_longjmp(to, 1);
}

static __attribute__((noinline)) void switch_over(Jump from, Jump to) {
    if (!__builtin_setjmp(from))
        jump(to);
}

static void pause_at(Stop stop) {
    fibers[stand_in_builtins.thread.x].stop = stop;
    switch_over(fibers[stand_in_builtins.thread.x].resume, scheduler);
}

static void fiber_main(void) {
    for (;;) {
        pause_at(FINISHED);
        kernel(kernel_parameters);
    }
}

static __attribute__((noinline)) void start_fiber(void) {
    static ucontext_t context;
    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = fibers[stand_in_builtins.thread.x].stack, .ss_size = STACK_BYTES};
    makecontext(&context, fiber_main, 0);
    if (!__builtin_setjmp(scheduler))
        setcontext(&context);
}

/* Returns where all its threads have stopped. */
static Stop run_warp(unsigned first, unsigned end, bool backwards) {
    for (;;) {
        for (unsigned i = first; i < end; i++) {
            stand_in_builtins.thread.x = backwards ? first + end - 1 - i : i;
            switch_over(scheduler, fibers[stand_in_builtins.thread.x].resume);
        }
        for (unsigned i = first; i < end; i++) {
            REQUIRE(fibers[i].stop == fibers[first].stop);
            fibers[i].published = fibers[i].offered;
        }
        if (fibers[first].stop != AT_SHUFFLE)
            return fibers[first].stop;
        REQUIRE(end - first == WARP);
    }
}

void run_grid(Entry *entry, const void *parameters, unsigned blocks, unsigned block_threads) {
    static unsigned started, turn;
    for (; started < block_threads; started++) {
        stand_in_builtins.thread.x = started;
        start_fiber();
    }
    kernel = entry, kernel_parameters = parameters;
    stand_in_builtins.block_size.x = block_threads;
    const unsigned warps = (block_threads + WARP - 1) / WARP;
    const bool last_block_first = ++turn % 2;
    for (unsigned block = 0; block < blocks; block++) {
        stand_in_builtins.block.x = last_block_first ? blocks - 1 - block : block;
        for (Stop stop = AT_BARRIER; stop == AT_BARRIER;) {
            bool backwards = ++turn % 3 == 0;
            for (unsigned i = 0; i < warps; i++) {
                unsigned first = (backwards ? warps - 1 - i : i) * WARP;
                Stop own =
                    run_warp(first, first + WARP < block_threads ? first + WARP : block_threads, backwards);
                REQUIRE(i == 0 || own == stop);
                stop = own;
            }
        }
    }
}

static void barrier(void) {
    pause_at(AT_BARRIER);
}

static uint32_t shuffle(unsigned mask, uint32_t value, int bit) {
    REQUIRE(mask == ~0U && bit > 0 && bit < WARP);
    fibers[stand_in_builtins.thread.x].offered = value;
    pause_at(AT_SHUFFLE);
    return fibers[stand_in_builtins.thread.x ^ (unsigned)bit].published;
}

static unsigned long long high_product(unsigned long long a, unsigned long long b) {
    return (unsigned long long)((__uint128_t)a * b >> 64);
}

Builtins stand_in_builtins = {.barrier = barrier, .shuffle = shuffle, .high_product = high_product};
