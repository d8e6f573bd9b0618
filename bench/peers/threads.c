/* Black-Scholes threaded by hand: a standing team of threads, each with an equal share of the options. */
#include <pthread.h>

#include "convention.h"

typedef u32 (*Kernel)(OUT(float, call), OUT(float, put), IN(float, spot), IN(float, strike), IN(float, years), float rate,
                      float vol);

static struct {
    Kernel kernel;
    float *call, *put;
    const float *spot, *strike, *years;
    size_t count;
    float rate, vol;
} job;
static size_t team_size;
static pthread_barrier_t started, finished;

static void run_share(size_t member) {
    /* Whole cache lines, so that no two threads write one. */
    size_t share = (job.count / team_size + 16) & ~(size_t)15;
    size_t from = member * share < job.count ? member * share : job.count;
    size_t n = job.count - from < share ? job.count - from : share;
    job.kernel(job.call + from, n, job.put + from, n, job.spot + from, n, job.strike + from, n, job.years + from, n,
               job.rate, job.vol);
}

static void *serve(void *member) {
    for (;;) {
        pthread_barrier_wait(&started);
        run_share((size_t)member);
        pthread_barrier_wait(&finished);
    }
}

/* Call it once. The caller is a member too. Returns 0 on success. */
int start_team(Kernel kernel, size_t size) {
    job.kernel = kernel;
    team_size = size;
    int status = pthread_barrier_init(&started, NULL, size) | pthread_barrier_init(&finished, NULL, size);
    for (size_t member = 1; member < size && status == 0; member++) {
        pthread_t thread;
        status = pthread_create(&thread, NULL, serve, (void *)member);
    }
    return status;
}

u32 black_scholes_threaded(OUT(float, call), OUT(float, put), IN(float, spot), IN(float, strike), IN(float, years),
                           float rate, float vol) {
    job.call = call, job.put = put, job.spot = spot, job.strike = strike, job.years = years;
    job.count = spot_len, job.rate = rate, job.vol = vol;
    pthread_barrier_wait(&started);
    run_share(0);
    pthread_barrier_wait(&finished);
    return 0;
}
