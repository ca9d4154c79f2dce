/* Rank 1 of a job whose rank 0 is Rust: receives two particles and sends them back negated. */
#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    bool alive;
    double pos[3];
    int32_t id;
} Particle;

int main(void) {
    MPI_Init(NULL, NULL);
    int counts[] = {1, 3, 1};
    MPI_Aint offsets[] = {offsetof(Particle, alive), offsetof(Particle, pos), offsetof(Particle, id)};
    MPI_Datatype types[] = {MPI_C_BOOL, MPI_DOUBLE, MPI_INT32_T}, datatype;
    MPI_Type_create_struct(3, counts, offsets, types, &datatype);
    MPI_Type_commit(&datatype);

    Particle particles[2];
    MPI_Recv(particles, 2, datatype, 0, MPI_ANY_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    for (Particle *p = particles; p < particles + 2; p++) {
        *p = (Particle){!p->alive, {-p->pos[0], -p->pos[1], -p->pos[2]}, -p->id};
    }
    MPI_Send(particles, 2, datatype, 0, 0, MPI_COMM_WORLD);

    MPI_Type_free(&datatype);
    return MPI_Finalize();
}
