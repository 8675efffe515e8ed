/* The choice between one thread and all, on made-up times. */
#include "autograd/compile/pace.h"
#include "support.h"

enum { CALLS = 20000, CALLS_TO_WAKE = 30 };

/* The time that the calls take, over what the better way would have. */
static double regret(Pace *pace, double shared, double alone) {
    double total = 0;
    for (int call = 0, awake = 0; call < CALLS; call++) {
        awake = pace->is_alone ? 0 : awake + 1;
        const double seconds = awake > CALLS_TO_WAKE ? shared : alone;
        pace_note(pace, call % 101 ? seconds : 20 * seconds);
        total += seconds;
    }
    return total / CALLS / (shared < alone ? shared : alone);
}

static void a_short_step_follows_the_faster_way(void **state) {
    Pace pace = {0};
    for (int change = 0; change < 3; change++) {
        assert_true(regret(&pace, 25e-6, 16e-6) < 1.03);
        assert_true(regret(&pace, 12e-6, 16e-6) < 1.1);
    }
}

static void a_long_step_keeps_its_threads(void **state) {
    Pace pace = {0};
    for (int call = 0; call < CALLS; call++) {
        pace_note(&pace, 2e-3);
        assert_false(pace.is_alone);
    }
}

static void trials_cost_little_on_many_cores(void **state) {
    Pace pace = {0};
    int alone = 0;
    for (int call = 0; call < 1000; call++) {
        alone += pace.is_alone;
        pace_note(&pace, pace.is_alone ? 16 * 0.9e-3 : 0.9e-3);
    }
    assert_in_range(alone, 1, 4);
}

TEST_MAIN(TEST(trials_cost_little_on_many_cores), TEST(a_short_step_follows_the_faster_way),
          TEST(a_long_step_keeps_its_threads))
