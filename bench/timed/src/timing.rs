//! Runs contenders in turn within one launch, so that they all see the same machine.

use libloading::Library;
use mpi::topology::SimpleCommunicator;
use mpi_derive_core::prelude::*;
use std::path::Path;

/// A sample repeats a short call for about this long.
const SAMPLE_SECONDS: f64 = 0.002;
/// A case takes about this long, within the limits on rounds.
const CASE_SECONDS: f64 = 1.5;
const WARM_UP_BELOW: f64 = 0.02;
const ROUNDS: (f64, f64) = (3.0, 41.0);

pub struct Bench<'a> {
    pub world: &'a SimpleCommunicator,
    pub peers: &'static Library,
}

/// A name, and a function that makes that many calls and returns the seconds they took.
pub type Contender<'a> = (&'a str, Box<dyn FnMut(usize) -> f64 + 'a>);

impl<'a> Bench<'a> {
    pub fn new(world: &'a SimpleCommunicator, peers: &Path) -> Result<Self, libloading::Error> {
        // SAFETY: the library is our own peers. It is never unloaded, as MPI keeps its callbacks.
        let peers = Box::leak(Box::new(unsafe { Library::new(peers)? }));
        Ok(Self { world, peers })
    }

    /// The peers' function `name`, if this build of them has it.
    ///
    /// # Safety
    ///
    /// `F` must be its type.
    pub unsafe fn peer<F: Copy>(&self, name: &str) -> Option<F> {
        // SAFETY: the caller's promise, and the library is never unloaded.
        unsafe {
            self.peers
                .get::<F>(name.as_bytes())
                .ok()
                .map(|symbol| *symbol)
        }
    }

    /// The seconds that `work` takes, from when all ranks are ready.
    pub fn time(&self, work: impl FnOnce()) -> f64 {
        self.world.barrier();
        let start = mpi::time();
        work();
        mpi::time() - start
    }

    /// A contender whose calls run back to back.
    pub fn repeating(&'a self, name: &'a str, mut call: impl FnMut() + 'a) -> Contender<'a> {
        (
            name,
            Box::new(move |calls| self.time(|| (0..calls).for_each(|_| call()))),
        )
    }

    /// A contender that times each call itself, to leave out what it does around it.
    pub fn each<'b>(name: &'b str, mut call: impl FnMut() -> f64 + 'b) -> Contender<'b> {
        (
            name,
            Box::new(move |calls| (0..calls).map(|_| call()).sum()),
        )
    }

    /// Prints `group;case;len;contender;seconds` for each sample. The first contender is ours.
    pub fn compare(&self, group: &str, case: &str, len: usize, mut contenders: Vec<Contender>) {
        let sample = |contender: &mut Contender, calls: usize| {
            let Max(seconds) = self
                .world
                .all_reduce(&Max(contender.1(calls)))
                .expect("the ranks agree");
            seconds / calls as f64
        };
        let calibrate = |contender: &mut Contender| {
            let calls_for = |seconds: f64| (SAMPLE_SECONDS / seconds).ceil() as usize;
            let cold = sample(contender, 1);
            let warm = if cold > 0.1 {
                cold
            } else {
                sample(contender, calls_for(cold).max(3))
            };
            (calls_for(warm), warm.max(SAMPLE_SECONDS))
        };
        let (calls, seconds): (Vec<usize>, Vec<f64>) = contenders.iter_mut().map(calibrate).unzip();
        let rounds =
            (CASE_SECONDS / seconds.iter().sum::<f64>()).clamp(ROUNDS.0, ROUNDS.1) as usize;

        let mut lines = String::new();
        for _ in 0..rounds {
            for ((contender, calls), seconds) in contenders.iter_mut().zip(&calls).zip(&seconds) {
                // The contender before this one may have used other memory.
                if *seconds < WARM_UP_BELOW {
                    contender.1(1);
                }
                let seconds = sample(contender, *calls);
                lines += &format!("{group};{case};{len};{};{seconds}\n", contender.0);
            }
        }
        if self.world.rank() == 0 {
            print!("{lines}");
        }
    }
}
