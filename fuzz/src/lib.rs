//! What the fuzz targets of the file readers share.

use shapewise::{Archive, axes};

axes! { Row, Column }

/// A file may be refused. One that is not must load as its header says, and nothing may panic.
pub fn load_everything(opened: shapewise::Result<Archive>) {
    let Ok(archive) = opened else { return };
    for entry in archive.entries() {
        if let Ok(packed) = archive.get_packed::<Row, Column>(entry.name()) {
            assert_eq!(packed.unpack().sizes(), entry.sizes());
        }
        let Ok(tensor) = archive.get_any(entry.name()) else { continue };
        assert_eq!((tensor.sizes(), Some(tensor.element_type())), (entry.sizes(), entry.element_type()));
        // This reads every element.
        assert_eq!(tensor.cast::<f64>().expect("a small tensor fits in memory").sizes(), entry.sizes());
    }
}
