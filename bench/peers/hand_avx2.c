/* The kernels of suite.swath in AVX2 intrinsics: the practical limit.
 *
 * This code takes three liberties that Swath may not. Its exp and ln skip special values (they need
 * -87 < x < 88, and a normal x > 0), its filter overwrites elements past the kept ones, and its argmax
 * assumes that there is no NaN. */
#include "convention.h"
#include <immintrin.h>

typedef __m256 Floats;
typedef __m256i Ints;
#define INLINE static inline __attribute__((always_inline))
#define UNROLLED(j, n) _Pragma("clang loop unroll(full)") for (int j = 0; j < (n); j++)
#define AS_WRITTEN _Pragma("clang loop vectorize(disable) unroll(disable)")
#define load_floats _mm256_loadu_ps
#define store_floats _mm256_storeu_ps
#define load_ints(p) _mm256_loadu_si256((const Ints *)(p))
#define store_ints(p, v) _mm256_storeu_si256((Ints *)(p), v)
#define floats _mm256_set1_ps
#define ints _mm256_set1_epi32
#define mul_add _mm256_fmadd_ps
#define add32 _mm256_add_epi32
#define max32 _mm256_max_epi32
#define bitmask(m) (unsigned)_mm256_movemask_ps((Floats)(m))
#define ZERO _mm256_setzero_si256()

INLINE Ints first_n(size_t n) { return _mm256_cmpgt_epi32(ints((int)n), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7)); }
INLINE Floats load_first(const float *p, size_t n) { return _mm256_maskload_ps(p, first_n(n)); }
INLINE u64 total64(Ints v) { return (u64)(v[0] + v[1] + v[2] + v[3]); }
INLINE float total(Floats v) {
    __m128 half = _mm256_castps256_ps128(v) + _mm256_extractf128_ps(v, 1);
    half += _mm_movehl_ps(half, half);
    return half[0] + half[1];
}

i32 fold_add_i32(IN(i32, xs), i32 *result) {
    Ints sums[4] = {0};
    size_t i = 0, n = xs_len;
    for (; i + 32 <= n; i += 32) UNROLLED(j, 4) sums[j] = add32(sums[j], load_ints(xs + i + 8 * j));
    Ints sum = add32(add32(sums[0], sums[1]), add32(sums[2], sums[3]));
    AS_WRITTEN for (; i + 8 <= n; i += 8) sum = add32(sum, load_ints(xs + i));
    if (i < n) sum = add32(sum, _mm256_maskload_epi32(xs + i, first_n(n - i)));
    RETURN((i32)__builtin_reduce_add((__v8su)sum));
}

i32 fold_max_i32(IN(i32, xs), i32 *result) {
    Ints tops[4];
    UNROLLED(j, 4) tops[j] = ints(INT32_MIN);
    size_t i = 0, n = xs_len;
    for (; i + 32 <= n; i += 32) UNROLLED(j, 4) tops[j] = max32(tops[j], load_ints(xs + i + 8 * j));
    i32 top = __builtin_reduce_max((__v8si)max32(max32(tops[0], tops[1]), max32(tops[2], tops[3])));
    AS_WRITTEN for (; i < n; i++) top = xs[i] > top ? xs[i] : top;
    RETURN(top);
}

INLINE Floats add_eight(const Floats *s) { return ((s[0] + s[1]) + (s[2] + s[3])) + ((s[4] + s[5]) + (s[6] + s[7])); }

i32 sum_f32(IN(float, xs), float *result) {
    Floats sum = {0}, sums[8] = {0};
    size_t i = 0, n = xs_len;
    if (n >= 64) {
        for (; i + 64 <= n; i += 64) UNROLLED(j, 8) sums[j] += load_floats(xs + i + 8 * j);
        sum = add_eight(sums);
    }
    AS_WRITTEN for (; i + 8 <= n; i += 8) sum += load_floats(xs + i);
    if (i < n) sum += load_first(xs + i, n - i);
    RETURN(total(sum));
}

i32 dot_f32(IN(float, xs), IN(float, ys), float *result) {
    Floats sum = {0}, sums[8] = {0};
    size_t i = 0, n = xs_len;
    if (n >= 64) {
        for (; i + 64 <= n; i += 64)
            UNROLLED(j, 8) sums[j] = mul_add(load_floats(xs + i + 8 * j), load_floats(ys + i + 8 * j), sums[j]);
        sum = add_eight(sums);
    }
    AS_WRITTEN for (; i + 8 <= n; i += 8) sum = mul_add(load_floats(xs + i), load_floats(ys + i), sum);
    if (i < n) sum = mul_add(load_first(xs + i, n - i), load_first(ys + i, n - i), sum);
    RETURN(total(sum));
}

/* The tail is 4 + 2 + 1 wide, because masked stores are slow on AMD's CPUs. */
i32 saxpy_f32(OUT(float, ys), IN(float, xs), float a) {
    size_t n = xs_len;
    AS_WRITTEN for (; n >= 32; n -= 32, xs += 32, ys += 32)
        UNROLLED(j, 4) store_floats(ys + 8 * j, mul_add(floats(a), load_floats(xs + 8 * j), load_floats(ys + 8 * j)));
    AS_WRITTEN for (; n >= 8; n -= 8, xs += 8, ys += 8) store_floats(ys, mul_add(floats(a), load_floats(xs), load_floats(ys)));
    if (n & 4) _mm_storeu_ps(ys, _mm_fmadd_ps(_mm_set1_ps(a), _mm_loadu_ps(xs), _mm_loadu_ps(ys))), xs += 4, ys += 4;
    if (n & 2) ys[0] += a * xs[0], ys[1] += a * xs[1], xs += 2, ys += 2;
    if (n & 1) ys[0] += a * xs[0];
    return 0;
}

i32 widen_sum_u8(IN(u8, xs), u64 *result) {
    Ints sums[4] = {0};
    size_t i = 0, n = xs_len;
    for (; i + 128 <= n; i += 128) UNROLLED(j, 4) sums[j] += _mm256_sad_epu8(load_ints(xs + i + 32 * j), ZERO);
    AS_WRITTEN for (; i + 32 <= n; i += 32) sums[0] += _mm256_sad_epu8(load_ints(xs + i), ZERO);
    u64 sum = total64(sums[0] + sums[1] + sums[2] + sums[3]);
    AS_WRITTEN for (; i < n; i++) sum += xs[i];
    RETURN(sum);
}

i32 widen_u32_u64(OUT(u64, out), IN(u32, xs)) {
    size_t i = 0, n = xs_len;
    for (; i + 16 <= n; i += 16)
        UNROLLED(j, 4) store_ints(out + i + 4 * j, _mm256_cvtepu32_epi64(_mm_loadu_si128((void *)(xs + i + 4 * j))));
    AS_WRITTEN for (; i < n; i++) out[i] = xs[i];
    return 0;
}

/* Both polynomials are minimax fits of the relative error. */
INLINE Floats exp8(Floats x) {
    static const float c[] = {0.0083687352f, 0.041668389f, 0.166665211f, 0.49999994f, 1, 1};
    Floats shifted = mul_add(x, floats(1.44269504f), floats(0x1.8p23f)), k = shifted - 0x1.8p23f;
    Floats r = mul_add(k, floats(-1.42860677e-6f), mul_add(k, floats(-0.693145752f), x));
    Floats p = floats(0.00138145592f);
    UNROLLED(j, 6) p = mul_add(p, r, floats(c[j]));
    return (Floats)add32((Ints)p, _mm256_slli_epi32((Ints)shifted, 23));
}

INLINE Floats ln8(Floats x) {
    static const float c[] = {0.12761575f,  -0.131601825f, 0.142017588f, -0.166233569f,
                              0.200012267f, -0.250008196f, 0.333333313f, -0.5f};
    Ints e = _mm256_srai_epi32(_mm256_sub_epi32((Ints)x, ints(0x3f3504f3)), 23);
    Floats f = (Floats)_mm256_sub_epi32((Ints)x, _mm256_slli_epi32(e, 23)) - 1.0f, p = floats(-0.0763449296f);
    UNROLLED(j, 8) p = mul_add(p, f, floats(c[j]));
    return mul_add(_mm256_cvtepi32_ps(e), floats(0.693147181f), mul_add(p, f * f, f));
}

/* The last vector overlaps the one before it. */
INLINE i32 map(float *out, const float *xs, size_t n, Floats (*f)(Floats)) {
    if (n < 8) return _mm256_maskstore_ps(out, first_n(n), f(load_first(xs, n))), 0;
    size_t i = 0;
    for (; i + 32 <= n; i += 32) UNROLLED(j, 4) store_floats(out + i + 8 * j, f(load_floats(xs + i + 8 * j)));
    AS_WRITTEN for (; i < n; i += 8) {
        size_t at = i + 8 <= n ? i : n - 8;
        store_floats(out + at, f(load_floats(xs + at)));
    }
    return 0;
}

i32 exp_f32(OUT(float, out), IN(float, xs)) { return map(out, xs, xs_len, exp8); }
i32 ln_f32(OUT(float, out), IN(float, xs)) { return map(out, xs, xs_len, ln8); }

INLINE Floats cnd(Floats d) {
    Floats k = 1.0f / mul_add(floats(0.2316419f), _mm256_andnot_ps(floats(-0.0f), d), floats(1));
    Floats poly = k * (0.31938154f + k * (-0.35656378f + k * (1.7814779f + k * (-1.8212559f + k * 1.3302745f))));
    Floats tail = exp8(_mm256_max_ps(-0.5f * d * d, floats(-80))) * (0.39894228f * poly);
    return _mm256_blendv_ps(1.0f - tail, tail, d);
}

/* The body is one long dependency chain, so it is split into short passes over a block of vectors:
 * the out-of-order window then holds several independent iterations. */
i32 black_scholes_f32(OUT(float, call), OUT(float, put), IN(float, spot), IN(float, strike), IN(float, years),
                      float rate, float vol) {
    enum { BLOCK = 16 };
    for (size_t i = 0; i < spot_len; i += 8 * BLOCK) {
        size_t n = spot_len - i < 8 * BLOCK ? spot_len - i : 8 * BLOCK;
        Floats d1[BLOCK], d2[BLOCK], discounted[BLOCK];
#define PASS AS_WRITTEN for (size_t j = 0; 8 * j < n; j++)
#define IS_WHOLE (8 * j + 8 <= n)
#define GET(p) (IS_WHOLE ? load_floats(p + i + 8 * j) : load_first(p + i + 8 * j, n % 8))
#define PUT(p, v) (IS_WHOLE ? store_floats(p + i + 8 * j, v) : _mm256_maskstore_ps(p + i + 8 * j, first_n(n % 8), v))
        PASS d1[j] = ln8(GET(spot) / GET(strike));
        PASS {
            Floats t = GET(years), spread = vol * _mm256_sqrt_ps(t);
            d1[j] = mul_add(floats(rate + 0.5f * vol * vol), t, d1[j]) / spread;
            d2[j] = d1[j] - spread;
            discounted[j] = GET(strike) * exp8(-rate * t);
        }
        PASS d1[j] = cnd(d1[j]);
        PASS {
            Floats n1 = d1[j], n2 = cnd(d2[j]), s = GET(spot);
            PUT(call, s * n1 - discounted[j] * n2);
            PUT(put, discounted[j] * (1.0f - n2) - s * (1.0f - n1));
        }
    }
    return 0;
}

/* Several vectors in flight hide the latency. A point that has escaped never returns. */
INLINE void escape_times(Ints *counts, const Floats *res, const Floats *ims, i32 limit, int vectors) {
    Floats x[4] = {0}, y[4] = {0};
    for (i32 n = 0; n < limit; n++) {
        Ints any = ZERO;
        UNROLLED(j, vectors) {
            Ints live = (Ints)_mm256_cmp_ps(mul_add(x[j], x[j], y[j] * y[j]), floats(4), _CMP_LE_OQ);
            Floats next = mul_add(x[j], x[j], _mm256_fnmadd_ps(y[j], y[j], res[j]));
            y[j] = mul_add(x[j] + x[j], y[j], ims[j]);
            x[j] = next;
            counts[j] = _mm256_sub_epi32(counts[j], live);
            any |= live;
        }
        if (!bitmask(any)) break;
    }
}

i32 mandelbrot_f32(OUT(i32, counts), IN(float, res), IN(float, ims), i32 limit) {
    size_t i = 0, n = counts_len;
    for (; i + 32 <= n; i += 32) {
        Floats re[4], im[4];
        Ints count[4] = {0};
        UNROLLED(j, 4) re[j] = load_floats(res + i + 8 * j), im[j] = load_floats(ims + i + 8 * j);
        escape_times(count, re, im, limit, 4);
        UNROLLED(j, 4) store_ints(counts + i + 8 * j, count[j]);
    }
    for (; i < n; i += 8) {
        Floats re = _mm256_blendv_ps(floats(4), load_first(res + i, n - i), (Floats)first_n(n - i));
        Floats im = load_first(ims + i, n - i);
        Ints count = ZERO;
        escape_times(&count, &re, &im, limit, 1);
        _mm256_maskstore_epi32(counts + i, first_n(n - i), count);
    }
    return 0;
}

/* Multiplies by a rounded-up reciprocal (Granlund and Montgomery), computed once for the call. */
INLINE i32 divide(i32 *out, const i32 *xs, size_t n, i32 divisor) {
    size_t i = 0;
    if (divisor >= 2) {
        int bits = 32 - __builtin_clz((u32)divisor - 1);
        Ints magic = ints((i32)((1ull << (31 + bits)) / (u32)divisor + 1)), shift = ints(bits - 1);
        for (; i + 32 <= n; i += 32) UNROLLED(j, 4) {
            Ints x = load_ints(xs + i + 8 * j);
            Ints even = _mm256_shuffle_epi32(_mm256_mul_epi32(x, magic), 0xf5);
            Ints high = _mm256_blend_epi32(even, _mm256_mul_epi32(_mm256_shuffle_epi32(x, 0xf5), magic), 0xaa);
            store_ints(out + i + 8 * j, add32(_mm256_srav_epi32(add32(high, x), shift), _mm256_srli_epi32(x, 31)));
        }
    }
    AS_WRITTEN for (; i < n; i++) out[i] = xs[i] / divisor;
    return 0;
}

i32 div_i32(OUT(i32, out), IN(i32, xs), i32 divisor) { return divide(out, xs, xs_len, divisor); }
i32 div_i32_bound(OUT(i32, out), IN(i32, xs)) { return divide(out, xs, xs_len, BOUND_DIVISOR); }

INLINE i32 horner(float *restrict out, const float *xs, size_t n, const float *c, size_t count) {
    size_t i = 0;
    float leading = count ? c[--count] : 0;
    for (; i + 56 <= n; i += 56) {
        Floats ys[7];
        UNROLLED(j, 7) ys[j] = floats(leading);
        for (size_t k = count; k-- > 0;) UNROLLED(j, 7) ys[j] = mul_add(ys[j], load_floats(xs + i + 8 * j), floats(c[k]));
        UNROLLED(j, 7) store_floats(out + i + 8 * j, ys[j]);
    }
    for (; i < n; i += 8) {
        size_t at = i + 8 <= n || n < 8 ? i : n - 8;
        Floats x = n < 8 ? load_first(xs, n) : load_floats(xs + at), y = floats(leading);
        for (size_t k = count; k-- > 0;) y = mul_add(y, x, floats(c[k]));
        n < 8 ? _mm256_maskstore_ps(out, first_n(n), y) : store_floats(out + at, y);
    }
    return 0;
}

i32 horner_f32(OUT(float, out), IN(float, xs), IN(float, c)) { return horner(out, xs, xs_len, c, c_len); }
i32 horner_f32_bound(OUT(float, out), IN(float, xs)) {
    return horner(out, xs, xs_len, BOUND_COEFFICIENTS, BOUND_COEFFICIENT_COUNT);
}

static _Alignas(32) i32 left_pack[256][8];
__attribute__((constructor)) static void fill_left_pack(void) {
    for (int mask = 0; mask < 256; mask++)
        for (int lane = 0, kept = 0; lane < 8; lane++)
            if (mask >> lane & 1) left_pack[mask][kept++] = lane;
}

i32 filter_i32(OUT(i32, out), IN(i32, xs), i32 threshold, size_t *result) {
    size_t i = 0, kept = 0, n = xs_len;
    for (; i + 32 <= n; i += 32) UNROLLED(j, 4) {
        Ints x = load_ints(xs + i + 8 * j);
        unsigned mask = bitmask(_mm256_cmpgt_epi32(x, ints(threshold)));
        store_ints(out + kept, _mm256_permutevar8x32_epi32(x, load_ints(left_pack[mask])));
        kept += (size_t)__builtin_popcount(mask);
    }
    AS_WRITTEN for (; i < n; i++) out[kept] = xs[i], kept += xs[i] > threshold;
    RETURN(kept);
}

/* Counts in bytes, and widens before a counter can overflow. */
i32 count_byte(IN(u8, bytes), u8 wanted, u64 *result) {
    Ints sum = ZERO, key = _mm256_set1_epi8((char)wanted);
    size_t i = 0, n = bytes_len;
    while (i + 128 <= n) {
        Ints counts[4] = {0};
        size_t end = n - i > 255 * 128 ? i + 255 * 128 : n;
        for (; i + 128 <= end; i += 128)
            UNROLLED(j, 4) counts[j] = _mm256_sub_epi8(counts[j], _mm256_cmpeq_epi8(load_ints(bytes + i + 32 * j), key));
        UNROLLED(j, 4) sum += _mm256_sad_epu8(counts[j], ZERO);
    }
    u64 count = total64(sum);
    AS_WRITTEN for (; i + 32 <= n; i += 32)
        count += (u64)__builtin_popcount((u32)_mm256_movemask_epi8(_mm256_cmpeq_epi8(load_ints(bytes + i), key)));
    AS_WRITTEN for (; i < n; i++) count += bytes[i] == wanted;
    RETURN(count);
}

i32 find_i32(IN(i32, xs), i32 wanted, size_t *result) {
    size_t i = 0, n = xs_len;
    for (; i + 32 <= n; i += 32) {
        Ints any = ZERO;
        UNROLLED(j, 4) any |= _mm256_cmpeq_epi32(load_ints(xs + i + 8 * j), ints(wanted));
        if (bitmask(any)) break;
    }
    AS_WRITTEN for (; i < n; i += 8) {
        Ints x = _mm256_maskload_epi32(xs + i, first_n(n - i < 8 ? n - i : 8));
        unsigned hits = bitmask(_mm256_cmpeq_epi32(x, ints(wanted)));
        if (hits) RETURN(i + _tzcnt_u32(hits) < n ? i + _tzcnt_u32(hits) : n);
    }
    RETURN(n);
}

i32 prefix_sum_i32(OUT(i32, out), IN(i32, xs)) {
    Ints carry = ZERO;
    size_t i = 0, n = xs_len;
    for (; i + 32 <= n; i += 32) UNROLLED(j, 4) {
        Ints v = load_ints(xs + i + 8 * j);
        v = add32(v, _mm256_slli_si256(v, 4));
        v = add32(v, _mm256_slli_si256(v, 8));
        Ints half = _mm256_shuffle_epi32(v, 0xff), other = _mm256_permute2x128_si256(half, half, 1);
        store_ints(out + i + 8 * j, add32(add32(v, _mm256_blend_epi32(ZERO, other, 0xf0)), carry));
        carry = add32(carry, add32(half, other));
    }
    u32 sum = (u32)_mm256_cvtsi256_si32(carry);
    AS_WRITTEN for (; i < n; i++) out[i] = (i32)(sum += (u32)xs[i]);
    return 0;
}

/* Finds the first block of 64 that holds the maximum, then searches only that block. */
i32 argmax_f32(IN(float, xs), size_t *result) {
    float top = -__builtin_inff();
    Floats best = floats(top);
    Ints blocks = ZERO;
    size_t i = 0, at = 0, n = xs_len;
    for (; i + 64 <= n; i += 64) {
        Floats m[4];
        UNROLLED(j, 4) m[j] = _mm256_max_ps(load_floats(xs + i + 8 * j), load_floats(xs + i + 32 + 8 * j));
        Floats v = _mm256_max_ps(_mm256_max_ps(m[0], m[1]), _mm256_max_ps(m[2], m[3]));
        blocks = max32(blocks, (Ints)_mm256_cmp_ps(v, best, _CMP_GT_OQ) & ints((int)i));
        best = _mm256_max_ps(best, v);
    }
    if (i) {
        Floats m = _mm256_max_ps(best, _mm256_permute2f128_ps(best, best, 1));
        m = _mm256_max_ps(m, _mm256_permute_ps(m, 0x4e));
        m = _mm256_max_ps(m, _mm256_permute_ps(m, 0xb1));
        at = __builtin_reduce_min((__v8su)(blocks | (Ints)_mm256_cmp_ps(best, m, _CMP_NEQ_OQ)));
        unsigned hits;
        while (!(hits = bitmask(_mm256_cmp_ps(load_floats(xs + at), m, _CMP_EQ_OQ)))) at += 8;
        at += _tzcnt_u32(hits), top = m[0];
    }
    for (; i < n; i++)
        if (xs[i] > top) top = xs[i], at = i;
    RETURN(at);
}

i32 sum_bit_positions(IN(u64, boards), u64 *result) {
    u64 sum = 0;
    for (size_t i = 0; i < boards_len; i++)
        AS_WRITTEN for (u64 board = boards[i]; board; board = _blsr_u64(board)) sum += _tzcnt_u64(board);
    RETURN(sum);
}
