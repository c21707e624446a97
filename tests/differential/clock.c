/* Preloaded into Redis and rkv, so that both read the wall clock from the file that
 * RKV_TEST_CLOCK names: Unix milliseconds, as one native 64-bit integer. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

static volatile int64_t *millis;
static int (*real_clock)(clockid_t, struct timespec *);

__attribute__((constructor)) static void start(void) {
    void *map = mmap(0, 8, PROT_READ, MAP_SHARED, open(getenv("RKV_TEST_CLOCK"), O_RDONLY), 0);
    if (map == MAP_FAILED) abort();
    millis = map;
    real_clock = dlsym(RTLD_NEXT, "clock_gettime");
}

int clock_gettime(clockid_t clock, struct timespec *now) {
    /* An allocator may ask before the constructor has run. */
    if (!real_clock) return syscall(SYS_clock_gettime, clock, now);
    if (clock != CLOCK_REALTIME) return real_clock(clock, now);
    *now = (struct timespec){*millis / 1000, *millis % 1000 * 1000000};
    return 0;
}

int gettimeofday(struct timeval *restrict now, void *restrict zone) {
    struct timespec exact;
    int result = clock_gettime(CLOCK_REALTIME, &exact);
    *now = (struct timeval){exact.tv_sec, exact.tv_nsec / 1000};
    return result;
}
