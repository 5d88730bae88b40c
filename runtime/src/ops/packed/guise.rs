//! How `&Packed` passes for the `&Tensor` that `dot` takes.
//!
//! That parameter cannot be generic, since callers rely on its being a tensor for coercion and inference. So packed
//! weights dereference to a tensor whose axes are no [`Shape`](crate::Shape), and which therefore has no methods.

use super::Packed;
use super::op::Matrix;
use crate::Tensor;
use crate::autograd::Raw;
use crate::tensor::device::SameDevice;
use shapewise_kernels::Layout;
use std::marker::PhantomData;
use std::ops::Deref;

/// Stands for the axes of packed weights.
pub struct Blocks<Out, In>(PhantomData<(Out, In)>);

/// Like a layer's, their device is checked at run time.
pub struct AnyDevice;
#[cfg(not(doc))]
#[diagnostic::do_not_recommend]
impl<D> SameDevice<D> for AnyDevice {}

pub(super) type Guise<Out, In> = Tensor<Blocks<Out, In>, f32, AnyDevice>;

#[doc(hidden)]
impl<Out, In> Deref for Packed<Out, In> {
    type Target = Guise<Out, In>;

    /// The tensor is an empty view of the panels' buffer. Its other sizes are the matrix's, and then the panels'.
    fn deref(&self) -> &Self::Target {
        self.guise.get_or_init(|| {
            let dims = [&[0], &self.matrix.sizes[..], self.matrix.raw.dims()].concat();
            Tensor::unchecked(self.matrix.raw.array.view(Layout::new(&dims, &vec![0; dims.len()], 0)).into())
        })
    }
}

/// The matrix that such a tensor stands for.
pub(crate) fn unveiled(guise: &Raw) -> Matrix {
    let (&[_, rows, columns], panels) = guise.dims().split_first_chunk().expect("the sizes come first");
    let layout = Layout::contiguous(panels).expect("the panels exist");
    Matrix { raw: guise.array.view(layout).into(), sizes: [rows, columns] }
}
