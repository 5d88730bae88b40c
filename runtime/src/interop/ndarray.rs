//! Conversions to and from `ndarray`, with no copy where the layout allows.

use super::checks::order_of;
use crate::named::raise_deferred;
use crate::shape::axis::AxisInfo;
use crate::{Element, Error, ErrorKind, Placement, Result, Shape, Tensor};
use ndarray::{ArrayBase, ArrayD, ArrayViewD, Data, Dimension, IxDyn, ShapeBuilder};
use shapewise_kernels::{Array, Layout};
use std::cmp::Reverse;

impl<S: Shape, E: Element> Tensor<S, E> {
    /// Names the axes of an `ndarray` array, by position. Needs the `ndarray` feature.
    ///
    /// An owned array gives up its buffer, with no copy, unless it has a negative stride. A view is copied.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B, D = 3 }
    /// let x: Tensor![B, D] = Tensor::from_ndarray(ndarray::array![[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]])?;
    /// assert_eq!(x.sum(D).to_vec(), [6.0, 15.0]);
    /// # Ok::<(), shapewise::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the rank or a fixed size differs.
    pub fn from_ndarray(array: ArrayBase<impl Data<Elem = E>, impl Dimension>) -> Result<Self> {
        order_of(S::AXES, array.shape(), None)
            .map_err(|problem| Error::new(ErrorKind::Shape, format!("`from_ndarray`: {problem}")))?;
        let mut owned = array.into_owned();
        if owned.strides().iter().any(|&stride| stride < 0) {
            let row_major = owned.iter().copied().collect();
            owned =
                ndarray::Array::from_shape_vec(owned.raw_dim(), row_major).expect("the shape is the same");
        }
        let sizes = owned.shape().to_vec();
        let strides: Vec<usize> = owned.strides().iter().map(|stride| stride.unsigned_abs()).collect();
        let (buffer, offset) = owned.into_raw_vec_and_offset();
        let array = match offset {
            Some(offset) => Array::from_vec(&[buffer.len()], buffer)
                .map(|whole| whole.into_view(Layout::new(&sizes, &strides, offset))),
            None => Array::from_vec(&sizes, Vec::<E>::new()),
        };
        let array =
            array.map_err(|cause| Error::new(ErrorKind::Memory, format!("`from_ndarray`: {cause}")))?;
        Ok(Self::from_whole("from_ndarray", array.into()))
    }
}

impl<S: Shape, E: Element, D: Placement> Tensor<S, E, D> {
    /// Borrows the elements as an `ndarray` view, in any layout, or gives `None` if they are not on the CPU.
    /// Needs the `ndarray` feature.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B = 2, D = 3 }
    /// let x = tensor!([D, B] = arange((B, D)));
    /// let view = x.as_ndarray().unwrap();
    /// assert_eq!((view.shape(), view.strides(), view[[2, 1]]), (&[3, 2][..], &[1, 3][..], 5.0));
    /// ```
    #[must_use]
    pub fn as_ndarray(&self) -> Option<ArrayViewD<'_, E>> {
        if !AxisInfo::groups(S::AXES).is_empty() {
            return None;
        }
        let (buffer, shape) = (self.raw().array().storage_slice::<E>()?, IxDyn(self.sizes()));
        if self.is_empty() {
            return ArrayViewD::from_shape(shape, &[]).ok();
        }
        ArrayViewD::from_shape(shape.strides(IxDyn(self.strides())), &buffer[self.offset()..]).ok()
    }

    /// The elements as an owned `ndarray` array, from any device. Needs the `ndarray` feature.
    ///
    /// There is no copy where [`into_vec`](Self::into_vec) would make none, even if the axes have been reordered.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B = 2, D = 2 }
    /// assert_eq!(arange((B, D)).into_ndarray(), ndarray::array![[0.0, 1.0], [2.0, 3.0]].into_dyn());
    /// ```
    #[must_use]
    #[track_caller]
    pub fn into_ndarray(self) -> ArrayD<E> {
        self.named("into_ndarray").require_whole();
        let mut in_memory: Vec<usize> = (0..S::RANK).collect();
        in_memory.sort_by_key(|&axis| Reverse(self.strides()[axis]));
        let mut back: Vec<usize> = (0..S::RANK).collect();
        back.sort_by_key(|&at| in_memory[at]);

        let layout = self.raw().array().layout().permute(&in_memory);
        match self.into_raw().into_array().into_view(layout).into_vec() {
            Ok(elements) => ArrayD::from_shape_vec(layout.dims(), elements)
                .expect("the sizes are the buffer's")
                .permuted_axes(back),
            Err(cause) => {
                raise_deferred(&cause);
                panic!("`into_ndarray`: {cause}")
            }
        }
    }
}
