//! A small cluster of atoms with an embedded-atom potential, integrated by velocity Verlet.
//!
//! Every rank holds all the atoms and computes its share of the pairs. The potential is
//! `E = sum over pairs of exp(-6 (r - 1)) / 4 - sum over atoms of sqrt(rho)`, where an atom's density
//! `rho` is the sum of `exp(-3 (r - 1))` over the others.

use mpi::topology::SimpleCommunicator;
use mpi_derive_core::Error;
use mpi_derive_core::prelude::*;

const SIDE: usize = 4;
const STEPS: usize = 20;
const DT: f64 = 0.005;

#[derive(Clone, Copy, Default, Equivalence)]
struct Atom {
    id: usize,
    pos: [f64; 3],
    vel: [f64; 3],
    force: [f64; 3],
    rho: f64,
}

#[derive(Clone, Default, Equivalence, Reduce)]
struct Diagnostics {
    energy: ExactSum,
    speed: Moments,
    fastest: Option<ArgMax<f64, usize>>,
}

/// Two atoms, the unit vector from the first to the second, and their terms of the potential.
struct Pair {
    atoms: [usize; 2],
    direction: [f64; 3],
    density: f64,
    repulsion: f64,
}

fn share(world: &SimpleCommunicator) -> impl Iterator<Item = usize> + use<> {
    (world.rank() as usize..SIDE.pow(3)).step_by(world.size() as usize)
}

fn length(vector: [f64; 3]) -> f64 {
    vector.iter().map(|x| x * x).sum::<f64>().sqrt()
}

/// Each rank makes some of the atoms, and numbers them after those of the ranks before it.
fn create_atoms(world: &SimpleCommunicator) -> Result<Vec<Atom>, Error> {
    let count = share(world).count();
    let first_id = world.exclusive_scan(&Sum(count))?.map_or(0, |sum| sum.0);
    let atom = |id: usize| {
        let pos = [id % SIDE, id / SIDE % SIDE, id / SIDE / SIDE].map(|cell| cell as f64);
        Atom {
            id,
            pos: pos.map(|x| x + 0.05 * (id as f64 + x).sin()),
            ..Atom::default()
        }
    };
    world.all_concat(&Vec::from_iter((first_id..first_id + count).map(atom)))
}

fn pairs(world: &SimpleCommunicator, atoms: &[Atom]) -> Vec<Pair> {
    let pair = |i: usize, j: usize| {
        let apart = [0, 1, 2].map(|axis| atoms[j].pos[axis] - atoms[i].pos[axis]);
        let r = length(apart);
        let density = (-3.0 * (r - 1.0)).exp();
        Pair {
            atoms: [i, j],
            direction: apart.map(|x| x / r),
            density,
            repulsion: density * density / 4.0,
        }
    };
    share(world)
        .flat_map(|i| (0..i).map(move |j| pair(i, j)))
        .collect()
}

/// The forces need every atom's whole density, so this takes two reductions.
fn compute_forces(world: &SimpleCommunicator, atoms: &mut [Atom]) -> Result<Vec<Pair>, Error> {
    let pairs = pairs(world, atoms);
    atoms
        .iter_mut()
        .for_each(|atom| (atom.rho, atom.force) = (0.0, [0.0; 3]));
    for pair in &pairs {
        pair.atoms
            .iter()
            .for_each(|index| atoms[*index].rho += pair.density);
    }
    world.all_reduce_field(atoms, |atom| Sum::from_mut(&mut atom.rho))?;

    for pair in &pairs {
        let [i, j] = pair.atoms;
        let embedding = 0.5 / atoms[i].rho.sqrt() + 0.5 / atoms[j].rho.sqrt();
        let pull = 3.0 * pair.density * embedding - 6.0 * pair.repulsion;
        for (axis, component) in pair.direction.iter().enumerate() {
            atoms[i].force[axis] += pull * component;
            atoms[j].force[axis] -= pull * component;
        }
    }
    world.all_reduce_field(atoms, |atom| Sum::from_mut(&mut atom.force))?;
    Ok(pairs)
}

fn diagnose(world: &SimpleCommunicator, atoms: &[Atom], pairs: &[Pair]) -> Diagnostics {
    let mut own = Diagnostics::default();
    own.energy.extend(pairs.iter().map(|pair| pair.repulsion));
    for atom in share(world).map(|index| &atoms[index]) {
        let speed = length(atom.vel);
        own.energy.push(0.5 * speed * speed - atom.rho.sqrt());
        own.speed.push(speed);
        own.fastest.combine(&Some(ArgMax {
            value: speed,
            index: atom.id,
        }));
    }
    own
}

/// Half a step of the velocities, and then `drift` of a step of the positions.
fn advance(atoms: &mut [Atom], drift: f64) {
    for atom in atoms {
        atom.vel = [0, 1, 2].map(|axis| atom.vel[axis] + 0.5 * DT * atom.force[axis]);
        atom.pos = [0, 1, 2].map(|axis| atom.pos[axis] + drift * DT * atom.vel[axis]);
    }
}

fn main() -> Result<(), Error> {
    let universe = mpi::initialize().unwrap();
    let world = universe.world();

    let mut atoms = create_atoms(&world)?;
    assert!(atoms.iter().map(|atom| atom.id).eq(0..SIDE.pow(3)));
    let mut pairs = compute_forces(&world, &mut atoms)?;

    // These terms don't depend on the number of ranks, so neither does any bit of their sum.
    let repulsion: ExactSum =
        world.all_reduce(&pairs.iter().map(|pair| pair.repulsion).collect())?;

    let mut history = Vec::new();
    for _ in 0..STEPS {
        // This step's diagnostics travel while the next step is computed.
        let pending = world.immediate_all_reduce(&diagnose(&world, &atoms, &pairs))?;
        advance(&mut atoms, 1.0);
        pairs = compute_forces(&world, &mut atoms)?;
        advance(&mut atoms, 0.0);
        history.push(pending.wait()?);
    }

    let (first, last) = (&history[0], &history[STEPS - 1]);
    let kinetic = 0.5 * atoms.len() as f64 * (last.speed.variance() + last.speed.mean().powi(2));
    let drift = (last.energy.value() - first.energy.value()).abs();
    assert!(
        drift < 1e-3 * kinetic,
        "energy is not conserved: {drift} against {kinetic}"
    );
    if world.rank() == 0 {
        println!(
            "initial repulsion {} = {:#018x}",
            repulsion.value(),
            repulsion.value().to_bits()
        );
        println!(
            "energy {:.6}, of which kinetic {kinetic:.6}",
            last.energy.value()
        );
        last.fastest
            .inspect(|atom| println!("fastest atom {} at speed {:.6}", atom.index, atom.value));
    }
    Ok(())
}
