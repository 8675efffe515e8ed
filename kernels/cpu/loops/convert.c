/* A contiguous loop for every pair of dtypes. */
#include "kernels/cpu/loops/variant.h"
#include "kernels/number.h"

#ifdef __AVX2__
#include "kernels/cpu/loops/bf16.h"

enum { FETCHED_AHEAD = 1024 }; /* elements */

/* AVX2 cannot convert 64-bit integers, but adding these bits to a small one makes it the fraction of a
 * double. */
INLINE bool small_integers_as_f64(const int64_t *from, __m256d *values) {
    const __m256d offset = _mm256_set1_pd(0x1.8p52);
    __m256i bits = _mm256_add_epi64(_mm256_loadu_si256((const __m256i_u *)from), _mm256_castpd_si256(offset));
    *values = _mm256_sub_pd(_mm256_castsi256_pd(bits), offset);
    return _mm256_testz_si256(_mm256_xor_si256(bits, _mm256_castpd_si256(offset)),
                              _mm256_set1_epi64x(-(1LL << 52)));
}

/* The pairs that compilers vectorise badly or not at all. Returns how many elements it did. */
INLINE int64_t convert_by_hand(void *to, ct_dtype to_dtype, const void *from, ct_dtype from_dtype,
                               int64_t count) {
    int64_t i = 0;
    for (; to_dtype == CT_F32 && from_dtype == CT_F16 && i + 8 <= count; i += 8)
        _mm256_storeu_ps((float *)to + i, _mm256_cvtph_ps(_mm_loadu_si128((const __m128i_u *)from + i / 8)));
    for (; to_dtype == CT_F16 && from_dtype == CT_F32 && i + 8 <= count; i += 8)
        _mm_storeu_si128((__m128i_u *)to + i / 8, _mm256_cvtps_ph(_mm256_loadu_ps((const float *)from + i),
                                                                  _MM_FROUND_TO_NEAREST_INT));
    for (; to_dtype == CT_BF16 && from_dtype == CT_F32 && i + SHORTS <= count; i += SHORTS) {
        Floats wide[2];
        memcpy(&wide[0], (const float *)from + i, sizeof *wide);
        memcpy(&wide[1], (const float *)from + i + WORDS, sizeof *wide);
        const Shorts halves = high_halves(rounded_to_bf16(wide[0]), rounded_to_bf16(wide[1]));
        memcpy((uint16_t *)to + i, &halves, sizeof halves);
    }
    for (; to_dtype == CT_F32 && from_dtype == CT_BF16 && i + WORDS <= count; i += WORDS) {
        __builtin_prefetch((const uint16_t *)from + i + FETCHED_AHEAD);
        const Words wide = widened_bf16((const uint16_t *)from + i);
        memcpy((float *)to + i, &wide, sizeof wide);
    }
    __m256d values;
    for (; VECTOR_BYTES == 32 && to_dtype >= CT_F32 && from_dtype == CT_I64 && i + 4 <= count &&
           small_integers_as_f64((const int64_t *)from + i, &values);
         i += 4) {
        if (to_dtype == CT_F64)
            _mm256_storeu_pd((double *)to + i, values);
        else
            _mm_storeu_ps((float *)to + i, _mm256_cvtpd_ps(values));
    }
    return i;
}
#else
#define convert_by_hand(...) 0
#endif

INLINE void convert(void *restrict to, ct_dtype to_dtype, const void *restrict from, ct_dtype from_dtype,
                    int64_t count) {
    int64_t i = convert_by_hand(to, to_dtype, from, from_dtype, count);
    for (; i < count; i++)
        write_number(to, i, to_dtype, read_number(from, i, from_dtype), from_dtype);
}

/* A macro cannot expand inside itself, so the dtypes are listed twice. */
/* clang-format off */
#define EACH_SOURCE(X, to) X(to, BOOL) X(to, U8) X(to, I8) X(to, U16) X(to, I16) X(to, U32) X(to, I32) \
    X(to, U64) X(to, I64) X(to, F16) X(to, BF16) X(to, F32) X(to, F64)
#define EACH_PAIR(X) EACH_SOURCE(X, BOOL) EACH_SOURCE(X, U8) EACH_SOURCE(X, I8) EACH_SOURCE(X, U16) \
    EACH_SOURCE(X, I16) EACH_SOURCE(X, U32) EACH_SOURCE(X, I32) EACH_SOURCE(X, U64) EACH_SOURCE(X, I64) \
    EACH_SOURCE(X, F16) EACH_SOURCE(X, BF16) EACH_SOURCE(X, F32) EACH_SOURCE(X, F64)
/* clang-format on */

#define SPECIALISE(target, source)                                                                    \
    static void target##_from_##source(void *restrict to, const void *restrict from, int64_t count) { \
        convert(to, CT_##target, from, CT_##source, count);                                           \
    }
EACH_PAIR(SPECIALISE)

#define ENTRY(target, source) [CT_##target][CT_##source] = target##_from_##source,
const ConvertTable PER_ISA(convert) = {EACH_PAIR(ENTRY)};
