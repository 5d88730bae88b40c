//! Mini-batches along a named axis.

use crate::autograd::Raw;
use crate::named::{Named, check, describe, fail};
use crate::shape::After;
use crate::shape::axis::{Axes, AxisInfo, Dim};
use crate::shape::rules::{NamesAxis, Replace, Resizable};
use crate::{Element, Extent, Placement, Rng, Shape, Tensor};
use shapewise_kernels::{Place, processes};
use std::fmt;
use std::iter::FusedIterator;

/// What [`batches`] can cut along the axis `N`: a reference to a tensor, or a tuple of up to six.
///
/// Only the library implements it. The compiler infers `Batch` and `I`.
#[diagnostic::on_unimplemented(
    message = "cannot cut `{Self}` into batches along `{N}`",
    label = "each tensor needs the axis `{N}`",
    note = "pass `&x`, or a tuple such as `(&x, &y)`, of tensors that all have the axis `{N}`",
    note = "error index: training-arguments"
)]
pub trait Dataset<N, B, Batch, I>: sealed::Sealed {
    #[doc(hidden)]
    fn __columns(self, columns: &mut Vec<Column>);
    #[doc(hidden)]
    fn __batch(pieces: &mut dyn Iterator<Item = Raw>) -> Batch;
}

/// This is a [`Dataset`] that has the axis `N`. Each `Batch` has `B` in its place.
#[diagnostic::on_unimplemented(
    message = "cannot cut `{Self}` into batches along `{N}`",
    label = "each tensor needs the axis `{N}`",
    note = "pass `&x`, or a tuple such as `(&x, &y)`, of tensors that all have the axis `{N}`",
    note = "error index: training-arguments"
)]
pub trait CutsAlong<N, B, Batch, At>: Dataset<N, B, Batch, At> {}
#[cfg(not(doc))]
#[diagnostic::do_not_recommend]
impl<Data, N, B, Batch, At> CutsAlong<N, B, Batch, At> for Data where
    After<N, After<B, Data>>: Dataset<N, B, Batch, At>
{
}

/// The argument is an [`Extent`] of `B`. It is checked after `Earlier`.
#[diagnostic::on_unimplemented(
    message = "expected the batch axis with its size, found `{Self}`",
    label = "this names the axis of each batch, and says how long it is",
    note = "write `batches(&x, Sample, B::of(32))`, where `B` is declared with no size, since the last batch may be short",
    note = "error index: missing-size"
)]
pub trait BatchSize<B, Earlier>: IsExtent<B> {}
#[cfg(not(doc))]
#[diagnostic::do_not_recommend]
impl<L, B, Earlier> BatchSize<B, Earlier> for L where After<Earlier, L>: IsExtent<B> {}

pub trait IsExtent<B> {
    fn size(self) -> usize;
}
impl<B: Dim> IsExtent<B> for Extent<B> {
    fn size(self) -> usize {
        self.len()
    }
}

mod sealed {
    pub trait Sealed {}
}

/// One tensor of a data set.
#[derive(Clone)]
pub struct Column {
    raw: Raw,
    axes: &'static [AxisInfo],
}

impl Column {
    fn named(&self) -> Named<'_> {
        Named { op: "batches", raw: &self.raw, axes: self.axes }
    }
}

impl<S, E, D> sealed::Sealed for &Tensor<S, E, D> {}
#[diagnostic::do_not_recommend]
impl<S: Shape + Replace<N, (B,), Out, I>, E: Element, D: Placement, N, B, Out: Shape, I>
    Dataset<N, B, Tensor<Out, E, D>, I> for &Tensor<S, E, D>
{
    fn __columns(self, columns: &mut Vec<Column>) {
        columns.push(Column { raw: self.raw().clone(), axes: S::AXES });
    }

    fn __batch(pieces: &mut dyn Iterator<Item = Raw>) -> Tensor<Out, E, D> {
        Tensor::from_raw(pieces.next().expect("each column gives a piece"))
    }
}

macro_rules! tuples {
    () => {};
    ($first:tt $($rest:tt)*) => {
        tuple!($first $($rest)*);
        tuples!($($rest)*);
    };
}
macro_rules! tuple {
    ($(($data:ident $batch:ident $at:ident))*) => {
        impl<$($data),*> sealed::Sealed for ($($data,)*) {}
        #[allow(non_snake_case)]
        #[diagnostic::do_not_recommend]
        impl<N, B, $($data: Dataset<N, B, $batch, $at>, $batch, $at),*> Dataset<N, B, ($($batch,)*), ($($at,)*)>
            for ($($data,)*)
        {
            fn __columns(self, columns: &mut Vec<Column>) {
                let ($($data,)*) = self;
                $($data.__columns(columns);)*
            }

            fn __batch(pieces: &mut dyn Iterator<Item = Raw>) -> ($($batch,)*) {
                ($($data::__batch(pieces),)*)
            }
        }
    };
}
tuples!((X1 Y1 I1) (X2 Y2 I2) (X3 Y3 I3) (X4 Y4 I4) (X5 Y5 I5) (X6 Y6 I6));

/// Cuts tensors into batches along the axis `along`, which becomes the axis of `batch`.
///
/// The last batch may be shorter, so that is a run-time axis; it may be `along` itself. Even a batch of one keeps it.
/// With a [sharded](crate::Shard) axis, as in `Shard::<B>::of(32)`, each process gets its part of every batch.
///
/// ```
/// # use shapewise::prelude::*;
/// axes! { Sample, B, F = 3 }
/// let (x, y) = (ones((Sample::of(5), F)), index(Sample::of(5)));
/// let mut sizes = Vec::new();
/// for (x, y) in batches((&x, &y), Sample, B::of(2)).shuffled(&mut seeded(1)) {
///     let _: (&Tensor![B, F], &Tensor![B; i64]) = (&x, &y);
///     sizes.push(x.len(B));
/// }
/// assert_eq!(sizes, [2, 2, 1]);
/// ```
///
/// # Panics
///
/// If the tensors differ in size along the axis, or the batch size is zero.
#[track_caller]
pub fn batches<Data, N, B, Batch, At>(
    data: Data,
    along: impl NamesAxis<N>,
    batch: impl BatchSize<B, N>,
) -> Batches<Batch>
where
    Data: CutsAlong<N, B, Batch, At>,
    B: Dim + Resizable,
{
    let mut columns = Vec::new();
    data.__columns(&mut columns);
    Batches { cut: Cut::new(columns, Axes::of(along), (B::INFO, batch.size())), typed: Data::__batch }
}

/// The iterator that [`batches`] returns. In order, its batches are views; shuffled, they are copies.
///
/// Skipping costs nothing, so a resumed run can go on in the middle of an epoch.
#[must_use = "iterators are lazy"]
pub struct Batches<Batch> {
    cut: Cut,
    typed: fn(&mut dyn Iterator<Item = Raw>) -> Batch,
}

#[derive(Clone)]
struct Cut {
    columns: Vec<Column>,
    along: AxisInfo,
    /// The axis of a batch.
    batch: AxisInfo,
    size: usize,
    shortest: usize,
    /// The places in the order that are still to come.
    remaining: std::ops::Range<usize>,
    order: Option<Raw>,
}

impl Cut {
    #[track_caller]
    fn new(columns: Vec<Column>, along: Axes, (batch, size): (AxisInfo, usize)) -> Self {
        if size == 0 {
            fail("batches", "the batch size must be at least 1");
        }
        let (first, axis) = (columns[0].named(), along.names[0]);
        let len = first.raw.dims()[first.position(along)];
        for other in columns.iter().map(|column| column.named().sizes()) {
            let found = other.dims[other.at(axis)];
            if found != len {
                first.fail(format_args!(
                    "axis `{axis}` has size {len} in {}, but {found} in {other}",
                    first.sizes()
                ));
            }
        }
        let cut = Self { columns, along: axis, batch, size, shortest: 1, remaining: 0..len, order: None };
        cut.agree("batches", "");
        cut
    }

    /// This process's part of a batch.
    fn own_part(&self, start: usize, len: usize) -> (usize, usize) {
        let own = self.batch.group.share(len);
        (start + own.start, own.len())
    }

    /// Checks that the processes which share the batches cut the same ones.
    #[track_caller]
    fn agree(&self, op: &str, note: impl fmt::Display) {
        if self.batch.is_sharded() {
            let what =
                describe(op, format_args!(" of {} in batches of {}{note}", self.remaining.len(), self.size));
            check(op, self.columns[0].named().sizes(), processes::exchange(self.batch.group, &what, 0));
        }
    }

    #[track_caller]
    fn piece(&self, column: Named<'_>, start: usize, len: usize) -> Raw {
        let at = column.sizes().at(self.along);
        let piece = match &self.order {
            None if self.batch.is_sharded() => column.raw.own_part(at, start, len),
            None => column.raw.slice(at, start, len, 1),
            Some(order) => {
                let ids = order.slice(0, start, len, 1).to(column.raw.place());
                column.check(ids.and_then(|ids| column.raw.take_list(at, &ids)))
            }
        };
        piece.noted_as(column.raw)
    }
}

impl<Batch> Batches<Batch> {
    /// Puts the examples that are still to come in random order, the same for every tensor.
    #[track_caller]
    pub fn shuffled(mut self, rng: &mut Rng) -> Self {
        self.cut.agree("shuffled", rng.0.noted());
        let Cut { remaining, order, columns, .. } = &mut self.cut;
        let shuffled = rng.0.permutation(remaining.len(), Place::Cpu).and_then(|permutation| {
            let earlier = match order.take() {
                Some(order) => order,
                None => shapewise_kernels::Array::iota(remaining.end, Place::Cpu)?.into(),
            };
            earlier.slice(0, remaining.start, remaining.len(), 1).take_list(0, &permutation)
        });
        *order = Some(check("shuffled", columns[0].named().sizes(), shuffled));
        *remaining = 0..remaining.len();
        self
    }

    /// Leaves out a last batch that would be short.
    pub fn drop_last(mut self) -> Self {
        self.cut.shortest = self.cut.size;
        self
    }
}

impl<Batch> Iterator for Batches<Batch> {
    type Item = Batch;

    fn next(&mut self) -> Option<Batch> {
        let cut = &mut self.cut;
        let (start, len) = (cut.remaining.start, cut.size.min(cut.remaining.len()));
        cut.remaining.start += len;
        (len >= cut.shortest).then(|| {
            let (start, len) = cut.own_part(start, len);
            (self.typed)(&mut cut.columns.iter().map(|column| cut.piece(column.named(), start, len)))
        })
    }

    fn nth(&mut self, n: usize) -> Option<Batch> {
        self.cut.remaining.start += n.saturating_mul(self.cut.size).min(self.cut.remaining.len());
        self.next()
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let (left, size) = (self.cut.remaining.len(), self.cut.size);
        let count = left / size + usize::from(left % size >= self.cut.shortest);
        (count, Some(count))
    }
}

impl<Batch> ExactSizeIterator for Batches<Batch> {}
impl<Batch> FusedIterator for Batches<Batch> {}

impl<Batch> Clone for Batches<Batch> {
    fn clone(&self) -> Self {
        Self { cut: self.cut.clone(), typed: self.typed }
    }
}

impl<Batch> fmt::Debug for Batches<Batch> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Batches")
            .field("size", &self.cut.size)
            .field("left", &self.len())
            .finish_non_exhaustive()
    }
}
