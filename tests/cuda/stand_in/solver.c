/* cuSOLVER, and cuBLAS's triangular solve, on the system's LAPACK. This file is compiled once for each
 * precision. */
#include "internal.h"

#include <lapack.h>
#include <stdlib.h>

#ifdef ELEMENT_F64
typedef double Real;
#define NAMED(prefix, name) prefix##D##name
#define LAPACK(name, ...) LAPACK_d##name(__VA_ARGS__)
#else
typedef float Real;
#define NAMED(prefix, name) prefix##S##name
#define LAPACK(name, ...) LAPACK_s##name(__VA_ARGS__)
#endif
#define SOLVER(name) NAMED(cusolverDn, name)

#define ON_DEVICE(data, count) \
    REQUIRE(stand_in_holds(stand_in_current(), data, (size_t)(count) * sizeof *(data)))
/* Runs a routine on the matrix a, [m, n], in the device's memory. */
#define RUN(m, n, ...)                         \
    MAY_FAIL();                                \
    ON_DEVICE(a, (int64_t)lda *((n)-1) + (m)); \
    stand_in_unlock(stand_in_current());       \
    if (!stand_in.runs_nothing)                \
        LAPACK(__VA_ARGS__);                   \
    stand_in_lock(stand_in_current());         \
    return 0

#ifdef TRIANGULAR_SOLVE
unsigned NAMED(cublas, trsm_v2)(Blas handle, unsigned side, unsigned fill, unsigned operation,
                                unsigned diagonal, int m, int n, const Real *alpha, const Real *a, int lda,
                                Real *b, int ldb) {
    REQUIRE(side == NV_CUBLAS_SIDE_LEFT && *alpha == 1);
    ON_DEVICE(b, (int64_t)ldb * n);
    RUN(m, m, trtrs, fill == NV_CUBLAS_FILL_MODE_UPPER ? "U" : "L", operation == NV_CUBLAS_OP_T ? "T" : "N",
        diagonal == NV_CUBLAS_DIAG_UNIT ? "U" : "N", &m, &n, a, &lda, b, &ldb, &(int){0});
}
#else
static unsigned room_for(int m, int n, int *size) {
    *size = 2 * n * n + 8 * (m + n) + 1;
    return 0;
}

unsigned SOLVER(potrf_bufferSize)(Solver handle, unsigned fill, int n, Real *a, int lda, int *size) {
    return room_for(n, n, size);
}

unsigned SOLVER(getrf_bufferSize)(Solver handle, int m, int n, Real *a, int lda, int *size) {
    return room_for(m, n, size);
}

unsigned SOLVER(geqrf_bufferSize)(Solver handle, int m, int n, Real *a, int lda, int *size) {
    return room_for(m, n, size);
}

unsigned SOLVER(orgqr_bufferSize)(Solver handle, int m, int n, int k, const Real *a, int lda,
                                  const Real *scales, int *size) {
    return room_for(m, n, size);
}

unsigned SOLVER(syevd_bufferSize)(Solver handle, unsigned job, unsigned fill, int n, const Real *a, int lda,
                                  const Real *values, int *size) {
    return room_for(n, n, size);
}

unsigned SOLVER(gesvd_bufferSize)(Solver handle, int m, int n, int *size) {
    return room_for(m, n, size);
}

unsigned SOLVER(potrf)(Solver handle, unsigned fill, int n, Real *a, int lda, Real *work, int size,
                       int *info) {
    ON_DEVICE(work, size), ON_DEVICE(info, 1);
    RUN(n, n, potrf, fill == NV_CUBLAS_FILL_MODE_UPPER ? "U" : "L", &n, a, &lda, info);
}

unsigned SOLVER(getrf)(Solver handle, int m, int n, Real *a, int lda, Real *work, int *pivots, int *info) {
    ON_DEVICE(pivots, n), ON_DEVICE(info, 1);
    RUN(m, n, getrf, &m, &n, a, &lda, pivots, info);
}

unsigned SOLVER(getrs)(Solver handle, unsigned operation, int n, int count, const Real *a, int lda,
                       const int *pivots, Real *b, int ldb, int *info) {
    ON_DEVICE(pivots, n), ON_DEVICE(b, (int64_t)ldb * count), ON_DEVICE(info, 1);
    RUN(n, n, getrs, operation == NV_CUBLAS_OP_T ? "T" : "N", &n, &count, a, &lda, pivots, b, &ldb, info);
}

unsigned SOLVER(geqrf)(Solver handle, int m, int n, Real *a, int lda, Real *scales, Real *work, int size,
                       int *info) {
    ON_DEVICE(work, size), ON_DEVICE(scales, m < n ? m : n), ON_DEVICE(info, 1);
    RUN(m, n, geqrf, &m, &n, a, &lda, scales, work, &size, info);
}

unsigned SOLVER(orgqr)(Solver handle, int m, int n, int k, Real *a, int lda, const Real *scales, Real *work,
                       int size, int *info) {
    REQUIRE(m >= n && n >= k);
    RUN(m, n, orgqr, &m, &n, &k, a, &lda, scales, work, &size, info);
}

unsigned SOLVER(syevd)(Solver handle, unsigned job, unsigned fill, int n, Real *a, int lda, Real *values,
                       Real *work, int size, int *info) {
    ON_DEVICE(work, size), ON_DEVICE(values, n), ON_DEVICE(info, 1);
    RUN(n, n, syev, job == NV_CUSOLVER_EIG_MODE_VECTOR ? "V" : "N",
        fill == NV_CUBLAS_FILL_MODE_UPPER ? "U" : "L", &n, a, &lda, values, work, &size, info);
}

/* cuSOLVER's takes no matrix that is wider than it is tall. */
unsigned SOLVER(gesvd)(Solver handle, signed char u_job, signed char vt_job, int m, int n, Real *a, int lda,
                       Real *s, Real *u, int ldu, Real *vt, int ldvt, Real *work, int size, Real *unconverged,
                       int *info) {
    REQUIRE(m >= n);
    ON_DEVICE(work, size), ON_DEVICE(s, n), ON_DEVICE(u, (int64_t)ldu * n), ON_DEVICE(vt, (int64_t)ldvt * n),
        ON_DEVICE(info, 1);
    RUN(m, n, gesvd, (char *)&u_job, (char *)&vt_job, &m, &n, a, &lda, s, u, &ldu, vt, &ldvt, work, &size,
        info);
}

#ifdef ELEMENT_F64
unsigned cusolverDnCreate(Solver *handle) {
    static char only;
    MAY_FAIL();
    *handle = (Solver)&only;
    return 0;
}

unsigned cusolverDnDestroy(Solver handle) {
    return 0;
}

unsigned cusolverDnSetStream(Solver handle, Stream stream) {
    MAY_FAIL();
    REQUIRE(stand_in_gpu_of(stream) == stand_in_current());
    return 0;
}
#endif
#endif
