//! What a module's field may be: a part that holds tensors, or a plain setting.

use super::walk::{Shared, Unique};
use super::{Mode, Sampler};
use crate::shape::axis::Dim;
use crate::{Conv, Cpu, Cuda, DType, Device, Extent, Packing, Pool, RunTimeConv, RunTimePool, bf16, f16};
use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::ffi::{OsStr, OsString};
use std::num::{NonZeroU32, NonZeroU64, NonZeroUsize};
use std::ops::{Range, RangeInclusive};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

/// A value whose tensors can be listed: a module, a setting, or a container of either.
///
/// A setting is not itself a module, or every string would have the methods `load` and `save`.
// Every impl has `do_not_recommend`, or an error would list them all.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a module",
    label = "expected a layer, a tensor, a plain setting, or a type with `#[derive(Module)]`",
    note = "derive `Module` for each type of your own in it, or mark a field that holds no tensors with `#[module(skip)]`",
    note = "layers may stand in an `Option`, `Box`, `Vec`, array, tuple or `BTreeMap`, and in no other container",
    note = "a parameter is a `Tensor` that is marked with `requires_grad` and not pinned to a device",
    note = "error index: not-a-module"
)]
pub trait Field {
    #[doc(hidden)]
    fn __visit(&self, _: &mut Shared) {}

    #[doc(hidden)]
    fn __visit_mut<'a>(&'a mut self, _: &mut Unique<'a>) {}
}

/// A type that cannot hold a tensor. Only such a type may stand in a container that is shared or has no order.
pub trait Setting {}

macro_rules! settings {
    ($([$($parameters:tt)*] $($setting:ty),*;)*) => {$(settings!(@each [$($parameters)*] $($setting),*);)*};
    (@each $parameters:tt $($setting:ty),*) => {$(settings!(@one $parameters $setting);)*};
    (@one [$($parameters:tt)*] $setting:ty) => {
        impl<$($parameters)*> Setting for $setting {}
        #[diagnostic::do_not_recommend]
        impl<$($parameters)*> Field for $setting {}
    };
}
settings! {
    [] (), bool, char, f16, bf16, f32, f64, i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize;
    [] NonZeroU32, NonZeroU64, NonZeroUsize, Duration, str, String, OsStr, OsString, Path, PathBuf;
    [] DType, Packing, Sampler, Device, Cpu, Cuda, Mode<'_>, RunTimePool;
    [A: Dim] Extent<A>;
    [const GROUPED: bool] RunTimeConv<GROUPED>;
    [const S: usize, const P: usize, const D: usize, const G: bool, const A: usize, const O: usize] Conv<S, P, D, G, A, O>;
    [const K: usize, const S: usize, const P: usize, const A: usize, const D: usize, const C: bool] Pool<K, S, P, A, D, C>;
    [S: Setting] Range<S>, RangeInclusive<S>, Cell<S>, RefCell<S>, BTreeSet<S>, VecDeque<S>;
    [S: Setting + ?Sized] &S, Rc<S>, Arc<S>;
    [S: Setting + ToOwned + ?Sized] Cow<'_, S>;
    [S: Setting, Hasher] HashSet<S, Hasher>;
    [K: Setting, S: Setting, Hasher] HashMap<K, S, Hasher>;
}

// These are fields whatever they hold, as containers.rs says.
macro_rules! containers {
    ($([$($parameters:tt)*] $container:ty;)*) => {$(
        impl<$($parameters)*> Setting for $container {}
    )*};
}
containers! {
    [S: Setting] Option<S>;
    [S: Setting] Vec<S>;
    [S: Setting] [S];
    [S: Setting, const N: usize] [S; N];
    [S: Setting + ?Sized] Box<S>;
    [K: Setting, S: Setting] BTreeMap<K, S>;
    [A: Setting, B: Setting] (A, B);
    [A: Setting, B: Setting, C: Setting] (A, B, C);
}

/// Just `Self`, under a lifetime. The compiler does not check a type that mentions the lifetime of a `for<..>`, so
/// with this the derive's bounds do not repeat the error of a parameter that lacks its own.
pub trait Unchecked<'a> {
    /// `Self`.
    type Same;
}
impl<T> Unchecked<'_> for T {
    type Same = T;
}
