//! Counts a request once, though a client, a gateway and an engine each report it.
//!
//! In each cell, a signal comes from the best rank that has it there. So a gateway speaks for an engine that has gone,
//! or that is not scraped.

use std::collections::{BTreeMap, BTreeSet};

use loopscope_conventions::serving::{Layer, Signal};
use rayon::prelude::*;

use crate::finder::Group;
use crate::{Result, Service, Tally};

/// The lower is believed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Rank {
    distance: u8,
    is_last_resort: bool,
}

/// What a rank says of a signal. For errors, that is the requests of which they are a share.
pub(crate) type Claim = (Signal, Rank);

/// The cells that each claim has, for the claims that outrank another.
#[derive(Default)]
pub(super) struct Coverage(BTreeMap<Claim, BTreeSet<usize>>);

impl Group<'_> {
    /// The engine measures best.
    pub fn claim(&self) -> Claim {
        (self.metric.signal, Rank { distance: self.source.layer as u8, is_last_resort: self.metric.is_last_resort })
    }

    /// Of requests whose errors are counted. A gateway sees its engine's failures, and its own too.
    pub fn claim_to_errors(&self) -> Claim {
        let distance = match self.source.layer {
            Layer::Application => 0,
            Layer::Engine => 1,
            Layer::Client => 2,
        };
        (Signal::Errors, Rank { distance, is_last_resort: self.metric.is_last_resort })
    }
}

/// For each layer of a replica that counts its errors, the group that counts its requests best.
pub(super) fn with_outcomes<'g, 'a>(groups: &'g [Group<'a>]) -> impl Iterator<Item = &'g Group<'a>> {
    [Layer::Engine, Layer::Application, Layer::Client].into_iter().filter_map(|layer| {
        let own = || groups.iter().filter(|group| group.source.layer == layer);
        let tells_outcome = |group: &Group<'_>| {
            group.metric.signal == Signal::Errors || group.metric.outcome.iter().any(|name| group.has_label(name))
        };
        let requests = own().filter(|group| group.metric.signal == Signal::Requests).min_by_key(|group| group.claim());
        requests.filter(|_| own().any(tells_outcome))
    })
}

/// Each claim of a replica, with a group that makes it.
fn claims<'g, 'a>(groups: &'g [Group<'a>]) -> impl Iterator<Item = (Claim, &'g Group<'a>)> {
    let plain = groups.iter().filter(|group| group.metric.signal != Signal::Errors).map(|group| (group.claim(), group));
    plain.chain(with_outcomes(groups).map(|requests| (requests.claim_to_errors(), requests)))
}

impl Coverage {
    /// Where one layer reports, as is usual, nothing is read. Otherwise replicas are, until a claim has every cell: that
    /// takes one that was there all along. Keeping their tallies for later would hold all replicas in memory.
    pub fn of(service: &Service<'_>) -> Result<Self> {
        let all: BTreeSet<Claim> = service.replicas.values().flat_map(|it| claims(it)).map(|it| it.0).collect();
        let outranks = |&(signal, rank): &Claim| all.iter().any(|other| other.0 == signal && other.1 > rank);
        let cover = |mut covered: Self, groups: &Vec<Group<'_>>| {
            let is_whole = |claim: &Claim| covered.0.get(claim).is_some_and(|cells| cells.len() == service.grid.count);
            let open: Vec<_> = claims(groups).filter(|(claim, _)| outranks(claim) && !is_whole(claim)).collect();
            if !open.is_empty() {
                let (reader, _) = service.reader(groups)?;
                for (claim, group) in open {
                    covered.0.entry(claim).or_default().extend(reader.group(group, false)?.known_cells());
                }
            }
            Ok(covered)
        };
        let replicas: Vec<_> = service.replicas.values().collect();
        let shares = replicas.par_chunks(replicas.len().div_ceil(rayon::current_num_threads()).max(1));
        let of_share = |share: &[&Vec<Group<'_>>]| share.iter().copied().try_fold(Self::default(), cover);
        shares.map(of_share).try_reduce(Self::default, |covered, more| Ok(covered.joined(more)))
    }

    fn joined(mut self, other: Self) -> Self {
        for (claim, cells) in other.0 {
            self.0.entry(claim).or_default().extend(cells);
        }
        self
    }

    pub fn is_taken(&self, (signal, rank): Claim, cell: usize) -> bool {
        self.0.iter().any(|(better, cells)| better.0 == signal && better.1 < rank && cells.contains(&cell))
    }

    /// What is left of a tally in the cells that no better rank has.
    pub fn remainder(&self, claim: Claim, mut tally: Tally) -> Tally {
        if !self.0.is_empty() {
            tally.forget(|cell| self.is_taken(claim, cell));
        }
        tally
    }
}
