/* The step of halo.rs and the update of meshes.rs, packed by hand. */
#include <mpi.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

typedef struct { double pos[3], vel[3], force[3]; uint64_t id; } Particle;

void halo_step(Particle *owned, Particle *ghosts, const int *border, int len) {
    static double (*sent)[3], (*received)[3];
    static int capacity;
    if (len > capacity) {
        capacity = len;
        sent = realloc(sent, len * sizeof *sent);
        received = realloc(received, len * sizeof *received);
    }
    int rank, ranks;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    int next = (rank + 1) % ranks, previous = (rank + ranks - 1) % ranks;
    MPI_Request requests[2];
    MPI_Status statuses[2];

    MPI_Irecv(received, 3 * len, MPI_DOUBLE, previous, 0, MPI_COMM_WORLD, requests);
    for (int i = 0; i < len; i++) memcpy(sent[i], owned[border[i]].pos, sizeof *sent);
    MPI_Isend(sent, 3 * len, MPI_DOUBLE, next, 0, MPI_COMM_WORLD, requests + 1);
    MPI_Waitall(2, requests, statuses);
    for (int i = 0; i < len; i++) memcpy(ghosts[i].pos, received[i], sizeof *received);

    MPI_Irecv(received, 3 * len, MPI_DOUBLE, next, 1, MPI_COMM_WORLD, requests);
    for (int i = 0; i < len; i++) memcpy(sent[i], ghosts[i].force, sizeof *sent);
    MPI_Isend(sent, 3 * len, MPI_DOUBLE, previous, 1, MPI_COMM_WORLD, requests + 1);
    MPI_Waitall(2, requests, statuses);
    for (int i = 0; i < len; i++) {
        for (int axis = 0; axis < 3; axis++) owned[border[i]].force[axis] += received[i][axis];
    }
}

static MPI_Comm ring = MPI_COMM_NULL;
static double *packed;
static int apart;

void neighbor_update_plan(int len, int stride) {
    int rank, ranks, weight = 1;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    int next = (rank + 1) % ranks, previous = (rank + ranks - 1) % ranks;
    if (ring == MPI_COMM_NULL) {
        MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 1, &previous, &weight, 1, &next, &weight, MPI_INFO_NULL, 0, &ring);
    }
    packed = realloc(packed, len * sizeof *packed);
    apart = stride;
}

void neighbor_update(const double *owned, double *ghosts, int len) {
    if (apart > 1) {
        for (int i = 0; i < len; i++) packed[i] = owned[(size_t)apart * i];
        owned = packed;
    }
    int start = 0;
    MPI_Neighbor_alltoallv(owned, &len, &start, MPI_DOUBLE, ghosts, &len, &start, MPI_DOUBLE, ring);
}
