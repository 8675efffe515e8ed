/* Random tensors. Each thread has one counter-based stream (Philox 4x32-10). */
#ifndef COTAN_RANDOM_H
#define COTAN_RANDOM_H

#include <cotan/types.h>

CT_BEGIN_API

/* Restarts this thread's stream. Threads that never call it draw from different, fixed streams. */
void ct_seed(uint64_t seed);

/* The place in the stream. Setting it again repeats what followed it, on any thread. */
typedef struct {
    uint64_t seed, counter;
} ct_random_state;
ct_random_state ct_get_random_state(void);
void ct_set_random_state(ct_random_state state);

/* Floats. */
ct_tensor ct_rand(ct_dims shape, ct_dtype dtype);                             /* uniform in [0, 1) */
ct_tensor ct_randn(ct_dims shape, ct_dtype dtype);                            /* standard normal */
ct_tensor ct_uniform(ct_dims shape, double low, double high, ct_dtype dtype); /* rounding may reach high */
ct_tensor ct_normal(ct_dims shape, double mean, double deviation, ct_dtype dtype);

/* Ones and zeros, of any dtype. The probability of a one broadcasts to shape. */
ct_tensor ct_bernoulli(ct_dims shape, ct_tensor probability, ct_dtype dtype);
ct_tensor ct_randint(ct_dims shape, int64_t low, int64_t high, ct_dtype dtype); /* high is left out */
ct_tensor ct_randperm(int64_t count); /* 0 to count - 1 in random order, as i64 */
/* Draws count i64 positions along the last dim, in proportion to the weights there. */
ct_tensor ct_multinomial(ct_tensor weights, int64_t count, bool replacement);

/* In training, zeroes each float with probability p, and scales the others by 1 / (1 - p). */
ct_tensor ct_dropout(ct_tensor x, double p, bool training);

CT_END_API

#endif
