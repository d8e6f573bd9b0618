// A backtrace and an exception pass through the kernels of frames.swath, and the catcher finds its registers as they were.
#include "k.h"
#include <algorithm>
#include <cassert>
#include <cstdlib>

#ifdef _WIN32
#include <windows.h>
static int backtrace(void **frames, int most) { return RtlCaptureStackBackTrace(0, most, frames, nullptr); }
#else
#include <execinfo.h>
#endif

#if defined(__x86_64__)
#define FLOAT "+x"
#else
#define FLOAT "+w"
#endif

static void *in_main;
static volatile size_t one = 1;

size_t integer() { return 3; }
double float_() { return 0.5; }

void visit() {
    void *frames[40];
    void **end = frames + backtrace(frames, 40);
    assert(std::find(frames, end, in_main) != end);
    throw 42;
}

#define EACH(DO) DO(1) DO(2) DO(3) DO(4) DO(5) DO(6) DO(7) DO(8) DO(9) DO(10)
#define PLANT(k) size_t i##k = one * 1001 * k; double f##k = one * 0.25 * k;
#define HOLD(k) asm volatile("" : "+r"(i##k), FLOAT(f##k));
#define CHECK(k) assert(i##k == 1001 * k && f##k == 0.25 * k);

__attribute__((noipa)) static void check(decltype(nested) *kernel) {
    in_main = __builtin_return_address(0);
#ifdef __thumb__
    in_main = (char *)in_main - 1;
#endif
    float out[1], xs[2] = {1, 2};
    size_t result;
    EACH(PLANT) EACH(HOLD)
    try {
        kernel(out, 1, xs, 2, 4, &result);
        abort();
    } catch (int thrown) {
        assert(thrown == 42);
    }
    EACH(HOLD) EACH(CHECK)
    volatile float least = 1e-45f;
    assert(least * 2 > 0);
}

int main() {
    check(nested);
    check(sparse);
    check(flushing);
}
