/* Compiles a filter for its taps at run time, calls it, and reports a trap. docs/c.md says how to build it. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <swath.h>

static const char source[] =
    "fn smooth<T>(out: &mut [T], xs: &[T], taps: &[T], join: fn(T, T) -> T) {\n"
    "    for i in 0..out.len() {\n"
    "        let mut y = identity(join);\n"
    "        for k in 0..taps.len() { y = join(y, taps[k] * xs[i + k]); }\n"
    "        out[i] = y;\n"
    "    }\n"
    "}\n";

/* What is left of `smooth` when `taps` and `join` are bound. */
typedef int32_t (*smooth_f32)(float *out, size_t out_len, const float *xs, size_t xs_len);

static void check(swath_error *error) {
    if (error) {
        fprintf(stderr, "%s\n", swath_error_message(error));
        swath_error_free(error);
        exit(1);
    }
}

int main(void) {
    const float taps[] = {0.25f, 0.5f, 0.25f}, xs[] = {0, 4, 8, 0, 4};
    float out[3];
    swath_module *module;
    swath_function *function;
    swath_kernel *kernel;

    check(swath_module_parse("smooth.swath", source, strlen(source), &module));
    check(swath_function_new(module, "smooth", &function));
    check(swath_function_bind_name(function, "T", "f32"));
    check(swath_function_bind_name(function, "join", "add"));
    check(swath_function_bind_slice(function, "taps", "f32", taps, 3));
    check(swath_function_compile(function, &kernel));
    swath_function_free(function);
    swath_module_free(module);

    smooth_f32 smooth = (smooth_f32)swath_kernel_entry(kernel);
    check(swath_kernel_trap(kernel, smooth(out, 3, xs, 5)));
    printf("%g %g %g\n", out[0], out[1], out[2]);

    /* Three results need five inputs. */
    swath_error *trap = swath_kernel_trap(kernel, smooth(out, 3, xs, 4));
    puts(swath_error_message(trap));
    swath_error_free(trap);

    swath_kernel_free(kernel);
    return 0;
}
