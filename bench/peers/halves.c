/* The dot products of numbers.swath in intrinsics, with the widest vectors that the compiler is allowed. */
#include "convention.h"
#include <immintrin.h>

#ifdef __AVX512F__
#define LANES 16
typedef __m512 Floats;
#define load_f16(p) _mm512_cvtph_ps(_mm256_loadu_si256((const __m256i *)(p)))
#define mul_add _mm512_fmadd_ps
#else
#define LANES 8
typedef __m256 Floats;
#define load_f16(p) _mm256_cvtph_ps(_mm_loadu_si128((const __m128i *)(p)))
#define mul_add _mm256_fmadd_ps
#endif

typedef u32 Pairs __attribute__((vector_size(4 * LANES), aligned(2)));

/* Enough sums to hide the latency of two multiply-adds in each cycle. */
#define SUMS 8
#define UNROLLED _Pragma("clang loop unroll(full)")
#define AS_WRITTEN _Pragma("clang loop unroll(disable) vectorize(disable)")

static inline float total(const Floats sums[SUMS]) {
    Floats sum = (sums[0] + sums[1] + (sums[2] + sums[3])) + (sums[4] + sums[5] + (sums[6] + sums[7]));
#ifdef __AVX512F__
    return _mm512_reduce_add_ps(sum);
#else
    __m128 four = _mm256_castps256_ps128(sum) + _mm256_extractf128_ps(sum, 1), two = four + _mm_movehl_ps(four, four);
    return two[0] + two[1];
#endif
}

i32 dot_f16(IN(u16, xs), IN(u16, ys), float *result) {
    Floats sums[SUMS] = {0};
    size_t i = 0, n = xs_len;
    AS_WRITTEN for (; i + SUMS * LANES <= n; i += SUMS * LANES)
        UNROLLED for (int j = 0; j < SUMS; j++)
            sums[j] = mul_add(load_f16(xs + i + j * LANES), load_f16(ys + i + j * LANES), sums[j]);
    AS_WRITTEN for (; i + LANES <= n; i += LANES) sums[0] = mul_add(load_f16(xs + i), load_f16(ys + i), sums[0]);
    float rest = 0;
    AS_WRITTEN for (; i < n; i++) rest += _cvtsh_ss(xs[i]) * _cvtsh_ss(ys[i]);
    RETURN(total(sums) + rest);
}

/* A sum may take its terms in any order. So one load gives two vectors: a shift widens the even elements, and a mask
 * the odd ones. */
static inline void add_bf16(Floats sums[2], const u16 *xs, const u16 *ys) {
    Pairs x = *(const Pairs *)xs, y = *(const Pairs *)ys;
    sums[0] = mul_add((Floats)(x << 16), (Floats)(y << 16), sums[0]);
    sums[1] = mul_add((Floats)(x & 0xffff0000), (Floats)(y & 0xffff0000), sums[1]);
}

static inline float widen_bf16(u16 x) { return __builtin_bit_cast(float, (u32)x << 16); }

i32 dot_bf16(IN(u16, xs), IN(u16, ys), float *result) {
    Floats sums[SUMS] = {0};
    size_t i = 0, n = xs_len;
    AS_WRITTEN for (; i + SUMS * LANES <= n; i += SUMS * LANES)
        UNROLLED for (int j = 0; j < SUMS; j += 2) add_bf16(sums + j, xs + i + j * LANES, ys + i + j * LANES);
    AS_WRITTEN for (; i + 2 * LANES <= n; i += 2 * LANES) add_bf16(sums, xs + i, ys + i);
    float rest = 0;
    AS_WRITTEN for (; i < n; i++) rest += widen_bf16(xs[i]) * widen_bf16(ys[i]);
    RETURN(total(sums) + rest);
}
