/* PETSc's peers, which keep an array per field. Debian builds it for Open MPI only. */
#include <petscdmda.h>
#include <petscis.h>
#include <petscsf.h>
#include <stdbool.h>

static PetscSF forest;
static MPI_Datatype triple;
static double (*pos)[3], (*force)[3], (*ghost_pos)[3], (*ghost_force)[3];

void petsc_step(void) {
    PetscSFBcastBegin(forest, triple, pos, ghost_pos, MPI_REPLACE);
    PetscSFBcastEnd(forest, triple, pos, ghost_pos, MPI_REPLACE);
    PetscSFReduceBegin(forest, triple, ghost_force, force, MPI_SUM);
    PetscSFReduceEnd(forest, triple, ghost_force, force, MPI_SUM);
}

/* Mirrors every `stride`th item of the previous rank. */
void petsc_update_plan(int len, int stride) {
    PetscInitializeNoArguments();
    int rank, ranks;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    PetscSFNode *owners;
    PetscMalloc1(len, &owners);
    for (int i = 0; i < len; i++) owners[i] = (PetscSFNode){.rank = (rank + ranks - 1) % ranks, .index = stride * i};
    PetscSFDestroy(&forest);
    PetscSFCreate(MPI_COMM_WORLD, &forest);
    PetscSFSetGraph(forest, stride * len, len, NULL, PETSC_OWN_POINTER, owners, PETSC_OWN_POINTER);
    PetscSFSetUp(forest);
}

void petsc_update(const double *owned, double *ghosts, int len) {
    PetscSFBcastBegin(forest, MPI_DOUBLE, owned, ghosts, MPI_REPLACE);
    PetscSFBcastEnd(forest, MPI_DOUBLE, owned, ghosts, MPI_REPLACE);
}

/* Plans the step for `len` ghosts, and says whether it gives the right values. */
bool petsc_plan(int len) {
    petsc_update_plan(len, 10);
    if (!pos) {
        MPI_Type_contiguous(3, MPI_DOUBLE, &triple);
        MPI_Type_commit(&triple);
    }
    free(pos);
    pos = calloc(22 * (size_t)len, sizeof *pos);
    force = pos + 10 * len, ghost_pos = force + 10 * len, ghost_force = ghost_pos + len;
    for (int i = 0; i < len; i++) ghost_force[i][0] = 1;
    for (int i = 0; i < 10 * len; i++) pos[i][0] = i;
    petsc_step();
    return ghost_pos[len - 1][0] == 10 * (len - 1) && force[0][0] == 1;
}

void petsc_sort(PetscInt *keys, int len) {
    PetscInitializeNoArguments();
    PetscLayout layout;
    static MPI_Comm comm;
    if (!comm) PetscCommDuplicate(MPI_COMM_WORLD, &comm, NULL);
    PetscLayoutCreateFromSizes(comm, len, PETSC_DECIDE, 1, &layout);
    PetscParallelSortInt(layout, layout, keys, keys);
    PetscLayoutDestroy(&layout);
}

static DM grid;
static Vec local;

/* As `grid_plan`, on the caller's field. A DMDA only has numbers, so a padded struct is two, and its first axis is
   our last. */
void petsc_grid_plan(int side, int width, int cut, bool wraps, bool is_padded, double *field) {
    PetscInitializeNoArguments();
    int ranks[] = {1, 1, 1};
    MPI_Comm_size(MPI_COMM_WORLD, &ranks[cut]);
    DMBoundaryType ends[3];
    for (int axis = 0; axis < 3; axis++) ends[axis] = wraps || axis == cut ? DM_BOUNDARY_PERIODIC : DM_BOUNDARY_GHOSTED;
    VecDestroy(&local);
    DMDestroy(&grid);
    DMDACreate3d(MPI_COMM_WORLD, ends[2], ends[1], ends[0], DMDA_STENCIL_BOX, side * ranks[2], side * ranks[1],
                 side * ranks[0], ranks[2], ranks[1], ranks[0], 1 + is_padded, width, NULL, NULL, NULL, &grid);
    DMSetUp(grid);
    int full = side + 2 * width;
    VecCreateSeqWithArray(PETSC_COMM_SELF, 1 + is_padded, (1 + is_padded) * full * full * full, field, &local);
}

void petsc_grid_update(void) {
    DMLocalToLocalBegin(grid, local, INSERT_VALUES, local);
    DMLocalToLocalEnd(grid, local, INSERT_VALUES, local);
}
