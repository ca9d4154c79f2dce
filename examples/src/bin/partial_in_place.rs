//! All-reduces 20 bytes of each 1780-byte struct in place. The rest stays on its rank.

use mpi_derive_core::prelude::*;

#[derive(Equivalence, Reduce)]
#[reduce(sum)]
struct Atom {
    nb: i32,
    #[mpi(skip)]
    nb2: [i32; 100],
    #[mpi(skip)]
    nb3: [f32; 340],
    fnb: [[f32; 2]; 2],
}

fn main() -> std::process::ExitCode {
    mpi_derive_core::run(|world| {
        let (rank, ranks) = (world.rank(), world.size());

        let atom = |nb: i32| Atom {
            nb,
            nb2: [rank; 100],
            nb3: [rank as f32; 340],
            fnb: [[0.5, 1.0], [1.5, 2.0]],
        };
        let mut atoms: Vec<Atom> = (0..1000).map(atom).collect();
        world.all_reduce_in_place(&mut atoms)?;

        let n = ranks as f32;
        for (nb, atom) in (0..).zip(&atoms) {
            assert_eq!(
                (atom.nb, atom.fnb),
                (nb * ranks, [[0.5 * n, n], [1.5 * n, 2.0 * n]])
            );
            assert_eq!((atom.nb2, atom.nb3), ([rank; 100], [rank as f32; 340]));
        }
        let layout = layout::<Atom>();
        assert_eq!((layout.extent(), layout.payload()), (1780, 20));
        if rank == 0 {
            println!("{layout}");
        }
        Ok(())
    })
}
