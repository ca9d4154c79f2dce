//! The watch for deadlocks under `run`. Its steps are taken by waits that have lasted a second.
//!
//! 1. Rank 0 starts a *round*, by a question that goes down a tree of the world's ranks ([`mail`]).
//! 2. A rank answers once its children have. If it has been in one wait since its last answer, and that
//!    lacks a rank which has not come, it adds a [`Waiter`] to theirs. Otherwise its answer is [`GOING`].
//!    So a round stays open for as long as any rank computes, or is in a call of rsmpi's.
//! 3. If all are waiters, they were all in those waits when the last round ended, and none can send
//!    anything new. The round is *quiet*, unless the [`table`] shows a message under way.
//! 4. After a few quiet rounds in a row, what was sent before has been read. Rank 0 prints the table,
//!    and later ends the job.
//!
//! Rounds are counted, and not seconds, as a suspended job wakes with much time gone. No step blocks, so
//! a wait that ends leaves its round open for a later one.

#![forbid(unsafe_code)]

mod mail;
mod ranks;
mod table;
mod waiter;

use crate::sys::abort::abort;
use crate::sys::active::Active;
use crate::sys::comm::Comm;
use crate::sys::held::lack_of_all;
use crate::sys::lineage;
use crate::sys::private::Private;
use crate::sys::settings::say;
use crate::sys::state::{IS_TEST, lock, take_movement};
use crate::sys::wait::{Ask, WATCH};
use mail::Mail;
use mpi::{Rank, Threading};
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use waiter::Waiter;

/// The least time from the start of one round to that of the next.
const PERIOD: Duration = Duration::from_secs(1);
/// The quiet rounds after which the table is printed. They take longer than any wait that gives up by itself.
const ROUNDS_TO_REPORT: u32 = 4;
/// Those after which the job ends. With the second before the first, that is 30 seconds.
const ROUNDS_TO_END: u32 = 29;

/// What goes down the tree.
const QUESTION: &str = "?";
const STOP: &str = "stop";
/// The answer of a branch in which some rank may get further.
const GOING: &str = "going";

struct Watch {
    /// A duplicate of the world, with no other messages between two ranks.
    private: Arc<Private>,
    mail: Mail,
    /// The one that this rank has not answered yet.
    round: Option<Round>,
    is_stopping: bool,
    has_stopped: bool,
    /// The rest is only for rank 0.
    next_round: Instant,
    quiet_rounds: u32,
    last_table: String,
}

struct Round {
    unheard: Range<Rank>,
    /// The waiters so far, as text. `None` once a rank is going.
    waiters: Option<String>,
}

static STATE: Mutex<Option<Watch>> = Mutex::new(None);

/// Every rank of the world must do this, and later [`stop`].
pub(crate) fn start(active: &Active, private: Arc<Private>) {
    lineage::start(active);
    *lock(&STATE) = Some(Watch {
        private,
        mail: Mail::default(),
        round: None,
        is_stopping: false,
        has_stopped: false,
        next_round: Instant::now(),
        quiet_rounds: 0,
        last_table: String::new(),
    });
    WATCH.get_or_init(|| {
        |active, ask| {
            // Another thread may be taking the step, or a wait around this one.
            if let Ok(Some(watch)) = STATE.try_lock().as_deref_mut() {
                watch.step(active, ask);
            }
        }
    });
}

/// Collective, and all ranks must be known to be here. It completes an open round, so that no message is
/// left at finalization.
pub(crate) fn stop(active: &Active) {
    let Some(mut watch) = lock(&STATE).take() else {
        return;
    };
    watch.is_stopping = true;
    active.wait(|| {
        watch.step(active, &mut || None);
        watch.has_stopped && watch.mail.is_sent(active)
    });
}

impl Watch {
    /// Takes the round as far as it goes without waiting. `None` if that is not to this rank's answer.
    fn step(&mut self, active: &Active, ask: Ask) -> Option<()> {
        let private = self.private.clone();
        let comm = private.comm(active);
        if self.round.is_none() && !self.has_stopped {
            self.pass_on_question(&comm)?;
        }
        let round = self.round.as_mut()?;
        while !round.unheard.is_empty() {
            let answer = self.mail.receive(&comm, round.unheard.start)?;
            round.unheard.start += 1;
            let so_far = round.waiters.take().filter(|_| answer != GOING);
            round.waiters = so_far.map(|waiters| waiters + &answer);
        }
        let has_moved = take_movement();
        let waiters = self.round.take()?.waiters.filter(|_| !has_moved);
        let waiters = waiters.and_then(|others| Some(others + &own_waiter(active, ask)?.to_text()));
        match mail::parent(&comm) {
            Some(parent) => (self.mail).send(&comm, parent, waiters.as_deref().unwrap_or(GOING)),
            None => self.judge(active, waiters.as_deref()),
        }
        Some(())
    }

    /// Opens a round, or stops the watch, once the parent has. Rank 0 decides that.
    fn pass_on_question(&mut self, comm: &Comm) -> Option<()> {
        self.has_stopped = match mail::parent(comm) {
            Some(parent) => self.mail.receive(comm, parent)? == STOP,
            None if self.is_stopping => true,
            None if Instant::now() < self.next_round => return None,
            None => false,
        };
        self.next_round = Instant::now() + PERIOD;
        for child in mail::children(comm) {
            let word = if self.has_stopped { STOP } else { QUESTION };
            self.mail.send(comm, child, word);
        }
        self.round = (!self.has_stopped).then(|| Round {
            unheard: mail::children(comm),
            waiters: Some(String::new()),
        });
        Some(())
    }

    /// Ends a round on rank 0.
    fn judge(&mut self, active: &Active, waiters: Option<&str>) {
        let Some(table) = waiters.and_then(|text| table::of(&Waiter::all_in(text))) else {
            self.quiet_rounds = 0;
            return;
        };
        self.quiet_rounds += 1;
        if self.quiet_rounds != ROUNDS_TO_REPORT && self.quiet_rounds != ROUNDS_TO_END {
            return;
        }
        if active.library.threading == Threading::Multiple {
            if table != self.last_table {
                say(format_args!(
                    "every rank waits for another, which is a deadlock unless another thread ends it\n{table}"
                ));
            }
            self.last_table = table;
            return;
        }
        if self.quiet_rounds == ROUNDS_TO_REPORT {
            say(format_args!(
                "deadlock: every rank waits for another\n{table}"
            ));
        }
        if self.quiet_rounds == ROUNDS_TO_END || IS_TEST.load(Relaxed) {
            abort("finds that no rank can go on");
        }
    }
}

/// `None` if this rank's wait may end though all the others wait too.
fn own_waiter(active: &Active, ask: Ask) -> Option<Waiter> {
    let mut lack = ask().filter(|lack| !lack.may_end)?;
    let of_all = lack_of_all(active).filter(|lack| !lack.may_end)?;
    lack.links.extend(of_all.links);
    Waiter::new(active.library.world_rank, &active.place(), lack)
}
