//! The processes of one group, and how they find out whether they agree.

use std::time::{Duration, Instant};

use mpi::topology::{Color, Communicator, SimpleCommunicator};

use super::calls::{self, Request};
use crate::processes::Groups;
use crate::{Error, Result};

/// The most bytes of a description that a message shows.
const SHOWN: usize = 480;

/// One group's communicators.
pub(super) struct Channel {
    /// Carries only headers, which all have one form, so that they match whatever the processes are doing.
    control: SimpleCommunicator,
    /// Carries what follows a header on which all have agreed.
    pub data: SimpleCommunicator,
    /// Each member's rank in the whole job.
    members: Vec<usize>,
    #[cfg(feature = "cuda")]
    pub gpus: Option<crate::cuda::ring::Ring>,
}

/// The exchange of a hash of a collective's description, and of one number from each process.
pub(super) struct Header {
    request: Request<Vec<u8>>,
    pub what: String,
}

/// FNV-1a.
fn hash(text: &str) -> u64 {
    text.bytes()
        .fold(0xcbf2_9ce4_8422_2325, |state, byte| (state ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3))
}

impl Channel {
    /// The channel of every process.
    pub fn of_all() -> Self {
        let world = SimpleCommunicator::world();
        Self::new(world.duplicate(), (0..world.size() as usize).collect())
    }

    /// The channel of this process's inner or outer group. Every process calls it.
    pub fn of_group(all: &Self, group: Groups) -> Self {
        let (inner, which) = (Groups::INNER.size(), (Groups::WORLD - group).rank());
        let own =
            all.data.split_by_color(Color::with_value(which as i32)).expect("each process has a colour");
        let member = |rank| if group == Groups::INNER { which * inner + rank } else { rank * inner + which };
        Self::new(own, (0..group.size()).map(member).collect())
    }

    fn new(control: SimpleCommunicator, members: Vec<usize>) -> Self {
        Self {
            data: control.duplicate(),
            control,
            members,
            #[cfg(feature = "cuda")]
            gpus: None,
        }
    }

    pub fn announce(&self, what: String, value: u64) -> Header {
        let own = [hash(&what), value].map(u64::to_le_bytes);
        Header { request: calls::share(&self.control, own.as_flattened()), what }
    }

    /// The processes' numbers, once all have arrived. If they disagree, the error says what two of them are doing.
    pub fn verdict(&self, header: &mut Header, patience: Patience) -> Result<Option<Vec<u64>>> {
        let Some(bytes) = header.request.take() else { return Ok(None) };
        let words = Vec::from_iter(bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes));
        let pairs = words.as_chunks::<2>().0;
        let Some(other) = pairs.iter().position(|pair| pair[0] != pairs[0][0]) else {
            return Ok(Some(pairs.iter().map(|pair| pair[1]).collect()));
        };
        let texts = self.texts(&header.what, patience)?;
        let [first, second] =
            [0, other].map(|at| format!("process {} is at {}", self.members[at], texts[at]));
        Err(Error::Processes(format!("the processes disagree:\n  {first}\n  {second}")))
    }

    fn texts(&self, own: &str, patience: Patience) -> Result<Vec<String>> {
        let mut padded = own.as_bytes()[..own.floor_char_boundary(SHOWN)].to_vec();
        padded.resize(SHOWN, 0);
        let mut request = calls::share(&self.data, &padded);
        let all = patience.until(own, || Ok(request.take()))?;
        Ok(all
            .chunks(SHOWN)
            .map(|text| String::from_utf8_lossy(text).trim_end_matches('\0').into())
            .collect())
    }
}

/// How long a process waits for the others.
#[derive(Clone, Copy)]
pub(super) struct Patience(pub Duration);

impl Patience {
    /// Polls until there is an answer. A long wait leaves the processor to others.
    pub fn until<T>(self, what: &str, mut poll: impl FnMut() -> Result<Option<T>>) -> Result<T> {
        let start = Instant::now();
        loop {
            if let Some(answer) = poll()? {
                return Ok(answer);
            }
            match start.elapsed() {
                waited if waited > self.0 => {
                    return Err(Error::Processes(format!(
                        "another process has not reached {what} within {} s, which `SHAPEWISE_TIMEOUT` sets",
                        self.0.as_secs_f64()
                    )));
                }
                waited if waited > Duration::from_millis(50) => {
                    std::thread::sleep(Duration::from_micros(200))
                }
                waited if waited > Duration::from_micros(20) => std::thread::yield_now(),
                _ => {}
            }
        }
    }
}
