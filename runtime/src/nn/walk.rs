//! Listing a module's tensors, so that all work on them is free of the module's type.

use super::Module;
use super::field::Field;
use crate::autograd::Raw;
use crate::named::{Sizes, Window};
use crate::ops::packed::op::Matrix;
use crate::ops::shard::stored::Runs;
use crate::shape::axis::AxisInfo;
use shapewise_kernels::{self as kernels, DType};
use std::borrow::Borrow;
use std::collections::BTreeMap;
use std::fmt;

/// One tensor of a module: a clone of it, or a mutable reference to it.
#[derive(Clone)]
pub(crate) struct Slot<T> {
    pub name: String,
    /// In a square layer, an axis stands here twice.
    pub axes: &'static [AxisInfo],
    pub buffer: bool,
    /// The element type that users see. A running statistic is kept in a wider one.
    pub shown: DType,
    pub form: Form,
    /// If `raw` is only this process's run of the tensor.
    pub runs: Option<Box<Runs>>,
    pub raw: T,
}

/// What a slot can hold. A matrix comes with its rows and columns.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Form {
    Tensor,
    /// A tensor, or the panels of packed weights.
    Either([usize; 2]),
    Packed([usize; 2]),
}

/// A walk through a module's fields.
pub struct Walk<T> {
    slots: Vec<Slot<T>>,
    /// `None` if no names are wanted.
    path: Option<String>,
    buffer: bool,
}

/// A walk that clones each tensor.
pub type Shared = Walk<Raw>;
/// A walk that borrows each tensor for writing.
pub type Unique<'a> = Walk<&'a mut Raw>;

/// A module's two visits. The derive writes both in one constant, so that a field that is no module gives one error.
pub struct Visits<M: ?Sized> {
    /// For reading.
    pub shared: fn(&M, &mut Shared),
    /// For writing.
    pub unique: for<'a> fn(&'a mut M, &mut Unique<'a>),
}

impl<T> Walk<T> {
    fn run<M>(
        slots: Vec<Slot<T>>,
        prefix: Option<&str>,
        module: M,
        visit: impl FnOnce(M, &mut Self),
    ) -> Vec<Slot<T>> {
        let mut walk = Self { slots, path: prefix.map(str::to_owned), buffer: false };
        visit(module, &mut walk);
        walk.slots
    }

    /// Visits a field, with `key` added to the names of its tensors.
    pub(super) fn field<M>(&mut self, key: &str, buffer: bool, field: M, visit: impl FnOnce(M, &mut Self)) {
        let outer = self.enter(key, buffer);
        visit(field, self);
        self.leave(outer);
    }

    /// Visits an element of a list.
    pub(super) fn item<M>(&mut self, at: usize, item: M, visit: impl FnOnce(M, &mut Self)) {
        self.formatted(format_args!("{at}"), item, visit);
    }

    /// Visits a field whose key is written out only if names are wanted.
    pub(super) fn formatted<M>(
        &mut self,
        key: fmt::Arguments<'_>,
        item: M,
        visit: impl FnOnce(M, &mut Self),
    ) {
        let key = if self.path.is_some() { key.to_string() } else { String::new() };
        self.field(&key, false, item, visit);
    }

    /// Starts on a field, with `key` added to the names of its tensors. The result is for [`leave`](Self::leave).
    pub fn enter(&mut self, key: &str, buffer: bool) -> (usize, bool) {
        let outer = (self.path.as_ref().map_or(0, String::len), self.buffer);
        if let Some(path) = &mut self.path {
            if !path.is_empty() && !key.is_empty() {
                path.push('.');
            }
            path.push_str(key);
        }
        self.buffer |= buffer;
        outer
    }

    /// Ends a field.
    pub fn leave(&mut self, (len, buffer): (usize, bool)) {
        if let Some(path) = &mut self.path {
            path.truncate(len);
        }
        self.buffer = buffer;
    }

    pub(super) fn tensor(&mut self, raw: T, axes: &'static [AxisInfo])
    where
        T: Borrow<Raw>,
    {
        let shown = raw.borrow().dtype();
        self.tensor_shown_as(shown, raw, axes);
    }

    pub(super) fn tensor_shown_as(&mut self, shown: DType, raw: T, axes: &'static [AxisInfo]) {
        let (name, buffer) = (self.path.clone().unwrap_or_default(), self.buffer || !shown.is_float());
        self.slots.push(Slot { name, axes, buffer, shown, form: Form::Tensor, runs: None, raw });
    }

    /// Packed weights count as a buffer, so that nothing trains them.
    pub(super) fn matrix(&mut self, form: Form, raw: T, axes: &'static [AxisInfo])
    where
        T: Borrow<Raw>,
    {
        self.tensor(raw, axes);
        let slot = self.slots.last_mut().expect("it was just added");
        slot.form = form;
        slot.buffer |= slot.is_packed();
    }
}

/// Clones of a module's tensors, with `prefix` as the first part of their names.
pub(crate) fn slots<M: Module + ?Sized>(prefix: &str, module: &M) -> Vec<Slot<Raw>> {
    Walk::run(Vec::new(), Some(prefix), module, M::__visit)
}

pub(crate) fn slots_mut<'a, M: Module + ?Sized>(prefix: &str, module: &'a mut M) -> Vec<Slot<&'a mut Raw>> {
    Walk::run(Vec::new(), Some(prefix), module, M::__visit_mut)
}

/// The memory of an earlier walk, so that a training step allocates none.
#[derive(Default)]
pub(crate) struct Spare(Vec<Slot<&'static mut Raw>>);

impl Clone for Spare {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl Spare {
    /// [`slots_mut`], with every name empty.
    pub fn unnamed_slots<'a>(&mut self, module: &'a mut dyn Module) -> Vec<Slot<&'a mut Raw>> {
        Walk::run(std::mem::take(&mut self.0), None, module, Field::__visit_mut)
    }

    pub fn give_back(&mut self, slots: Vec<Slot<&mut Raw>>) {
        // Collecting nothing changes the lifetime, and keeps the allocation.
        self.0 = slots.into_iter().map_while(|_| None).collect();
    }
}

impl Slot<Raw> {
    pub fn borrowed(&mut self) -> Slot<&mut Raw> {
        Slot {
            name: self.name.clone(),
            axes: self.axes,
            buffer: self.buffer,
            shown: self.shown,
            form: self.form,
            runs: self.runs.clone(),
            raw: &mut self.raw,
        }
    }
}

impl<T: Borrow<Raw>> Slot<T> {
    pub fn sizes(&self) -> Sizes<'_> {
        let dims = match &self.form {
            Form::Tensor => self.runs.as_ref().map_or(self.raw.borrow().dims(), |runs| &runs.dims),
            Form::Either(sizes) | Form::Packed(sizes) => sizes,
        };
        Sizes { axes: self.axes, dims }
    }

    pub fn is_packed(&self) -> bool {
        self.form != Form::Tensor && self.raw.borrow().rank() != 2
    }

    /// What it holds, if that is or could be packed.
    pub fn matrix(&self) -> Option<Matrix> {
        let (Form::Either(sizes) | Form::Packed(sizes)) = self.form else { return None };
        Some(Matrix { raw: self.raw.borrow().clone(), sizes })
    }

    /// The name and the shape, for messages.
    pub fn label(&self) -> String {
        match &*self.name {
            "" => format!("the tensor {}", self.sizes()),
            name => format!("`{name}` {}", self.sizes()),
        }
    }

    /// The axes' names. One that comes again is its twin, or if its size is another, `Input<..>`.
    pub fn axis_names(&self) -> Vec<String> {
        names_of(self.axes, self.sizes().dims)
    }

    pub fn is_sharded(&self) -> bool {
        self.axes.iter().any(AxisInfo::is_sharded)
    }

    /// Where this process's part lies in the whole tensor.
    pub fn part(&self) -> kernels::Result<Window> {
        match self.sizes().groups().is_empty() {
            true => Ok(Window::all(self.sizes().dims)),
            false => {
                Window::find(&format!("a look at the size of `{}`", self.name), self.axes, self.sizes().dims)
            }
        }
    }

    /// The names that a file has for the axes of the whole tensor.
    pub fn stored_names(&self, part: &Window) -> Vec<String> {
        names_of(&Vec::from_iter(self.axes.iter().map(|axis| axis.unsharded())), &part.whole)
    }

    pub fn cloned(&self) -> Slot<Raw> {
        Slot {
            name: self.name.clone(),
            axes: self.axes,
            buffer: self.buffer,
            shown: self.shown,
            form: self.form,
            runs: self.runs.clone(),
            raw: self.raw.borrow().clone(),
        }
    }
}

/// For each slot, the first one that holds the same parameter with the same elements: itself, unless it is tied.
pub(crate) fn leaders<T: Borrow<Raw>>(slots: &[Slot<T>]) -> Vec<usize> {
    let mut first = BTreeMap::new();
    let leader = |(at, slot): (usize, &Slot<T>)| {
        let raw = slot.raw.borrow();
        let earlier = raw.identity().map_or(at, |id| *first.entry((id, slot.buffer)).or_insert(at));
        if raw.is_alias(slots[earlier].raw.borrow()) { earlier } else { at }
    };
    slots.iter().enumerate().map(leader).collect()
}

/// Gives each slot the elements that `new` makes for its leader, if any. After an error, nothing has changed.
pub(crate) fn replace<Error>(
    slots: &mut [Slot<&mut Raw>],
    mut new: impl FnMut(&Slot<&mut Raw>) -> Result<Option<Raw>, Error>,
) -> Result<(), Error> {
    let mut values: Vec<Option<Raw>> = Vec::new();
    for (at, leader) in leaders(slots).into_iter().enumerate() {
        values.push(if leader == at { new(&slots[at])? } else { values[leader].clone() });
    }
    commit(slots, values);
    Ok(())
}

/// Puts new elements under the slots' identities. Weights that have just been packed bring their own.
pub(crate) fn commit(slots: &mut [Slot<&mut Raw>], values: Vec<Option<Raw>>) {
    for (slot, value) in slots.iter_mut().zip(values) {
        if let Some(value) = value {
            let is_packed_anew = slot.form != Form::Tensor && value.rank() != 2 && value.identity().is_some();
            *slot.raw = if is_packed_anew { value } else { slot.raw.with_array(value.into_array()) };
        }
    }
}

fn names_of(axes: &[AxisInfo], dims: &[usize]) -> Vec<String> {
    let name = |(at, axis): (usize, &AxisInfo)| match axes[..at].iter().position(|earlier| earlier == axis) {
        None => axis.to_string(),
        Some(first) if dims[first] == dims[at] => axis.twin().to_string(),
        Some(_) => format!("Input<{axis}>"),
    };
    axes.iter().enumerate().map(name).collect()
}
