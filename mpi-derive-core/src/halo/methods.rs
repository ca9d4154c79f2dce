//! `Halo` and its exchanges, on point-to-point messages. Neighbours must agree on the method,
//! the type, the view and the site.

use super::exchange::Exchange;
use super::item_codec::{ByClosure, Fields, Reduced};
use super::neighbours::{End, Neighbours};
use super::places::Places;
use super::plan::{self, Link};
use super::round::Round;
use crate::check::call::Call;
use crate::check::error::Error;
use crate::layout::runs::Selection;
use crate::layout::wire::{Whole, Wire};
use crate::packed::copier::{AllFields, Selected};
use crate::packed::proofs::Plain;
use crate::reduce::nested::Reduce;
use crate::runtime::active::Active;
use crate::sys::abort::combining_for;
use mpi::Rank;
use mpi::topology::Communicator;
use std::any::type_name;
use std::fmt::{self, Debug, Formatter};
use std::marker::PhantomData;

/// A reusable plan of which items of other ranks this rank mirrors as *ghosts*.
///
/// *Needs the feature `collectives`.*
///
/// Making one is collective. An exchange only involves the ranks that have links with each other,
/// and these must make the same exchanges in the same order. The halo holds no values, never clears
/// a ghost, and may outlive its communicator. The manual has the [details](crate::manual::ghosts).
///
/// ```no_run
/// # use mpi_derive_core::prelude::*;
/// #[derive(Clone, Equivalence, Reduce)]
/// #[mpi(view(Position(pos)))]
/// struct Atom {
///     #[reduce(skip)] pos: [f64; 3],
///     #[reduce(sum)] force: [f64; 3],
/// }
///
/// # let universe = mpi::initialize().unwrap();
/// # let (world, mut atoms) = (universe.world(), vec![Atom::identity(); 8]);
/// // Our last atom is a ghost on the next rank.
/// let next = (world.rank() + 1) % world.size();
/// let mut halo = Halo::offering(&world, atoms.len(), [(next, atoms.len() - 1)])?;
/// let mut ghosts = vec![Atom::identity(); halo.ghost_count()];
/// halo.update_view(Position, &atoms, &mut ghosts)?;
/// // Add forces to atoms and ghosts here.
/// halo.reduce(&mut atoms, &ghosts)?;
/// # Ok::<(), mpi_derive_core::Error>(())
/// ```
///
/// # Errors
///
/// A link that is out of range is the same error on every rank. An exchange fails on a rank whose
/// slice has the wrong length and on its neighbours, and on two neighbours that differ in the
/// method, the type, the view, the line of the call or the closure of `forward` or `backward`. Their slices then
/// stay as they are, and the halo still works.
pub struct Halo(pub(crate) Neighbours);

impl Halo {
    /// Ghost `i` mirrors the item that the `i`th link names: a rank, and an index there. For meshes.
    ///
    /// `owned_len` is this rank's number of items. Links may repeat, and may name this rank.
    #[track_caller]
    pub fn wanting(
        comm: &(impl Communicator + ?Sized),
        owned_len: usize,
        links: impl IntoIterator<Item = (Rank, usize)>,
    ) -> Result<Self, Error> {
        let active = Active::enter("`Halo::wanting`");
        let call = Call::new(&active, comm, None)?;
        call.guard(|| plan::wanting(call, owned_len, &Vec::<Link>::from_iter(links), None))
            .map(Self)
    }

    /// As [`wanting`](Self::wanting), for ghosts that lie among this rank's `len` items. Each link comes with
    /// the index of its ghost, and names an item by its index among its own rank's `len`.
    ///
    /// The [calls in place](crate::manual::ghosts#one-array) and [`forward`](Self::forward) take those `len` items.
    ///
    /// # Errors
    ///
    /// If a ghost's index is out of range or is named twice, or a link names an item that is itself a ghost,
    /// every rank gets an error.
    #[track_caller]
    pub fn wanting_at(
        comm: &(impl Communicator + ?Sized),
        len: usize,
        links: impl IntoIterator<Item = (usize, (Rank, usize))>,
    ) -> Result<Self, Error> {
        let active = Active::enter("`Halo::wanting_at`");
        let call = Call::new(&active, comm, None)?;
        let neighbours = call.guard(|| {
            let (places, links): (Vec<usize>, Vec<Link>) = links.into_iter().unzip();
            plan::wanting(call, len, &links, Some(Places::new(places)))
        });
        neighbours.map(Self)
    }

    /// Each link makes this rank's item at that index a ghost on that rank. For particles.
    ///
    /// Ghosts are ordered by their owner's rank, and then as its links are. `owned_len` is this rank's
    /// number of items. Links may repeat, and may name this rank.
    #[track_caller]
    pub fn offering(
        comm: &(impl Communicator + ?Sized),
        owned_len: usize,
        links: impl IntoIterator<Item = (Rank, usize)>,
    ) -> Result<Self, Error> {
        let active = Active::enter("`Halo::offering`");
        let call = Call::new(&active, comm, None)?;
        call.guard(|| plan::offering(call, owned_len, &Vec::<Link>::from_iter(links)))
            .map(Self)
    }

    /// As [`offering`](Self::offering), with a label on each link, such as its periodic shift. Gives the
    /// label of each ghost.
    #[track_caller]
    pub fn offering_with<L: Whole>(
        comm: &(impl Communicator + ?Sized),
        owned_len: usize,
        links: impl IntoIterator<Item = (Rank, usize, L)>,
    ) -> Result<(Self, Vec<L>), Error> {
        let active = Active::enter("`Halo::offering_with`");
        let call = Call::new(&active, comm, None)?;
        let (neighbours, labels) = call.guard(|| {
            let links = links
                .into_iter()
                .map(|(rank, index, label)| ((rank, index), label));
            plan::offering_with(call, Plain::WHOLE, owned_len, links.unzip())
        })?;
        Ok((Self(neighbours), labels))
    }

    /// The halo of a flat array in which owned item `i` is the next `lens[i]` elements, and the length
    /// of each ghost. The ghosts' elements lie in the order of the ghosts.
    ///
    /// It is an exchange, in which only neighbours take part. If the ghosts lie among the owned items, as in a
    /// grid, their elements do so too. Each ghost must then have its owner's length in `lens`.
    ///
    /// # Errors
    ///
    /// As for an exchange of `lens`, so there must be one for each owned item. Ranks that are not
    /// neighbours of the one at fault get their halo, so share the outcome with
    /// [`all_ok`](crate::Collectives::all_ok) if you want to go on after an error.
    #[track_caller]
    pub fn expand(
        &mut self,
        lens: impl IntoIterator<Item = usize>,
    ) -> Result<(Self, Vec<usize>), Error> {
        let (elements, ghost_lens) = self
            .0
            .expand(&Active::enter("`expand`"), lens.into_iter())?;
        Ok((Self(elements), ghost_lens))
    }

    /// How long the slice of owned items must be. In a grid's halo, and after [`wanting_at`](Self::wanting_at), that
    /// slice has the ghosts too.
    #[must_use]
    pub fn owned_len(&self) -> usize {
        self.0.owned_len
    }

    /// How long the slice of ghosts must be.
    #[must_use]
    pub fn ghost_count(&self) -> usize {
        self.0.ghost_count
    }

    /// Copies each owner's fields to its ghosts, except those with `#[mpi(skip)]`.
    #[track_caller]
    pub fn update<T: Wire>(&mut self, owned: &[T], ghosts: &mut [T]) -> Result<(), Error> {
        self.0
            .update(&Active::enter("`update`"), owned, ghosts, &mut {
                Fields::<T, AllFields>::NEW
            })
    }

    /// Copies the fields of a named view from each owner to its ghosts.
    #[track_caller]
    pub fn update_view<T: Wire, V: Selection<T>>(
        &mut self,
        _view: V,
        owned: &[T],
        ghosts: &mut [T],
    ) -> Result<(), Error> {
        self.0
            .update(&Active::enter("`update_view`"), owned, ghosts, &mut {
                Fields::<T, Selected<V>>::NEW
            })
    }

    /// Combines ghosts into their owners by the derived rules. An owner's value comes first, and its
    /// ghosts follow by rank and then by position. A panic in a rule, as on overflow, ends the job.
    #[track_caller]
    pub fn reduce<T: Reduce + Wire>(&mut self, owned: &mut [T], ghosts: &[T]) -> Result<(), Error> {
        let (active, mut codec) = (Active::enter("`reduce`"), Reduced::<T>::NEW);
        let round =
            (self.0).send_and_wait(&active, (End::Ghosts, ghosts), owned.len(), &mut codec)?;
        self.combine(&active, &round.work, owned)
    }

    /// As [`update`](Self::update), on the [one array](crate::manual::ghosts#one-array) of the owned items and the
    /// ghosts.
    #[track_caller]
    pub fn update_in_place<T: Wire>(&mut self, items: &mut [T]) -> Result<(), Error> {
        let active = Active::enter("`update_in_place`");
        (self.0).update_in_place(&active, items, &mut { Fields::<T, AllFields>::NEW })
    }

    /// As [`update_view`](Self::update_view), on the [one array](crate::manual::ghosts#one-array).
    #[track_caller]
    pub fn update_view_in_place<T: Wire, V: Selection<T>>(
        &mut self,
        _view: V,
        items: &mut [T],
    ) -> Result<(), Error> {
        let active = Active::enter("`update_view_in_place`");
        (self.0).update_in_place(&active, items, &mut { Fields::<T, Selected<V>>::NEW })
    }

    /// As [`reduce`](Self::reduce), on the [one array](crate::manual::ghosts#one-array). The ghosts stay as they are.
    #[track_caller]
    pub fn reduce_in_place<T: Reduce + Wire>(&mut self, items: &mut [T]) -> Result<(), Error> {
        let (active, mut codec) = (Active::enter("`reduce_in_place`"), Reduced::<T>::NEW);
        self.0.check_array::<Reduced<T>>(&active, items.len())?;
        let ((from, ghosts), owned_len) = (self.0.in_array(End::Ghosts), self.0.owned_len);
        let round =
            (self.0).send_and_wait(&active, (from, &items[ghosts]), owned_len, &mut codec)?;
        self.combine(&active, &round.work, &mut items[..owned_len])
    }

    /// Combines the ghosts that have arrived in the `round` into their `owned` items.
    #[inline]
    fn combine<T: Reduce + Wire>(
        &self,
        active: &Active,
        round: &Round,
        owned: &mut [T],
    ) -> Result<(), Error> {
        // A panic would leave the owners half combined.
        combining_for(Some(active.site), type_name::<T>, || {
            (self.0).receive_items(round, (End::Owned, owned), &mut { Reduced::<T>::NEW })
        })
    }

    /// Starts to send a `part` of each owner to its ghosts. `part` is called once per link.
    ///
    /// ```no_run
    /// # use mpi_derive_core::prelude::*;
    /// # let universe = mpi::initialize().unwrap();
    /// # let (mut halo, cells) = (Halo::wanting(&universe.world(), 1, [(0, 0)])?, [(1.0, 0)]);
    /// let mut border = vec![0.0; halo.ghost_count()];
    /// let exchange = halo.forward(&cells, |cell| cell.0)?;
    /// // Compute the interior here.
    /// exchange.wait(&mut border, |ghost, heat| *ghost = heat)?;
    /// # Ok::<(), mpi_derive_core::Error>(())
    /// ```
    #[track_caller]
    pub fn forward<T, P: Whole>(
        &mut self,
        owned: &[T],
        part: impl FnMut(&T) -> P,
    ) -> Result<Exchange<'_, P>, Error> {
        self.begin("`forward`", End::Owned, owned, part)
    }

    /// Starts to send a `part` of each ghost to its owner.
    #[track_caller]
    pub fn backward<G, P: Whole>(
        &mut self,
        ghosts: &[G],
        part: impl FnMut(&G) -> P,
    ) -> Result<Exchange<'_, P>, Error> {
        self.begin("`backward`", End::Ghosts, ghosts, part)
    }

    #[inline]
    #[track_caller]
    fn begin<T, P: Whole>(
        &mut self,
        what: &'static str,
        from: End,
        sent: &[T],
        part: impl FnMut(&T) -> P,
    ) -> Result<Exchange<'_, P>, Error> {
        let started = self.0.start(
            &Active::enter(what),
            from,
            sent,
            &mut ByClosure(part, PhantomData),
        );
        let exchange = Exchange {
            neighbours: &mut self.0,
            to: from.other(),
            part: PhantomData,
        };
        // After an error, dropping the exchange takes the neighbours' messages.
        started.map(|()| exchange)
    }
}

impl Debug for Halo {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.debug_struct("Halo")
            .field("owned_len", &self.0.owned_len)
            .field("ghost_count", &self.0.ghost_count)
            .finish_non_exhaustive()
    }
}
