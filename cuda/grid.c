#include "cuda/grid.h"

enum {
    BAND_SHIFT = 3,           /* eight rows of f32 fill a 32-byte sector of the transposed operand */
    THREADS_WANTED = 1 << 18, /* about what a large GPU holds at once */
    USUAL_STEPS = 8,          /* for a thread, to repay combining its team's results */
    MOST_STEPS = 32,          /* keeps sums blocked, and the last blocks of a launch short */
};

static void cut(Sweep *sweep, int width, int band_shift) {
    const Plan *plan = &sweep->plan;
    sweep->band_shift = band_shift;
    sweep->runs_per_row = ceil_div(plan->levels[0].size, width);
    sweep->bands = ceil_div(plan->levels[1].size, 1 << band_shift);
    sweep->runs = sweep->runs_per_row * sweep->bands * plan_count(plan, 2) << band_shift;
}

void sweep_cut(Sweep *sweep, int width) {
    cut(sweep, width, 0);
}

void sweep_cut_in_bands(Sweep *sweep, int width) {
    bool transposed = plan_face_transposed(&sweep->plan);
    cut(sweep, width,
        transposed ? __builtin_ctzll(power_above(min64(sweep->plan.levels[1].size, 1 << BAND_SHIFT))) : 0);
}

Staffing staff(int64_t items, int64_t steps, int64_t beside, int64_t most_splits) {
    int64_t spacing = power_above(min64(beside, WARP)),
            most = min64(BLOCK_THREADS / spacing, power_above(steps));
    int64_t wanted = max64(max64(WARP / spacing, steps / USUAL_STEPS), THREADS_WANTED / items);
    int64_t members = min64(most, power_above(wanted));

    /* A second launch must be worth its cost. */
    int64_t to_fill = min64(THREADS_WANTED / (items * members), steps / (2 * members * USUAL_STEPS));
    int64_t splits = min64(most_splits, max64(1, max64(to_fill, steps / (members * MOST_STEPS))));
    int64_t steps_per_split = round_up(ceil_div(steps, splits), members);
    splits = ceil_div(steps, steps_per_split);

    int64_t threads = max64(WARP, power_above(min64(BLOCK_THREADS, items * splits * members)));
    return (Staffing){
        {(int)members, beside > 1 ? (int)(threads / members) : 1}, (int)threads, splits, steps_per_split};
}
