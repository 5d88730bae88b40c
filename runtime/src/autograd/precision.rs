//! The type to which this thread rounds the `f32` operands of products.

use super::{Raw, Watch};
use shapewise_kernels::{Array, DType, Dims, Layout, Result};
use std::cell::{Cell, RefCell};
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// A parameter's elements, and what they round to.
struct Rounded {
    parameter: Watch,
    exact: Raw,
    rounded: Array,
}

thread_local! {
    static ROUNDING: Cell<Option<DType>> = const { Cell::new(None) };
    /// By [`Raw::identity`], while there is rounding. Without it, each step of a recurrence would round and save the weights.
    static PARAMETERS: RefCell<BTreeMap<u64, Rounded>> = const { RefCell::new(BTreeMap::new()) };
}

#[inline]
pub fn rounding() -> Option<DType> {
    ROUNDING.get()
}

/// Runs `f` with rounding to this type, or with none.
pub fn with_rounding<R>(to: Option<DType>, f: impl FnOnce() -> R) -> R {
    struct Restore(Option<DType>);
    impl Drop for Restore {
        fn drop(&mut self) {
            if ROUNDING.replace(self.0).is_some() && self.0.is_none() {
                PARAMETERS.take();
            }
        }
    }
    let _restore = Restore(ROUNDING.replace(to));
    f()
}

impl Raw {
    /// The type that this operand of a product is rounded to, if any.
    #[inline]
    pub fn rounds_to(&self) -> Option<DType> {
        rounding().filter(|_| self.dtype() == DType::F32)
    }

    /// This value as `dtype`, in the graph.
    pub fn narrowed(&self, dtype: DType) -> Result<Raw> {
        Ok(self.disguised_as(self.rounded(dtype)?))
    }

    /// The elements as `dtype`, outside the graph.
    pub fn rounded(&self, dtype: DType) -> Result<Array> {
        let Some(id) = self.identity().filter(|_| rounding().is_some()) else {
            return rounded(self.array(), dtype);
        };
        PARAMETERS.with_borrow_mut(|known| {
            if let Some(it) =
                known.get(&id).filter(|it| it.exact.is_alias(self) && it.rounded.dtype() == dtype)
            {
                return Ok(it.rounded.clone());
            }
            if known.len().is_multiple_of(64) {
                known.retain(|_, it| it.parameter.is_alive());
            }
            let rounded = rounded(self.array(), dtype)?;
            // While this holds the elements, a write gives the parameter new memory, and so cannot go unnoticed.
            known.insert(
                id,
                Rounded { parameter: self.watch(), exact: self.detach(), rounded: rounded.clone() },
            );
            Ok(rounded)
        })
    }
}

/// The axes keep their order in memory, and what repeats along one is converted and stored once.
fn rounded(array: &Array, dtype: DType) -> Result<Array> {
    let (layout, repeating) = (array.layout(), array.layout().repeating(array.dims().len()));
    let mut order: Dims = (0..layout.rank()).filter(|&axis| !repeating.contains(axis)).collect();
    order.sort_unstable_by_key(|&axis| (Reverse(layout.strides()[axis]), axis));
    let pick = |of: &[usize]| order.iter().map(|&axis| of[axis]).collect::<Dims>();
    let distinct = Layout::new(&pick(layout.dims()), &pick(layout.strides()), layout.offset());
    let converted = Raw::from(array.view(distinct)).converted(dtype)?.into_array();
    let mut strides = Dims::filled(0, layout.rank());
    order.iter().zip(converted.layout().strides()).for_each(|(&axis, &stride)| strides[axis] = stride);
    Ok(converted.into_view(Layout::new(layout.dims(), &strides, 0)))
}
