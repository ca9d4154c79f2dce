/* The step of halo.rs, packed by hand. */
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
