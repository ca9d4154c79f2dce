//! Values that nest deeper than the stack allows.

use super::fault::Fault;

/// The deepest nesting. Each struct, sequence, map, variant, `Some` and newtype is a level.
const MOST: usize = 1 << 17;
/// Up to this depth, any stack will do.
const SHALLOW: usize = 48;
/// More stack than one level takes in a debug build, whether to combine it, to drop it, or to read it from serde's
/// own buffer.
const BYTES_PER_LEVEL: usize = 8192;
/// The stack that must be left for one more level, and for the MPI call at the end of a piece.
const MARGIN: usize = 256 << 10;

/// How deep an encoder or a decoder is.
#[derive(Default)]
pub(super) struct Depth {
    pub(super) now: usize,
    pub(super) deepest: Deepest,
    /// If set, going past this many levels is a fault, as the stack has no room for more.
    pub(super) allowed: Option<Deepest>,
    /// Set once a reading has gone past the `allowed` levels.
    pub(super) is_stopped: bool,
}

impl Depth {
    /// Allows more levels, if a reading was stopped for want of them and the limit has not been reached.
    pub(super) fn allow_more(&mut self) -> Option<Deepest> {
        let allowed = self.allowed.as_mut()?;
        if !std::mem::take(&mut self.is_stopped) || allowed.0 == MOST {
            return None;
        }
        *allowed = Deepest((self.deepest.0 * 4).min(MOST));
        Some(*allowed)
    }
}

/// Something that has a [`Depth`].
pub(super) trait Nesting: Sized {
    fn depth(&mut self) -> &mut Depth;

    /// Runs `work` one level down.
    #[inline]
    fn nested<R>(&mut self, work: impl FnOnce(&mut Self) -> Result<R, Fault>) -> Result<R, Fault> {
        self.depth().now += 1;
        let result = self.with_stack(work);
        self.depth().now -= 1;
        result
    }

    /// Runs `work`, on a new stack if this one is running out.
    #[inline(always)]
    fn with_stack<R>(
        &mut self,
        work: impl FnOnce(&mut Self) -> Result<R, Fault>,
    ) -> Result<R, Fault> {
        if self.depth().now < SHALLOW {
            work(self)
        } else {
            self.deeply_nested(work)
        }
    }

    #[cold]
    #[inline(never)]
    fn deeply_nested<R>(
        &mut self,
        work: impl FnOnce(&mut Self) -> Result<R, Fault>,
    ) -> Result<R, Fault> {
        let depth = self.depth();
        depth.deepest = depth.deepest.max(Deepest(depth.now));
        if depth.now > depth.allowed.map_or(MOST, |allowed| allowed.0) {
            depth.is_stopped = true;
            return Err(Fault::new(format_args!(
                "it nests deeper than {MOST} levels, which is the limit"
            )));
        }
        stacker::maybe_grow(MARGIN, 16 * MARGIN, || work(self))
    }
}

/// The depth of a value, or 0 if it is shallow.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Deepest(usize);

impl Deepest {
    /// Runs `work`, which may recurse through a value this deep.
    #[inline]
    pub(crate) fn with_room<R>(self, work: impl FnOnce() -> R) -> R {
        match self.0 * BYTES_PER_LEVEL {
            0 => work(),
            bytes => stacker::maybe_grow(bytes + MARGIN, bytes + 2 * MARGIN, work),
        }
    }

    /// Drops a value this deep. One that is past the limit leaks, as no stack is known to be enough.
    pub(crate) fn discard<T>(self, value: T) {
        if self.0 > MOST {
            std::mem::forget(value);
        } else {
            self.with_room(|| drop(value));
        }
    }
}
