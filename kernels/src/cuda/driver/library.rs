//! Opens a shared library, and takes a table of functions from it.

use std::path::Path;

use libloading::Library;

/// Declares a struct of pointers to C functions, each in a field of its own name. `load` fills it from a library,
/// and the pointers are valid for as long as that stays open.
macro_rules! function_table {
    ($(#[$doc:meta])* $visibility:vis struct $Table:ident {
        $(fn $name:ident($($argument:ty),* $(,)?) -> $result:ty;)*
    }) => {
        $(#[$doc])*
        #[allow(non_snake_case, reason = "the fields are named as the library names its functions")]
        $visibility struct $Table {
            $(pub $name: unsafe extern "C" fn($($argument),*) -> $result,)*
        }

        impl $Table {
            /// Fails with a phrase that names the first function that the library lacks.
            $visibility fn load(library: &libloading::Library) -> std::result::Result<Self, String> {
                Ok(Self {$(
                    // SAFETY: the declaration follows the library's header, and calling the pointer is unsafe.
                    $name: *unsafe { library.get(stringify!($name)) }
                        .map_err(|_| concat!("it lacks ", stringify!($name)))?,
                )*})
            }
        }
    };
}
pub(super) use function_table;

/// A library, or a phrase that says why it was refused.
pub(super) type Verdict<T> = std::result::Result<T, String>;

pub(super) fn open(path: &Path) -> Verdict<Library> {
    // SAFETY: it has the name of an NVIDIA library, whose initialisers ask nothing of the caller.
    unsafe { Library::new(path.as_os_str()) }.map_err(|error| {
        let cause = std::error::Error::source(&error).map_or_else(|| error.to_string(), ToString::to_string);
        format!("it cannot be loaded ({cause})")
    })
}
