//! One exchange's messages with all the neighbours, which may outlast the call that starts it.

use super::message::{Draft, Kind, is_same_call};
use super::peer::Peer;
use crate::check::call::Call;
use crate::check::error::{Error, Problem};
use crate::check::header::Header;
use crate::check::identity::Identity;
use crate::layout::bytes::Bytes;
use crate::packed::bytes::bytes_of;
use crate::packed::proofs::Matched;
use crate::runtime::active::Active;
use crate::runtime::background::work::Work;
use crate::runtime::comm::Comm;
use crate::runtime::private::Address;
use crate::runtime::waiting_for::WhichRanks;
use bytemuck::Zeroable;
use mpi::Tag;

pub(super) struct Round {
    /// Where this rank receives. `None` on one rank.
    address: Option<Address>,
    pub(super) peers: Vec<Peer>,
    /// The indices of the peers, in the order in which their messages are sent.
    order: Vec<usize>,
    /// This rank's header in the last exchange.
    pub(super) header: Header,
    /// Whether the call of the last exchange waits for its messages itself, as `update` does and `forward` does
    /// not.
    pub(super) is_blocking: bool,
    /// The calls whose identities have been sent to the neighbours, each with the address of its site.
    announced: Vec<(Identity, [usize; 2])>,
}

impl Round {
    pub(super) fn new(
        active: &Active,
        address: Option<Address>,
        mut peers: Vec<Peer>,
        order: Vec<usize>,
    ) -> Self {
        if let Some(Address { channel, tag }) = &address {
            let comm = channel.comm(active);
            for peer in &mut peers {
                peer.tally = comm.tally_of_link(*tag, (peer.rank, peer.tag));
            }
            if let Some(arena) = channel.arena() {
                Peer::share_memory(&mut peers, arena);
            }
        }
        Self {
            address,
            peers,
            order,
            header: Header::zeroed(),
            is_blocking: false,
            announced: Vec::new(),
        }
    }

    /// The tag on which this rank receives.
    #[inline]
    pub(super) fn tag(&self) -> Tag {
        self.address.as_ref().map_or(0, |address| address.tag)
    }

    /// Sends each peer one message, or else the `problem`. For a peer's index, `outline` gives the kind and the
    /// length of the payload, and `fill` writes it. The last exchange must be complete.
    #[inline]
    pub(super) fn start(
        &mut self,
        call: Call,
        problem: Option<&Problem>,
        outline: impl Fn(usize) -> (Kind, usize),
        mut fill: impl FnMut(usize, &mut Bytes),
    ) {
        let (comm, tag, site) = (call.comm, self.tag(), call.comm.active.site);
        self.header = Header::of(&call);
        // When sites are not compared, calls from several sites share a header. The identity is then sent again, so
        // that errors name the right site.
        let known = self
            .place_of_call()
            .filter(|place| self.announced[*place].1 == site.address());
        if known.is_none() {
            (self.announced).retain(|(announced, _)| !is_same_call(announced.header, self.header));
            self.announced.push((Identity::of(&call), site.address()));
        }
        let identity = &self.announced[known.unwrap_or(self.announced.len() - 1)].0;

        self.peers
            .iter_mut()
            .for_each(|peer| peer.listen(&comm, tag));
        let error = problem.map(|problem| problem.to_bytes(site));
        for &index in &self.order {
            let (kind, payload_len) = match &error {
                Some(error) => (Kind::Error, error.len()),
                None => outline(index),
            };
            let draft = Draft {
                header: self.header,
                identity,
                has_preamble: known.is_none(),
                kind,
                payload_len,
            };
            self.peers[index].send(&comm, (draft, self.is_blocking), |payload| match &error {
                Some(error) => payload.copy_from_slice(bytes_of(error)),
                None => fill(index, payload),
            });
        }
    }

    #[inline]
    fn place_of_call(&self) -> Option<usize> {
        (self.announced.iter())
            .position(|(announced, _)| is_same_call(announced.header, self.header))
    }

    /// An error unless every peer has made the same call as this rank, and has sent no error. Their messages must
    /// have arrived, and this rank must have no problem.
    #[inline]
    pub(super) fn compare(&self) -> Result<Matched, Error> {
        match self
            .peers
            .iter()
            .find(|peer| !peer.agrees_with(self.header))
        {
            Some(peer) => Err(peer.explain(&self.announced[self.place_of_call().unwrap_or(0)].0)),
            // SAFETY: every peer's digest equals this rank's, and covers the method, the type and the view (I10).
            None => Ok(unsafe { Matched::assume() }),
        }
    }
}

impl Work for Round {
    #[inline]
    fn is_done(&mut self, active: &Active) -> bool {
        let (tag, blocking) = (self.tag(), self.is_blocking.then_some(self.header));
        let comm = (self.address.as_ref())
            .map_or(Comm::alone(active), |address| address.channel.comm(active));
        // Every peer is polled, even after one that is not done, so that no neighbour waits for another.
        let mut is_done = true;
        for peer in &mut self.peers {
            is_done &= peer.is_done(&comm, tag, blocking);
        }
        if !is_done {
            comm.describe_wait(WhichRanks::Peers);
        }
        is_done
    }
}
