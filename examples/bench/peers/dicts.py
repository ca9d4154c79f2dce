"""The mpi4py peer of `merge` in variable.rs. Prints samples as timing.rs does."""

from collections.abc import Callable, Hashable

from mpi4py import MPI

LENGTH = 100_000
ROUNDS = 9


def scramble(i: int) -> int:
    return (i * 0x9E3779B97F4A7C15 % 2**64) >> 24


def add_counts(a: dict[Hashable, int], b: dict[Hashable, int]) -> dict[Hashable, int]:
    for key, count in b.items():
        a[key] = a.get(key, 0) + count
    return a


def measure(case: str, key: Callable[[int], Hashable]) -> None:
    world = MPI.COMM_WORLD
    for _ in range(ROUNDS):
        own = {key(i + world.rank * LENGTH // 2): 1 for i in range(LENGTH)}
        world.Barrier()
        start = MPI.Wtime()
        merged = world.allreduce(own, op=add_counts)
        seconds = world.allreduce(MPI.Wtime() - start, op=MPI.MAX)
        assert sum(merged.values()) == LENGTH * world.size
        assert len(merged) == LENGTH * (world.size + 1) // 2
        del merged
        if world.rank == 0:
            print(f"all_merge;{case};{LENGTH};mpi4py;{seconds}")


measure("integer keys", scramble)
measure("string keys", lambda i: f"w{scramble(i)}")
