//! What every model can do with its tensors.

use super::Parameter;
use super::field::Field;
use super::follow::follow;
use super::matrix::pack_slots;
use super::storage::{self, LoadOptions, Skipped};
use super::unfilled;
use super::walk::{self, Slot};
use crate::autograd::Raw;
use crate::named::{check, fail, raise_deferred};
use crate::{Archive, ArchiveWriter, Element, Packing, Placement, Rest, Result, Rng, Tensor, no_grad};
use shapewise_kernels::Place;
use std::collections::BTreeMap;
use std::path::Path;

/// Something that holds named tensors: a layer, or a model made of layers. Implement it with `#[derive(Module)]`.
///
/// A field may be a module, a tensor, a plain setting such as a number or a string, or an `Option`, `Box`, `Vec`, array,
/// tuple or `BTreeMap` of those. Settings are not saved. A tensor's name is the
/// path to it, as in PyTorch: `blocks.0.norm.weight`. A floating-point tensor is a *parameter*, and must be marked
/// with [`requires_grad`](Tensor::requires_grad). Any other is a *buffer*: saved and moved, but never trained.
/// [`Packed`](crate::Packed) weights are saved and moved too, and are listed as neither.
///
/// | Attribute | On | Meaning |
/// |---|---|---|
/// | `#[module(skip)]` | a field | it holds no tensors to train, save or move |
/// | `#[module(buffer)]` | a field | its tensors are buffers |
/// | `#[module(rename = "c_attn")]` | a field | its part of the names |
/// | `#[module(flatten)]` | a field | it adds no part to the names, like the only field of a tuple struct |
/// | `#[module(crate = path)]` | the type | where this crate is, if it is reached through another crate |
///
/// ```
/// # use shapewise::prelude::*;
/// axes! { F = 2, Hidden = 3 }
///
/// #[derive(Module)]
/// struct Net {
///     layers: Vec<nn::Linear<F, Hidden>>,
///     gain: Tensor![Hidden],
///     #[module(buffer)]
///     centre: Tensor![F],
///     slope: f32,
/// }
///
/// let layers = vec![nn::Linear::new(F, Hidden, &mut seeded(0))];
/// let net = Net { layers, gain: ones(Hidden).requires_grad(), centre: zeros(F), slope: 0.1 };
/// let names: Vec<_> = net.parameters().iter().map(|parameter| parameter.name().to_owned()).collect();
/// assert_eq!(names, ["layers.0.weight", "layers.0.bias", "gain"]);
/// assert_eq!(net.parameter_count(), 12);
/// ```
///
/// # Tied weights
///
/// A clone of a parameter is the same parameter: the gradients of all its uses add up, an optimiser updates it once,
/// and it stays one after a step, a load and a move. For a second model with parameters of its own, call
/// [`duplicate`](Self::duplicate) and not `clone`. So `vec![layer; 3]` is one layer, used three times.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a module",
    label = "expected a layer, a tensor, or a type with `#[derive(Module)]`",
    note = "pass the model itself, as in `&mut model`, and not its `parameters()`; a tensor that is pinned to a device is no module",
    note = "error index: not-a-module"
)]
pub trait Module: Field {
    /// The parameters, frozen ones too, in the order of the fields. A tied one comes once, under its first name.
    #[must_use]
    fn parameters(&self) -> Vec<Parameter> {
        listed(walk::slots("", self), false)
    }

    /// The tensors that are saved and moved, but not trained.
    #[must_use]
    fn buffers(&self) -> Vec<Parameter> {
        listed(walk::slots("", self), true)
    }

    /// How many numbers the parameters hold. If some are sharded, every process must ask, and all the parts count.
    #[must_use]
    #[track_caller]
    fn parameter_count(&self) -> usize {
        // A closure would hide the caller's line.
        let mut count = 0;
        for parameter in self.parameters() {
            count += parameter.element_count();
        }
        count
    }

    /// Stops training these parameters. No gradient is computed for them, and optimisers pass them over.
    ///
    /// Clones are not affected, so a tied parameter must be frozen in each place that holds it.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { In = 2, Out = 3 }
    /// let mut layer = nn::Linear::new(In, Out, &mut seeded(0));
    /// layer.freeze();
    /// assert!(!layer.forward(&ones(In)).is_tracked());
    /// layer.unfreeze();
    /// assert!(layer.forward(&ones(In)).is_tracked());
    /// ```
    fn freeze(&mut self) {
        walk::slots_mut("", self).into_iter().for_each(|slot| slot.raw.set_frozen(true));
    }

    /// Undoes [`freeze`](Self::freeze).
    fn unfreeze(&mut self) {
        let slots = walk::slots_mut("", self).into_iter();
        slots.filter(|slot| !slot.is_packed()).for_each(|slot| slot.raw.set_frozen(false));
    }

    /// Packs the weight of every [`Linear`](super::Linear) and [`Embedding`](super::Embedding) in it, for inference or
    /// as the frozen base of an adapter. Tied weights stay tied. The layers keep their types, and
    /// [`Packed`](crate::Packed) says how they then compute.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { In = 64, Hidden = 32, Out = 3 }
    /// let rng = &mut seeded(0);
    /// let mut net = (nn::Linear::new(In, Hidden, rng), nn::Linear::new(Hidden, Out, rng));
    /// net.pack(Packing::Q8_0)?;
    /// assert_eq!(net.1.packing(), Some(Packing::Q8_0));
    /// assert_eq!(net.parameter_count(), 32 + 3); // Only the biases are still trained.
    /// # Ok::<(), shapewise::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [`Packed::new`](crate::Packed::new), and if a weight is tied to a field that is a plain tensor. Nothing has
    /// changed then.
    #[doc(alias = "quantize")]
    fn pack(&mut self, packing: Packing) -> Result<()> {
        pack_slots(walk::slots_mut("", self), &mut |_, _| Some(packing))
    }

    /// Like [`pack`](Self::pack), with the format that `choose` gives for a weight's name and its sizes, of which the
    /// second is the blocked axis. For `None` the weight stays as it is. A tied one comes once, under its first name.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { In = 256, Hidden = 64, Out = 3 }
    /// let rng = &mut seeded(0);
    /// let mut net = (nn::Linear::new(In, Hidden, rng), nn::Linear::new(Hidden, Out, rng));
    /// net.pack_with(|_name, [_, len]| [Packing::Q4_K, Packing::Q5_0].into_iter().find(|it| len % it.block_len() == 0))?;
    /// assert_eq!([net.0.packing(), net.1.packing()], [Some(Packing::Q4_K), Some(Packing::Q5_0)]);
    /// # Ok::<(), shapewise::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [`pack`](Self::pack).
    fn pack_with(&mut self, mut choose: impl FnMut(&str, [usize; 2]) -> Option<Packing>) -> Result<()>
    where
        Self: Sized,
    {
        pack_slots(walk::slots_mut("", self), &mut choose)
    }

    /// A copy whose parameters are its own, as for a target network. Weights that are tied here are tied there.
    ///
    /// It costs no memory until one of the two is updated.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { In = 2, Out = 3 }
    /// let layer = nn::Linear::new(In, Out, &mut seeded(0));
    /// assert_eq!((layer.clone(), layer.clone()).parameter_count(), 9);
    /// assert_eq!((layer.clone(), layer.duplicate()).parameter_count(), 18);
    /// ```
    #[must_use]
    fn duplicate(&self) -> Self
    where
        Self: Clone,
    {
        let mut copy = self.clone();
        renew(walk::slots_mut("", &mut copy));
        copy
    }

    /// Moves every tensor to a device. An optimiser's state follows at its next step.
    ///
    /// # Panics
    ///
    /// If the device has too little memory. Nothing has moved then.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { D = 2 }
    /// let (mut layer, device) = (nn::LayerNorm::new(D), Device::best());
    /// layer.move_to(&device);
    /// assert_eq!(layer.weight().device(), device);
    /// ```
    #[doc(alias = "to")]
    #[track_caller]
    fn move_to(&mut self, device: &impl Placement)
    where
        Self: Sized,
    {
        move_slots(walk::slots_mut("", self), device.place());
    }

    /// Gives every tensor, buffers too, the values of the one of its name in `source`, as a target network needs.
    ///
    /// The parameters stay this module's own: their ties, frozen state, device, floating-point type and optimiser state
    /// are kept. Nothing is recorded, and a tensor whose memory is not shared is written in place.
    ///
    /// Make the target with [`duplicate`](Self::duplicate). A `clone` follows too, but stays the same parameters as its
    /// source, so a step refuses a loss whose gradient passes through both.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B, C = 1 }
    /// let online = nn::BatchNorm::new(C);
    /// let mut target = online.duplicate();
    /// let _ = online.forward(&tensor!([B, C] = [[10.0], [30.0]]), Mode::train(&mut seeded(0)));
    /// target.copy_from(&online);
    /// assert_close!(target.running_mean(), tensor!([C] = [2.0]));
    /// ```
    ///
    /// # Panics
    ///
    /// If the two differ in their tensors' names, axes or sizes, or in an element type that is no float, or if only this
    /// module ties two parameters. Nothing has changed then.
    #[track_caller]
    fn copy_from(&mut self, source: &(impl Module + ?Sized))
    where
        Self: Sized,
    {
        follow("copy_from", walk::slots_mut("", self), walk::slots("", source), 1.0);
    }

    /// Moves every floating-point tensor, buffers too, by `weight` of the way to `source`, for a soft update or a moving
    /// average. Other tensors are copied. All else is as in [`copy_from`](Self::copy_from).
    ///
    /// In half precision a small step rounds to nothing. Keep such a target in `f32`, which can follow a source of any
    /// floating-point type. The first call with a weight below 0.08 for `bf16`, or 0.01 for `f16`, warns of this.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { In = 1, Out = 2 }
    /// let online = nn::Linear::from_weights(&tensor!([Out, In] = [[4.0], [8.0]]), None);
    /// let mut target = nn::Linear::from_weights(&zeros((Out, In)), None);
    /// target.lerp_from(&online, 0.25);
    /// assert_eq!(target.weight().to_vec(), [1.0, 2.0]);
    /// ```
    ///
    /// # Panics
    ///
    /// As [`copy_from`](Self::copy_from), and if `weight` is not between 0 and 1.
    #[doc(alias = "soft_update", alias = "polyak", alias = "ema")]
    #[track_caller]
    fn lerp_from(&mut self, source: &(impl Module + ?Sized), weight: f64)
    where
        Self: Sized,
    {
        follow("lerp_from", walk::slots_mut("", self), walk::slots("", source), weight);
    }

    /// Gives parameters new values: for another initialisation, or an optimiser of your own. It leaves buffers as they
    /// are, so a target network or a moving average needs [`copy_from`](Self::copy_from) or [`lerp_from`](Self::lerp_from).
    ///
    /// `new` is called once for each parameter, with recording off. It returns the elements in row-major order, or
    /// `None` to keep them.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// # axes! { In = 2, Out = 3 }
    /// let rng = &mut seeded(0);
    /// let mut layer = nn::Linear::new(In, Out, rng);
    /// layer.set_parameters(|old| {
    ///     let flat = Rest::of(old.element_count());
    ///     Some(if old.name().ends_with("bias") { zeros(flat) } else { randn(flat, rng) * 0.02 })
    /// });
    /// assert_eq!(layer.bias().unwrap().to_vec(), [0.0; 3]);
    /// ```
    ///
    /// # Panics
    ///
    /// If a result has another length, element type or device than its parameter. Nothing has changed then.
    #[track_caller]
    fn set_parameters<E: Element>(&mut self, mut new: impl FnMut(&Parameter) -> Option<Tensor<(Rest,), E>>)
    where
        Self: Sized,
    {
        set_slots(walk::slots_mut("", self), &mut |old| no_grad(|| new(old)).map(|flat| flat.raw().detach()));
    }

    /// Every tensor under its name, ready for more tensors or metadata to be added, or to be saved in shards.
    #[doc(alias = "state_dict")]
    #[must_use]
    #[track_caller]
    fn to_archive(&self) -> ArchiveWriter {
        storage::archive(walk::slots("", self)).unwrap_or_else(|cause| fail("to_archive", cause))
    }

    /// Saves every tensor to a .safetensors or .npz file, atomically. A tied one is saved under each of its names.
    ///
    /// # Errors
    ///
    /// As [`ArchiveWriter::save`].
    #[track_caller]
    fn save(&self, path: impl AsRef<Path>) -> Result<()>
    where
        Self: Sized,
    {
        self.to_archive().save(path)
    }

    /// Loads every tensor from a file, such as PyTorch's `state_dict` in safetensors, onto the device where it is now.
    ///
    /// # Errors
    ///
    /// If the file cannot be read, or has missing, extra or misshapen tensors. The message lists them all, and the
    /// module is unchanged. One name of a tied parameter is enough.
    #[doc(alias = "load_state_dict")]
    fn load(&mut self, path: impl AsRef<Path>) -> Result<()>
    where
        Self: Sized,
    {
        self.load_from(&Archive::open(path)?, &LoadOptions::new()).map(drop)
    }

    /// Like [`load`](Self::load), with options. It returns the names that these let it pass over.
    ///
    /// # Errors
    ///
    /// As [`load`](Self::load).
    fn load_from(&mut self, file: &Archive, options: &LoadOptions) -> Result<Skipped> {
        storage::load(&mut walk::slots_mut(options.root(), self), file, options, &[options.root()])
    }

    /// Builds a model straight from a file. Layers that `build` makes with its generator draw no random weights and
    /// take no memory, and are then filled as by [`load_from`](Self::load_from).
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("model.safetensors");
    /// axes! { In = 2, Out = 3 }
    /// let saved = nn::Linear::new(In, Out, &mut seeded(0));
    /// saved.save(&path)?;
    ///
    /// let file = Archive::open(&path)?;
    /// let layer = nn::Linear::from_archive(&file, &nn::LoadOptions::new(), |rng| nn::Linear::new(In, Out, rng))?;
    /// assert_close!(layer.weight(), saved.weight());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// Until then those weights are zeros, so `build` should compute nothing from them, and make no layer that the
    /// module [skips](trait@Module).
    ///
    /// # Errors
    ///
    /// As [`load`](Self::load). No tensor may be missing, whatever the options say, since it would be left unfilled.
    /// So build new layers, such as adapters, apart from the loaded ones.
    #[doc(alias = "from_pretrained")]
    fn from_archive(
        file: &Archive,
        options: &LoadOptions,
        build: impl FnOnce(&mut Rng) -> Self,
    ) -> Result<Self>
    where
        Self: Sized,
    {
        let mut module = unfilled::build(build);
        module.load_from(file, &options.requiring_all()).map(|_| module)
    }
}

fn listed(slots: Vec<Slot<Raw>>, buffers: bool) -> Vec<Parameter> {
    let leaders = walk::leaders(&slots);
    let wanted = slots
        .into_iter()
        .enumerate()
        .filter(|(at, slot)| leaders[*at] == *at && slot.buffer == buffers && !slot.is_packed());
    wanted.map(|(_, slot)| as_shown(slot)).collect()
}

fn as_shown(mut slot: Slot<Raw>) -> Parameter {
    if slot.raw.dtype() != slot.shown {
        slot.raw = check("buffers", slot.sizes(), slot.raw.cast(slot.shown));
    }
    Parameter(slot)
}

/// Gives each parameter a new identity.
fn renew(slots: Vec<Slot<&mut Raw>>) {
    let mut renewed = BTreeMap::new();
    for Slot { raw, .. } in slots {
        let Some(id) = raw.identity() else { continue };
        let frozen = raw.is_frozen();
        *raw = renewed
            .entry(id)
            .or_insert_with(|| raw.detach().requires_grad().settled(raw.groups()))
            .with_array(raw.array().clone());
        raw.set_frozen(frozen);
    }
}

#[track_caller]
fn move_slots(mut slots: Vec<Slot<&mut Raw>>, place: Place) {
    let moved = walk::replace(&mut slots, |slot| {
        slot.raw.detach().to(place).map(Some).map_err(|cause| (cause, slot.label()))
    });
    if let Err((cause, label)) = moved {
        raise_deferred(&cause);
        fail("move_to", format_args!("{cause}, for {label}"));
    }
}

#[track_caller]
fn set_slots(mut slots: Vec<Slot<&mut Raw>>, new: &mut dyn FnMut(&Parameter) -> Option<Raw>) {
    let set = walk::replace(&mut slots, |slot| {
        let Some(flat) = (!slot.buffer).then(|| new(&Parameter(slot.cloned()))).flatten() else {
            return Ok(None);
        };
        let part = slot.part().map_err(|cause| cause.to_string())?;
        let kind = |count: usize, raw: &Raw| format!("{count} {} elements on {}", raw.dtype(), raw.place());
        let (own, given) = (kind(part.whole.iter().product(), slot.raw), kind(flat.count(), &flat));
        if own != given {
            return Err(format!("{} has {own}, but was given {given}", slot.label()));
        }
        flat.reshape(&part.whole)
            .and_then(|whole| whole.part_for(slot.axes, &part))
            .map(Some)
            .map_err(|cause| cause.to_string())
    });
    if let Err(why) = set {
        fail("set_parameters", why);
    }
}
