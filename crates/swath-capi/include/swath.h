/* Swath, an embeddable JIT compiler for portable SIMD. This file is generated from the source of swath-capi.
 *
 * - A function that can fail returns a swath_error, or NULL for success. What it makes goes to `out`, which is NULL
 *   after a failure.
 * - The caller frees every handle, error and `out` text, in any order. Freeing NULL does nothing.
 * - Every pointer is valid or NULL, and a NULL where something is needed is an error. Text is UTF-8.
 * - Threads may share a handle while none of them frees it, or changes it through a pointer that is not const.
 */

#ifndef SWATH_H
#define SWATH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SWATH_VERSION "0.1.0"

/* A function returns 0, or a code whose SWATH_TRAP_KIND says why it ended early. */
#ifndef SWATH_TRAP_KIND
#define SWATH_TRAP_KIND(code) ((code) & 255)
#define SWATH_OUT_OF_RANGE 1
#define SWATH_DIVISION_BY_ZERO 2
#define SWATH_ASSERTION_FAILED 3
#define SWATH_OVERLAPPING_SLICES 4
#define SWATH_STACK_EXHAUSTED 5
#define SWATH_HOST_FUNCTION_FAILED 6
#define SWATH_CANCELLED 7
#define SWATH_OUT_OF_MEMORY 8
#endif

// Whose fault an error is.
typedef enum swath_error_kind {
  // The error is NULL.
  SWATH_ERROR_NONE,
  // The source is wrong, or demands what cannot be done.
  SWATH_ERROR_COMPILE,
  // A name, binding, option or argument is wrong.
  SWATH_ERROR_USAGE,
  // This CPU cannot run the target, or the system refused memory or a file.
  SWATH_ERROR_UNAVAILABLE,
  // A call ended early.
  SWATH_ERROR_TRAP,
  // A bug in Swath.
  SWATH_ERROR_INTERNAL,
} swath_error_kind;

// Stops calls from another thread, or from a signal handler. Any number of threads may use it at once.
typedef struct swath_canceller swath_canceller;

// What went wrong. Free it with swath_error_free.
typedef struct swath_error swath_error;

// A function of a module, with its bindings and options: all that decides the code. A call that fails leaves it as it
// was.
typedef struct swath_function swath_function;

// Machine code. Any number of threads may call it at once.
typedef struct swath_kernel swath_kernel;

// Parsed source or bitcode, with the host functions and substitutes that have been added to it.
typedef struct swath_module swath_module;

// A slice that is lent for one call. A host function may write to it only if it is `&mut`.
typedef struct swath_slice {
  void *data;
  // The number of elements.
  size_t len;
} swath_slice;

// An `Array`, or a view of one. Its elements have the type that the kernel declares.
typedef struct swath_array {
  // The element whose indexes are all 0.
  void *data;
  // The number of axes.
  size_t rank;
  // The extent of each axis.
  const size_t *shape;
  // The distance between neighbours on each axis, in elements. It may be negative or 0. NULL means row-major order.
  const ptrdiff_t *strides;
} swath_array;

// An argument or a result, of a host function or of swath_kernel_call. Use the member that is named like its type.
typedef union swath_value {
  bool boolean;
  int8_t i8;
  int16_t i16;
  int32_t i32;
  int64_t i64;
  ptrdiff_t isize;
  uint8_t u8;
  uint16_t u16;
  uint32_t u32;
  uint64_t u64;
  size_t usize;
  float f32;
  double f64;
  // The bits of the number.
  uint16_t f16;
  // The bits of the number, which are the upper half of its `float`'s.
  uint16_t bf16;
  // The low word, then the high one: on every target, the bytes of an `__int128`.
  uint64_t i128[2];
  uint64_t u128[2];
  struct swath_slice slice;
  struct swath_array *array;
} swath_value;

// The body of an `extern fn`. It returns NULL, or a message that ends the kernel's call with SWATH_HOST_FUNCTION_FAILED. The
// message is copied as soon as it has returned. It runs on whichever thread calls the kernel, and must not leave by
// `longjmp` or an exception.
typedef const char *(*swath_host_function)(void *context, const union swath_value *arguments, union swath_value *result);

// A function pointer that has to be cast to its true type before it is called.
typedef void (*swath_entry)(void);

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Whose fault it is.
enum swath_error_kind swath_error_get_kind(const struct swath_error *error);

// The whole message, with the position and source lines where it has them. It lives as long as the error, and is
// empty for NULL.
const char *swath_error_message(const struct swath_error *error);

// The name of the file that the error is about, or an empty string. It lives as long as the error.
const char *swath_error_file(const struct swath_error *error);

// The line of the trap or of the first mistake, counted from 1, or 0 if there is none.
uint32_t swath_error_line(const struct swath_error *error);

// The column on that line, in characters counted from 1, or 0 if there is none.
uint32_t swath_error_column(const struct swath_error *error);

// For a trap that is out of range: stores the index, or the end of the range, and the length that it did not fit.
// Returns false, and stores nothing, if the error has no such numbers.
bool swath_error_index_and_length(const struct swath_error *error, uint64_t *index, uint64_t *length);

// Frees an error.
void swath_error_free(struct swath_error *error);

// Parses `length` bytes of source, which messages call `name`. A function's body is checked when it is compiled.
//
// It reads no file, so `mod` items are errors; see swath_module_parse_with_files.
struct swath_error *swath_module_parse(const char *name, const char *source, size_t length, struct swath_module **out);

// Does swath_module_parse, and for `mod other;` reads the file other.swath that lies beside the path `name`.
struct swath_error *swath_module_parse_with_files(const char *name,
                                                  const char *source,
                                                  size_t length,
                                                  struct swath_module **out);

// Reads and verifies `length` bytes of bitcode, as `swath build -o FILE.swbc` writes it. Messages call it `name`.
struct swath_error *swath_module_from_bitcode(const char *name,
                                              const void *bitcode,
                                              size_t length,
                                              struct swath_module **out);

// Does what `#[substitute(original, when = "...")]` on the function `replacement` would. An empty `when` always holds.
struct swath_error *swath_module_substitute(struct swath_module *module,
                                            const char *original,
                                            const char *replacement,
                                            const char *when);

// Frees a module. The functions and kernels that were made from it stay valid.
void swath_module_free(struct swath_module *module);

// Supplies the `extern fn` called `name` to the functions that are taken from the module afterwards.
//
// `signature`, such as "fn(&[f64], i32) -> f64", says what `function` expects, and is compared with the declaration
// when a kernel is compiled. `release`, unless it is NULL, gets `context` exactly once: when the module and all that
// was made from it no longer need it, or at once if this fails.
struct swath_error *swath_module_define(struct swath_module *module,
                                        const char *name,
                                        const char *signature,
                                        swath_host_function function,
                                        void *context,
                                        void (*release)(void *context));

// Takes the function called `name`, or "file::name" in a `mod`, with nothing bound and the target "native".
struct swath_error *swath_function_new(const struct swath_module *module,
                                       const char *name,
                                       struct swath_function **out);

// Chooses the target by the name that the command uses, such as "sse4.2" or "avx2,-bmi1".
struct swath_error *swath_function_set_target(struct swath_function *function, const char *target);

// Sets how much of the calling thread's stack a call may use before it traps: 4 MiB by default. On a thread
// that has less left, it traps sooner.
struct swath_error *swath_function_set_stack_budget(struct swath_function *function, size_t bytes);

// Names the kernel for the `perf` profiler. This is off unless the environment variable SWATH_PERF_MAP is 1.
struct swath_error *swath_function_set_perf_map(struct swath_function *function, bool write);

// Sets a generic to a type ("f32"), or a function-typed parameter to a function ("max", "add:reassoc,ftz").
struct swath_error *swath_function_bind_name(struct swath_function *function, const char *name, const char *value);

// Sets a const generic, or makes a parameter a constant that calls leave out. Compiling fails if it does not fit.
struct swath_error *swath_function_bind_int(struct swath_function *function, const char *name, int64_t value);

// Does swath_function_bind_int for a value that may be over INT64_MAX.
struct swath_error *swath_function_bind_uint(struct swath_function *function, const char *name, uint64_t value);

// Does swath_function_bind_int for the number `high * 2^64 + low`, which is an `i128` or else a `u128`.
struct swath_error *swath_function_bind_int128(struct swath_function *function,
                                               const char *name,
                                               uint64_t low,
                                               uint64_t high,
                                               bool is_signed);

// Makes a float parameter a constant. For a type other than `f64` it is rounded, as a literal would be.
struct swath_error *swath_function_bind_float(struct swath_function *function, const char *name, double value);

// Makes a `bool` parameter a constant.
struct swath_error *swath_function_bind_bool(struct swath_function *function, const char *name, bool value);

// Makes a read-only slice a constant: a copy of the `count` elements at `data`, whose type is `element` ("f32").
struct swath_error *swath_function_bind_slice(struct swath_function *function,
                                              const char *name,
                                              const char *element,
                                              const void *data,
                                              size_t count);

// What its kernel takes and gives, such as "(xs: &[f32]) -> f32". Free the text with swath_string_free.
struct swath_error *swath_function_signature(const struct swath_function *function, char **out);

// Each inlining, specialization, substitution and loop decision. Free the text with swath_string_free.
struct swath_error *swath_function_explain(const struct swath_function *function, char **out);

// The optimized IR. Free the text with swath_string_free.
struct swath_error *swath_function_ir(const struct swath_function *function, char **out);

// The code, with source lines, for any target. Free the text with swath_string_free.
struct swath_error *swath_function_assembly(const struct swath_function *function, char **out);

// Frees a function. The kernels that were compiled from it stay valid.
void swath_function_free(struct swath_function *function);

// Frees a text that Swath has written to an `out` argument.
void swath_string_free(char *string);

// Compiles a function, with no cache. Its target must be one that this CPU can run.
struct swath_error *swath_function_compile(const struct swath_function *function, struct swath_kernel **out);

// The code, which is valid until the kernel is freed. Cast it to the function's type:
//
// ```c
// // fn dot(xs: &[f32], ys: &[f32]) -> f32
// int32_t (*)(const float *xs, size_t xs_len, const float *ys, size_t ys_len, float *result)
// ```
//
// A slice is a pointer and a length, bound parameters are left out, and each result is a pointer at the end. It
// returns 0, or a code for swath_kernel_trap. It traps if a `&mut` slice overlaps another, or if the thread's stack
// would run out, and it follows the caller's floating-point mode.
//
// It is NULL for a kernel that allocates, or has over 100,000 pairs of slices that could overlap; use swath_kernel_call.
swath_entry swath_kernel_entry(const struct swath_kernel *kernel);

// The error that a call's return value stands for, with its message and position, or NULL for 0. To learn a trap's
// numbers, why a host function failed, or where in a `#[parallel]` loop a trap was, ask on the thread that made the call,
// before its next one.
struct swath_error *swath_kernel_trap(const struct swath_kernel *kernel,
                                      int32_t code);

// Gets this thread ready for calls in real time. After it, a call that reaches no `#[parallel]` loop, `extern fn`, `dbg!`
// or allocation makes no allocation, takes no lock and makes no system call, even if it traps. swath_kernel_trap allocates.
struct swath_error *swath_kernel_prepare(const struct swath_kernel *kernel);

// Frees a kernel and its code. No call of it may be in progress.
void swath_kernel_free(struct swath_kernel *kernel);

// Calls a kernel with one value for each parameter of swath_function_signature, and stores one for each result.
//
// - A scalar is in the member that is named like its type.
// - A slice of scalars, records or fixed arrays is a `slice`. So is a reference to one record, with the length 1.
// - A slice of slices is a `slice` of swath_slice.
// - An `&Array` is an `array`. So is a returned `Array`, which is in row-major order; free it with swath_array_free.
//
// It refuses a wrong count, length or rank, and memory that is written to and overlaps another argument. It runs in the
// default floating-point mode. After a failure nothing is stored, and nothing has to be freed but the error.
struct swath_error *swath_kernel_call(const struct swath_kernel *kernel,
                                      const union swath_value *arguments,
                                      size_t argument_count,
                                      union swath_value *results,
                                      size_t result_count);

// Frees an array that swath_kernel_call has returned.
void swath_array_free(struct swath_array *array);

// Makes a canceller that has not been cancelled.
struct swath_canceller *swath_canceller_new(void);

// Calls `work(context)`, which must not leave by `longjmp` or an exception. The kernels that it calls on this thread
// return SWATH_CANCELLED soon after swath_canceller_cancel, and the threads of their `#[parallel]` loops stop too.
struct swath_error *swath_canceller_run(const struct swath_canceller *canceller,
                                        void (*work)(void *context),
                                        void *context);

// Stops the calls inside swath_canceller_run, those that start later included. It does not wait for them, and is
// async-signal-safe.
void swath_canceller_cancel(const struct swath_canceller *canceller);

// Takes back swath_canceller_cancel, so that the canceller can be used again.
void swath_canceller_reset(const struct swath_canceller *canceller);

// Frees a canceller. No swath_canceller_run with it may be in progress.
void swath_canceller_free(struct swath_canceller *canceller);

// The library's version, such as "1.2.3". The header's is SWATH_VERSION.
const char *swath_version(void);

// How many threads, the caller included, a `#[parallel]` loop may use. At first that is the environment variable
// SWATH_THREADS, or else the number of cores.
size_t swath_thread_count(void);

// Sets swath_thread_count for the whole process, to between 1 and 256. It applies to kernels that exist already too.
void swath_set_thread_count(size_t count);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SWATH_H */
