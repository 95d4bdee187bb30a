/* An MPI program for tests. It sums the ranks' squares, passes a megabyte round a
   ring, and prints what each rank saw. An argument makes rank 1 misbehave:
   "abort", "vanish", or "late", in which it only sends, and is the last to finish. */
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { length = 1 << 18 };
static int ring[length];

int main(int argc, char **argv) {
	int rank, size, sum;
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	if (argc > 1 && strcmp(argv[1], "late") == 0) {
		if (rank == 0)
			MPI_Recv(&sum, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
		if (rank == 1) {
			MPI_Send(&rank, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
			usleep(200000);
		}
		return MPI_Finalize();
	}
	if (rank == 1 && argc > 1) {
		if (strcmp(argv[1], "abort") == 0)
			MPI_Abort(MPI_COMM_WORLD, 7);
		return 0;
	}
	int square = rank * rank;
	MPI_Allreduce(&square, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
	ring[length - 1] = rank;
	MPI_Sendrecv_replace(ring, length, MPI_INT, (rank + 1) % size, 0, (rank + size - 1) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	printf("rank %d of %d: sum %d, from %d\n", rank, size, sum, ring[length - 1]);
	return MPI_Finalize();
}
