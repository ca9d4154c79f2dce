//! One rank's vertices, as an array for each field.

use mpi_derive_core::Error;
use mpi_derive_core::prelude::*;
use std::collections::HashMap;

pub struct Vertices {
    pub ids: Vec<u64>,
    pub out_degrees: Vec<u64>,
    pub in_degrees: Vec<usize>,
    /// Of each vertex in turn, the ids of as many sources as its in-degree.
    pub sources: Vec<u64>,
}

impl Vertices {
    /// Takes the id at each end of some edges, and for a target its source. Also gives the first of
    /// those ends that names each vertex.
    pub fn of(ends: &[u64], sources: &[Option<u64>]) -> (Self, Vec<usize>) {
        let mut indices = HashMap::new();
        let mut first_ends = Vec::new();
        let mut out_degrees = Vec::new();
        let mut rows: Vec<Vec<u64>> = Vec::new();
        for (end, (id, source)) in ends.iter().zip(sources).enumerate() {
            let vertex = *indices.entry(id).or_insert_with(|| {
                first_ends.push(end);
                out_degrees.push(0);
                rows.push(Vec::new());
                rows.len() - 1
            });
            match source {
                Some(source) => rows[vertex].push(*source),
                None => out_degrees[vertex] += 1,
            }
        }
        let vertices = Self {
            ids: first_ends.iter().map(|end| ends[*end]).collect(),
            out_degrees,
            in_degrees: rows.iter().map(Vec::len).collect(),
            sources: rows.concat(),
        };
        (vertices, first_ends)
    }

    /// Gives the vertices that arrive.
    pub fn send(&self, route: &mut Route) -> Result<Self, Error> {
        let (sources, in_degrees) = route.send_ragged(&self.sources, &self.in_degrees)?;
        Ok(Self {
            ids: route.send(&self.ids)?,
            out_degrees: route.send(&self.out_degrees)?,
            in_degrees,
            sources,
        })
    }
}
