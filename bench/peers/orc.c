/* LLVM as a JIT, through its C API: the default<O3> pipeline, then code generation and linking by ORC. */
#include <dlfcn.h>
#include <llvm-c/BitReader.h>
#include <llvm-c/Core.h>
#include <llvm-c/LLJIT.h>
#include <llvm-c/Target.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static LLVMTargetMachineRef machine;
static LLVMOrcLLJITRef jit;
static LLVMOrcResourceTrackerRef last_kernel;

static void fail(const char *message) {
    fprintf(stderr, "error: LLVM ORC: %s\n", message);
    exit(1);
}

static void check(LLVMErrorRef error) {
    if (error) fail(LLVMGetErrorMessage(error));
}

static double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec + now.tv_nsec * 1e-9;
}

static LLVMTargetMachineRef host_machine(void) {
    char *triple = LLVMGetDefaultTargetTriple(), *error;
    LLVMTargetRef target;
    if (LLVMGetTargetFromTriple(triple, &target, &error)) fail(error);
    return LLVMCreateTargetMachine(target, triple, LLVMGetHostCPUName(), LLVMGetHostCPUFeatures(),
                                   LLVMCodeGenLevelAggressive, LLVMRelocPIC, LLVMCodeModelSmall);
}

static void start(void) {
    if (!dlopen("libmvec.so.1", RTLD_NOW | RTLD_GLOBAL)) fail(dlerror());
    LLVMInitializeNativeTarget();
    LLVMInitializeNativeAsmPrinter();
    machine = host_machine();
    LLVMOrcLLJITBuilderRef builder = LLVMOrcCreateLLJITBuilder();
    LLVMOrcLLJITBuilderSetJITTargetMachineBuilder(
        builder, LLVMOrcJITTargetMachineBuilderCreateFromTargetMachine(host_machine()));
    check(LLVMOrcCreateLLJIT(&jit, builder));
}

/* Compiles function `name` of unoptimized bitcode, and returns the seconds that it took. Starting the JIT
 * and parsing the bitcode do not count. The code at `address` lives until the next call. */
double orc_compile(const char *bitcode, size_t size, const char *name, LLVMOrcExecutorAddress *address) {
    if (!jit) start();
    if (last_kernel) {
        check(LLVMOrcResourceTrackerRemove(last_kernel));
        LLVMOrcReleaseResourceTracker(last_kernel);
    }
    last_kernel = LLVMOrcJITDylibCreateResourceTracker(LLVMOrcLLJITGetMainJITDylib(jit));

    LLVMContextRef context = LLVMContextCreate();
    LLVMContextSetDiscardValueNames(context, 1);
    LLVMMemoryBufferRef buffer = LLVMCreateMemoryBufferWithMemoryRangeCopy(bitcode, size, name);
    LLVMModuleRef module;
    if (LLVMParseBitcodeInContext2(context, buffer, &module)) fail("clang and llvm-config are of different versions");
    LLVMDisposeMemoryBuffer(buffer);
    LLVMOrcThreadSafeContextRef shared = LLVMOrcCreateNewThreadSafeContextFromLLVMContext(context);
    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    LLVMPassBuilderOptionsSetLoopVectorization(options, 1);
    LLVMPassBuilderOptionsSetLoopInterleaving(options, 1);
    LLVMPassBuilderOptionsSetSLPVectorization(options, 1);

    double began = seconds();
    check(LLVMRunPasses(module, "default<O3>", machine, options));
    check(LLVMOrcLLJITAddLLVMIRModuleWithRT(jit, last_kernel, LLVMOrcCreateNewThreadSafeModule(module, shared)));
    check(LLVMOrcLLJITLookup(jit, address, name));
    double took = seconds() - began;

    LLVMDisposePassBuilderOptions(options);
    LLVMOrcDisposeThreadSafeContext(shared);
    return took;
}
