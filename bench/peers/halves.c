/* The kernels of halves.swath in plain C. */
#include "twins.h"

KERNEL dot_f16(IN(_Float16, xs), IN(_Float16, ys), float *result) {
    float sum = 0;
    EACH(i, xs) sum += (float)xs[i] * (float)ys[i];
    RETURN(sum);
}

KERNEL dot_bf16(IN(__bf16, xs), IN(__bf16, ys), float *result) {
    float sum = 0;
    EACH(i, xs) sum += (float)xs[i] * (float)ys[i];
    RETURN(sum);
}
