/* Swath's C calling convention, so that one caller serves every contender: a slice is a pointer and
 * a length, results are pointers at the end, and 0 means success. */
#pragma once
#include <stddef.h>
#include <stdint.h>

typedef int8_t i8;
typedef int16_t i16;
typedef int32_t i32;
typedef int64_t i64;
typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;

#define IN(type, name) const type *restrict name, size_t name##_len
#define OUT(type, name) type *restrict name, size_t name##_len
#define RETURN(value) return *result = (value), 0

/* The values to which src/cases.rs binds the bound kernels. */
enum { BOUND_DIVISOR = 7, BOUND_COEFFICIENT_COUNT = 8 };
static const float BOUND_COEFFICIENTS[] = {1.0f, 0.9f, 0.8f, 0.7f, 0.6f, 0.5f, 0.4f, 0.3f};
