/* Preloaded to count, through PMPI, the calls that a rank makes and the bytes that it passes in. */
#include <mpi.h>

long long counted[2];

static void count(long long elements, MPI_Datatype type) {
    int size;
    PMPI_Type_size(type, &size);
    counted[0] += 1;
    counted[1] += elements * size;
}

static long long ranks(MPI_Comm comm) {
    int size;
    PMPI_Comm_size(comm, &size);
    return size;
}

static long long total(const int *counts, MPI_Comm comm) {
    long long sum = 0;
    for (int rank = 0; rank < ranks(comm); rank++) sum += counts[rank];
    return sum;
}

#define WRAP(name, elements, parameters, ...) \
    int name parameters { return count(elements, type), P##name(__VA_ARGS__); }
#define SEND const void *send
#define TYPE MPI_Datatype type
#define COMM MPI_Comm comm

WRAP(MPI_Allreduce, n, (SEND, void *to, int n, TYPE, MPI_Op op, COMM), send, to, n, type, op, comm)
WRAP(MPI_Scan, n, (SEND, void *to, int n, TYPE, MPI_Op op, COMM), send, to, n, type, op, comm)
WRAP(MPI_Reduce, n, (SEND, void *to, int n, TYPE, MPI_Op op, int root, COMM), send, to, n, type, op, root, comm)
WRAP(MPI_Allgather, n, (SEND, int m, MPI_Datatype sent, void *to, int n, TYPE, COMM), send, m, sent, to, n, type, comm)
WRAP(MPI_Allgatherv, n, (SEND, int n, TYPE, void *to, const int *m, const int *at, MPI_Datatype got, COMM), send, n, type, to, m, at, got, comm)
WRAP(MPI_Alltoall, n * ranks(comm), (SEND, int n, TYPE, void *to, int m, MPI_Datatype got, COMM), send, n, type, to, m, got, comm)
WRAP(MPI_Alltoallv, total(n, comm), (SEND, const int *n, const int *from, TYPE, void *to, const int *m, const int *at, MPI_Datatype got, COMM), send, n, from, type, to, m, at, got, comm)
WRAP(MPI_Bcast, n, (void *data, int n, TYPE, int root, COMM), data, n, type, root, comm)
WRAP(MPI_Send, n, (SEND, int n, TYPE, int rank, int tag, COMM), send, n, type, rank, tag, comm)
WRAP(MPI_Reduce_scatter, total(n, comm), (SEND, void *to, const int *n, TYPE, MPI_Op op, COMM), send, to, n, type, op, comm)
WRAP(MPI_Isend, n, (SEND, int n, TYPE, int rank, int tag, COMM, MPI_Request *request), send, n, type, rank, tag, comm, request)
