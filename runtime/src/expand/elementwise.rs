//! Element-wise functions, as steps of a fused chain.

use super::lazy::{HIDDEN, Lazy, Pending, Resumes};
use super::leaf::Temporary;
use super::operand::{Chooses, MeetsElements, MeetsExponent, MeetsNumber, Side};
use crate::custom::{ElementWise, Zips, erased};
use crate::shape::After;
use crate::shape::rules::Becomes;
use crate::tensor::device::SameDevice;
use crate::tensor::element::{Computes, Floats, Mask};
use crate::{Arithmetic, Element, Float};
use shapewise_kernels::{Binary, Custom, Unary};

macro_rules! unary {
    ($(#[$doc:meta])* $op:ident $name:ident($class:ident) -> $Out:ident $example:tt) => {
        impl<S, E, D> Lazy<S, E, D> {
            #[track_caller]
            pub fn $name(&self) -> Lazy<S, $Out, D>
            where
                E: $class,
            {
                Lazy::new(self.chain().unary(Unary::$op))
            }
        }

        #[allow(clippy::wrong_self_convention)]
        impl Pending {
            #[track_caller]
            pub fn $name<Out: Resumes>(self) -> Out {
                Out::resume(self.0.unary(Unary::$op))
            }
        }
    };
}

macro_rules! binary {
    // Its exponent has a rule of its own, below.
    ($(#[$doc:meta])* Pow $($rest:tt)*) => {};
    ($(#[$doc:meta])* $op:ident $name:ident($class:ident) -> $Out:ident $example:tt) => {
        binary!($class, $op $name -> $Out);
    };
    // Each class has a form for later checks to wait on.
    (Element, $($rest:tt)*) => { binary!(@ Becomes $($rest)*); };
    (Arithmetic, $($rest:tt)*) => { binary!(@ Computes $($rest)*); };
    (Float, $($rest:tt)*) => { binary!(@ Floats $($rest)*); };
    (@ $Gate:ident $op:ident $name:ident -> $Out:ident) => {
        impl<S, Own, D> Lazy<S, Own, D> {
            #[track_caller]
            pub fn $name<R: Side<Element<K> = F, Device = G>, F, G, K, N, E, At>(
                &self,
                other: R,
            ) -> Lazy<S, $Out, At>
            where
                Own: $Gate<K>,
                After<R, K>: MeetsNumber<R::Number, N>,
                N: MeetsElements<F, E>,
                G: SameDevice<D, At>,
            {
                let chain = self.chain();
                let other = other.beside::<K, N>(&chain);
                Lazy::new(chain.binary(Binary::$op, other))
            }
        }
    };
}

shapewise_functions::each_method!(unary, binary);

impl<S, E, D> Lazy<S, E, D> {
    pub fn cast<To: Element>(&self) -> Lazy<S, To, D> {
        Lazy::new(self.chain().cast(To::DTYPE))
    }

    #[track_caller]
    pub fn pow<R: Side<Element<K> = F, Device = G>, F, G, K, N, Kind, Out, At>(
        &self,
        exponent: R,
    ) -> Lazy<S, Out, At>
    where
        E: Computes<K>,
        After<R, K>: MeetsExponent<R::Number, N, Kind>,
        N: MeetsElements<F, Out>,
        G: SameDevice<D, At>,
    {
        let base = self.chain();
        let exponent = exponent.into_chain(|number| <After<R, K>>::exponent(number, &base));
        Lazy::new(base.binary(Binary::Pow, exponent))
    }

    #[track_caller]
    pub fn map_elements<W: ElementWise>(&self, function: W) -> Self
    where
        E: Float,
    {
        Self::new(self.chain().call(erased::<W, 1>(function), None))
    }

    #[track_caller]
    pub fn zip_elements<R: Side<Element<K> = F, Device = G>, F, G, K, W, Checked>(
        &self,
        other: R,
        function: W,
    ) -> Self
    where
        W: Zips<Checked>,
        After<Checked, E>: Floats<K>,
        After<R, K>: MeetsElements<F> + MeetsNumber<R::Number>,
        G: SameDevice<D>,
    {
        let chain = self.chain();
        let other = other.beside::<K, K>(&chain);
        Self::new(chain.call(erased::<W, 2>(function), Some(other)))
    }

    #[track_caller]
    pub fn remainder<R: Side<Element<K> = F, Device = G>, F, G, K>(&self, divisor: R) -> Self
    where
        E: Computes<K>,
        After<R, K>: MeetsElements<F> + MeetsNumber<R::Number>,
        G: SameDevice<D>,
    {
        let chain = self.chain();
        let divisor = divisor.beside::<K, K>(&chain);
        Self::new(chain.remainder(divisor))
    }

    #[track_caller]
    pub fn clamp<Low, F, G, High, Fh, H>(&self, low: Low, high: High) -> Self
    where
        Low: Side<Element<E> = F, Device = G>,
        High: Side<Element<E> = Fh, Device = H>,
        After<Low, After<High, E>>: MeetsElements<F> + MeetsNumber<Low::Number>,
        After<Low, After<High, E>>: MeetsElements<Fh> + MeetsNumber<High::Number>,
        After<H, G>: SameDevice<D>,
        After<G, H>: SameDevice<D>,
    {
        let chain = self.chain();
        let (low, high) = (low.beside::<E, E>(&chain), high.beside::<E, E>(&chain));
        Self::new(chain.clamp(low, high))
    }

    #[track_caller]
    pub fn lerp<End, F, G, Weight, Fw, H, K>(&self, end: End, weight: Weight) -> Self
    where
        E: Floats<K>,
        End: Side<Element<K> = F, Device = G>,
        Weight: Side<Element<K> = Fw, Device = H>,
        After<End, After<Weight, K>>: MeetsElements<F> + MeetsNumber<End::Number>,
        After<End, After<Weight, K>>: MeetsElements<Fw> + MeetsNumber<Weight::Number>,
        After<H, G>: SameDevice<D>,
        After<G, H>: SameDevice<D>,
    {
        let chain = self.chain();
        let (end, weight) = (end.beside::<K, K>(&chain), weight.beside::<K, K>(&chain));
        Self::new(chain.lerp(end, weight))
    }

    #[track_caller]
    pub fn nan_to_num(&self) -> Self
    where
        E: Float,
    {
        Self::new(self.chain().nan_to_num())
    }

    #[track_caller]
    pub fn nan_to_num_with<A, Fa, Ga, B, Fb, Gb, C, Fc, Gc, K>(
        &self,
        nan: A,
        positive: B,
        negative: C,
    ) -> Self
    where
        E: Floats<K>,
        A: Side<Element<K> = Fa, Device = Ga>,
        B: Side<Element<K> = Fb, Device = Gb>,
        C: Side<Element<K> = Fc, Device = Gc>,
        After<A, After<B, After<C, K>>>: MeetsElements<Fa> + MeetsNumber<A::Number>,
        After<A, After<B, After<C, K>>>: MeetsElements<Fb> + MeetsNumber<B::Number>,
        After<A, After<B, After<C, K>>>: MeetsElements<Fc> + MeetsNumber<C::Number>,
        After<Gb, After<Gc, Ga>>: SameDevice<D>,
        After<Gc, After<Ga, Gb>>: SameDevice<D>,
        After<Ga, After<Gb, Gc>>: SameDevice<D>,
    {
        let chain = self.chain();
        let replacements =
            [nan.beside::<K, K>(&chain), positive.beside::<K, K>(&chain), negative.beside::<K, K>(&chain)];
        Self::new(chain.nan_to_num_with(replacements))
    }

    #[track_caller]
    pub fn if_else<Yes, F, G, No, Fo, H, K, Out, Checked>(&self, yes: Yes, no: No) -> Lazy<S, Checked, D>
    where
        E: Mask<Checked = K>,
        After<K, After<No, Yes>>: Chooses<No, Out>,
        Yes: Side<Element<Out> = F, Device = G>,
        No: Side<Element<Out> = Fo, Device = H>,
        After<No, Out>: MeetsElements<F> + MeetsNumber<Yes::Number>,
        After<No, Out>: MeetsElements<Fo, Checked> + MeetsNumber<No::Number>,
        After<H, G>: SameDevice<D>,
        After<G, H>: SameDevice<D>,
    {
        let mask = self.chain();
        let (yes, no) = (yes.beside::<Out, Out>(&mask), no.beside::<Out, Out>(&mask));
        Lazy::new(mask.if_else(yes, no))
    }
}

/// The argument of `map_elements`, as the kernels take it. It is `None` where the call is another type's, or is refused.
pub struct Mapper(Option<Custom>);

pub trait OwnMapper {
    fn mapper(self) -> Mapper;
}
impl<W: ElementWise> OwnMapper for Temporary<W> {
    fn mapper(mut self) -> Mapper {
        Mapper(Some(erased(self.value())))
    }
}

pub trait NoMapper {
    fn mapper(&self) -> Mapper {
        Mapper(None)
    }
}
impl<W> NoMapper for Temporary<W> {}

impl Pending {
    #[track_caller]
    pub fn map_elements<Out: Resumes>(self, Mapper(function): Mapper) -> Out {
        let Some(function) = function else { crate::named::fail("map_elements", HIDDEN) };
        Out::resume(self.0.call(function, None))
    }

    #[track_caller]
    pub fn nan_to_num<Out: Resumes>(self) -> Out {
        Out::resume(self.0.nan_to_num())
    }

    pub fn cast<Out: Resumes>(self) -> Out {
        Out::resume(self.0.cast(Out::DTYPE))
    }
}
