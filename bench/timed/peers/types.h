/* The benchmark's element types and their reductions, as in types.rs. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

typedef struct { double x; int32_t n; } Padded;
typedef struct { double energy, dt, speed; int64_t count; int32_t flags; bool converged; } Mixed;
typedef struct { double v[3]; } Vector;
typedef struct { int32_t nb, nb2[100]; float nb3[340], fnb[4]; } Partial;

static inline void combine_Padded(Padded *a, const Padded *b) {
    a->x += b->x;
    a->n += b->n;
}

static inline void combine_Mixed(Mixed *a, const Mixed *b) {
    a->energy += b->energy;
    a->dt = b->dt < a->dt ? b->dt : a->dt;
    a->speed = b->speed > a->speed ? b->speed : a->speed;
    a->count += b->count;
    a->flags |= b->flags;
    a->converged &= b->converged;
}

static inline void combine_Vector(Vector *a, const Vector *b) {
    for (int i = 0; i < 3; i++) a->v[i] += b->v[i];
}

static inline void combine_Partial(Partial *a, const Partial *b) {
    a->nb += b->nb;
    for (int i = 0; i < 4; i++) a->fnb[i] += b->fnb[i];
}

/* Each reduced field: its struct, name, count, datatype and built-in operation. */
#define FIELDS_Padded(X) X(Padded, x, 1, MPI_DOUBLE, MPI_SUM) X(Padded, n, 1, MPI_INT32_T, MPI_SUM)
#define FIELDS_Mixed(X)                                                                    \
    X(Mixed, energy, 1, MPI_DOUBLE, MPI_SUM) X(Mixed, dt, 1, MPI_DOUBLE, MPI_MIN)          \
    X(Mixed, speed, 1, MPI_DOUBLE, MPI_MAX) X(Mixed, count, 1, MPI_INT64_T, MPI_SUM)       \
    X(Mixed, flags, 1, MPI_INT32_T, MPI_BOR) X(Mixed, converged, 1, MPI_C_BOOL, MPI_LAND)
#define FIELDS_Vector(X) X(Vector, v, 3, MPI_DOUBLE, MPI_SUM)
#define FIELDS_Partial(X) X(Partial, nb, 1, MPI_INT32_T, MPI_SUM) X(Partial, fnb, 4, MPI_FLOAT, MPI_SUM)

#define EACH_TYPE(X) X(Padded) X(Mixed) X(Vector) X(Partial)
