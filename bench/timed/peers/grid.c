/* The update and the transpose of grids.rs. The ranks lie along one axis. */
#include "types.h"
#include <mpi.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

static int side, width, cut, ranks, before, after;
/* Whether the two axes that are not cut are periodic too. */
static bool wraps;
static double *buffers;
static MPI_Datatype faces[3][4];

/* The faces of an axis: the own layers at the low and the high end, and the ghosts beyond those. */
enum { LOW, HIGH, BELOW, ABOVE };
typedef struct { int start[3], len[3]; } Box;

/* A face takes in the ghosts of earlier axes that have been filled, and so brings the corners. */
static Box face(int axis, int which) {
    Box box;
    for (int other = 0; other < 3; other++) {
        bool is_wide = wraps && other < axis;
        box.start[other] = is_wide ? 0 : width;
        box.len[other] = is_wide ? side + 2 * width : side;
    }
    box.start[axis] = (int[]){width, side, 0, side + width}[which];
    box.len[axis] = width;
    return box;
}

void grid_plan(int new_side, int new_width, int new_cut, bool new_wraps, bool is_padded) {
    side = new_side, width = new_width, cut = new_cut, wraps = new_wraps;
    int rank, full = side + 2 * width;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    before = (rank + ranks - 1) % ranks, after = (rank + 1) % ranks;
    buffers = realloc(buffers, 4 * sizeof(double) * width * full * full);

    MPI_Datatype cell = MPI_DOUBLE;
    if (is_padded) {
        MPI_Datatype fields;
        MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, 8}, (MPI_Datatype[]){MPI_DOUBLE, MPI_INT}, &fields);
        MPI_Type_create_resized(fields, 0, sizeof(Padded), &cell);
    }
    for (int axis = 0; axis < 3; axis++) {
        for (int which = 0; which < 4; which++) {
            Box box = face(axis, which);
            MPI_Type_create_subarray(3, (int[]){full, full, full}, box.len, box.start, MPI_ORDER_C, cell, &faces[axis][which]);
            MPI_Type_commit(&faces[axis][which]);
        }
    }
}

/* Copies a box between arrays with these strides. The compiler knows the length of a short row. */
#define COPY_ROWS(row_len) \
    for (int x = 0; x < len[0]; x++) \
        for (int y = 0; y < len[1]; y++) \
            memcpy(to + x * to_strides[0] + y * to_strides[1], from + x * from_strides[0] + y * from_strides[1], (row_len) * sizeof(double))

static inline void copy(double *restrict to, const long *restrict to_strides, const double *restrict from,
                        const long *restrict from_strides, const int *restrict len) {
    if (len[2] == 1) COPY_ROWS(1);
    else if (len[2] == 2) COPY_ROWS(2);
    else COPY_ROWS(len[2]);
}

void grid_update_by_hand(double *field) {
    long full = side + 2 * width, strides[] = {full * full, full};
    for (int axis = 0; axis < 3; axis++) {
        if (axis != cut && !wraps) continue;
        Box box = face(axis, LOW);
        long packed[] = {box.len[1] * box.len[2], box.len[2]};
        int count = box.len[0] * packed[0];
        double *in_field[4], *in_buffer[4];
        for (int which = 0; which < 4; which++) {
            Box each = face(axis, which);
            in_field[which] = field + each.start[0] * strides[0] + each.start[1] * strides[1] + each.start[2];
            in_buffer[which] = buffers + which * count;
        }
        if (axis != cut) {
            copy(in_field[ABOVE], strides, in_field[LOW], strides, box.len);
            copy(in_field[BELOW], strides, in_field[HIGH], strides, box.len);
            continue;
        }
        MPI_Request requests[4];
        MPI_Status statuses[4];
        MPI_Irecv(in_buffer[ABOVE], count, MPI_DOUBLE, after, LOW, MPI_COMM_WORLD, requests);
        MPI_Irecv(in_buffer[BELOW], count, MPI_DOUBLE, before, HIGH, MPI_COMM_WORLD, requests + 1);
        for (int which = LOW; which <= HIGH; which++) {
            copy(in_buffer[which], packed, in_field[which], strides, box.len);
            MPI_Isend(in_buffer[which], count, MPI_DOUBLE, which == LOW ? before : after, which, MPI_COMM_WORLD, requests + 2 + which);
        }
        MPI_Waitall(4, requests, statuses);
        for (int which = BELOW; which <= ABOVE; which++) copy(in_field[which], strides, in_buffer[which], packed, box.len);
    }
}

/* Room for the largest face of the benchmark, in memory that all the ranks share. */
typedef struct {
    _Alignas(128) atomic_long flag;
    _Alignas(128) double cells[2 * 128 * 128];
} Shared;

/* The limit for an update through shared memory, with no check and no call of MPI. Only the cut axis may be periodic.
   A rank and the next one have two buffers, and each writes the one that it has just read. */
void grid_update_bare(double *field) {
    static Shared *all;
    static long steps;
    if (!all) {
        int unit;
        MPI_Aint size = (2 * ranks + 1) * sizeof(Shared);
        MPI_Win window;
        char *base;
        MPI_Win_allocate_shared(before == ranks - 1 ? size : 0, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &window);
        MPI_Win_shared_query(window, 0, &size, &unit, &base);
        all = (Shared *)(base + -(size_t)base % _Alignof(Shared));
        all[2 * before].flag = all[2 * before + 1].flag = 0;
        MPI_Barrier(MPI_COMM_WORLD);
    }
    long full = side + 2 * width, strides[] = {full * full, full};
    const int own = (before + 1) % ranks, turn = ++steps % 2;
    Shared *low = all + 2 * before, *high = all + 2 * own;
    Shared *of_face[] = {low + turn, high + !turn, low + !turn, high + turn};
    for (int which = LOW; which <= ABOVE; which++) {
        Box box = face(cut, which);
        long packed[] = {box.len[1] * box.len[2], box.len[2]};
        double *in_field = field + box.start[0] * strides[0] + box.start[1] * strides[1] + box.start[2];
        Shared *shared = of_face[which];
        if (which <= HIGH) {
            copy(shared->cells, packed, in_field, strides, box.len);
            atomic_store_explicit(&shared->flag, steps, memory_order_release);
            continue;
        }
        while (atomic_load_explicit(&shared->flag, memory_order_acquire) < steps) {
#ifdef __x86_64__
            __builtin_ia32_pause();
#endif
        }
        copy(in_field, strides, shared->cells, packed, box.len);
    }
}

void grid_update_by_subarrays(void *field) {
    for (int axis = 0; axis < 3; axis++) {
        if (axis != cut && !wraps) continue;
        MPI_Comm comm = axis == cut ? MPI_COMM_WORLD : MPI_COMM_SELF;
        int low = axis == cut ? before : 0, high = axis == cut ? after : 0;
        MPI_Request requests[4];
        MPI_Status statuses[4];
        MPI_Irecv(field, 1, faces[axis][ABOVE], high, LOW, comm, requests);
        MPI_Irecv(field, 1, faces[axis][BELOW], low, HIGH, comm, requests + 1);
        MPI_Isend(field, 1, faces[axis][LOW], low, LOW, comm, requests + 2);
        MPI_Isend(field, 1, faces[axis][HIGH], high, HIGH, comm, requests + 3);
        MPI_Waitall(4, requests, statuses);
    }
}

/* From a cube of this side that is cut on the first axis to one that is cut on `axis`. The ranks must divide the side.
   What arrives is in the right order already, so only the sender packs. */
void grid_transpose(const double *field, double *packed, double *turned, int cube, int axis) {
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    int share = cube / ranks, len[] = {share, cube, cube}, counts[ranks], starts[ranks];
    len[axis] = share;
    long strides[] = {(long)cube * cube, cube, 1}, packed_strides[] = {len[1] * len[2], len[2]};
    for (int rank = 0; rank < ranks; rank++) {
        counts[rank] = share * share * cube, starts[rank] = rank * counts[rank];
        copy(packed + starts[rank], packed_strides, field + rank * share * strides[axis], strides, len);
    }
    MPI_Alltoallv(packed, counts, starts, MPI_DOUBLE, turned, counts, starts, MPI_DOUBLE, MPI_COMM_WORLD);
}
