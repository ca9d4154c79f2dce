//! Lennard-Jones atoms in a periodic box, which is cut into one slab per rank.
//!
//! Usage: `molecular_dynamics [CONFIG [FOLDER]]`, where the default is `examples/argon.toml`. With a folder, it saves a
//! checkpoint there after each tenth of the steps, and continues from the latest one.

use mpi::topology::SimpleCommunicator;
use mpi_derive_core::prelude::*;
use mpi_derive_examples::Checkpoints;
use serde::{Deserialize, Serialize};
use std::error::Error;
use std::path::PathBuf;
use std::process::ExitCode;

/// The atoms' file in a checkpoint.
const ATOMS: &str = "atoms.npy";

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Config {
    atoms_per_side: u16,
    spacing: f64,
    cutoff: f64,
    top_speed: f64,
    dt: f64,
    steps: usize,
}

#[derive(Clone, Equivalence, Reduce)]
#[mpi(view(Position(id, pos)))]
#[reduce(skip)]
struct Atom {
    id: usize,
    pos: [f64; 3],
    vel: [f64; 3],
    #[reduce(sum)]
    force: [f64; 3],
}

#[derive(Clone, Equivalence, Reduce)]
struct Step {
    energy: ExactSum,
    speed: Moments,
    fastest: Option<ArgMax<f64, usize>>,
}

/// What a restart needs besides the atoms.
#[derive(Clone, Copy, Equivalence)]
struct Progress {
    steps: usize,
    first_energy: f64,
    /// The length of the box, which a restart must not change.
    side: f64,
}

fn read_config() -> Result<Config, Box<dyn Error>> {
    let text = match std::env::args_os().nth(1) {
        Some(path) => std::fs::read_to_string(&path)
            .map_err(|error| format!("{}: {error}", path.display()))?,
        None => include_str!("../../argon.toml").to_owned(),
    };
    let config: Config = toml::from_str(&text)?;
    // Past half the box, an atom would meet two images of another.
    match config.cutoff > 0.0 && config.cutoff <= config.side() / 2.0 && config.steps > 0 {
        true => Ok(config),
        false => {
            Err("`steps` and `cutoff` must be positive, and `cutoff` at most half the box".into())
        }
    }
}

impl Config {
    fn side(&self) -> f64 {
        f64::from(self.atoms_per_side) * self.spacing
    }

    /// The shortest way to go `distance` along the second or the third axis of the periodic box.
    fn shortest(&self, distance: f64) -> f64 {
        distance - self.side() * (distance / self.side()).round()
    }

    /// For an atom outside the box, as when a run has blown up, it gives -1, which makes moving the atom an error.
    fn owner(&self, atom: &Atom, ranks: i32) -> i32 {
        let share = atom.pos[0] / self.side();
        if (0.0..=1.0).contains(&share) {
            ((share * f64::from(ranks)) as i32).min(ranks - 1)
        } else {
            -1
        }
    }

    /// Each rank whose slab is within the cutoff of an image of `atom`, and how far that image is shifted.
    fn images(&self, atom: &Atom, ranks: i32) -> impl Iterator<Item = (i32, f64)> {
        let (width, own) = (
            self.side() / f64::from(ranks),
            (self.owner(atom, ranks), 0.0),
        );
        let all =
            (0..ranks).flat_map(|rank| [-self.side(), 0.0, self.side()].map(|shift| (rank, shift)));
        all.filter(move |image @ (rank, shift)| {
            let middle = (f64::from(*rank) + 0.5) * width;
            *image != own && (atom.pos[0] + shift - middle).abs() <= width / 2.0 + self.cutoff
        })
    }
}

/// A share of a cubic lattice. The first step takes the atoms to their slabs.
fn place(config: &Config, rank: i32, ranks: i32) -> Vec<Atom> {
    let side = usize::from(config.atoms_per_side);
    let atom = |id: usize| Atom {
        id,
        pos: [id % side, id / side % side, id / side / side]
            .map(|cell| cell as f64 * config.spacing),
        vel: [1, 2, 3]
            .map(|axis| config.top_speed / 3_f64.sqrt() * ((id * id + axis) as f64).sin()),
        force: [0.0; 3],
    };
    (rank as usize..side.pow(3))
        .step_by(ranks as usize)
        .map(atom)
        .collect()
}

/// Adds the forces between two atoms, and gives their energy, which is shifted to 0 at the cutoff.
fn interact(config: &Config, a: &mut Atom, b: &mut Atom) -> Option<f64> {
    let [x, y, z] = [0, 1, 2].map(|axis| b.pos[axis] - a.pos[axis]);
    let apart = [x, config.shortest(y), config.shortest(z)];
    let squared = Some(apart.iter().map(|x| x * x).sum::<f64>())
        .filter(|squared| *squared < config.cutoff.powi(2))?;
    let push = 24.0 * (2.0 * squared.powi(-7) - squared.powi(-4));
    for (axis, component) in apart.iter().enumerate() {
        a.force[axis] -= push * component;
        b.force[axis] += push * component;
    }
    let potential = |squared: f64| 4.0 * (squared.powi(-6) - squared.powi(-3));
    Some(potential(squared) - potential(config.cutoff.powi(2)))
}

/// Gives the potential energy of the pairs that this rank computes.
fn compute_forces(config: &Config, mut atoms: &mut [Atom], ghosts: &mut [Atom]) -> ExactSum {
    let mut energy = ExactSum::identity();
    atoms.iter_mut().for_each(|atom| atom.force = [0.0; 3]);
    while let Some(atom) = atoms.split_off_first_mut() {
        // Both owners of a pair across a border see it, and the one with the lower id computes it.
        let id = atom.id;
        let others = atoms
            .iter_mut()
            .chain(ghosts.iter_mut().filter(|ghost| ghost.id > id));
        energy.extend(others.filter_map(|other| interact(config, atom, other)));
    }
    energy
}

/// One leapfrog step. It adds the speeds, which it takes halfway through the kick, to `step`.
fn advance(config: &Config, atoms: &mut [Atom], step: &mut Step) {
    for atom in atoms {
        let kicked = |share: f64| {
            [0, 1, 2].map(|axis| atom.vel[axis] + share * config.dt * atom.force[axis])
        };
        let speed = kicked(0.5).iter().map(|x| x * x).sum::<f64>().sqrt();
        step.energy += 0.5 * speed * speed;
        step.speed.push(speed);
        step.fastest.combine(&Some(ArgMax {
            value: speed,
            index: atom.id,
        }));
        atom.vel = kicked(1.0);
        atom.pos = [0, 1, 2]
            .map(|axis| (atom.pos[axis] + config.dt * atom.vel[axis]).rem_euclid(config.side()));
    }
}

/// Takes the atoms to their slabs and moves them one step on. Gives that step's figures for all ranks.
fn take_step(
    world: &SimpleCommunicator,
    config: &Config,
    atoms: &mut Vec<Atom>,
) -> Result<Step, Box<dyn Error>> {
    let ranks = world.size();
    (*atoms, _) = world.all_to_all_by(atoms, |atom| config.owner(atom, ranks))?;
    let near_borders = atoms.iter().enumerate().flat_map(|(index, atom)| {
        config
            .images(atom, ranks)
            .map(move |(to, shift)| (to, index, shift))
    });
    let (mut halo, shifts) = Halo::offering_with(world, atoms.len(), near_borders)?;
    let mut ghosts = vec![Atom::identity(); halo.ghost_count()];
    halo.update_view(Position, atoms, &mut ghosts)?;
    ghosts
        .iter_mut()
        .zip(shifts)
        .for_each(|(ghost, shift)| ghost.pos[0] += shift);

    let energy = compute_forces(config, atoms, &mut ghosts);
    halo.reduce(atoms, &ghosts)?;
    let mut step = Step {
        energy,
        ..Step::identity()
    };
    advance(config, atoms, &mut step);
    Ok(world.all_reduce(&step)?)
}

fn main() -> ExitCode {
    mpi_derive_core::run(|world| {
        let on_root = world.all_ok((world.rank() == 0).then(read_config).transpose())?;
        let config: Config = world.broadcast_from(0, on_root)?;

        let folder = std::env::args_os().nth(2).map(PathBuf::from);
        let opened = folder.map(|folder| Checkpoints::open::<Progress>(world, &folder));
        let (mut checkpoints, saved) = opened.transpose()?.unzip();
        let saved = saved.flatten();
        let mut atoms = match checkpoints.as_ref().zip(saved) {
            None => place(&config, world.rank(), world.size()),
            Some((_, saved)) if saved.side != config.side() => {
                return Err(format!(
                    "the checkpoint's box has the side {}, and not {}",
                    saved.side,
                    config.side()
                )
                .into());
            }
            // Any share will do, as the first step takes the atoms to their slabs.
            Some((checkpoints, _)) => world.read_npy(checkpoints.latest().join(ATOMS))?,
        };

        let done = saved.map_or(0, |saved| saved.steps);
        let (mut first_energy, mut last) = (saved.map(|saved| saved.first_energy), None);
        for steps in done + 1..=config.steps {
            let step = last.insert(take_step(world, &config, &mut atoms)?);
            let progress = Progress {
                steps,
                first_energy: *first_energy.get_or_insert(step.energy.value()),
                side: config.side(),
            };
            if let Some(checkpoints) = &mut checkpoints
                && steps * 10 / config.steps > (steps - 1) * 10 / config.steps
            {
                checkpoints.save(progress, |set| world.write_npy(set.join(ATOMS), &atoms))?;
            }
        }

        match first_energy.zip(last) {
            _ if world.rank() != 0 => {}
            Some((first_energy, last)) => report(first_energy, &last),
            None => println!("the checkpoint has {done} steps already"),
        }
        Ok(())
    })
}

fn report(first_energy: f64, last: &Step) {
    let (count, mean) = (last.speed.count(), last.speed.mean());
    println!("{count} atoms, with a mean speed of {mean:.6}");
    println!(
        "energy {first_energy:.6} at the start and {:.6} at the end",
        last.energy.value()
    );
    last.fastest
        .inspect(|atom| println!("fastest atom {} at speed {:.6}", atom.index, atom.value));
}
