/* What SMPI 3.32 lacks, for a program with one thread per rank, and a counter for the benchmark. */
#include <stdlib.h>

void rsmpi_start(void) {
    RSMPI_COMM_WORLD = MPI_COMM_WORLD;
    RSMPI_COMM_SELF = MPI_COMM_SELF;
}

int MPI_Is_thread_main(int *flag) { return *flag = 1, MPI_SUCCESS; }
int MPI_Comm_get_parent(MPI_Comm *parent) { return *parent = MPI_COMM_NULL, MPI_SUCCESS; }
int MPI_Comm_test_inter(MPI_Comm comm, int *flag) { return *flag = 0, MPI_SUCCESS; }
int MPI_Errhandler_free(MPI_Errhandler *handler) { return *handler = 0, MPI_SUCCESS; }

int MPI_Comm_get_errhandler(MPI_Comm comm, MPI_Errhandler *handler) {
    int code = PMPI_Comm_get_errhandler(comm, handler);
    if (!*handler) *handler = MPI_ERRORS_ARE_FATAL;
    return code;
}

int MPI_Get_elements_x(const MPI_Status *status, MPI_Datatype basic, MPI_Count *len) {
    int count, code = MPI_Get_count(status, basic, &count);
    *len = count;
    return code;
}

/* With one thread, nothing can take a message between its probe and its receive. */
static struct { MPI_Comm comm; MPI_Status status; } probed;

int MPI_Improbe(int from, int tag, MPI_Comm comm, int *found, MPI_Message *message, MPI_Status *status) {
    int code = MPI_Iprobe(from, tag, probed.comm = comm, found, status);
    probed.status = *status;
    return code;
}

int MPI_Imrecv(void *into, int count, MPI_Datatype type, MPI_Message *message, MPI_Request *request) {
    return PMPI_Irecv(into, count, type, probed.status.MPI_SOURCE, probed.status.MPI_TAG, probed.comm, request);
}

/* Every check posts the same number of receives for a header and 64 KiB, so this counts the checks. */
long receives_of_checks;

int MPI_Irecv(void *into, int count, MPI_Datatype type, int from, int tag, MPI_Comm comm, MPI_Request *request) {
    receives_of_checks += count == 16 + (64 << 10);
    return PMPI_Irecv(into, count, type, from, tag, comm, request);
}
