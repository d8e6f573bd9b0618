/* Preloaded into Bochs. Version 2.7 saves its state only from a GUI button, so
 * this calls the same function on SIGUSR1. To resume, Bochs copies the whole RAM
 * file to a tmpfile() and reads the used blocks back; this spares it the copy. */
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>
extern void *SIM;
bool save_state(void *, const char *) __asm__("_ZN13bx_real_sim_c10save_stateEPKc");
static void save(int sig) {
    bool saved = save_state(SIM, "state");
    fflush(0);
    _exit(!saved);
}
FILE *tmpfile64(void) {
    return access("saved.ram", F_OK) ? fopen("scratch.ram", "w+b") : fopen("saved.ram", "rb");
}
__attribute__((constructor)) static void setup(void) { signal(SIGUSR1, save); }
