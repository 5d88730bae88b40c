//! The keys and values that attention keeps from one token to the next.

use super::rules::Caches;
use crate::autograd::Raw;
use crate::fuse::Expr;
use crate::named::{Named, Sizes, check_places};
use crate::shape::axis::{Axes, AxisInfo};
use crate::shape::rules::NamesAxis;
use crate::tensor::device::SameDevice;
use crate::tensor::element::SameElement;
use crate::{Axis, Float, Placement, Resizable, Shape, Tensor};
use shapewise_kernels::{self as kernels, Array, AxisSet, Dims, Scalar};
use std::fmt;
use std::marker::PhantomData;

/// The keys and values of one attention layer, with the axes `S`. They grow along `Past`, which is one of those,
/// and has no fixed size.
///
/// Each [`append`](Self::append) writes only the new positions, and returns views of all of them. The other sizes
/// and the device are those of the first keys and values. When its room runs out, it moves to twice as much.
///
/// ```
/// # use shapewise::prelude::*;
/// axes! { H = 2, T, Past, Dh = 4 }
/// let mut cache = nn::KvCache::<(H, Past, Dh), Past>::with_capacity(100);
/// for count in [5, 1, 1] {
///     let [q, k, v] = [0, 1, 2].map(|seed| randn((T::of(count), H, Dh), &mut seeded(seed)));
///     let (keys, values) = cache.append(&k, &v, T);
///     let mixed: Tensor![T, H, Dh] = q.causal_attention(&keys, &values, Dh, T, Past);
/// }
/// assert_eq!(cache.len(), 7);
/// ```
///
/// Tensors are values, so an `append` copies the cache if the views from an earlier one are still alive. For the same
/// reason a clone is free until one of the two is appended to, which is how to branch a conversation.
///
/// Keys and values that are tracked stay so, and the cache then keeps the graph of every step. To generate, freeze
/// the model or use [`no_grad`](crate::no_grad).
pub struct KvCache<S, Past, E = f32> {
    store: Store,
    types: crate::tensor::Types<S, E, Past>,
}

#[derive(Clone)]
struct Store {
    /// The keys and the values, each as long as the capacity.
    buffers: Option<[Raw; 2]>,
    len: usize,
    capacity: usize,
}

impl<S: Shape, Past: Axis, E: Float> KvCache<S, Past, E> {
    /// An empty cache.
    #[must_use]
    pub fn new() -> Self {
        Self::with_capacity(0)
    }

    /// An empty cache that takes room for this many positions at its first `append`.
    #[must_use]
    pub fn with_capacity(capacity: usize) -> Self {
        Self { store: Store { buffers: None, len: 0, capacity }, types: PhantomData }
    }

    /// The positions that it holds, and so the position of the next token.
    #[must_use]
    pub fn len(&self) -> usize {
        self.store.len
    }

    /// Whether it holds none.
    #[must_use]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The positions that it can hold before it has to move.
    #[must_use]
    pub fn capacity(&self) -> usize {
        self.store.capacity
    }

    /// Forgets all positions from `len` on, and keeps their room.
    pub fn truncate(&mut self, len: usize) {
        self.store.len = self.store.len.min(len);
        if self.is_empty() {
            self.store.buffers.iter_mut().flatten().for_each(|buffer| *buffer = buffer.detach());
        }
    }

    /// Forgets all positions. The next keys and values may have other sizes.
    pub fn clear(&mut self) {
        self.truncate(0);
    }

    /// Adds the positions that `keys` and `values` have on the axis `along`, and returns all that it then holds.
    ///
    /// Both have the cache's axes in any order, with `along` in the place of `Past`.
    ///
    /// # Panics
    ///
    /// If the two differ in size along that axis, or if another size or the device is not what the cache holds.
    #[track_caller]
    pub fn append<K: Shape, V: Shape, D: Placement, T, At>(
        &mut self,
        keys: &Tensor<K, impl SameElement<E>, D>,
        values: &Tensor<V, impl SameElement<E>, impl SameDevice<D>>,
        along: impl NamesAxis<T, ()>,
    ) -> (Tensor<S, E, D>, Tensor<S, E, D>)
    where
        Self: Caches<K, V, S, T, Past, At>,
        Past: Resizable,
    {
        let new = [keys.named("append"), values.named("append")];
        let [keys, values] = self.store.append(new, Axes::of(along), S::AXES, Past::INFO);
        (new[0].gives(keys), new[1].gives(values))
    }
}

impl Store {
    #[track_caller]
    fn append(
        &mut self,
        new: [Named<'_>; 2],
        along: Axes,
        axes: &'static [AxisInfo],
        past: AxisInfo,
    ) -> [Raw; 2] {
        let [keys, values] = new;
        let at = Sizes { axes, dims: &[] }.at(past);
        let [first, second] = new.map(|part| {
            let position = |&axis| if axis == past { part.position(along) } else { part.sizes().at(axis) };
            part.raw.permute(&axes.iter().map(position).collect::<Dims>())
        });
        let (parts, count) = ([&first, &second], first.dims()[at]);
        check_places(keys.op, first.place(), second.place());
        if second.dims()[at] != count {
            let name = along.names[0];
            keys.fail(format_args!(
                "the keys {} and the values {} differ along `{name}`",
                keys.sizes(),
                values.sizes()
            ));
        }
        for ((named, part), held) in
            new.into_iter().zip(parts).zip(self.buffers.clone().into_iter().flatten())
        {
            let held = held.slice(at, 0, self.len, 1);
            let (held_sizes, sizes) = (Sizes { axes, dims: held.dims() }, Sizes { axes, dims: part.dims() });
            if held.place() == part.place() && sizes.clash(held_sizes, AxisSet::one(at)).is_none() {
                continue;
            }
            if self.len > 0 {
                named.fail(format_args!(
                    "the cache holds {held_sizes} on {}, but was given {} on {}; `clear` it to start again",
                    held.place(),
                    named.sizes(),
                    part.place()
                ));
            }
            self.buffers = None;
        }
        keys.check(self.write(parts, at))
    }

    fn write(&mut self, parts: [&Raw; 2], at: usize) -> kernels::Result<[Raw; 2]> {
        let put = |buffer: &mut Raw, start: usize, part: &Raw| {
            let region = buffer.array.layout().slice(at, start, part.dims()[at], 1);
            buffer.write(&region, None, Expr::leaf(part))
        };
        let end = self.len.saturating_add(parts[0].dims()[at]);
        if self.buffers.is_none() || end > self.capacity {
            let doubled =
                if self.buffers.is_some() { self.capacity.saturating_mul(2) } else { self.capacity };
            let capacity = end.max(doubled);
            let room = |side: usize| {
                let (mut dims, part) = (parts[side].shape(), parts[side]);
                dims[at] = capacity;
                let mut buffer = Raw::from(Array::full(&dims, Scalar::Int(0), part.dtype(), part.place())?);
                if let Some(old) = &self.buffers {
                    put(&mut buffer, 0, &old[side].slice(at, 0, self.len, 1))?;
                }
                kernels::Result::Ok(buffer)
            };
            (self.buffers, self.capacity) = (Some([room(0)?, room(1)?]), capacity);
        }
        let buffers = self.buffers.as_mut().expect("there is room");
        buffers.iter_mut().zip(parts).try_for_each(|(buffer, part)| put(buffer, self.len, part))?;
        self.len = end;
        Ok(buffers.each_ref().map(|buffer| buffer.slice(at, 0, end, 1)))
    }
}

impl<S: Shape, Past: Axis, E: Float> Default for KvCache<S, Past, E> {
    fn default() -> Self {
        Self::new()
    }
}

impl<S, Past, E> Clone for KvCache<S, Past, E> {
    fn clone(&self) -> Self {
        Self { store: self.store.clone(), types: PhantomData }
    }
}

impl<S, Past, E> fmt::Debug for KvCache<S, Past, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("KvCache")
            .field("len", &self.store.len)
            .field("capacity", &self.store.capacity)
            .finish()
    }
}
