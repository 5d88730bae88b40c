//! The collectives of this process, in the order in which the program asks for them.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use super::calls::{self, Request};
use super::channel::{Channel, Header, Patience};
use crate::processes::Groups;
use crate::{Array, Error, Place, Result};

const END: &str = "the end of its program";

/// A sum that waits for the processes to agree on it.
struct Announced {
    ticket: u64,
    channel: usize,
    header: Header,
    terms: Array,
}

pub(super) struct Job {
    /// That of every process, and then, on a grid with two directions, the inner and the outer one.
    channels: Vec<Channel>,
    patience: Patience,
    /// MPI wants the collectives of a communicator in one order on every process, so these start oldest first.
    announced: VecDeque<Announced>,
    running: BTreeMap<u64, (Request<Array>, String)>,
    tickets: u64,
    /// After a failure, the processes are out of step for good.
    pub failure: Option<Error>,
}

// SAFETY: MPI was started for calls from any thread, one at a time, and the job is behind a lock.
unsafe impl Send for Job {}

impl Job {
    pub fn new(patience: Patience) -> Self {
        let (announced, running) = Default::default();
        Self { channels: vec![Channel::of_all()], patience, announced, running, tickets: 0, failure: None }
    }

    /// Makes the channels of a grid. Every process calls it.
    pub fn arrange(&mut self) -> Result<()> {
        let (inner, size) = (Groups::INNER.size(), Groups::WORLD.size());
        self.agree(0, format!("`arrange`, with groups of {inner}"), 0)?;
        if self.channels.len() == 1 && (2..size).contains(&inner) {
            let more =
                [Groups::INNER, Groups::OUTER].map(|group| Channel::of_group(&self.channels[0], group));
            self.channels.extend(more);
        }
        Ok(())
    }

    /// Groups with the same members share a channel, so that a disagreement between them shows at once.
    fn channel(groups: Groups) -> usize {
        match groups {
            _ if groups.size() == Groups::WORLD.size() => 0,
            Groups::INNER => 1,
            _ => 2,
        }
    }

    /// Starts the oldest sum if the processes have agreed on it, and says whether it did.
    fn start_next(&mut self, awaited: Option<u64>) -> Result<bool> {
        let Some(next) = self.announced.front_mut() else { return Ok(false) };
        if self.channels[next.channel].verdict(&mut next.header, self.patience)?.is_none() {
            return Ok(false);
        }
        let Announced { ticket, channel, header, terms } =
            self.announced.pop_front().expect("it was just seen");
        // SAFETY: `Sum::start` has made the array contiguous, and the header holds its size and type.
        let request = unsafe {
            match terms.place() {
                Place::Cpu => calls::sum(&self.channels[channel].data, terms, awaited == Some(ticket))?,
                _ => Request::done([
                    terms.clone(),
                    gpu::sum(&mut self.channels[channel], self.patience, &terms)?,
                ]),
            }
        };
        self.running.insert(ticket, (request, header.what));
        Ok(true)
    }

    fn start_all(&mut self, awaited: Option<u64>) -> Result<()> {
        while let Some(next) = self.announced.front() {
            let what = next.header.what.clone();
            self.patience.until(&what, || Ok(self.start_next(awaited)?.then_some(())))?;
        }
        Ok(())
    }

    pub fn progress(&mut self) -> Result<()> {
        while self.start_next(None)? {}
        // Testing one request lets MPI work on all.
        self.running.values_mut().next_back().map(|(request, _)| request.is_done());
        Ok(())
    }

    fn agree(&mut self, channel: usize, what: String, value: u64) -> Result<Vec<u64>> {
        let mut header = self.channels[channel].announce(what.clone(), value);
        self.start_all(None)?;
        self.patience.until(&what, || self.channels[channel].verdict(&mut header, self.patience))
    }

    pub fn exchange(&mut self, groups: Groups, what: &str, value: u64) -> Result<Vec<u64>> {
        self.agree(Self::channel(groups), what.into(), value)
    }

    pub fn start_sum(&mut self, groups: Groups, what: String, terms: Array) -> u64 {
        let channel = Self::channel(groups);
        self.tickets += 1;
        let header = self.channels[channel].announce(what, 0);
        self.announced.push_back(Announced { ticket: self.tickets, channel, header, terms });
        self.tickets
    }

    /// A sum that is waited for as soon as it is announced is `prompt`. That holds on all processes or on none, as it
    /// must, since MPI does not match a call that waits with one that does not.
    pub fn wait(&mut self, ticket: u64, prompt: bool) -> Result<Array> {
        self.start_all(prompt.then_some(ticket))?;
        let (mut request, what) = self.running.remove(&ticket).expect("a ticket is used once");
        self.patience.until(&what, || Ok(request.take()))
    }

    pub fn gather(
        &mut self,
        groups: Groups,
        what: &str,
        part: &Array,
        whole: &mut Array,
        counts: &[usize],
    ) -> Result<()> {
        let channel = Self::channel(groups);
        let told = self.agree(channel, what.into(), part.layout().count() as u64)?;
        if !told.iter().map(|&count| count as usize).eq(counts.iter().copied()) {
            return Err(Error::Processes(format!(
                "at {what}, the parts have {told:?} elements, not {counts:?}"
            )));
        }
        // SAFETY: `gather` has made both contiguous, and the processes have just confirmed the sizes and the type.
        unsafe {
            match part.place() {
                Place::Cpu => calls::gather(&self.channels[channel].data, part, whole, counts),
                _ => gpu::gather(&mut self.channels[channel], self.patience, part, whole, counts),
            }
        }
    }

    /// Tells every group that this process has ended, and waits until the others have too, however long they take.
    pub fn end(&mut self) -> Result<()> {
        self.start_all(None)?;
        let mut open =
            Vec::from_iter(self.channels.iter().map(|channel| (channel, channel.announce(END.into(), 0))));
        Patience(Duration::MAX).until(END, || {
            for at in (0..open.len()).rev() {
                let (channel, header) = &mut open[at];
                if channel.verdict(header, self.patience)?.is_some() {
                    open.swap_remove(at);
                }
            }
            Ok(open.is_empty().then_some(()))
        })?;
        for (request, what) in self.running.values_mut() {
            self.patience.until(what, || Ok(request.take()))?;
        }
        Ok(())
    }
}

#[cfg(feature = "cuda")]
use super::gpu;

#[cfg(not(feature = "cuda"))]
mod gpu {
    use super::{Array, Channel, Patience, Result};

    pub(super) unsafe fn sum(_: &mut Channel, _: Patience, _: &Array) -> Result<Array> {
        unreachable!("no array is on a GPU")
    }

    pub(super) unsafe fn gather(
        _: &mut Channel,
        _: Patience,
        _: &Array,
        _: &mut Array,
        _: &[usize],
    ) -> Result<()> {
        unreachable!("no array is on a GPU")
    }
}
