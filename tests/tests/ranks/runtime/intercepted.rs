//! What only shows in the calls that we make. This program defines some of MPI's functions itself, as a
//! profiler does, and so can watch them or change their answers.

use crate::common::*;
use mpi::ffi::{self, MPI_Comm, MPI_Datatype, MPI_Message, MPI_Op, MPI_Request, MPI_Status};
use mpi_derive_core::prelude::*;
use mpi_derive_tests::Job;
use std::cell::{Cell, RefCell};
use std::ffi::{c_char, c_int, c_void};
use std::time::{Duration, Instant};
use std::{mem, ptr};

thread_local! {
    pub static LONGEST_SENT: Cell<c_int> = const { Cell::new(0) };
    static LAST_SENT_ON: Cell<Option<MPI_Comm>> = const { Cell::new(None) };
    /// The room of the receives that have been posted.
    static POSTED_BYTES: Cell<usize> = const { Cell::new(0) };
    static TESTS: Cell<usize> = const { Cell::new(0) };
    /// The receives that are pending, if they are being watched.
    static RECEIVES: RefCell<Option<Vec<MPI_Request>>> = const { RefCell::new(None) };
    /// The takers of long messages, each with how many were pending by then, if they are being watched.
    static TAKERS: RefCell<Option<Vec<(c_int, usize)>>> = const { RefCell::new(None) };
    static PENDING_SENDS: RefCell<Vec<MPI_Request>> = const { RefCell::new(Vec::new()) };
    static HAS_FEW_TAGS: Cell<bool> = const { Cell::new(false) };
    static IS_NAMELESS: Cell<bool> = const { Cell::new(false) };
    /// Long messages that seem to be under way, each until this time, if they are being slowed.
    static SLOWED: RefCell<Option<Vec<(MPI_Request, Instant)>>> = const { RefCell::new(None) };
    static SLOW_TIME: Cell<Duration> = const { Cell::new(Duration::ZERO) };
    static SLOW_FROM_BYTES: Cell<c_int> = const { Cell::new(0) };
    /// Until then, no probe finds a message.
    static HIDDEN_UNTIL: Cell<Option<Instant>> = const { Cell::new(None) };
    static INTERRUPTIONS: Cell<usize> = const { Cell::new(0) };
}

/// Defines each function. Its body may call MPI's own as `real()`, with the same arguments.
macro_rules! intercept {
    ($($name:ident = $real:ident($($argument:ident: $type:ty),*) |$call:ident| $body:block)+) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($argument: $type),*) -> c_int {
            unsafe extern "C" {
                fn $real($($argument: $type),*) -> c_int;
            }

            // SAFETY: the arguments are the caller's, and the bodies use them as MPI's own function does.
            unsafe {
                let $call = || $real($($argument),*);
                $body
            }
        }
    )+};
}

intercept! {
    MPI_Isend = PMPI_Isend(bytes: *const c_void, len: c_int, datatype: MPI_Datatype, to: c_int, tag: c_int,
        comm: MPI_Comm, request: *mut MPI_Request) |real| {
        assert!(!HAS_FEW_TAGS.get() || tag <= FEW_TAGS);
        LONGEST_SENT.set(LONGEST_SENT.get().max(len));
        LAST_SENT_ON.set(Some(comm));
        let code = real();
        slow_down(*request, len, datatype);
        TAKERS.with_borrow_mut(|all| {
            if let Some(all) = all.as_mut().filter(|_| len as usize >= LONG) {
                PENDING_SENDS.with_borrow_mut(|pending| pending.push(*request));
                all.push((to, PENDING_SENDS.with_borrow(Vec::len)));
            }
        });
        code
    }
    MPI_Irecv = PMPI_Irecv(bytes: *mut c_void, len: c_int, datatype: MPI_Datatype, from: c_int, tag: c_int,
        comm: MPI_Comm, request: *mut MPI_Request) |real| {
        let code = real();
        slow_down(*request, len, datatype);
        POSTED_BYTES.set(POSTED_BYTES.get() + len as usize);
        RECEIVES.with_borrow_mut(|all| all.as_mut().map(|all| all.push(*request)));
        code
    }
    MPI_Improbe = PMPI_Improbe(from: c_int, tag: c_int, comm: MPI_Comm, found: *mut c_int, message: *mut MPI_Message,
        status: *mut MPI_Status) |real| {
        if HIDDEN_UNTIL.get().is_some_and(|end| Instant::now() < end) {
            let code = ffi::MPI_Iprobe(from, tag, comm, found, status);
            *found = 0;
            return code;
        }
        real()
    }
    MPI_Imrecv = PMPI_Imrecv(bytes: *mut c_void, len: c_int, datatype: MPI_Datatype, message: *mut MPI_Message,
        request: *mut MPI_Request) |real| {
        let code = real();
        slow_down(*request, len, datatype);
        code
    }
    MPI_Iallreduce = PMPI_Iallreduce(sent: *const c_void, result: *mut c_void, len: c_int, datatype: MPI_Datatype,
        operation: MPI_Op, comm: MPI_Comm, request: *mut MPI_Request) |real| {
        let code = real();
        slow_down(*request, len, datatype);
        code
    }
    MPI_Test = PMPI_Test(request: *mut MPI_Request, is_done: *mut c_int, status: *mut MPI_Status) |real| {
        if is_slowed(*request) {
            return MPI_Request_get_status(*request, is_done, status);
        }
        let (tested, code) = (*request, real());
        was_tested(tested, *is_done != 0);
        code
    }
    MPI_Request_get_status = PMPI_Request_get_status(request: MPI_Request, is_done: *mut c_int, status: *mut MPI_Status) |real| {
        let code = real();
        *is_done &= c_int::from(!is_slowed(request));
        was_tested(request, *is_done != 0);
        code
    }
    MPI_Comm_get_attr = PMPI_Comm_get_attr(comm: MPI_Comm, key: c_int, value: *mut c_void, found: *mut c_int) |real| {
        let code = real();
        if HAS_FEW_TAGS.get() && key == ffi::MPI_TAG_UB as c_int {
            *value.cast::<*const c_int>() = &FEW_TAGS;
        }
        code
    }
    MPI_Get_library_version = PMPI_Get_library_version(text: *mut c_char, len: *mut c_int) |real| {
        let code = real();
        if IS_NAMELESS.get() {
            text.write_bytes(b'?', *len as usize);
        }
        code
    }
}

/// While `work` runs, each message of 100 KB or more takes this `time`.
pub fn with_slow_messages<R>(time: Duration, work: impl FnOnce() -> R) -> R {
    slowing(100_000, time, work)
}

/// While `work` runs, no value has begun to arrive for this `time`. An envelope, and the first message of
/// a check or a link, take as long. The watch's own messages are too short to be held up.
pub fn with_late_messages<R>(time: Duration, work: impl FnOnce() -> R) -> R {
    HIDDEN_UNTIL.set(Some(Instant::now() + time));
    slowing(800, time, work)
}

fn slowing<R>(from_bytes: c_int, time: Duration, work: impl FnOnce() -> R) -> R {
    SLOW_FROM_BYTES.set(from_bytes);
    SLOW_TIME.set(time);
    SLOWED.set(Some(Vec::new()));
    let result = work();
    SLOWED.set(None);
    result
}

fn slow_down(request: MPI_Request, len: c_int, datatype: MPI_Datatype) {
    SLOWED.with_borrow_mut(|all| {
        let (Some(all), mut size) = (all, 0) else {
            return;
        };
        // SAFETY: MPI has just taken this datatype, and only writes the size.
        unsafe { ffi::MPI_Type_size(datatype, &mut size) };
        all.retain(|(other, _)| *other != request);
        if len * size >= SLOW_FROM_BYTES.get() {
            all.push((request, Instant::now() + SLOW_TIME.get()));
        }
    });
}

fn is_slowed(request: MPI_Request) -> bool {
    let is_it = |(other, end): &(MPI_Request, Instant)| *other == request && Instant::now() < *end;
    SLOWED.with_borrow(|all| all.iter().flatten().any(is_it))
}

fn was_tested(request: MPI_Request, is_done: bool) {
    TESTS.set(TESTS.get() + 1);
    PENDING_SENDS.with_borrow_mut(|all| all.retain(|it| *it != request || !is_done));
    RECEIVES.with_borrow_mut(|all| {
        all.as_mut()
            .map(|all| all.retain(|it| *it != request || !is_done))
    });
}

static FEW_TAGS: c_int = 99;
const LONG: usize = 40_000;

#[cfg(target_os = "linux")]
#[unsafe(no_mangle)]
extern "C" fn fallocate(file: c_int, mode: c_int, start: libc::off_t, len: libc::off_t) -> c_int {
    if INTERRUPTIONS.replace(INTERRUPTIONS.get().saturating_sub(1)) > 0 {
        // SAFETY: the call takes no argument.
        let errno = unsafe { libc::__errno_location() };
        // SAFETY: `errno` is this thread's.
        unsafe { *errno = libc::EINTR };
        return -1;
    }
    // SAFETY: the call takes no pointer.
    unsafe { libc::syscall(libc::SYS_fallocate, file, mode, start, len) as c_int }
}

#[cfg(target_os = "linux")]
#[test]
fn a_signal_does_not_cost_the_shared_memory() {
    Job::new(2).on_world(|world| {
        INTERRUPTIONS.set(3);
        assert_eq!(world.all_reduce(&Sum(1)), Ok(Sum(2)));
        assert_eq!(
            (
                INTERRUPTIONS.get(),
                crate::reductions::shared_memory::mappings().len()
            ),
            (0, 1)
        );
    });
}

#[test]
fn a_dense_exchange_starts_after_the_own_rank() {
    const RANKS: usize = 35;
    Job::new(RANKS).on_world(|world| {
        let (rank, size) = (world.rank(), world.size());
        let in_turn = || (rank + 1..size).chain(0..rank);
        let text = |from: i32, to: i32| format!("{from:3}{to:5}").repeat(LONG / 8);
        let mut texts = Vec::from_iter((0..size).map(|to| text(rank, to)));
        let arrivals = Vec::from_iter((0..size).map(|from| text(from, rank)));

        TAKERS.set(Some(Vec::new()));
        let (bytes, _) = (world.all_to_all(texts.concat().as_bytes(), &[LONG; RANKS])).unwrap();
        assert!(bytes == arrivals.concat().as_bytes());
        let (takers, pending): (Vec<_>, Vec<_>) = TAKERS
            .replace(Some(Vec::new()))
            .into_iter()
            .flatten()
            .unzip();
        assert!(takers.into_iter().eq(in_turn()));
        assert!(pending.iter().all(|count| *count <= 32), "{pending:?}");

        world
            .migrate(&mut texts, |text| text[3..8].trim().parse().unwrap())
            .unwrap();
        texts.sort();
        assert!(texts == arrivals);
        assert!(
            TAKERS
                .take()
                .unwrap()
                .iter()
                .map(|(to, _)| *to)
                .eq(in_turn())
        );
    });
}

#[test]
fn no_receive_is_pending_between_calls() {
    Job::new(2).on_world(|world| {
        RECEIVES.set(Some(Vec::new()));
        let comm = mem::ManuallyDrop::new(world.duplicate());
        for _ in 0..70 {
            // Long enough for the other rank to call into MPI while it waits.
            std::thread::sleep(std::time::Duration::from_millis(world.rank() as u64));
            assert_eq!(comm.all_reduce(&Sum(1)), Ok(Sum(2)));
        }
        let mut halo = Halo::offering(&*comm, 1, [(1 - world.rank(), 0)]).unwrap();
        halo.update(&[1], &mut [0]).unwrap();
        assert!(RECEIVES.take().unwrap().is_empty());
        drop(mem::ManuallyDrop::into_inner(comm));
    });
}

#[test]
fn a_long_forward_by_mpi_has_room_to_arrive_in_before_its_wait() {
    Job::new(2).without_shared_memory().on_world(|world| {
        let links = (0..50_000).map(|index| (1 - world.rank(), index));
        let mut halo = Halo::wanting(world, 50_000, links).unwrap();
        for round in 0..3 {
            let exchange = halo.forward(&vec![round; 50_000], |item| *item).unwrap();
            let posted = POSTED_BYTES.take();
            exchange
                .wait(&mut [(); 50_000], |(), item| assert_eq!(item, round))
                .unwrap();
            assert_eq!(POSTED_BYTES.take() == 0 && posted >= 200_000, round > 0);
        }
    });
}

#[test]
fn our_channel_has_none_of_the_users_hints_or_attributes() {
    extern "C" fn copied(
        _: MPI_Comm,
        _: c_int,
        _: *mut c_void,
        _: *mut c_void,
        _: *mut c_void,
        _: *mut c_int,
    ) -> c_int {
        panic!("the user's attribute is copied")
    }

    extern "C" fn deleted(_: MPI_Comm, _: c_int, _: *mut c_void, _: *mut c_void) -> c_int {
        0
    }

    /// One of the calls below.
    macro_rules! mpi {
    ($function:ident $arguments:tt) => {
        // SAFETY: each handle is used between its creation and its end, and there is room for the value.
        unsafe { ffi::$function $arguments }
    };
}

    Job::new(2).without_shared_memory().on_world(|world| {
        let (comm, hint) = (world.duplicate(), c"mpi_assert_allow_overtaking".as_ptr());
        // SAFETY: a handle may be zero.
        let mut info = unsafe { mem::zeroed() };
        let (mut key, mut found, mut value) = (0, 0, [0_u8; 16]);
        mpi!(MPI_Info_create(&mut info));
        mpi!(MPI_Info_set(info, hint, c"true".as_ptr()));
        mpi!(MPI_Comm_set_info(comm.as_raw(), info));
        mpi!(MPI_Info_free(&mut info));
        mpi!(MPI_Comm_create_keyval(
            Some(copied),
            Some(deleted),
            &mut key,
            ptr::null_mut()
        ));
        mpi!(MPI_Comm_set_attr(comm.as_raw(), key, ptr::null_mut()));
        mpi!(MPI_Comm_free_keyval(&mut key));

        assert_eq!(comm.all_reduce(&Sum(1)), Ok(Sum(2)));
        let channel = LAST_SENT_ON.get().unwrap();
        mpi!(MPI_Comm_get_info(channel, &mut info));
        mpi!(MPI_Info_get(
            info,
            hint,
            15,
            value.as_mut_ptr().cast(),
            &mut found
        ));
        mpi!(MPI_Info_free(&mut info));
        assert!(channel != comm.as_raw() && !value.starts_with(b"true"));
    });
}

#[test]
fn a_library_that_we_do_not_know() {
    Job::new(2).on_world(|world| {
        IS_NAMELESS.set(true);
        for len in [1, 1000, 50_000] {
            let comm = world.duplicate();
            let in_order = comm.immediate_all_reduce_vec(Affine::many(world.rank(), len));
            let summed = comm.immediate_all_reduce_vec(vec![Sum(0.5); len]);
            drop(comm);
            assert!(summed.unwrap().wait().unwrap() == vec![Sum(1.0); len]);
            assert!(in_order.unwrap().wait().unwrap() == Affine::folded(0..2, 0, len));
        }
        crate::interop::operation::through_rsmpi::<FirstSkipped>(world, 3001);
    });
}

#[test]
fn a_library_with_few_tags() {
    Job::new(2).on_world(|world| {
        HAS_FEW_TAGS.set(true);
        crate::halo::neighbours::makes_halos(world, 1000, 1000);
        let mut halo = Halo::offering(world, 1, [(1 - world.rank(), 0)]).unwrap();
        let all = Vec::from_iter((0..100).map_while(|_| halo.expand([1]).ok()));
        let error = halo.expand([1]).unwrap_err().to_string();
        assert!(all.len() == 49 && error.contains("drop some"), "{error}");
    });
}

#[test]
fn starting_a_send_does_not_test_the_others() {
    Job::new(2).on_world(|world| {
        let (other, text) = (world.process_at_rank(1 - world.rank()), "long".repeat(5000));
        let start = |_| other.immediate_send_value(&text).unwrap();
        let sending = Vec::from_iter((0..2000 * world.rank()).map(start));
        assert!(TESTS.get() < 100, "{}", TESTS.get());
        world.barrier();
        for _ in 0..2000 * (1 - world.rank()) {
            assert!(other.receive_value::<String>().unwrap().0 == text);
        }
        drop(sending);
        // MPICH 5 can leave a sender waiting if its receiver goes straight on to finalize.
        world.barrier();
    });
}
