/* The guest's process 1. It stops for the snapshot, then reads the job from the
 * disk, runs it, and reports through port 0xE9 in frames (tag, length, bytes). */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/io.h>
#include <sys/mount.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

/* The string forms in <sys/io.h> do not tell the compiler that they use memory. */
static void put(const void *data, size_t size) {
    __asm__ volatile("rep outsb" : "+S"(data), "+c"(size) : "d"(0xe9) : "memory");
}
static void get_sector(void *data) {
    size_t words = 128;
    __asm__ volatile("rep insl" : "+D"(data), "+c"(words) : "d"(0x1f0) : "memory");
}
static void frame(char tag, const void *data, uint32_t size) {
    put(&tag, 1);
    put(&size, 4);
    put(data, size);
}
static void stop(void) { __asm__ volatile("xchg %bx, %bx"); }
static void fail(const char *what) {
    char text[4200];
    snprintf(text, sizeof text, "%.4000s: %s", what, strerror(errno));
    frame('!', text, strlen(text));
    for (;;) stop();
}

/* Reads the next sectors (at most 256) of the ATA disk, by polling. */
static void read_sectors(char *to, unsigned count) {
    static unsigned lba;
    outb(2, 0x3f6);
    outb(0xe0 | lba >> 24, 0x1f6);
    outb(count, 0x1f2);
    outb(lba, 0x1f3);
    outb(lba >> 8, 0x1f4);
    outb(lba >> 16, 0x1f5);
    outb(0x20, 0x1f7);
    for (; count--; lba++, to += 512) {
        int status;
        while ((status = inb(0x1f7)) & 0x80) {}
        if ((status & 9) != 8) errno = EIO, fail("job disk");
        get_sector(to);
    }
}
static char buffer[256 * 512];
static char *read_string(uint64_t size) {
    char *text = calloc(1, size + 513);
    for (uint64_t at = 0; at < size; at += 512) read_sectors(text + at, 1);
    return text;
}
static void read_file(const char *path, int mode, uint64_t size) {
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, mode);
    if (fd < 0) fail(path);
    while (size) {
        ssize_t part = size < sizeof buffer ? size : sizeof buffer;
        read_sectors(buffer, (part + 511) / 512);
        errno = ENOSPC;
        if (write(fd, buffer, part) != part) fail(path);
        size -= part;
    }
    close(fd);
}

int main(void) {
    const char *mounts[][2] = {{"devtmpfs", "/dev"}, {"proc", "/proc"},
                               {"sysfs", "/sys"}, {"tmpfs", "/dev/shm"}};
    for (int i = 0; i < 4; i++) {
        mkdir(mounts[i][1], 0755);
        mount(mounts[i][0], mounts[i][1], mounts[i][0], 0, 0);
    }
    mkdir("/tmp", 01777);
    for (int i = 0; i < 3; i++) dup2(open("/dev/null", O_RDWR | O_CLOEXEC), i);
    if (ioperm(0, 0x400, 1)) return 1;
    memset(buffer, 0, sizeof buffer);
    stop(); /* every run resumes here */
    put("\1run-avx512\2", 12);

    /* The job: its size, then NUL-terminated fields, then the files' bytes. */
    char *field = read_string(atol(read_string(1)));
#define NEXT() ({ char *it = field; field += strlen(it) + 1; it; })
    settimeofday(&(struct timeval){atol(NEXT()), 0}, 0);
    char *cwd = NEXT(), *program = NEXT(), **lists[2];
    for (int i = 0; i < 2; i++) {
        int count = atoi(NEXT());
        lists[i] = calloc(count + 1, sizeof(char *));
        for (int j = 0; j < count; j++) lists[i][j] = NEXT();
    }
    for (int count = atoi(NEXT()); count--;) mkdir(NEXT(), 0755);
    for (int count = atoi(NEXT()); count--;) {
        char *path = NEXT();
        int mode = atoi(NEXT());
        read_file(path, mode, atol(NEXT()));
    }

    int out[2], err[2], status;
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    sigprocmask(SIG_BLOCK, &child, 0);
    if (chdir(cwd)) fail(cwd);
    if (pipe2(out, O_CLOEXEC) || pipe2(err, O_CLOEXEC)) fail("pipe");
    frame('s', "", 0);
    uint64_t begin = __builtin_ia32_rdtsc();
    pid_t pid = fork();
    if (pid < 0) fail("fork");
    if (pid == 0) {
        if (ioperm(0, 0x400, 0)) _exit(126);
        sigprocmask(SIG_UNBLOCK, &child, 0);
        setsid();
        dup2(out[1], 1);
        dup2(err[1], 2);
        execve(program, lists[0], lists[1]);
        int why = errno;
        dprintf(2, "run-avx512: cannot run %s: %s\n", program, strerror(why));
        _exit(why == ENOENT ? 127 : 126);
    }
    struct pollfd fds[] = {{out[0], POLLIN}, {err[0], POLLIN},
                           {signalfd(-1, &child, 0), POLLIN}};
    for (int running = 1; poll(fds, 3, running ? -1 : 0);)
        for (int i = 0; i < 3; i++) {
            if (!(fds[i].revents & POLLIN)) continue;
            ssize_t size = read(fds[i].fd, buffer, 4096);
            int ended, how;
            if (i < 2) frame('1' + i, buffer, size);
            else while ((ended = waitpid(-1, &how, WNOHANG)) > 0)
                if (ended == pid) status = how, running = 0, kill(-1, SIGKILL);
        }
    uint64_t result[2] = {status, __builtin_ia32_rdtsc() - begin};
    frame('x', result, sizeof result);
    for (;;) stop();
}
