/* The hand-written C peers. All work on MPI_COMM_WORLD. */
#include "types.h"
#include <mpi.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(T, field, count, type, op) count,
#define OFFSET(T, field, count, type, op) offsetof(T, field),
#define TYPE(T, field, count, type, op) type,

/* MPI_Type_create_struct, MPI_Op_create and MPI_Allreduce. */
#define STRUCT_PEER(T)                                                                      \
    static void fold_##T(void *in, void *inout, int *len, MPI_Datatype *type) {             \
        const T *restrict from = in;                                                        \
        T *restrict to = inout;                                                             \
        for (int i = 0, n = *len; i < n; i++) combine_##T(to + i, from + i);                \
    }                                                                                       \
    void c_##T(T *values, int len) {                                                        \
        static MPI_Datatype datatype;                                                       \
        static MPI_Op op;                                                                   \
        if (!op) {                                                                          \
            int counts[] = {FIELDS_##T(COUNT)};                                             \
            MPI_Aint offsets[] = {FIELDS_##T(OFFSET)};                                      \
            MPI_Datatype types[] = {FIELDS_##T(TYPE)}, fields;                              \
            MPI_Type_create_struct(sizeof counts / sizeof(int), counts, offsets, types, &fields); \
            MPI_Type_create_resized(fields, 0, sizeof(T), &datatype);                       \
            MPI_Type_commit(&datatype);                                                     \
            MPI_Op_create(fold_##T, 1, &op);                                                \
        }                                                                                   \
        MPI_Allreduce(MPI_IN_PLACE, values, len, datatype, op, MPI_COMM_WORLD);             \
    }
EACH_TYPE(STRUCT_PEER)

/* A buffer that is kept between calls. */
static char *scratch(size_t size) {
    static char *buffer;
    static size_t capacity;
    if (size > capacity) buffer = realloc(buffer, capacity = size);
    return buffer;
}

/* One built-in all-reduce per field, on a copy of its column unless that is contiguous already. */
#define COLUMN(T, field, count, type, op)                                                   \
    {                                                                                       \
        const size_t size = sizeof values->field, copies = len == 1 || size == sizeof(T) ? 0 : len; \
        char *column = copies ? scratch(size * len) : (char *)&values->field;               \
        for (size_t i = 0; i < copies; i++) memcpy(column + i * size, &values[i].field, size); \
        MPI_Allreduce(MPI_IN_PLACE, column, count * len, type, op, MPI_COMM_WORLD);         \
        for (size_t i = 0; i < copies; i++) memcpy(&values[i].field, column + i * size, size); \
    }
#define COLUMN_PEER(T) void columns_##T(T *values, int len) { FIELDS_##T(COLUMN) }
EACH_TYPE(COLUMN_PEER)

void built_in(double *values, int len) {
    MPI_Allreduce(MPI_IN_PLACE, values, len, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

void built_in_i32(int32_t *values, int len) {
    MPI_Allreduce(MPI_IN_PLACE, values, len, MPI_INT32_T, MPI_SUM, MPI_COMM_WORLD);
}

void built_in_u64(uint64_t *values, int len) {
    MPI_Allreduce(MPI_IN_PLACE, values, len, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
}

void immediate_built_in(const double *values, double *sums, int len) {
    MPI_Request request;
    MPI_Iallreduce(values, sums, len, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* Fills `starts` from `counts`, and returns their sum. */
static int partition(const int *counts, int *starts, int ranks) {
    int total = 0;
    for (int rank = 0; rank < ranks; total += counts[rank++]) starts[rank] = total;
    return total;
}

/* Counts, then bytes. Each of the rest returns a malloc'd array and sets its length. */
Padded *concat(const Padded *values, int *len) {
    int ranks, bytes = *len * sizeof *values;
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    int counts[ranks], starts[ranks];
    MPI_Allgather(&bytes, 1, MPI_INT, counts, 1, MPI_INT, MPI_COMM_WORLD);
    int total = partition(counts, starts, ranks);
    Padded *all = malloc(total);
    MPI_Allgatherv(values, bytes, MPI_BYTE, all, counts, starts, MPI_BYTE, MPI_COMM_WORLD);
    *len = total / sizeof *values;
    return all;
}

/* Sends each value to rank `n % ranks`. */
Padded *redistribute(const Padded *values, int *len) {
    int ranks, n = *len;
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    int counts[ranks], starts[ranks], next[ranks], incoming[ranks], places[ranks];
    int *destinations = malloc(n * sizeof(int));
    memset(counts, 0, sizeof counts);
    for (int i = 0; i < n; i++) counts[destinations[i] = values[i].n % ranks] += sizeof *values;
    char *sorted = malloc(partition(counts, starts, ranks));
    memcpy(next, starts, sizeof next);
    for (int i = 0; i < n; next[destinations[i++]] += sizeof *values) {
        memcpy(sorted + next[destinations[i]], values + i, sizeof *values);
    }
    MPI_Alltoall(counts, 1, MPI_INT, incoming, 1, MPI_INT, MPI_COMM_WORLD);
    int total = partition(incoming, places, ranks);
    Padded *mine = malloc(total);
    MPI_Alltoallv(sorted, counts, starts, MPI_BYTE, mine, incoming, places, MPI_BYTE, MPI_COMM_WORLD);
    free(sorted);
    free(destinations);
    *len = total / sizeof *values;
    return mine;
}

/* Rank 0 deals its values out in equal parts. */
Padded *scatter(const Padded *values, int *len) {
    int ranks, bytes;
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    int counts[ranks], starts[ranks];
    for (int rank = 0; rank < ranks; rank++) counts[rank] = *len / ranks * sizeof *values;
    partition(counts, starts, ranks);
    MPI_Scatter(counts, 1, MPI_INT, &bytes, 1, MPI_INT, 0, MPI_COMM_WORLD);
    Padded *mine = malloc(bytes);
    MPI_Scatterv(values, counts, starts, MPI_BYTE, mine, bytes, MPI_BYTE, 0, MPI_COMM_WORLD);
    *len = bytes / sizeof *values;
    return mine;
}

/* Every rank deals its values out in equal parts. */
Padded *all_to_all(const Padded *values, int *len) {
    int ranks;
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    int counts[ranks], starts[ranks], incoming[ranks], places[ranks];
    for (int rank = 0; rank < ranks; rank++) counts[rank] = *len / ranks * sizeof *values;
    partition(counts, starts, ranks);
    MPI_Alltoall(counts, 1, MPI_INT, incoming, 1, MPI_INT, MPI_COMM_WORLD);
    int total = partition(incoming, places, ranks);
    Padded *mine = malloc(total);
    MPI_Alltoallv(values, counts, starts, MPI_BYTE, mine, incoming, places, MPI_BYTE, MPI_COMM_WORLD);
    *len = total / sizeof *values;
    return mine;
}
