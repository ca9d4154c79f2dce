/* The step of halo.rs on a star forest, with an array per field. Debian builds PETSc for Open MPI only. */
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

/* Plans `len` ghosts, and says whether a step gives the right values. */
bool petsc_plan(int len) {
    if (!forest) {
        PetscInitializeNoArguments();
        MPI_Type_contiguous(3, MPI_DOUBLE, &triple);
        MPI_Type_commit(&triple);
    }
    PetscSFDestroy(&forest);
    free(pos);
    pos = calloc(22 * (size_t)len, sizeof *pos);
    force = pos + 10 * len, ghost_pos = force + 10 * len, ghost_force = ghost_pos + len;

    int rank, ranks;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    PetscSFNode *owners;
    PetscMalloc1(len, &owners);
    for (int i = 0; i < len; i++) {
        owners[i] = (PetscSFNode){.rank = (rank + ranks - 1) % ranks, .index = 10 * i};
        ghost_force[i][0] = 1;
    }
    for (int i = 0; i < 10 * len; i++) pos[i][0] = i;
    PetscSFCreate(MPI_COMM_WORLD, &forest);
    PetscSFSetGraph(forest, 10 * len, len, NULL, PETSC_OWN_POINTER, owners, PETSC_OWN_POINTER);
    PetscSFSetUp(forest);
    petsc_step();
    return ghost_pos[len - 1][0] == 10 * (len - 1) && force[0][0] == 1;
}
