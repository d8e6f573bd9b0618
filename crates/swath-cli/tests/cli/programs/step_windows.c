// Runs the kernels of frames.swath one instruction at a time. After each, Windows must unwind to the caller and find its
// registers as they were. So must the caller itself, after a return or a trap.
#include "k.h"
#include <assert.h>
#include <windows.h>

extern const char returned[];
static int unwound;

size_t integer(void) { return 3; }
double float_(void) { return 0.5; }
void visit(void) {}

// Calls `kernel` with the trap flag set, and with its own number in each register that Windows saves.
static typeof(nested) *kernel __attribute__((used));
int32_t planted(float *out, size_t out_len, const float *xs, size_t xs_len, size_t n, size_t *result);
__asm__("planted: .irp r, rbx, rbp, rsi, rdi, r12, r13, r14, r15; push %\\r; .endr\n"
        "sub $216, %rsp\n"
        ".irp n, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n"
        "movups %xmm\\n, 16 * \\n - 48(%rsp); mov $\\n, %eax; movq %rax, %xmm\\n; punpcklqdq %xmm\\n, %xmm\\n\n"
        ".endr\n"
        "mov 320(%rsp), %rax; mov %rax, 32(%rsp); mov 328(%rsp), %rax; mov %rax, 40(%rsp)\n"
        "mov $3, %ebx; mov $5, %ebp; mov $6, %esi; mov $7, %edi; .irp n, 12, 13, 14, 15; mov $\\n, %r\\n; .endr\n"
        "pushf; orl $0x100, (%rsp); popf; nop; call *kernel(%rip)\n"
        "returned: .irp n, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15; movups 16 * \\n - 48(%rsp), %xmm\\n; .endr\n"
        "add $216, %rsp; .irp r, r15, r14, r13, r12, rdi, rsi, rbp, rbx; pop %\\r; .endr; ret");

static void unwind_to_caller(CONTEXT frame) {
    for (int depth = 0; frame.Rip != (DWORD64)returned; depth++) {
        assert(depth < 20);
        DWORD64 image, unused;
        void *data;
        RUNTIME_FUNCTION *function = RtlLookupFunctionEntry(frame.Rip, &image, NULL);
        if (function) RtlVirtualUnwind(UNW_FLAG_NHANDLER, image, frame.Rip, function, &frame, &data, &unused, NULL);
        else frame.Rip = *(DWORD64 *)frame.Rsp, frame.Rsp += 8;
    }
    const DWORD64 *general = &frame.Rax;
    const M128A *vectors = &frame.Xmm0;
    for (unsigned k = 3; k < 16; k++) assert(k == 4 || (k >= 8 && k < 12) || general[k] == k);
    for (unsigned k = 6; k < 16; k++) assert(vectors[k].Low == k && vectors[k].High == k);
    unwound++;
}

static LONG after_instruction(EXCEPTION_POINTERS *exception) {
    static bool is_inside;
    CONTEXT *context = exception->ContextRecord;
    assert(exception->ExceptionRecord->ExceptionCode == EXCEPTION_SINGLE_STEP);
    is_inside |= context->Rip == (DWORD64)kernel;
    if (is_inside) unwind_to_caller(*context);
    if (context->Rip == (DWORD64)returned) is_inside = false;
    else context->EFlags |= 0x100;
    return EXCEPTION_CONTINUE_EXECUTION;
}

int main(void) {
    AddVectoredExceptionHandler(1, after_instruction);
    typeof(nested) *kernels[] = {nested, sparse, flushing};
    float out[1], xs[2] = {1, 2};
    size_t result;
    for (int k = 0; k < 3; k++) {
        kernel = kernels[k];
        assert(planted(out, 1, xs, 2, 4, &result) == 0);
        assert(SWATH_TRAP_KIND(planted(out, 1, xs, 2, 5, &result)) == SWATH_OUT_OF_RANGE);
        assert(SWATH_TRAP_KIND(planted(xs, 1, xs, 2, 4, &result)) == SWATH_OVERLAPPING_SLICES);
    }
    assert(unwound > 1000);
}
