//! Asking a tensor about itself, and checking run-time sizes at a boundary.

use crate::autograd::GradState;
use crate::named::Sizes;
use crate::shape::axis::{Axes, Dim, Extent};
use crate::tensor::rules::{HasAxes, HasAxis};
use crate::{DType, Element, Error, ErrorKind, Placement, Result, Shape, Tensor};
use shapewise_kernels::{AxisSet, Dims};

impl<S: Shape, E: Element, D: Placement> Tensor<S, E, D> {
    /// The size of an axis. For a [sharded](crate::Shard) one it counts every part, so every process must ask.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B, D = 3 }
    /// assert_eq!(zeros((B::of(8), D)).len(B), 8);
    /// ```
    #[must_use]
    #[track_caller]
    pub fn len<A, Name, At>(&self, axis: A) -> usize
    where
        Self: HasAxis<A, Name, At>,
    {
        let x = self.measured("len");
        x.sizes().whole_len(x.op, x.spanned(Axes::spanning(axis))[0])
    }

    /// An axis together with its size, for making another tensor that shares it.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B, D = 3, Out = 2 }
    /// let x = zeros((B::of(8), D));
    /// let y: Tensor![B, Out] = ones((x.axis(B), Out));
    /// assert_eq!(y.sizes(), [8, 2]);
    /// ```
    #[must_use]
    #[track_caller]
    pub fn axis<A, Name: Dim, At>(&self, axis: A) -> Extent<Name>
    where
        Self: HasAxis<A, Name, At>,
    {
        let x = self.measured("axis");
        let at = x.spanned(Axes::spanning(axis))[0];
        Extent::with_part(x.sizes().whole_len(x.op, at), self.sizes()[at])
    }

    /// How many elements apart two neighbours along an axis lie in storage.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B, D = 3 }
    /// assert_eq!(zeros((B::of(8), D)).stride(B), 3);
    /// ```
    #[must_use]
    #[track_caller]
    pub fn stride<A, Name, At>(&self, axis: A) -> usize
    where
        Self: HasAxis<A, Name, At>,
    {
        self.strides()[self.measured("stride").spanned(Axes::spanning(axis))[0]]
    }

    /// The name of each axis, in the type's order.
    #[must_use]
    pub fn axis_names(&self) -> Vec<String> {
        S::AXES.iter().map(ToString::to_string).collect()
    }

    /// The size of each axis, in the type's order. For a [sharded](crate::Shard) axis, it is that of this process's part.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B, D = 3 }
    /// let x = zeros((B::of(8), D));
    /// assert_eq!(x.axis_names(), ["B", "D"]);
    /// assert_eq!(x.sizes(), [8, 3]);
    /// assert_eq!((x.rank(), x.element_count()), (2, 24));
    /// ```
    #[must_use]
    pub fn sizes(&self) -> &[usize] {
        self.raw.dims()
    }

    /// The stride of each axis, in elements, in the type's order.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { Row = 2, Col = 3 }
    /// let column = zeros((Row, Col)).select(Col, 1);
    /// assert_eq!(column.strides(), [3]);
    /// assert_eq!(column.offset(), 1);
    /// assert!(!column.is_contiguous());
    /// ```
    #[must_use]
    pub fn strides(&self) -> &[usize] {
        self.raw.array().layout().strides()
    }

    /// Where the first element lies in storage, in elements.
    #[must_use]
    pub fn offset(&self) -> usize {
        self.raw.array().layout().offset()
    }

    /// The number of axes.
    #[must_use]
    pub fn rank(&self) -> usize {
        S::RANK
    }

    /// The number of elements, counting all of a [sharded](crate::Shard) axis.
    #[track_caller]
    #[must_use]
    #[doc(alias = "numel")]
    pub fn element_count(&self) -> usize {
        self.whole_dims("element_count").iter().fold(1, |count, &len| count.saturating_mul(len))
    }

    /// Whether some axis has size 0.
    #[track_caller]
    #[must_use]
    pub fn is_empty(&self) -> bool {
        self.element_count() == 0
    }

    /// The element type, as a value.
    #[must_use]
    #[doc(alias = "dtype")]
    pub fn element_type(&self) -> DType {
        E::DTYPE
    }

    /// The device that holds the elements.
    #[must_use]
    pub fn device(&self) -> D {
        D::at(self.raw.place())
    }

    /// Whether the elements lie in row-major order, with no gaps or repeats.
    #[must_use]
    pub fn is_contiguous(&self) -> bool {
        self.raw.array().layout().is_contiguous()
    }

    /// Whether a gradient can flow back through this tensor: it is marked with
    /// [`requires_grad`](Self::requires_grad), or keeps alive the graph from one that is.
    #[must_use]
    pub fn is_tracked(&self) -> bool {
        self.raw.grad_state() != GradState::None
    }

    /// Whether both tensors are views of one buffer. They need not overlap.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { Row = 2, Col = 3 }
    /// let x = zeros((Row, Col));
    /// assert!(x.select(Row, 0).shares_storage(&x.select(Row, 1)));
    /// assert!(!x.exp().shares_storage(&x));
    /// ```
    #[must_use]
    pub fn shares_storage<R, F, G>(&self, other: &Tensor<R, F, G>) -> bool {
        self.raw.array().shares_storage(other.raw.array())
    }

    /// One line on everything but the values.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B, D = 3 }
    /// assert_eq!(
    ///     zeros((B::of(8), D)).select(D, 2).describe(),
    ///     "[B=8] f32 on cpu, strides [3], offset 2, not contiguous, no gradient",
    /// );
    /// ```
    #[must_use]
    pub fn describe(&self) -> String {
        let gradient = match self.raw.grad_state() {
            GradState::None => "no gradient",
            GradState::Leaf => "requires a gradient",
            GradState::Derived => "keeps its graph",
        };
        format!(
            "{} {} on {}, strides {:?}, offset {}, {}contiguous, {gradient}",
            self.measured("describe").sizes(),
            E::DTYPE,
            self.device(),
            self.strides(),
            self.offset(),
            if self.is_contiguous() { "" } else { "not " },
        )
    }

    /// Checks run-time sizes where data enters, so that a clash is an error here and not a panic later.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B, T, D = 3 }
    /// let x = zeros((B::of(8), T::of(50), D));
    /// x.check_sizes((B::of(8), T::of(50)))?;
    /// let error = x.check_sizes(T::of(49)).unwrap_err();
    /// assert_eq!(error.to_string(), "axis `T` has size 50 in [B=8, T=50, D=3], but 49 in the expected [T=49]");
    /// # Ok::<(), shapewise::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If an axis that is given with a size has another.
    pub fn check_sizes<L, At>(&self, expected: L) -> Result<()>
    where
        Self: HasAxes<L, At>,
    {
        let (whole, expected) = (self.whole_dims("check_sizes"), Axes::spanning(expected));
        let own = Sizes { axes: S::AXES, dims: &whole };
        for (axis, size) in expected.wholes() {
            let found = own.dims[own.at(axis)];
            if let Some(size) = size.filter(|&size| size != found) {
                let message =
                    format!("axis `{axis}` has size {found} in {own}, but {size} in the expected {expected}");
                return Err(Error::new(ErrorKind::Shape, message));
            }
        }
        Ok(())
    }

    /// Checks that every axis that two tensors share has one size.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B, D = 3 }
    /// let (inputs, labels) = (zeros((B::of(8), D)), zeros(B::of(7)));
    /// let error = inputs.check_against(&labels).unwrap_err();
    /// assert_eq!(error.to_string(), "axis `B` has size 8 in [B=8, D=3], but 7 in [B=7]");
    /// ```
    ///
    /// # Errors
    ///
    /// If one has two.
    pub fn check_against<R: Shape, F, G>(&self, other: &Tensor<R, F, G>) -> Result<()> {
        let (own, theirs) = (self.whole_dims("check_against"), other.whole_dims("check_against"));
        match (Sizes { axes: S::AXES, dims: &own }).clash_of(
            Sizes { axes: R::AXES, dims: &theirs },
            AxisSet::EMPTY,
            false,
        ) {
            Some(clash) => Err(Error::new(ErrorKind::Shape, clash)),
            None => Ok(()),
        }
    }
}

impl<S: Shape, E, D> Tensor<S, E, D> {
    #[track_caller]
    fn whole_dims(&self, op: &'static str) -> Dims {
        self.measured(op).sizes().window(op, "").whole
    }
}
