"""The mpi4py peers of owned.rs. Prints samples as timing.rs does."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass

from mpi4py import MPI

LENGTH = 100_000
ROUNDS = 9


def scramble(i: int) -> int:
    return (i * 0x9E3779B97F4A7C15 % 2**64) >> 24


def add_counts(a: dict[Hashable, int], b: dict[Hashable, int]) -> dict[Hashable, int]:
    for key, count in b.items():
        a[key] = a.get(key, 0) + count
    return a


def report(group: str, case: str, start: float) -> None:
    seconds = MPI.COMM_WORLD.allreduce(MPI.Wtime() - start, op=MPI.MAX)
    if MPI.COMM_WORLD.rank == 0:
        print(f"{group};{case};{LENGTH};mpi4py;{seconds}")


def measure(case: str, key: Callable[[int], Hashable]) -> None:
    world = MPI.COMM_WORLD
    for _ in range(ROUNDS):
        own = {key(i + world.rank * LENGTH // 2): 1 for i in range(LENGTH)}
        world.Barrier()
        start = MPI.Wtime()
        merged = world.allreduce(own, op=add_counts)
        report("all_merge", case, start)
        assert sum(merged.values()) == LENGTH * world.size
        assert len(merged) == LENGTH * (world.size + 1) // 2
        del merged


@dataclass
class Bonded:
    id: int
    pos: tuple[float, float, float]
    bonds: list[int]


def bonded(rank: int) -> list[Bonded]:
    indices = range(rank * LENGTH, (rank + 1) * LENGTH)
    return [Bonded(scramble(i), (float(i),) * 3, [i] * (1 + i % 4)) for i in indices]


def measure_structs(case: str) -> None:
    world = MPI.COMM_WORLD
    rank, size = world.rank, world.size
    for _ in range(ROUNDS):
        own = bonded(rank)
        world.Barrier()
        start = MPI.Wtime()
        copy = world.bcast(own if rank == 0 else None)
        report("broadcast_from", case, start)
        assert copy == bonded(0)
        del copy

        world.Barrier()
        start = MPI.Wtime()
        parts: list[list[Bonded]] = [[] for _ in range(size)]
        for atom in own:
            parts[atom.id % size].append(atom)
        own, parts[rank] = parts[rank], []
        for part in world.alltoall(parts):
            own += part
        report("migrate", case, start)
        assert world.allreduce(len(own)) == LENGTH * size


measure("integer keys", scramble)
measure("string keys", lambda i: f"w{scramble(i)}")
measure_structs("structs with a `Vec`")
