//! Collectives of arrays on GPUs. MPI only introduces the processes to each other, and NCCL does the rest.

use mpi::topology::Communicator;

use super::calls;
use super::channel::{Channel, Patience};
use crate::cuda::ring::{ID_BYTES, Ring};
use crate::error::ensure;
use crate::{Array, Place, Result};

/// The channel's ring, which its first collective on a GPU makes.
fn ring(channel: &mut Channel, patience: Patience, place: Place) -> Result<&Ring> {
    if channel.gpus.is_none() {
        let (rank, size) = (channel.data.rank(), channel.data.size());
        let own = if rank == 0 { Ring::new_id()? } else { [0; ID_BYTES] };
        let mut request = calls::share(&channel.data, &own);
        let all = patience.until("its first collective on a GPU", || Ok(request.take()))?;
        let id = all.first_chunk().expect("the first process has given an id");
        channel.gpus = Some(Ring::join(id, rank, size, place)?);
    }
    let ring = channel.gpus.as_ref().expect("it was just made");
    ensure!(
        ring.place() == place,
        "a process shares tensors from one GPU, which is {}, not {place}",
        ring.place()
    );
    Ok(ring)
}

/// # Safety
///
/// As for [`calls::sum`].
pub(super) unsafe fn sum(channel: &mut Channel, patience: Patience, terms: &Array) -> Result<Array> {
    // SAFETY: the caller vouches for it.
    unsafe { ring(channel, patience, terms.place())?.sum(terms) }
}

/// # Safety
///
/// As for [`calls::gather`].
pub(super) unsafe fn gather(
    channel: &mut Channel,
    patience: Patience,
    part: &Array,
    whole: &mut Array,
    counts: &[usize],
) -> Result<()> {
    // SAFETY: the caller vouches for it.
    unsafe { ring(channel, patience, part.place())?.gather(part, whole, counts) }
}
