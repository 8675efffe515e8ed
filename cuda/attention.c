/* Attention as products on cuBLAS around one softmax kernel. It takes as many queries at a time as keep the
 * scores within a fixed size, and the gradient makes the scores again. */
#include "cuda/grid.h"
#include "cuda/held.h"

enum { MOST_SCORES = 1 << 26 };

typedef struct {
    Tensor *scores, *slopes,
        *mask; /* the softmax turns the first two into the probabilities and the scores' gradient */
} Block;

static void run_softmax(Held *held, const AttentionArgs *args, const Block *block, int64_t first_query) {
    if (!held->ok)
        return;
    const Tensor *scores = block->scores;
    const int last = scores->rank - 1;
    Variant variant = {"scores.cu", .compute = (uint8_t)scores->dtype, .width = 1};
    ScoreParameters p = {
        .queries = scores->axes[last - 1].size, .length = scores->axes[last].size, .scale = args->scale};
    p.rows = scores->numel / p.length, p.visible = args->causal ? first_query + 1 : p.length;
    p.scores = bind_operand(&variant, 0, scores);
    if (block->slopes)
        p.slopes = bind_operand(&variant, 1, block->slopes);
    if (block->mask) {
        p.mask = bind_operand(&variant, 2, block->mask), p.mask_stride = block->mask->axes[last].stride;
        plan_over(&p.mask_rows, scores, ~(1U << last), (const Tensor *[]){scores, block->mask}, 2);
    }
    Staffing staffing = staff(p.rows, p.length, 1, 1);
    p.team = staffing.team;
    held->ok = launch_teams(held->gpu, &variant, &staffing, p.rows, &p);
}

static void run_block(Held *held, const Launch *launch, int64_t first, int64_t count) {
    const AttentionArgs *args = launch->args;
    Tensor *const *in = launch->in, *const *last = in + launch->count - 3;
    const int down = in[QUERIES]->rank - 2;
    const ct_dtype dtype = in[QUERIES]->dtype;
    ct_dims shape = shape_of(in[QUERIES]);
    shape.at[down] = count, shape.at[down + 1] = in[KEYS]->axes[down].size;

    Tensor *q = held_part(held, in[QUERIES], down, first, count),
           *out = held_part(held, launch->out, down, first, count);
    Tensor *g = launch->written ? held_part(held, last[0], down, first, count) : NULL;
    Block block = {held_temporary(held, compute_dtype(dtype), row_major(shape))};
    block.mask = args->masked ? held_part(held, in[ATTENTION_MASK], down, first, count) : NULL;
    held_multiply(held, block.scores, q, in[KEYS], TRANSPOSE_B, NULL);
    if (launch->written) {
        block.slopes = held_temporary(held, compute_dtype(dtype), row_major(shape));
        held_multiply(held, block.slopes, g, in[VALUES], TRANSPOSE_B, NULL);
    }
    run_softmax(held, args, &block, first);
    if (!launch->written) {
        held_multiply(held, out, block.scores, in[VALUES], 0, NULL);
        return;
    }
    held_multiply(held, out, block.slopes, in[KEYS], 0, NULL);
    held_multiply(held, last[1], block.slopes, q, TRANSPOSE_A, first ? last[1] : NULL);
    held_multiply(held, last[2], block.scores, g, TRANSPOSE_A, first ? last[2] : NULL);
}

bool gpu_attention(Gpu *gpu, const Launch *launch) {
    const Tensor *k = launch->in[KEYS];
    const int64_t queries = launch->in[QUERIES]->axes[k->rank - 2].size;
    const int64_t at_once = max64(1, MOST_SCORES / (k->numel / k->axes[k->rank - 1].size));
    Held held = {gpu, true};
    for (int64_t first = 0; first < queries && release_held(&held, 0); first += at_once)
        run_block(&held, launch, first, min64(at_once, queries - first));
    return release_held(&held, 0);
}
