//! Events, by which one stream or the host waits for another stream.

use cudarc::driver::sys;

use super::api::Handle;

/// A point in a stream's queue.
pub(crate) struct Event(pub Handle<sys::CUevent_st>);

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: nothing else holds the handle.
        unsafe { sys::cuEventDestroy_v2(self.0.0) };
    }
}
