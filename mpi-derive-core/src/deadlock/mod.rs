//! The watch for deadlocks under `run`. Its steps are taken by waits that have lasted a second.
//!
//! 1. Rank 0 starts a *round*, by a question that goes down a tree of the world's ranks ([`mail`]).
//! 2. A rank answers once its children have. If it has been in one wait since its last answer, and that
//!    wait needs a step of another rank's, it adds a [`Waiter`] to theirs. Otherwise its answer is [`NOT_WAITING`].
//!    So a round stays open for as long as any rank computes, or is in a call of rsmpi's.
//! 3. If all are waiters, they were all in those waits when the last round ended, and none can start
//!    anything new. Rank 0 adds the queries of their needs to its next question, and each rank answers those
//!    from its [`ledger`].
//! 4. If all are still waiters, with the same needs, the counts give the [`verdict`]. It does not depend on
//!    time: a message may be under way for hours.
//! 5. While the verdict stays, rank 0 prints the [`table`], and later ends the job. It counts rounds for
//!    that, and not seconds, as a suspended job wakes with much time gone.
//! 6. A rank that waits in a communicator's destructor may have an error on its way to `run`. So before the
//!    end, rank 0 sends [`GIVE_UP`], and leaves such ranks a moment to print their errors.
//!
//! No step blocks, so a wait that ends leaves its round open for a later one.

#![forbid(unsafe_code)]

mod mail;
mod ranks;
mod table;
mod verdict;
mod waiter;
mod words;

use crate::runtime::active::Active;
use crate::runtime::background::watch::complete_what_is_ready;
use crate::runtime::comm::Comm;
use crate::runtime::ledger::{self, Asked, Need, Query};
use crate::runtime::lineage;
use crate::runtime::private::Private;
use crate::runtime::state::{IS_TEST, take_movement};
use crate::runtime::wait::{DescribeWait, WATCH};
use crate::sys::abort::{abort, say};
use crate::sys::state::lock;
use mail::Mail;
use mpi::{Rank, Threading};
use std::collections::BTreeSet;
use std::mem;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};
use verdict::Verdict;
use waiter::Waiter;

/// The least time from the start of one round to that of the next.
const PERIOD: Duration = Duration::from_secs(1);
/// After this many rounds in which nothing can move, the table is printed.
const ROUNDS_TO_REPORT: u32 = 4;
/// After this many such rounds, the job ends. With the second that a wait lasts before its first round, that is 30
/// seconds.
const ROUNDS_TO_END: u32 = 29;
/// How long the ranks get to print their errors, once they have been told to give up.
const TIME_TO_PRINT_ERRORS: Duration = Duration::from_secs(3);

/// The three messages that go down the tree. A question is followed by its queries.
const QUESTION: &str = "?";
const STOP: &str = "stop";
const GIVE_UP: &str = "give-up";
/// The answer of a branch of the tree in which some rank may get further.
const NOT_WAITING: &str = "going";

struct Watch {
    /// A duplicate of the world, with no other messages between two ranks.
    private: Arc<Private>,
    mail: Mail,
    /// The round that this rank has not answered yet.
    round: Option<Round>,
    is_stopping: bool,
    has_stopped: bool,
    /// When the next round may start. This field and those after it are only used on rank 0.
    next_round: Instant,
    is_giving_up: bool,
    /// The needs of all ranks in the last round, if all were waiters.
    last_needs: Vec<Need>,
    /// How many rounds in a row have had those needs, with no message under way.
    quiet_rounds: u32,
    last_table: String,
}

struct Round {
    queries: Vec<Query>,
    unheard: Range<Rank>,
    /// The waiters of the children heard so far, as text. `None` once a child has answered that a rank is not
    /// waiting.
    waiters: Option<String>,
}

static STATE: Mutex<Option<Watch>> = Mutex::new(None);

/// Starts the watch. Every rank of the world must do this, and must later [`stop`] it.
pub(crate) fn start(active: &Active, private: Arc<Private>) {
    lineage::start(active);
    *lock(&STATE) = Some(Watch {
        private,
        mail: Mail::default(),
        round: None,
        is_stopping: false,
        has_stopped: false,
        next_round: Instant::now(),
        is_giving_up: false,
        last_needs: Vec::new(),
        quiet_rounds: 0,
        last_table: String::new(),
    });
    WATCH.get_or_init(|| {
        |active, describe| {
            // The lock may be held by another thread, or by an outer wait of this thread.
            if let Ok(Some(watch)) = STATE.try_lock().as_deref_mut() {
                watch.step(active, describe);
            }
        }
    });
}

/// Collective: stops the watch. All ranks must be known to have come. It completes an open round, so that no
/// message is left at finalization.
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
    /// Takes the round as far as it goes without waiting. `None` if this rank can't answer yet.
    fn step(&mut self, active: &Active, describe: DescribeWait) -> Option<()> {
        let private = self.private.clone();
        let comm = private.comm(active);
        if self.round.is_none() && !self.has_stopped {
            self.pass_on_question(&comm)?;
        }
        let round = self.round.as_mut()?;
        while !round.unheard.is_empty() {
            let answer = self.mail.receive(&comm, round.unheard.start)?;
            round.unheard.start += 1;
            let so_far = round.waiters.take().filter(|_| answer != NOT_WAITING);
            round.waiters = so_far.map(|waiters| waiters + &answer);
        }
        let has_moved = take_movement();
        let Round {
            queries, waiters, ..
        } = self.round.take()?;
        let waiters = waiters.filter(|_| !has_moved).and_then(|others| {
            let own = own_waiter(active, describe, &queries)?;
            Some(others + &own.to_text())
        });
        match mail::parent(&comm) {
            Some(parent) => {
                (self.mail).send(&comm, parent, waiters.as_deref().unwrap_or(NOT_WAITING))
            }
            None => self.judge(active, waiters.as_deref()),
        }
        Some(())
    }

    /// Takes the parent's next message, passes it on to the children, and opens a round or stops the watch as it
    /// says. Rank 0 has no parent, and makes the message itself.
    fn pass_on_question(&mut self, comm: &Comm) -> Option<()> {
        let question = match mail::parent(comm) {
            Some(parent) => self.mail.receive(comm, parent)?,
            None if self.is_stopping => STOP.to_owned(),
            None if self.is_giving_up => GIVE_UP.to_owned(),
            None if Instant::now() < self.next_round => return None,
            None => {
                let queries = BTreeSet::from_iter(self.last_needs.iter().map(|need| need.query));
                format!("{QUESTION} {}", words::to_text(&queries))
            }
        };
        let (word, queries) = question.split_once(' ').unwrap_or((&question, ""));
        let queries: Vec<Query> = words::from_text(queries);
        self.has_stopped = word != QUESTION;
        if word == GIVE_UP {
            comm.active.note_deadlock();
        }
        self.next_round = Instant::now() + PERIOD;
        for child in mail::children(comm) {
            let theirs = queries.iter().filter(|query| match query.asked {
                Asked::One(rank) => mail::is_in_branch(child, rank),
                Asked::Any | Asked::Each(_) => true,
            });
            (self.mail).send(comm, child, &format!("{word} {}", words::to_text(theirs)));
        }
        self.round = (!self.has_stopped).then(|| Round {
            queries,
            unheard: mail::children(comm),
            waiters: Some(String::new()),
        });
        Some(())
    }

    /// Ends a round on rank 0.
    fn judge(&mut self, active: &Active, waiters: Option<&str>) {
        let waiters = Waiter::all_in(waiters.unwrap_or_default());
        let needs = waiters.iter().flat_map(|waiter| &waiter.needs);
        let asked_for = mem::replace(&mut self.last_needs, needs.copied().collect());
        let verdict = if !waiters.is_empty() && asked_for == self.last_needs {
            verdict::of(&waiters)
        } else {
            Verdict::UnderWay
        };
        if verdict == Verdict::UnderWay {
            // If the next round shows a deadlock, this round counts as the deadlock's first.
            self.quiet_rounds = 1;
            return;
        }
        self.quiet_rounds = self.quiet_rounds.saturating_add(1);
        if self.quiet_rounds != ROUNDS_TO_REPORT && self.quiet_rounds != ROUNDS_TO_END {
            return;
        }
        let (table, is_test) = (table::of(&waiters), IS_TEST.load(Relaxed));
        if active.settings.threading == Threading::Multiple {
            return self.warn("another thread ends it", table);
        }
        if verdict == Verdict::Likely && !is_test {
            return self.warn("the network is holding a message up", table);
        }
        if self.quiet_rounds == ROUNDS_TO_REPORT {
            say(format_args!(
                "deadlock: every rank waits for another\n{table}"
            ));
        }
        if self.quiet_rounds == ROUNDS_TO_END || is_test {
            self.end_the_job(waiters.iter().any(|waiter| waiter.is_in_destructor));
        }
    }

    fn end_the_job(&mut self, may_hide_an_error: bool) {
        let end = || abort("finds that no rank can go on");
        if !may_hide_an_error {
            end();
        }
        // This rank may itself go back to the user's code, so only another thread can keep the time.
        thread::spawn(move || {
            thread::sleep(TIME_TO_PRINT_ERRORS);
            end()
        });
        self.is_giving_up = true;
    }

    /// Prints the `table` as a warning, unless it was just printed. The job goes on, as it is not deadlocked if the
    /// `doubt` is true.
    fn warn(&mut self, doubt: &str, table: String) {
        if table != self.last_table {
            say(format_args!(
                "every rank waits for another, which is a deadlock unless {doubt}\n{table}"
            ));
        }
        self.last_table = table;
    }
}

/// This rank's answer to the round. `None` if its wait may end even though all the other ranks wait too.
fn own_waiter(active: &Active, describe: DescribeWait, queries: &[Query]) -> Option<Waiter> {
    if !ledger::is_counting() {
        return None;
    }
    complete_what_is_ready(active);
    let rank = active.library.world_rank;
    let mut waiter = Waiter::new(rank, &active.place(), describe()?)?;
    for query in queries {
        let is_for_another = matches!(query.asked, Asked::One(other) if other != rank);
        if !is_for_another && let count @ 1.. = ledger::answer(query) {
            waiter.answers.push((*query, count));
        }
    }
    Some(waiter)
}
