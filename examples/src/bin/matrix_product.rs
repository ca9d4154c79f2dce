//! A non-commutative operation comes out in rank order, and arrays reduce as slices do.

use mpi_derive_core::prelude::*;

type Matrix = [[i64; 2]; 2];

#[derive(Clone, Copy, Debug, PartialEq, Equivalence, Reduce)]
struct Transfer(#[reduce(with = multiply)] Matrix);

fn multiply(a: &mut Matrix, b: &Matrix) {
    *a = a.map(|row| [0, 1].map(|column| row[0] * b[0][column] + row[1] * b[1][column]));
}

#[derive(Clone, Equivalence, Reduce)]
struct Histogram(#[reduce(sum)] [i32; 100]);

#[derive(Equivalence, Reduce)]
struct Bin(#[reduce(sum)] i32);

fn main() -> std::process::ExitCode {
    mpi_derive_core::run(|world| {
        let matrix_of = |rank: i32| [[i64::from(rank) + 1, 1], [1, 0]];
        let Transfer(product) = world.all_reduce(&Transfer(matrix_of(world.rank())))?;
        let mut serial = matrix_of(0);
        (1..world.size()).for_each(|rank| multiply(&mut serial, &matrix_of(rank)));
        assert_eq!(product, serial);

        let counts: [i32; 100] = std::array::from_fn(|bin| bin as i32 * world.rank());
        let Histogram(as_one_value) = world.all_reduce(&Histogram(counts))?;
        let mut as_slice = counts.map(Bin);
        world.all_reduce_in_place(&mut as_slice)?;
        assert_eq!(as_one_value, as_slice.map(|bin| bin.0));
        assert_eq!(as_one_value[2], world.size() * (world.size() - 1));

        if world.rank() == 0 {
            println!("{product:?}");
        }
        Ok(())
    })
}
