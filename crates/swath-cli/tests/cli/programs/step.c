// Runs the kernels of frames.swath one x86-64 instruction at a time, and enforces what a CPU with CET would. After each
// instruction it also unwinds to the caller, whose registers must come out as they were.
#define _GNU_SOURCE
#include "k.h"
#include <assert.h>
#include <signal.h>
#include <string.h>
#include <ucontext.h>
#include <unwind.h>

extern const uint8_t __executable_start[], etext[], returned[];
static const uint8_t *previous;
static uintptr_t shadow[200];
static int depth, unwound, jumps;

size_t integer(void) { return 3; }
double float_(void) { return 0.5; }
void visit(void) {}

// Calls `kernel` through a pointer with the trap flag set, and with its DWARF number in each register that C saves.
int32_t stepped(float *out, size_t out_len, const float *xs, size_t xs_len, size_t n, size_t *result);
typeof(nested) *kernel;
__asm__("stepped: push %rbx; push %rbp; push %r12; push %r13; push %r14; push %r15; push %rax\n"
        "mov $3, %ebx; mov $6, %ebp; mov $12, %r12d; mov $13, %r13d; mov $14, %r14d; mov $15, %r15d\n"
        "pushf; orl $0x100, (%rsp); popf; nop; call *kernel(%rip)\n"
        "returned: pop %rcx; pop %r15; pop %r14; pop %r13; pop %r12; pop %rbp; pop %rbx; ret");

static _Unwind_Reason_Code look_for_caller(struct _Unwind_Context *frame, void *is_found) {
    if (_Unwind_GetIP(frame) != (uintptr_t)returned) return _URC_NO_REASON;
    int saved[] = {3, 6, 12, 13, 14, 15};
    for (int k = 0; k < 6; k++) assert(_Unwind_GetGR(frame, saved[k]) == (uintptr_t)saved[k]);
    *(bool *)is_found = true;
    return _URC_END_OF_STACK;
}

static void follow(const uint8_t *opcode, const uint8_t *next, const uintptr_t *stack, bool is_ours) {
    bool is_tracked = true;
    for (; *opcode == 0x3e || *opcode == 0x66 || (*opcode & 0xfe) == 0xf2 || (*opcode & 0xf0) == 0x40; opcode++) {
        is_tracked &= *opcode != 0x3e;
    }
    int group = *opcode == 0xff ? opcode[1] >> 3 & 7 : 0;
    if (*opcode == 0xe8 || group == 2) shadow[depth++] = *stack;
    if (*opcode == 0xc3) assert(depth > 0 && shadow[--depth] == (uintptr_t)next);
    // The C library may have been built without CET.
    if ((group == 2 || group == 4) && is_ours) assert(!is_tracked || !memcmp(next, "\xf3\x0f\x1e\xfa", 4));
    jumps += group == 4 && is_ours;
}

static void after_instruction(int, siginfo_t *, void *context) {
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    const uint8_t *next = (const uint8_t *)registers[REG_RIP];
    bool is_ours = next >= __executable_start && next < etext;
    if (previous) follow(previous, next, (const uintptr_t *)registers[REG_RSP], is_ours);
    previous = next;
    if (next == returned) {
        assert(depth == 0);
        registers[REG_EFL] &= ~0x100, previous = NULL;
    } else if (depth > 0 && is_ours) {
        bool is_found = false;
        _Unwind_Backtrace(look_for_caller, &is_found);
        assert(is_found);
        unwound++;
    }
}

int main(void) {
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = after_instruction, .sa_flags = SA_SIGINFO}, NULL);
    typeof(nested) *kernels[] = {nested, sparse, flushing};
    float out[1], xs[2] = {1, 2};
    size_t result;
    for (int k = 0; k < 3; k++) {
        kernel = kernels[k];
        assert(stepped(out, 1, xs, 2, 4, &result) == 0);
        assert(SWATH_TRAP_KIND(stepped(out, 1, xs, 2, 5, &result)) == SWATH_OUT_OF_RANGE);
        assert(SWATH_TRAP_KIND(stepped(xs, 1, xs, 2, 4, &result)) == SWATH_OVERLAPPING_SLICES);
    }
    assert(unwound > 1000 && jumps > 0);
}
