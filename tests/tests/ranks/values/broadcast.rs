//! `broadcast_from`.

use crate::common::*;
use mpi_derive_core::ErrorKind::*;
use mpi_derive_core::prelude::*;
use mpi_derive_tests::{RANK_COUNTS, on_ranks};
use serde::{Deserialize, Serialize};

#[test]
fn a_config_from_one_rank() {
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Config {
        species: Vec<String>,
        thermostat: Thermostat,
    }

    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    #[serde(tag = "kind", rename_all = "lowercase")]
    enum Thermostat {
        Langevin { friction: f64 },
    }

    on_ranks(&RANK_COUNTS, |world| {
        let text = "species = ['Ar', 'Kr']\nthermostat = { kind = 'langevin', friction = 0.5 }";
        let (read, root) = (|| toml::from_str::<Config>(text).unwrap(), world.size() / 2);
        assert_eq!(
            world.broadcast_from(root, (world.rank() == root).then(read)),
            Ok(read())
        );
        let long = |rank: i32| vec![format!("{rank}é").repeat(40_000); 3];
        assert!(world.broadcast_from(root, Some(long(world.rank()))) == Ok(long(root)));
        let missing = world.broadcast_from(root, (world.rank() != root).then_some(1));
        same_error(
            world,
            missing,
            MissingValue,
            &[&format!("rank {root} is the root")],
        );
    });
}
