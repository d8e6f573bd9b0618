// The kernels of examples/, as one would write them for OpenCL: the same arithmetic, 32-bit indexes, and no checks.

static float normal(float x) {
    float t = 1.0f / (1.0f + 0.2316419f * fabs(x));
    float series = t * (0.31938153f + t * (-0.356563782f + t * (1.781477937f + t * (-1.821255978f + t * 1.330274429f))));
    float tail = 0.39894228f * exp(-0.5f * x * x) * series;
    return x > 0.0f ? 1.0f - tail : tail;
}

__kernel void black_scholes(__global float *restrict call, __global float *restrict put,
                            __global const float *restrict spot, __global const float *restrict strike,
                            __global const float *restrict years, float rate, float volatility) {
    size_t i = get_global_id(0);
    float s = spot[i], k = strike[i], t = years[i];
    float spread = volatility * sqrt(t);
    float d1 = (log(s / k) + (rate + 0.5f * volatility * volatility) * t) / spread;
    float n1 = normal(d1), n2 = normal(d1 - spread);
    float discounted = k * exp(-rate * t);
    call[i] = s * n1 - discounted * n2;
    put[i] = discounted * (1.0f - n2) - s * (1.0f - n1);
}

__kernel void mandelbrot(__global uint *restrict counts, uint width, uint limit) {
#pragma OPENCL FP_CONTRACT OFF
    uint column = get_global_id(0), row = get_global_id(1), steps = 0;
    float pixel = 3.0f / width, x = 0.0f, y = 0.0f;
    float re = column * pixel - 2.0f, im = (row - 0.5f * get_global_size(1)) * pixel;
    for (; steps < limit && x * x + y * y <= 4.0f; steps++) {
        float next = x * x - y * y + re;
        y = 2.0f * x * y + im;
        x = next;
    }
    counts[row * width + column] = steps;
}

__kernel void matrix_product(__global float *restrict out, __global const float *restrict a,
                             __global const float *restrict b, uint rows, uint inner, uint columns) {
    uint column = get_global_id(0), row = get_global_id(1);
    float sum = 0.0f;
    for (uint k = 0; k < inner; k++) sum += a[row * inner + k] * b[k * columns + column];
    out[row * columns + column] = sum;
}
