/* Writing and reading a file with plain MPI-IO. Nothing here has a header, a check or a second file. */

#include <fcntl.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

static MPI_File open_file(const char *path, bool is_write) {
    MPI_File file;
    int mode = is_write ? MPI_MODE_CREATE | MPI_MODE_WRONLY : MPI_MODE_RDONLY;
    if (MPI_File_open(MPI_COMM_WORLD, path, mode, MPI_INFO_NULL, &file) != MPI_SUCCESS) abort();
    return file;
}

static void close_file(MPI_File file, bool is_write) {
    if (is_write) MPI_File_sync(file);
    MPI_File_close(&file);
}

/* Moves this rank's `len` bytes in one piece, from `offset` on. */
void file_in_one_piece(const char *path, bool is_write, void *bytes, int len, long long offset) {
    MPI_File file = open_file(path, is_write);
    if (is_write)
        MPI_File_write_at(file, offset, bytes, len, MPI_BYTE, MPI_STATUS_IGNORE);
    else
        MPI_File_read_at(file, offset, bytes, len, MPI_BYTE, MPI_STATUS_IGNORE);
    close_file(file, is_write);
}

/* Moves the block of a cube of doubles that has these `lens` and `starts`. The field has one ghost on each side. */
void file_by_subarrays(const char *path, bool is_write, double *field, int side, const int *lens, const int *starts) {
    int cube[] = {side, side, side}, shape[] = {lens[0] + 2, lens[1] + 2, lens[2] + 2}, ghosts[] = {1, 1, 1};
    MPI_Datatype in_file, in_field;
    MPI_Type_create_subarray(3, cube, lens, starts, MPI_ORDER_C, MPI_DOUBLE, &in_file);
    MPI_Type_create_subarray(3, shape, lens, ghosts, MPI_ORDER_C, MPI_DOUBLE, &in_field);
    MPI_Type_commit(&in_file);
    MPI_Type_commit(&in_field);
    MPI_File file = open_file(path, is_write);
    MPI_File_set_view(file, 0, MPI_DOUBLE, in_file, "native", MPI_INFO_NULL);
    if (is_write)
        MPI_File_write_all(file, field, 1, in_field, MPI_STATUS_IGNORE);
    else
        MPI_File_read_all(file, field, 1, in_field, MPI_STATUS_IGNORE);
    close_file(file, is_write);
    MPI_Type_free(&in_file);
    MPI_Type_free(&in_field);
}

/* Takes a file that has been synced out of the system's cache, so that it is next read from the disk. */
void file_forget(const char *path) {
    int descriptor = open(path, O_RDONLY);
    if (descriptor < 0 || posix_fadvise(descriptor, 0, 0, POSIX_FADV_DONTNEED) != 0) abort();
    close(descriptor);
}
