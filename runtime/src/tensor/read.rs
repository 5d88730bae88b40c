//! Getting a tensor's elements back out.

use crate::named::{Sizes, check};
use crate::shape::axis::AxisInfo;
use crate::shape::rules::IsScalar;
use crate::{Element, Placement, Shape, Tensor};
use shapewise_kernels::{Dims, Place};

impl<S: Shape, E: Element, D: Placement> Tensor<S, E, D> {
    /// The value of a scalar.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B }
    /// assert_eq!(ones(B::of(4)).sum(B).item(), 4.0);
    /// ```
    #[must_use]
    #[track_caller]
    pub fn item(&self) -> E
    where
        S: IsScalar,
    {
        E::from_scalar(self.named("item").check(self.raw.array().scalar()))
    }

    /// A copy of the elements, in row-major order of the axes as the type lists them.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { Row = 2, Col = 2 }
    /// assert_eq!(tensor!([Col, Row] = arange((Row, Col))).to_vec(), [0.0, 2.0, 1.0, 3.0]);
    /// ```
    ///
    /// # Panics
    ///
    /// If an axis is sharded, as do [`into_vec`](Self::into_vec) and [`iter`](Self::iter). Call
    /// [`all_gather`](Self::all_gather) or [`local_part`](Self::local_part) first.
    #[must_use]
    #[track_caller]
    pub fn to_vec(&self) -> Vec<E> {
        self.named("to_vec").require_whole();
        self.named("to_vec").check(self.raw.array().to_vec())
    }

    /// Like [`to_vec`](Self::to_vec), but gives back the very buffer that [`from_vec`](Tensor::from_vec) took, if
    /// this tensor is its only owner and covers it in order.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { D = 2 }
    /// let elements = vec![1.0, 2.0];
    /// let address = elements.as_ptr();
    /// let x: Tensor![D] = Tensor::from_vec(D, elements)?;
    /// let back = x.into_vec();
    /// assert_eq!(back.as_ptr(), address);
    /// # Ok::<(), shapewise::Error>(())
    /// ```
    #[must_use]
    #[track_caller]
    pub fn into_vec(self) -> Vec<E> {
        self.named("into_vec").require_whole();
        let dims = Dims::from(self.raw.dims());
        check("into_vec", Sizes { axes: S::AXES, dims: &dims }, self.raw.into_array().into_vec())
    }

    /// Borrows the elements, if they are contiguous and on the CPU, and no axis is sharded.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { Row = 2, Col = 2 }
    /// let x = arange((Row, Col));
    /// assert_eq!(x.select(Row, 1).as_slice(), Some(&[2.0, 3.0][..]));
    /// assert_eq!(x.select(Col, 1).as_slice(), None);
    /// ```
    #[must_use]
    pub fn as_slice(&self) -> Option<&[E]> {
        self.raw.array().as_slice().filter(|_| const { AxisInfo::groups(S::AXES).is_empty() })
    }

    /// The elements in the order of [`to_vec`](Self::to_vec). On the CPU they are read in place, whatever the layout.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { Row = 2, Col = 2 }
    /// assert!(arange((Row, Col)).select(Col, 1).iter().eq([1.0, 3.0]));
    /// ```
    #[track_caller]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = E> + DoubleEndedIterator + use<S, E, D> {
        self.named("iter").require_whole();
        let array = self.named("iter").check(self.raw.array().to(Place::Cpu));
        (0..array.layout().count()).map(move |mut flat| {
            let layout = array.layout();
            let mut at = layout.offset();
            for (&len, &stride) in layout.dims().iter().zip(layout.strides()).rev() {
                (at, flat) = (at + flat % len * stride, flat / len);
            }
            array.storage_slice::<E>().expect("the array is on the CPU, and of this type")[at]
        })
    }
}
