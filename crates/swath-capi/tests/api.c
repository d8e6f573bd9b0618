/* Every function of swath.h, used rightly and wrongly. tools/check-c runs this under a leak checker. */

#define _GNU_SOURCE
#include <fenv.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <swath.h>
#include <unistd.h>
#ifdef _WIN32
#include <windows.h>
/* It needs the one above. */
#include <tlhelp32.h>
#endif

#define CHECK(condition) ((condition) ? (void)0 : stop(__LINE__, #condition))
#define OK(call) expect(__LINE__, call, SWATH_ERROR_NONE, "")
#define FAILS(call, kind, words) expect(__LINE__, call, SWATH_ERROR_##kind, words)
#define REFUSES_NULL(call, name) FAILS(call, USAGE, "`" name "` is NULL")

static void stop(int line, const char *why) {
    fprintf(stderr, "api.c:%d: %s\n", line, why);
    exit(1);
}

static void expect(int line, swath_error *error, swath_error_kind kind, const char *words) {
    if (swath_error_get_kind(error) != kind || !strstr(swath_error_message(error), words))
        stop(line, error ? swath_error_message(error) : "it succeeded");
    swath_error_free(error);
}

static swath_module *parse(const char *source) {
    swath_module *module;
    OK(swath_module_parse("k.swath", source, strlen(source), &module));
    return module;
}

/* These two free their argument, which shows that what is made from it does not need it. */
static swath_function *take_f(swath_module *module) {
    swath_function *function;
    OK(swath_function_new(module, "f", &function));
    swath_module_free(module);
    return function;
}

static swath_kernel *compile(swath_function *function) {
    swath_kernel *kernel;
    OK(swath_function_compile(function, &kernel));
    swath_function_free(function);
    return kernel;
}

static int shows(swath_error *(*make)(const swath_function *, char **), swath_function *function, const char *words) {
    char *text;
    OK(make(function, &text));
    int found = strstr(text, words) != NULL;
    swath_string_free(text);
    return found;
}

/* Calls `fn f() -> i32`. */
static int32_t result_of(swath_module *module) {
    swath_kernel *kernel = compile(take_f(module));
    int32_t result = 0;
    OK(swath_kernel_trap(kernel, ((int32_t(*)(int32_t *))swath_kernel_entry(kernel))(&result)));
    swath_kernel_free(kernel);
    return result;
}

static void every_kind_of_value_can_be_bound(void) {
    swath_function *f = take_f(parse(
        "fn f<T, const N: usize>(x: T, small: i8, big: u64, half: f32, on: bool, table: &[u16], op: fn(T, T) -> T)"
        "    -> (T, u64, f32, usize) {"
        "    (op(x, small as T), big, if on { half } else { 0.0 }, N + table[1] as usize)"
        "}"));
    const uint16_t table[] = {10, 20};
    OK(swath_function_bind_name(f, "T", "i16"));
    OK(swath_function_bind_int(f, "N", 3));
    OK(swath_function_bind_name(f, "op", "mul"));
    OK(swath_function_bind_int(f, "small", -7));
    OK(swath_function_bind_uint(f, "big", UINT64_MAX));
    OK(swath_function_bind_float(f, "half", 0.5));
    OK(swath_function_bind_bool(f, "on", true));
    OK(swath_function_bind_slice(f, "table", "u16", table, 2));
    FAILS(swath_function_bind_int(f, "smal", 1), USAGE, "did you mean `small`?");
    FAILS(swath_function_bind_slice(f, "table", "short", table, 2), USAGE, "unknown type `short`");
    FAILS(swath_function_bind_slice(f, "table", "u16", table, SIZE_MAX), USAGE, "cannot have");
    CHECK(shows(swath_function_signature, f, "(x: i16) -> (i16, u64, f32, usize)"));

    swath_kernel *kernel = compile(f);
    int16_t product;
    uint64_t big;
    float half;
    size_t sum;
    typedef int32_t (*entry)(int16_t, int16_t *, uint64_t *, float *, size_t *);
    CHECK(((entry)swath_kernel_entry(kernel))(6, &product, &big, &half, &sum) == 0);
    CHECK(product == -42 && big == UINT64_MAX && half == 0.5f && sum == 23);
    swath_kernel_free(kernel);
}

static void a_value_that_does_not_fit_is_refused(void) {
    swath_function *f = take_f(parse("fn f(x: u8) -> u8 { x }"));
    swath_kernel *kernel = (swath_kernel *)f;
    OK(swath_function_bind_int(f, "x", 256));
    FAILS(swath_function_compile(f, &kernel), USAGE, "does not fit u8");
    CHECK(kernel == NULL);
    swath_function_free(f);
}

static void listings_are_for_the_chosen_target(void) {
    swath_function *f = take_f(parse("fn f(xs: &mut [f32]) { for i in 0..xs.len() { xs[i] *= 3.0; } }"));
    swath_kernel *kernel;
    OK(swath_function_set_target(f, "avx512"));
    OK(swath_function_set_perf_map(f, false));
    FAILS(swath_function_set_target(f, "avx3"), USAGE, "avx3");
    CHECK(shows(swath_function_explain, f, "vectorized: 16 lanes"));
    CHECK(shows(swath_function_ir, f, "f32x16"));
    CHECK(shows(swath_function_assembly, f, "zmm"));
    OK(swath_function_set_target(f, "interp"));
    FAILS(swath_function_compile(f, &kernel), USAGE, "no code that C can call");
    swath_function_free(f);
}

static void errors_and_traps_have_positions(void) {
    swath_function *f = take_f(parse("fn f() -> i32 {\n    missing\n}"));
    swath_kernel *kernel;
    swath_error *error = swath_function_compile(f, &kernel);
    CHECK(!strcmp(swath_error_file(error), "k.swath") && swath_error_line(error) == 2 && swath_error_column(error) == 5);
    FAILS(error, COMPILE, "2 |     missing");
    swath_function_free(f);

    kernel = compile(take_f(parse("fn f(a: i32, b: i32) -> i32 {\n\n    a / b\n}")));
    int32_t result, code = ((int32_t(*)(int32_t, int32_t, int32_t *))swath_kernel_entry(kernel))(1, 0, &result);
    error = swath_kernel_trap(kernel, code);
    CHECK(SWATH_TRAP_KIND(code) == SWATH_DIVISION_BY_ZERO && swath_error_line(error) == 3);
    FAILS(error, TRAP, "division by zero");
    FAILS(swath_kernel_trap(kernel, -1), USAGE, "never returns the code -1");
    swath_kernel_free(kernel);

    swath_module *module;
    FAILS(swath_module_parse("k", "fn \xff", 4, &module), USAGE, "not UTF-8 at byte 3");
    FAILS(swath_module_parse("k", "fn \0", 4, &module), COMPILE, "unexpected character");
    FAILS(swath_module_from_bitcode("k.swbc", "fn f() {}", 9, &module), COMPILE, "k.swbc");
}

static void recursion_stops_at_the_stack_budget(void) {
    swath_function *f = take_f(parse("fn f(n: u64) -> u64 { if n < 2 { n } else { f(n - 1) ^ f(n - 2) } }"));
    FAILS(swath_function_set_stack_budget(f, SIZE_MAX), USAGE, "over the limit");
    OK(swath_function_set_stack_budget(f, 4096));
    swath_kernel *kernel = compile(f);
    uint64_t result;
    int32_t code = ((int32_t(*)(uint64_t, uint64_t *))swath_kernel_entry(kernel))(10000, &result);
    FAILS(swath_kernel_trap(kernel, code), TRAP, "stack exhausted");
    swath_kernel_free(kernel);
}

static void *recurse_without_end(void *kernel) {
    int32_t (*entry)(uint64_t, uint64_t *) = (int32_t(*)(uint64_t, uint64_t *))swath_kernel_entry((swath_kernel *)kernel);
    uint64_t result;
    CHECK(entry(100, &result) == 0);
    FAILS(swath_kernel_trap((swath_kernel *)kernel, entry(UINT64_MAX, &result)), TRAP, "stack exhausted");
    return NULL;
}

static void recursion_stops_at_the_end_of_a_small_stack(void) {
    swath_kernel *kernel = compile(take_f(parse("fn f(n: u64) -> u64 { if n == 0 { 0 } else { (f(n - 1) ^ n) * 3 } }")));
    for (size_t bytes = 256 << 10; bytes <= 2 << 20; bytes *= 8) {
        pthread_attr_t attributes;
        pthread_t thread;
        CHECK(!pthread_attr_init(&attributes) && !pthread_attr_setstacksize(&attributes, bytes));
        CHECK(!pthread_create(&thread, &attributes, recurse_without_end, kernel) && !pthread_join(thread, NULL));
    }
    swath_kernel_free(kernel);
}

static void overlapping_slices_trap(void) {
    swath_kernel *kernel =
        compile(take_f(parse("\nfn f(out: &mut [i32], xs: &[i32]) { for i in 0..out.len() { out[i] = xs[i]; } }")));
    typedef int32_t (*entry)(int32_t *, size_t, const int32_t *, size_t);
    entry copy = (entry)swath_kernel_entry(kernel);
    int32_t xs[] = {1, 2, 3, 4};
    FAILS(swath_kernel_trap(kernel, copy(xs + 1, 3, xs, 3)), TRAP, "k.swath:2:4: overlapping slices");
    CHECK(copy(xs + 1, 0, xs, 4) == 0 && xs[1] == 2);
    CHECK(copy(xs + 2, 2, xs, 2) == 0 && xs[2] == 1 && xs[3] == 2);
    swath_kernel_free(kernel);
}

static void a_call_rounds_as_its_caller_does_but_compiling_does_not(void) {
    CHECK(!fesetround(FE_DOWNWARD));
    swath_kernel *kernel = compile(take_f(parse("fn f(n: u32) -> (f32, f32) { (n as i32 as f32, 16777219u32 as f32) }")));
    float passed, folded;
    CHECK(((int32_t(*)(uint32_t, float *, float *))swath_kernel_entry(kernel))(16777219, &passed, &folded) == 0);
    CHECK(fegetround() == FE_DOWNWARD && !fesetround(FE_TONEAREST));
    CHECK(passed == 16777218 && folded == 16777220);
    swath_kernel_free(kernel);
}

static const char *fill(void *context, const swath_value *arguments, swath_value *result) {
    double *xs = (double *)arguments[0].slice.data;
    (void)context;
    if (arguments[0].slice.len == 0) return "nothing to fill";
    for (size_t i = 0; i < arguments[0].slice.len; i++) xs[i] = arguments[1].i8 * arguments[2].f32;
    result->i16 = -5;
    return NULL;
}

static void count(void *context) {
    ++*(int *)context;
}

static void host_functions_get_arguments_and_can_fail(void) {
    int released = 0;
    swath_module *module = parse("extern fn fill(xs: &mut [f64], a: i8, b: f32) -> i16;"
                                 "fn f(xs: &mut [f64]) -> i64 { fill(xs, -3, 0.5) as i64 }");
    swath_function *f;
    swath_kernel *kernel;
    FAILS(swath_module_define(module, "fil", "fn()", fill, &released, count), USAGE, "did you mean `fill`?");
    FAILS(swath_module_define(module, "fill", "int(void)", fill, &released, count), USAGE, "not a signature");
    CHECK(released == 2);
    OK(swath_module_define(module, "fill", "fn(&[f64])", fill, NULL, NULL));
    OK(swath_function_new(module, "f", &f));
    FAILS(swath_function_compile(f, &kernel), USAGE, "but the host supplied");
    swath_function_free(f);

    OK(swath_module_define(module, "fill", "fn(&mut [f64], i8, f32) -> i16", fill, &released, count));
    kernel = compile(take_f(module));
    int32_t (*entry)(double *, size_t, int64_t *) = (int32_t(*)(double *, size_t, int64_t *))swath_kernel_entry(kernel);
    double xs[2];
    int64_t result;
    CHECK(entry(xs, 2, &result) == 0 && result == -5 && xs[0] == -1.5 && xs[1] == -1.5);
    FAILS(swath_kernel_trap(kernel, entry(NULL, 0, &result)), TRAP, "nothing to fill");
    CHECK(released == 2);
    swath_kernel_free(kernel);
    CHECK(released == 3);
}

#ifdef _WIN32
static int running_threads(void) {
    int threads = 0;
    THREADENTRY32 thread = {.dwSize = sizeof thread};
    HANDLE all = CreateToolhelp32Snapshot(TH32CS_SNAPTHREAD, 0);
    for (BOOL more = Thread32First(all, &thread); more; more = Thread32Next(all, &thread))
        threads += thread.th32OwnerProcessID == GetCurrentProcessId();
    CloseHandle(all);
    return threads;
}
#else
static int running_threads(void) {
    char line[256];
    int threads = 0;
    FILE *status = fopen("/proc/self/status", "r");
    while (fgets(line, sizeof line, status)) sscanf(line, "Threads: %d", &threads);
    fclose(status);
    return threads;
}
#endif

static void a_trap_in_a_parallel_loop_keeps_its_kind(void) {
    swath_kernel *kernel = compile(take_f(parse(
        "fn f(n: u64) -> u64 { let mut sum = 0; #[parallel] for i in 0..n {\n sum += n / (i ^ 5); } sum }")));
    uint64_t result;
    int32_t code = ((int32_t(*)(uint64_t, uint64_t *))swath_kernel_entry(kernel))(1000000, &result);
    CHECK(SWATH_TRAP_KIND(code) == SWATH_DIVISION_BY_ZERO);
    FAILS(swath_kernel_trap(kernel, code), TRAP, "k.swath:2:");
    swath_kernel_free(kernel);
}

static void parallel_loops_use_the_thread_count(void) {
    swath_kernel *kernel = compile(take_f(parse(
        "fn f(n: u64) -> u64 { let mut sum = 0; #[parallel] for i in 0..n { sum += i ^ (i >> 1); } sum }")));
    /* The terms are the numbers below a power of two, in another order. */
    uint64_t n = 1 << 22, sum;
    for (size_t threads = 1; threads <= 2; threads++) {
        swath_set_thread_count(threads);
        CHECK(((int32_t(*)(uint64_t, uint64_t *))swath_kernel_entry(kernel))(n, &sum) == 0 && sum == n * (n - 1) / 2);
        CHECK(swath_thread_count() == threads && (size_t)running_threads() == threads);
    }
    swath_kernel_free(kernel);
}

static void a_trap_has_its_numbers(void) {
    swath_kernel *kernel = compile(take_f(parse("fn f(xs: &[u8], i: usize) { assert!(xs[i] > 7, \"only {}\", xs[i]); }")));
    int32_t (*entry)(const char *, size_t, size_t) = (int32_t(*)(const char *, size_t, size_t))swath_kernel_entry(kernel);
    uint64_t index, length;
    OK(swath_kernel_prepare(kernel));
    swath_error *error = swath_kernel_trap(kernel, entry("\3\4", 2, 9));
    CHECK(swath_error_index_and_length(error, &index, &length) && index == 9 && length == 2);
    CHECK(swath_error_index_and_length(error, NULL, NULL) && !swath_error_index_and_length(NULL, &index, &length));
    FAILS(error, TRAP, "the index is 9, but the length is 2");
    error = swath_kernel_trap(kernel, entry("\3\4", 2, 1));
    CHECK(!swath_error_index_and_length(error, &index, &length));
    FAILS(error, TRAP, "assertion failed");
    swath_kernel_free(kernel);
}

static swath_canceller *canceller;

static void cancel(int signal_number) {
    (void)signal_number;
    swath_canceller_cancel(canceller);
}

#ifdef _WIN32
/* Windows has no alarm, and runs its handler of Ctrl-C on a new thread too. */
static DWORD WINAPI sleep_and_cancel(void *unused) {
    (void)unused;
    Sleep(20);
    cancel(0);
    return 0;
}

static void cancel_soon(void) {
    CloseHandle(CreateThread(NULL, 0, sleep_and_cancel, NULL, 0, NULL));
}
#else
static void cancel_soon(void) {
    signal(SIGALRM, cancel);
    ualarm(20000, 0);
}
#endif

static void count_for_ever(void *kernel) {
    uint64_t result;
    int32_t code = ((int32_t(*)(uint64_t, uint64_t *))swath_kernel_entry((swath_kernel *)kernel))(UINT64_MAX, &result);
    CHECK(SWATH_TRAP_KIND(code) == SWATH_CANCELLED);
    FAILS(swath_kernel_trap((swath_kernel *)kernel, code), TRAP, "cancelled");
}

static void a_signal_handler_can_stop_a_call(void) {
    swath_kernel *kernel =
        compile(take_f(parse("fn f(n: u64) -> u64 { let mut x = 1; for i in 0..n { x = x * 3 ^ i; } x }")));
    canceller = swath_canceller_new();
    for (int round = 0; round < 2; round++) {
        cancel_soon();
        OK(swath_canceller_run(canceller, count_for_ever, kernel));
        swath_canceller_reset(canceller);
    }
    REFUSES_NULL(swath_canceller_run(NULL, count_for_ever, kernel), "canceller");
    REFUSES_NULL(swath_canceller_run(canceller, NULL, NULL), "work");
    swath_canceller_free(canceller);
    swath_kernel_free(kernel);
}

static void substitutes_apply(void) {
    swath_module *module = parse("fn old() -> i32 { 1 } fn new() -> i32 { 2 } fn f() -> i32 { old() }");
    OK(swath_module_substitute(module, "old", "new", ""));
    CHECK(result_of(module) == 2);
}

static void files_are_read_only_on_request(void) {
    const char *source = "mod other; fn f() -> i32 { other::seven() }";
    FILE *file = fopen("other.swath", "w");
    CHECK(file && fputs("fn seven() -> i32 { 7 }", file) >= 0 && fclose(file) == 0);
    swath_module *module;
    FAILS(swath_module_parse("k.swath", source, strlen(source), &module), COMPILE, "swath_module_parse_with_files");
    OK(swath_module_parse_with_files("k.swath", source, strlen(source), &module));
    CHECK(result_of(module) == 7);
}

static void null_is_an_error_or_does_nothing(void) {
    swath_module *module = parse("fn f(xs: &[u8]) {}"), *other;
    swath_function *f;
    swath_kernel *kernel;
    char *text;
    REFUSES_NULL(swath_module_parse(NULL, "", 0, &other), "name");
    REFUSES_NULL(swath_module_parse("k", NULL, 1, &other), "source");
    REFUSES_NULL(swath_module_parse("k", "", 0, NULL), "out");
    REFUSES_NULL(swath_module_from_bitcode("k", NULL, 1, &other), "bitcode");
    REFUSES_NULL(swath_module_substitute(NULL, "f", "f", ""), "module");
    REFUSES_NULL(swath_module_substitute(module, "f", "f", NULL), "when");
    REFUSES_NULL(swath_module_define(NULL, "g", "fn()", fill, NULL, NULL), "module");
    REFUSES_NULL(swath_module_define(module, "g", "fn()", NULL, NULL, NULL), "function");
    REFUSES_NULL(swath_function_new(NULL, "f", &f), "module");
    REFUSES_NULL(swath_function_new(module, NULL, &f), "name");
    f = take_f(module);
    REFUSES_NULL(swath_function_set_target(NULL, "native"), "function");
    REFUSES_NULL(swath_function_set_target(f, NULL), "target");
    REFUSES_NULL(swath_function_bind_int(NULL, "xs", 0), "function");
    REFUSES_NULL(swath_function_bind_name(f, NULL, ""), "name");
    REFUSES_NULL(swath_function_bind_name(f, "xs", NULL), "value");
    REFUSES_NULL(swath_function_bind_slice(f, "xs", "u8", NULL, 1), "data");
    OK(swath_function_bind_slice(f, "xs", "u8", NULL, 0));
    REFUSES_NULL(swath_function_explain(NULL, &text), "function");
    REFUSES_NULL(swath_function_explain(f, NULL), "out");
    REFUSES_NULL(swath_function_compile(NULL, &kernel), "function");
    REFUSES_NULL(swath_function_compile(f, NULL), "out");
    REFUSES_NULL(swath_kernel_trap(NULL, 0), "kernel");
    CHECK(!swath_kernel_entry(NULL) && !*swath_error_file(NULL) && !swath_error_line(NULL) && !swath_error_column(NULL));
    swath_function_free(f);
    swath_module_free(NULL);
    swath_function_free(NULL);
    swath_kernel_free(NULL);
    swath_string_free(NULL);
    swath_canceller_cancel(NULL);
    swath_canceller_reset(NULL);
    swath_canceller_free(NULL);
}

static void a_checked_call_takes_views_and_returns_arrays(void) {
    swath_kernel *kernel = compile(take_f(parse(
        "fn f(out: &mut Array<i32, 2>, a: &Array<i32, 2>, by: i8) -> (Array<i32, 2>, f32) {"
        "    let transposed = a.t().to_owned();"
        "    for i in 0..a.nrows() { for j in 0..a.ncols() { out[[i, j]] = a[[i, j]] * by as i32; } }"
        "    (transposed, 0.5)"
        "}")));
    int32_t cells[2][4] = {{0, 0, 1, 2}, {0, 0, 3, 4}};
    size_t square[] = {2, 2}, wide[] = {2, 3};
    ptrdiff_t forward[] = {4, 1}, mirrored[] = {4, -1}, same[] = {0, 1};
    swath_array left = {&cells[0][0], 2, square, forward}, right = {&cells[0][3], 2, square, mirrored};
    swath_value arguments[] = {{.array = &left}, {.array = &right}, {.i8 = -2}}, results[2];
    CHECK(swath_kernel_entry(kernel) == NULL);
    OK(swath_kernel_call(kernel, arguments, 3, results, 2));
    swath_array *made = results[0].array;
    CHECK(!memcmp(cells, (int32_t[]){-4, -2, 1, 2, -8, -6, 3, 4}, sizeof cells) && results[1].f32 == 0.5f);
    CHECK(made->rank == 2 && made->shape[1] == 2 && made->strides[0] == 2 && made->strides[1] == 1);
    CHECK(!memcmp(made->data, (int32_t[]){2, 4, 1, 3}, 16));

    arguments[1].array = made;
    OK(swath_kernel_call(kernel, arguments, 3, results, 2));
    CHECK(cells[0][1] == -8);
    swath_array_free(results[0].array);
    FAILS(swath_kernel_call(kernel, arguments, 2, results, 2), USAGE, "was given 2 arguments and room for 2 results");
    REFUSES_NULL(swath_kernel_call(kernel, arguments, 3, NULL, 2), "results");
    REFUSES_NULL(swath_kernel_call(kernel, NULL, 3, results, 2), "arguments");
    REFUSES_NULL(swath_kernel_call(NULL, arguments, 3, results, 2), "kernel");

    int32_t six[6] = {0};
    struct { swath_array a; swath_error_kind kind; const char *words; } wrong[] = {
        {{six, 2, wide, NULL}, SWATH_ERROR_TRAP, "out of range"},
        {{&cells[0][3], 2, wide, mirrored}, SWATH_ERROR_USAGE, "`out` is written to, so it must not overlap `a`"},
        {{six, 1, wide, NULL}, SWATH_ERROR_USAGE, "was given 1 axes"},
        {{(char *)six + 1, 2, square, NULL}, SWATH_ERROR_USAGE, "must be a multiple of 4"},
        {{NULL, 2, wide, NULL}, SWATH_ERROR_USAGE, "`a` is NULL"},
        {{six, 2, NULL, NULL}, SWATH_ERROR_USAGE, "`shape` is NULL"},
    };
    for (size_t k = 0; k < sizeof wrong / sizeof *wrong; k++) {
        arguments[1].array = &wrong[k].a;
        expect(__LINE__, swath_kernel_call(kernel, arguments, 3, results, 2), wrong[k].kind, wrong[k].words);
    }
    arguments[1].array = made;
    left.strides = same;
    FAILS(swath_kernel_call(kernel, arguments, 3, results, 2), USAGE, "may coincide");
    swath_kernel_free(kernel);
    CHECK(((int32_t *)made->data)[3] == 3);
    swath_array_free(made);
    swath_array_free(NULL);
}

static void a_checked_call_takes_records_and_rows(void) {
    swath_kernel *kernel = compile(take_f(parse(
        "#[repr(C)] struct Meter { count: u8, sum: f64 }"
        "fn f(meter: &mut Meter, rows: &mut [&mut [f32]], gains: &[f32]) {"
        "    for c in 0..rows.len() { for i in 0..rows[c].len() {"
        "        rows[c][i] *= gains[c];"
        "        meter.count += 1;"
        "        meter.sum += rows[c][i] as f64;"
        "    } }"
        "}")));
    struct { uint8_t count; double sum; } meter = {0, 0};
    float samples[] = {1, 2, 3}, gains[] = {10, 100, 0};
    swath_slice rows[] = {{samples + 1, 2}, {samples, 1}, {NULL, 0}};
    swath_value arguments[] = {{.slice = {&meter, 1}}, {.slice = {rows, 3}}, {.slice = {gains, 3}}};
    OK(swath_kernel_call(kernel, arguments, 3, NULL, 0));
    CHECK(meter.count == 3 && meter.sum == 150 && samples[0] == 100);
    arguments[0].slice.len = 0;
    FAILS(swath_kernel_call(kernel, arguments, 3, NULL, 0), USAGE, "`meter: &mut Meter` was given 0 elements");
    rows[1].len = 2;
    FAILS(swath_kernel_call(kernel, arguments, 3, NULL, 0), USAGE, "its rows must not overlap");
    swath_kernel_free(kernel);
}

static void halves_are_bits_and_wide_integers_are_two_words(void) {
    swath_function *f = take_f(parse("fn f(a: i128, b: i128, by: f16) -> (i128, bf16) { ((a + b) * by as i128, by as bf16) }"));
    OK(swath_function_bind_int128(f, "b", UINT64_MAX, UINT64_MAX, true));
    swath_kernel *kernel = compile(f);
    swath_value arguments[] = {{.i128 = {0, 1}}, {.f16 = 0x4000}}, results[2];
    OK(swath_kernel_call(kernel, arguments, 2, results, 2));
    CHECK(results[0].i128[0] == UINT64_MAX - 1 && results[0].i128[1] == 1 && results[1].bf16 == 0x4000);
    swath_kernel_free(kernel);
}

int main(void) {
    CHECK(!strcmp(swath_version(), SWATH_VERSION));
    every_kind_of_value_can_be_bound();
    a_value_that_does_not_fit_is_refused();
    listings_are_for_the_chosen_target();
    errors_and_traps_have_positions();
    recursion_stops_at_the_stack_budget();
    recursion_stops_at_the_end_of_a_small_stack();
    overlapping_slices_trap();
    a_call_rounds_as_its_caller_does_but_compiling_does_not();
    host_functions_get_arguments_and_can_fail();
    parallel_loops_use_the_thread_count();
    a_trap_in_a_parallel_loop_keeps_its_kind();
    a_trap_has_its_numbers();
    a_signal_handler_can_stop_a_call();
    a_checked_call_takes_views_and_returns_arrays();
    a_checked_call_takes_records_and_rows();
    halves_are_bits_and_wide_integers_are_two_words();
    substitutes_apply();
    files_are_read_only_on_request();
    null_is_an_error_or_does_nothing();
    return 0;
}
