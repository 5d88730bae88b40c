//! A tensor's memory as bytes, and as a slice to write into.

use super::require_whole;
use crate::shape::axis::Axes;
use crate::shape::rules::GivesShape;
use crate::{Element, Error, ErrorKind, Placement, Result, Shape, Tensor};
use shapewise_kernels::{Array, Layout, Place};

impl<S: Shape, E: Element> Tensor<S, E> {
    /// Copies elements from their bytes, in row-major order and this machine's byte order.
    ///
    /// The bytes need no alignment, and any byte other than 0 is a true `bool`. The copy goes into a pooled buffer, so in
    /// a loop it allocates nothing.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { Joint = 2 }
    /// let message = [0.5f32.to_ne_bytes(), 2.0f32.to_ne_bytes()].concat();
    /// let angles: Tensor![Joint] = Tensor::from_bytes(Joint, &message)?;
    /// assert_eq!(angles.to_vec(), [0.5, 2.0]);
    /// # Ok::<(), shapewise::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the number of bytes is not that of the shape's elements.
    #[doc(alias = "frombuffer")]
    #[track_caller]
    pub fn from_bytes<L: GivesShape<S>>(shape: L, bytes: &[u8]) -> Result<Self> {
        let shape = Axes::spanning(shape);
        let count = Layout::contiguous(&shape.whole_dims()).map(|layout| layout.count());
        if let Ok(needed) = count.map(|count| count as u128 * size_of::<E>() as u128)
            && needed != bytes.len() as u128
        {
            let (dtype, given) = (E::DTYPE, bytes.len());
            let message =
                format!("a tensor of shape {shape} has {needed} bytes of {dtype}, but {given} were given");
            return Err(Error::new(ErrorKind::Shape, message));
        }
        Self::from_elements("from_bytes", shape, bytes.len() / size_of::<E>(), |dims| {
            Array::copy_bytes(E::DTYPE, dims, bytes)
        })
    }
}

impl<S: Shape, E: Element, D: Placement> Tensor<S, E, D> {
    /// Borrows the bytes of [`as_slice`](Self::as_slice), where that gives any.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { Row = 2, Col = 3 }
    /// let x = zeros((Row, Col));
    /// assert_eq!(x.as_bytes(), Some(&[0; 24][..]));
    /// assert_eq!(x.select(Col, 1).as_bytes(), None);
    /// ```
    #[must_use]
    pub fn as_bytes(&self) -> Option<&[u8]> {
        self.as_slice().and(self.raw.array().as_bytes())
    }

    /// The bytes of [`to_vec`](Self::to_vec), from any layout and device, in this machine's byte order.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { Row = 2, Col = 2 }
    /// let column = arange((Row, Col)).select(Col, 1);
    /// assert_eq!(column.to_bytes(), [1.0f32.to_ne_bytes(), 3.0f32.to_ne_bytes()].concat());
    /// ```
    ///
    /// # Panics
    ///
    /// If an axis is sharded.
    #[doc(alias = "tobytes")]
    #[must_use]
    #[track_caller]
    pub fn to_bytes(&self) -> Vec<u8> {
        let x = self.named("to_bytes");
        x.require_whole();
        x.check(x.raw.array().row_major_on_host()).as_bytes().expect("it is contiguous, on the CPU").to_vec()
    }

    /// Borrows the elements for writing, in the order of [`to_vec`](Self::to_vec).
    ///
    /// As in [`view_mut`](Self::view_mut), shared elements are copied first, so the write shows nowhere else. So are
    /// elements that are not contiguous. Later calls then copy nothing.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { Slot, Joint = 2 }
    /// let mut replay = zeros((Slot::of(3), Joint));
    /// replay.as_mut_slice()?[2..4].copy_from_slice(&[0.5, 1.5]);
    /// assert_eq!(replay.select(Slot, 1).to_vec(), [0.5, 1.5]);
    /// # Ok::<(), shapewise::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the tensor is on a GPU, or has a sharded axis, or there is no memory for the copy. Also if its gradient is being
    /// tracked, since the graph could not see the write: a parameter can be written under [`no_grad`](crate::no_grad).
    pub fn as_mut_slice(&mut self) -> Result<&mut [E]> {
        require_whole(S::AXES)?;
        let sizes = self.named("as_mut_slice").sizes();
        let refuse = |kind, why: &str| Err(Error::new(kind, format!("{sizes} has no mutable slice: {why}")));
        if self.raw.place() != Place::Cpu {
            return refuse(
                ErrorKind::Device,
                &format!("it is on {}; move it to the CPU first", self.raw.place()),
            );
        }
        if self.raw.is_tracked() {
            let why = "its gradient is tracked; write with `view_mut`, or under `no_grad`, or `detach` it";
            return refuse(ErrorKind::Gradient, why);
        }
        if !(self.raw.is_writable() && self.is_contiguous()) {
            let copy = self.raw.array().copy();
            self.raw.array =
                copy.map_err(|cause| Error::of_kernel(format_args!("cannot copy {sizes}"), &cause))?;
        }
        // What an audit knew of the old elements does not hold for the new ones.
        self.raw.set_note(None);
        Ok(self.raw.array.as_mut_slice().expect("it is contiguous, on the CPU, and not shared"))
    }
}
