/* What no reduction through shared memory can beat: ranks swap bytes in pairs, and neither check nor combine. */
#include <mpi.h>
#include <stdatomic.h>
#include <string.h>

enum { CHUNK = 64 << 10 };

typedef struct {
    _Alignas(128) atomic_long flag;
    int word;
    _Alignas(128) char chunk[CHUNK];
} Side;

/* Two sides of each rank. A last rank without a partner is its own. */
static Side *own, *other;
static long steps;

static void set_up(void) {
    int rank, ranks, unit;
    MPI_Aint size;
    MPI_Win window;
    char *base;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    size = rank ? 0 : (2 * ranks + 1) * sizeof(Side);
    MPI_Win_allocate_shared(size, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &window);
    MPI_Win_shared_query(window, 0, &size, &unit, &base);
    Side *all = (Side *)(base + -(size_t)base % _Alignof(Side));
    own = all + 2 * rank;
    other = (rank ^ 1) < ranks ? all + 2 * (rank ^ 1) : own;
    memset(own, 0, 2 * sizeof(Side));
    MPI_Barrier(MPI_COMM_WORLD);
}

static void step(void) {
    const int side = ++steps % 2;
    atomic_store_explicit(&own[side].flag, steps, memory_order_release);
    while (atomic_load_explicit(&other[side].flag, memory_order_acquire) < steps) {
#ifdef __x86_64__
        __builtin_ia32_pause();
#endif
    }
}

/* The first word, in one cache line each way. */
void swap_line(char *bytes, int len) {
    if (!own) set_up();
    const int side = (steps + 1) % 2;
    memcpy(&own[side].word, bytes, sizeof(int));
    step();
    memcpy(bytes, &other[side].word, sizeof(int));
}

/* Half of each piece goes out, and the other half comes back in the same cache lines, which is twice as
 * quick as a copy each way. */
void swap_all(char *bytes, int len) {
    if (!own) set_up();
    for (int half; (half = len / 2 < CHUNK ? len / 2 : CHUNK); bytes += 2 * half, len -= 2 * half) {
        memcpy(own->chunk, bytes, half);
        step();
        memcpy(bytes, other->chunk, half);
        memcpy(other->chunk, bytes + half, half);
        step();
        memcpy(bytes + half, own->chunk, half);
    }
}
