// Runs machine code for the tests of vectors, under qemu. It reads the inputs, and then job after job: the code, the
// first results and the first memory. It writes back the last two. Each piece comes behind its 32-bit length.

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { PAGE = 4096 };

// Whole pages, of which any access past either end faults.
typedef struct {
    char *start;
    uint32_t length;
    size_t mapped;
} Guarded;

static Guarded receive(void) {
    Guarded piece;
    if (fread(&piece.length, sizeof piece.length, 1, stdin) != 1) exit(0);
    size_t open = (piece.length + PAGE - 1) / PAGE * PAGE;
    piece.mapped = open + 2 * PAGE;
    char *mapping = mmap(NULL, piece.mapped, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED || mprotect(mapping + PAGE, open, PROT_READ | PROT_WRITE) != 0) exit(1);
    piece.start = mapping + PAGE;
    if (fread(piece.start, 1, piece.length, stdin) != piece.length) exit(1);
    return piece;
}

static void release(Guarded piece) {
    munmap(piece.start - PAGE, piece.mapped);
}

static void send(Guarded piece) {
    fwrite(piece.start, 1, piece.length, stdout);
    release(piece);
}

int main(void) {
    Guarded inputs = receive();
    for (;;) {
        Guarded code = receive();
        Guarded results = receive();
        Guarded memory = receive();
        if (mprotect(code.start, code.length, PROT_READ | PROT_EXEC) != 0) return 1;
        __builtin___clear_cache(code.start, code.start + code.length);
        uint32_t (*entry)(char *, char *, char *) = (uint32_t(*)(char *, char *, char *))code.start;
        if (entry(inputs.start, results.start, memory.start) != 0) return 2;
        release(code);
        send(results);
        send(memory);
        fflush(stdout);
    }
}
