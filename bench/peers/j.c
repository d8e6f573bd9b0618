/* The J benchmark's sentences as fused loops. They check for no overflow or NaN, and compare without a tolerance. */
#include "convention.h"

/* `x` is also a matrix of `columns` columns, and a stack of matrices of `rows` rows. */
#define LOOP(name)                                                                                              \
    void name(double *restrict out, const double *restrict x, const double *restrict y, const i64 *restrict k, \
              size_t count, size_t rows, size_t columns, double a, double b)

static double sum_of(const double *x, size_t count) {
    double sum = 0;
    for (size_t i = 0; i < count; i++) sum += x[i];
    return sum;
}

static void add_rows(double *restrict out, const double *restrict x, size_t rows, size_t columns) {
    for (size_t column = 0; column < columns; column++) out[column] = x[column];
    for (size_t row = 1; row < rows; row++)
        for (size_t column = 0; column < columns; column++) out[column] += x[row * columns + column];
}

LOOP(sum) { *out = sum_of(x, count); }

LOOP(sum_integers) {
    i64 sum = 0;
    for (size_t i = 0; i < count; i++) sum += k[i];
    *out = sum;
}

LOOP(largest) {
    double most = x[0];
    for (size_t i = 0; i < count; i++) most = x[i] > most ? x[i] : most;
    *out = most;
}

LOOP(column_sums) { add_rows(out, x, count / columns, columns); }

LOOP(row_sums) {
    for (size_t row = 0; row < count / columns; row++) out[row] = sum_of(x + row * columns, columns);
}

LOOP(middle_sums) {
    for (size_t block = 0; block < count / (rows * columns); block++)
        add_rows(out + block * columns, x + block * rows * columns, rows, columns);
}

LOOP(distance) {
    double sum = 0;
    for (size_t i = 0; i < count; i++) sum += (x[i] - y[i]) * (x[i] - y[i]);
    *out = sum;
}

LOOP(blend) {
    for (size_t i = 0; i < count; i++) out[i] = a * x[i] + b * y[i];
}

LOOP(count_above) {
    i64 above = 0;
    for (size_t i = 0; i < count; i++) above += x[i] > 0.5;
    *out = above;
}
