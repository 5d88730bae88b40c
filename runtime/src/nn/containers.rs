//! Tensors, and the standard containers, as modules and as their fields.

use super::field::Field;
use super::walk::{Shared, Unique};
use super::{LstmState, Module};
use crate::{Element, Shape, Tensor};
use std::collections::BTreeMap;
use std::marker::PhantomData;

#[diagnostic::do_not_recommend]
impl<S: Shape, E: Element> Module for Tensor<S, E> {}
impl<T: ?Sized> Module for PhantomData<T> {}
impl<M: Module> Module for Option<M> {}
impl<M: Module> Module for [M] {}
impl<M: Module> Module for Vec<M> {}
impl<M: Module, const N: usize> Module for [M; N] {}
impl<M: Module + ?Sized> Module for Box<M> {}
impl<M: Module + ?Sized> Module for &mut M {}
impl<K: AsRef<str>, M: Module> Module for BTreeMap<K, M> {}

#[diagnostic::do_not_recommend]
impl<S: Shape, E: Element> Field for Tensor<S, E> {
    fn __visit(&self, walk: &mut Shared) {
        walk.tensor(self.raw().clone(), S::AXES);
    }

    fn __visit_mut<'a>(&'a mut self, walk: &mut Unique<'a>) {
        walk.tensor(self.raw_mut(), S::AXES);
    }
}

#[diagnostic::do_not_recommend]
impl<T: ?Sized> Field for PhantomData<T> {}

#[diagnostic::do_not_recommend]
impl<M: Field> Field for Option<M> {
    fn __visit(&self, walk: &mut Shared) {
        self.iter().for_each(|module| module.__visit(walk));
    }

    fn __visit_mut<'a>(&'a mut self, walk: &mut Unique<'a>) {
        self.iter_mut().for_each(|module| module.__visit_mut(walk));
    }
}

#[diagnostic::do_not_recommend]
impl<M: Field> Field for [M] {
    fn __visit(&self, walk: &mut Shared) {
        for (at, module) in self.iter().enumerate() {
            walk.item(at, module, M::__visit);
        }
    }

    fn __visit_mut<'a>(&'a mut self, walk: &mut Unique<'a>) {
        for (at, module) in self.iter_mut().enumerate() {
            walk.item(at, module, M::__visit_mut);
        }
    }
}

#[diagnostic::do_not_recommend]
impl<K: AsRef<str>, M: Field> Field for BTreeMap<K, M> {
    fn __visit(&self, walk: &mut Shared) {
        self.iter().for_each(|(key, module)| walk.field(key.as_ref(), false, module, M::__visit));
    }

    fn __visit_mut<'a>(&'a mut self, walk: &mut Unique<'a>) {
        self.iter_mut().for_each(|(key, module)| walk.field(key.as_ref(), false, module, M::__visit_mut));
    }
}

macro_rules! wrappers {
    ($([$($parameters:tt)*] $outer:ty => $inner:ty;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($parameters)*> Field for $outer {
            fn __visit(&self, walk: &mut Shared) {
                <$inner>::__visit(self, walk);
            }

            fn __visit_mut<'a>(&'a mut self, walk: &mut Unique<'a>) {
                <$inner>::__visit_mut(self, walk);
            }
        }
    )*};
}
wrappers! {
    [M: Field] Vec<M> => [M];
    [M: Field, const N: usize] [M; N] => [M];
    [M: Field + ?Sized] Box<M> => M;
    [M: Field + ?Sized] &mut M => M;
}

impl<S: Shape, E: Element> Module for LstmState<S, E> {}

#[diagnostic::do_not_recommend]
impl<S: Shape, E: Element> Field for LstmState<S, E> {
    fn __visit(&self, walk: &mut Shared) {
        walk.field("hidden", false, &self.hidden, Tensor::__visit);
        walk.field("cell", false, &self.cell, Tensor::__visit);
    }

    fn __visit_mut<'a>(&'a mut self, walk: &mut Unique<'a>) {
        walk.field("hidden", false, &mut self.hidden, Tensor::__visit_mut);
        walk.field("cell", false, &mut self.cell, Tensor::__visit_mut);
    }
}

macro_rules! tuples {
    ([$($done:tt)*]) => {};
    ([$($module:ident $at:tt)*] $next:ident $next_at:tt $($rest:tt)*) => {
        tuples!(@ $($module $at)* $next $next_at);
        tuples!([$($module $at)* $next $next_at] $($rest)*);
    };
    (@ $($module:ident $at:tt)*) => {
        impl<$($module: Module),*> Module for ($($module,)*) {}

        #[diagnostic::do_not_recommend]
        impl<$($module: Field),*> Field for ($($module,)*) {
            fn __visit(&self, walk: &mut Shared) {
                $(walk.field(stringify!($at), false, &self.$at, $module::__visit);)*
            }

            fn __visit_mut<'a>(&'a mut self, walk: &mut Unique<'a>) {
                $(walk.field(stringify!($at), false, &mut self.$at, $module::__visit_mut);)*
            }
        }
    };
}
tuples!([] A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10 L 11);
