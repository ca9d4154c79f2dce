//! Sends the position and velocity of boundary particles to the next rank, through a named view.

use mpi::point_to_point::send_receive_into;
use mpi_derive_core::prelude::*;

#[derive(Clone, Debug, Default, PartialEq, Equivalence)]
#[mpi(view(Ghost(pos, vel)))]
struct Particle {
    pos: [f64; 3],
    vel: [f64; 3],
    force: [f64; 3],
    #[mpi(skip)]
    neighbours: Vec<usize>,
}

const HALO: usize = 4;

fn particles_of(rank: i32) -> Vec<Particle> {
    let particle = |index: u8| Particle {
        pos: [f64::from(rank) + f64::from(index) / 16.0, 0.0, 0.0],
        vel: [0.0, f64::from(rank), 0.0],
        force: [9.0; 3],
        neighbours: vec![index.into()],
    };
    (0..16).map(particle).collect()
}

fn main() {
    let universe = mpi::initialize().unwrap();
    let world = universe.world();
    let neighbour =
        |step: i32| world.process_at_rank((world.rank() + step).rem_euclid(world.size()));
    let (left, right) = (neighbour(-1), neighbour(1));

    let own = particles_of(world.rank());
    let mut ghosts = vec![Particle::default(); HALO];
    send_receive_into(
        &Ghost::of(&own[own.len() - HALO..]),
        &right,
        &mut Ghost::of_mut(&mut ghosts),
        &left,
    );

    for (ghost, sent) in ghosts
        .iter()
        .zip(&particles_of(left.rank())[own.len() - HALO..])
    {
        assert_eq!(
            *ghost,
            Particle {
                pos: sent.pos,
                vel: sent.vel,
                ..Particle::default()
            }
        );
    }
    if world.rank() == 0 {
        println!(
            "{HALO} ghosts from rank {}, the first at {:?}",
            left.rank(),
            ghosts[0].pos
        );
    }
}
