//! Bounds that later checks can wait for.

/// The parameter of an impl that never applies. With one impl alone, rustc would infer from it before looking at its
/// bounds.
pub enum Decoy {}

/// Nothing implements this.
pub trait Never {}

/// Implements a trait for every type that meets a bound. The trait's last parameter is the type itself, and stays
/// unknown if the bound fails.
///
/// Unlike an impl for each type, this also answers for a literal whose type is still `{float}`.
macro_rules! prerequisite {
    ($Gate:ident<$($parameter:ident),*> if $($bound:tt)*) => {
        #[cfg(not(doc))]
        #[diagnostic::do_not_recommend]
        impl<T: $($bound)*, $($parameter),*> $Gate<$($parameter,)* T> for T {}
        #[cfg(not(doc))]
        #[diagnostic::do_not_recommend]
        impl<T: $crate::shape::rules::Never + $($bound)*, $($parameter),*> $Gate<$($parameter,)* $crate::shape::rules::Decoy> for T {}
    };
}
pub(crate) use prerequisite;
