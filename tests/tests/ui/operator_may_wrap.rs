use mpi_derive_core::prelude::*;
use std::ops::AddAssign;

#[derive(Clone, Copy, Equivalence)]
struct Count(u32);

#[derive(Clone, Copy, Equivalence)]
struct Cell(f64, #[mpi(pod)] glam::IVec3);

impl AddAssign for Count {
    fn add_assign(&mut self, later: Self) {
        self.0 += later.0;
    }
}

impl AddAssign<&Self> for Cell {
    fn add_assign(&mut self, later: &Self) {
        self.1 += later.1;
    }
}

#[derive(Reduce)]
#[reduce(sum)]
struct Totals {
    count: Count,
    cells: Vec<[Cell; 2]>,
    shift: glam::IVec3,
    #[reduce(prod)]
    scale: Option<glam::UVec2>,
    fine: glam::DVec3,
}

fn main() {}
