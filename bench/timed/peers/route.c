/* Packing by hand and MPI_Alltoallv, by a plan that is made once. And MPI_Bcast of bytes. */
#include "types.h"
#include <mpi.h>
#include <stdlib.h>

static int ranks, items, arrivals, *order, *counts, *incoming;
/* Room for the largest type, which is kept between calls. */
static void *packed;

/* Returns how many items arrive. */
int route_plan(const int *destinations, int len) {
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    free(order), free(counts), free(incoming), free(packed);
    items = len;
    order = malloc(len * sizeof(int));
    counts = calloc(ranks, sizeof(int));
    incoming = malloc(ranks * sizeof(int));
    packed = malloc(len * sizeof(Padded));

    int next[ranks];
    for (int i = 0; i < len; i++) counts[destinations[i]]++;
    for (int rank = 0, end = 0; rank < ranks; end += counts[rank++]) next[rank] = end;
    for (int i = 0; i < len; i++) order[next[destinations[i]]++] = i;
    MPI_Alltoall(counts, 1, MPI_INT, incoming, 1, MPI_INT, MPI_COMM_WORLD);
    arrivals = 0;
    for (int rank = 0; rank < ranks; rank++) arrivals += incoming[rank];
    return arrivals;
}

static void *send_packed(int size) {
    int sent[ranks], starts[ranks], received[ranks], places[ranks];
    for (int rank = 0, start = 0, place = 0; rank < ranks; rank++) {
        starts[rank] = start, start += sent[rank] = counts[rank] * size;
        places[rank] = place, place += received[rank] = incoming[rank] * size;
    }
    void *result = malloc((size_t)arrivals * size);
    MPI_Alltoallv(packed, sent, starts, MPI_BYTE, result, received, places, MPI_BYTE, MPI_COMM_WORLD);
    return result;
}

/* Each returns a malloc'd array. */
#define ROUTE_PEER(T)                                                      \
    T *route_##T(const T *restrict values) {                               \
        T *restrict out = packed;                                          \
        for (int i = 0, n = items; i < n; i++) out[i] = values[order[i]];  \
        return send_packed(sizeof(T));                                     \
    }
ROUTE_PEER(double)
ROUTE_PEER(Padded)

void broadcast(void *bytes, int len) { MPI_Bcast(bytes, len, MPI_BYTE, 0, MPI_COMM_WORLD); }
