/* Random tensors. Each thread has one counter-based stream (Philox 4x32-10). */
#ifndef COTAN_RANDOM_H
#define COTAN_RANDOM_H

#include <cotan/types.h>

CT_BEGIN_API

/* Restarts this thread's stream. Threads that never call it draw from different, fixed streams. */
void ct_seed(uint64_t seed);

ct_tensor ct_rand(ct_dims shape, ct_dtype dtype);  /* uniform in [0, 1) */
ct_tensor ct_randn(ct_dims shape, ct_dtype dtype); /* standard normal */
ct_tensor ct_randperm(int64_t count);              /* 0 to count - 1 in random order, as i64 */

CT_END_API

#endif
