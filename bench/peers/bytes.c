/* The dot products of bytes of numbers.swath in intrinsics, with VNNI where the compiler is allowed it. */
#include "convention.h"
#include <immintrin.h>

#ifdef __AVX512VNNI__
#define BYTES 64
#define add_products(sums, us, ss) (Sums) _mm512_dpbusd_epi32((__m512i)(sums), (__m512i)(us), (__m512i)(ss))
#elif defined(__AVXVNNI__)
#define BYTES 32
#define add_products(sums, us, ss) (Sums) _mm256_dpbusd_avx_epi32((__m256i)(sums), (__m256i)(us), (__m256i)(ss))
#endif

#ifdef BYTES
typedef i32 Sums __attribute__((vector_size(BYTES)));
typedef u8 Bytes __attribute__((vector_size(BYTES), aligned(1)));
#define load(p) (*(const Bytes *)(p))
#define TOP_BITS ((Bytes){0} + 0x80)

/* The instruction takes one unsigned and one signed factor. A factor of the other kind has its top bit flipped, and the
 * products with that bit are summed apart and taken off at the end. */
#define ADD_i8(sums, excess, x, y) (sums = add_products(sums, (x) ^ TOP_BITS, y), excess = add_products(excess, TOP_BITS, y))
#define ADD_u8(sums, excess, x, y) (sums = add_products(sums, x, (y) ^ TOP_BITS), excess = add_products(excess, x, TOP_BITS))
#define ADD_mixed(sums, excess, x, y) (sums = add_products(sums, x, y))
#else
#define BYTES 16
typedef i32 Sums __attribute__((vector_size(32)));
#define load(p) _mm_loadu_si128((const __m128i *)(p))
#define ADD_WORDS(sums, x, y) (sums += (Sums)_mm256_madd_epi16(x, y))
#define ADD_i8(sums, excess, x, y) ADD_WORDS(sums, _mm256_cvtepi8_epi16(x), _mm256_cvtepi8_epi16(y))
#define ADD_u8(sums, excess, x, y) ADD_WORDS(sums, _mm256_cvtepu8_epi16(x), _mm256_cvtepu8_epi16(y))
#define ADD_mixed(sums, excess, x, y) ADD_WORDS(sums, _mm256_cvtepu8_epi16(x), _mm256_cvtepi8_epi16(y))
#endif

#define CHAINS 4
#define DOT(kind, X, Y)                                                                                 \
    i32 dot_##kind(IN(X, xs), IN(Y, ys), i32 *result) {                                                 \
        Sums sums[CHAINS] = {0}, excess[CHAINS] = {0};                                                  \
        size_t i = 0, n = xs_len;                                                                       \
        for (; i + CHAINS * BYTES <= n; i += CHAINS * BYTES)                                            \
            for (int j = 0; j < CHAINS; j++)                                                            \
                ADD_##kind(sums[j], excess[j], load(xs + i + j * BYTES), load(ys + i + j * BYTES));     \
        for (; i + BYTES <= n; i += BYTES) ADD_##kind(sums[0], excess[0], load(xs + i), load(ys + i)); \
        Sums all = {0};                                                                                 \
        for (int j = 0; j < CHAINS; j++) all += sums[j] - excess[j];                                    \
        i32 total = __builtin_reduce_add(all);                                                          \
        for (; i < n; i++) total += xs[i] * ys[i];                                                      \
        RETURN(total);                                                                                  \
    }

DOT(i8, i8, i8)
DOT(u8, u8, u8)
DOT(mixed, u8, i8)
