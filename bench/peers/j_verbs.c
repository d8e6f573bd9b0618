/* J's folds, windows and keys as plain loops, each by the best algorithm that we know. An integer fold tests for overflow
 * until the first. `a` and `huge` are integers, `f` is floats, and `digits` has rows of ten.
 * A loop returns its number of results. */
#include "convention.h"

typedef union { i64 integer; double real; } Atom;

#define LOOP(name)                                                                                           \
    size_t name(Atom *restrict out, const i64 *restrict a, const i64 *restrict huge, const double *restrict f, \
                const i64 *restrict digits, size_t count)

LOOP(product) {
    i64 whole = 1, next;
    size_t left = count;
    while (left > 0 && !__builtin_mul_overflow(a[left - 1], whole, &next)) whole = next, left--;
    double product = whole;
    for (size_t i = 0; i < left; i++) product *= a[i];
    out->real = product;
    return 1;
}

LOOP(products) {
    double product = 1;
    for (size_t i = 0; i < count; i++) out[i].real = product *= a[i];
    return count;
}

LOOP(huge_sum) {
    i64 whole = 0, next;
    size_t left = count;
    while (left > 0 && !__builtin_add_overflow(huge[left - 1], whole, &next)) whole = next, left--;
    double sum = whole;
    for (size_t i = 0; i < left; i++) sum += huge[i];
    out->real = sum;
    return 1;
}

LOOP(moving_mean) {
    for (size_t i = 0; i + 10 <= count; i++) {
        double sum = 0;
        for (size_t k = 0; k < 10; k++) sum += f[i + k];
        out[i].real = sum / 10;
    }
    return count - 9;
}

LOOP(moving_sum) {
    i64 sum = 0;
    for (size_t i = 0; i < 1000; i++) sum += a[i];
    out[0].integer = sum;
    for (size_t i = 1000; i < count; i++) out[i - 999].integer = sum += a[i] - a[i - 1000];
    return count - 999;
}

/* The suffixes of one block, and the prefixes of the next. `count` is a multiple of the length. */
LOOP(moving_largest) {
    for (size_t start = 0; start < count; start += 1000) {
        i64 most = a[start + 999];
        for (size_t i = start + 1000; i-- > start;) out[i].integer = most = a[i] > most ? a[i] : most;
        if (start + 1000 == count) break;
        most = a[start + 1000];
        for (size_t i = start + 1; i < start + 1000; i++) {
            most = a[i + 999] > most ? a[i + 999] : most;
            out[i].integer = most > out[i].integer ? most : out[i].integer;
        }
    }
    return count - 999;
}

LOOP(alternating_sums) {
    i64 sum = 0;
    for (size_t i = 0; i + 2 <= count; i += 2) {
        out[i].integer = sum += a[i];
        out[i + 1].integer = sum -= a[i + 1];
    }
    return count;
}

LOOP(decimal) {
    for (size_t row = 0; row < count / 10; row++) {
        i64 value = 0;
        for (size_t k = 0; k < 10; k++) value = 10 * value + digits[10 * row + k];
        out[row].integer = value;
    }
    return count / 10;
}
