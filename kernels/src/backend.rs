//! What a device must provide. `cpu/backend.rs` and `cuda/backend.rs` implement it, and a [`Place`] passes each call
//! on to the back end that serves it.
//!
//! To add a kernel, add its signature to `kernels` below, and export a function of that name from `cpu/mod.rs` and
//! from `cuda/mod.rs`. A kernel that only some devices have goes in `methods`, with a default.

use crate::cpu::Cpu;
use crate::cuda::{self, Cuda};
use crate::error::invalid;
use crate::ops::{Binning, Bins};
use crate::ops::{Convolution, Explain, Pass, Pooling, Window};
use crate::screen_batch::Batch;
use crate::storage::Storage;
use crate::{
    Array, Attention, AxisSet, Distribution, Factors, Layout, Listener, NormGradient, Output, Place, Program,
    Reduce, Result, RowKernel, Scalar, Trace, VisibleProduct, plan,
};

/// Declares [`Backend`] from one list, and implements it for [`Place`]. Every method takes `self` before the arguments
/// that are listed, and `= value` gives it a default.
macro_rules! backend {
    (
        kernels {$(
            $(#[$kernel_doc:meta])*
            fn $kernel:ident($($operand:ident: $Operand:ty),* $(,)?) -> $Outcome:ty;
        )*}
        methods {$(
            $(#[$method_doc:meta])*
            fn $method:ident $(<$Generic:ident>)? ($($argument:ident: $Argument:ty),* $(,)?) -> $Return:ty
                $(= $default:expr)?;
        )*}
    ) => {
        /// The kernels and the memory of one kind of device.
        ///
        /// A back end may trust its arguments, which [`crate::ops`] has checked. An `out` is fresh, row-major and not
        /// empty, and the kernel must write all of it.
        #[allow(clippy::too_many_arguments, reason = "a kernel's own arguments follow `self`")]
        #[allow(unused_variables, reason = "a default ignores most of its arguments")]
        pub(crate) trait Backend: Copy {
            $($(#[$kernel_doc])* fn $kernel(self, $($operand: $Operand),*) -> $Outcome;)*
            $(backend! {
                @declare [$(#[$method_doc])* fn $method $(<$Generic>)? (self, $($argument: $Argument),*) -> $Return]
                $($default)?
            })*
        }

        impl Backend for Place {
            $(backend! { @dispatch $kernel [] ($($operand: $Operand),*) -> $Outcome })*
            $(backend! { @dispatch $method [$($Generic)?] ($($argument: $Argument),*) -> $Return })*
        }

        /// Implements each kernel by the function of its name in the parent module.
        macro_rules! forward_kernels {
            () => {$(
                #[inline(always)]
                fn $kernel(self, $($operand: $Operand),*) -> $Outcome {
                    super::$kernel($($operand),*)
                }
            )*};
        }
        pub(crate) use forward_kernels;

        /// Implements each kernel by the error that `absent` gives.
        #[cfg(not(feature = "cuda"))]
        macro_rules! refuse_kernels {
            () => {$(
                fn $kernel(self, $(_: $Operand),*) -> $Outcome {
                    absent()
                }
            )*};
        }
        #[cfg(not(feature = "cuda"))]
        pub(crate) use refuse_kernels;
    };
    (@declare [$($signature:tt)*]) => { $($signature)*; };
    (@declare [$($signature:tt)*] $default:expr) => { #[inline] $($signature)* { $default } };
    (@dispatch $name:ident [$($Generic:ident)?] ($($argument:ident: $Argument:ty),*) -> $Return:ty) => {
        #[inline(always)]
        fn $name<$($Generic)?>(self, $($argument: $Argument),*) -> $Return {
            match self {
                Self::Cpu => Cpu.$name($($argument),*),
                Self::Cuda(ordinal) => Cuda(ordinal).$name($($argument),*),
            }
        }
    };
}

backend! {
    // Every back end has these. Each is described at the function of its name in `ops/`, or at that method of `Array`.
    kernels {
        fn fill(out: &mut Array, value: Scalar) -> Result<()>;
        fn iota(out: &mut Array) -> Result<()>;
        fn random(out: &mut Array, distribution: Distribution, key: u64, counter: u64) -> Result<()>;
        fn copy(out: &mut Array, x: &Array) -> Result<()>;

        fn map_into(dest: &mut Array, region: &Layout, program: &Program, inputs: &[Array]) -> Result<()>;
        fn map_reduce(
            out: &mut Array, program: &Program, inputs: &[Array], dims: &[usize], reduce: Reduce, over: AxisSet,
        ) -> Result<()>;
        /// The outputs are two or more, all different, and none is just an input.
        fn map_many(program: &Program, outputs: &[Output], inputs: &[Array], dims: &[usize], place: Place)
            -> Result<Vec<Array>>;

        fn gather(out: &mut Array, table: &Array, ids: &Array, lookup: &plan::Lookup) -> Result<()>;
        fn require_indices(ids: &Array, lookup: &plan::Lookup) -> Result<()>;
        fn scatter_add(dest: &mut Array, ids: &Array, values: &Array, lookup: &plan::Lookup) -> Result<()>;
        fn scatter_pick(dest: &mut Array, ids: &Array, values: &Array, lookup: &plan::Lookup, pick: crate::Pick)
            -> Result<()>;
        /// The searched axis is not empty.
        fn search_sorted(out: &mut Array, sorted: &Array, values: &Array, lookup: &plan::Lookup, right: bool)
            -> Result<()>;
        fn running_positions(out: &mut Array, x: &Array, axis: usize, max: bool) -> Result<()>;

        fn softmax(out: &mut Array, x: &Array, axis: usize, log: bool) -> Result<()>;
        fn normalize(
            out: &mut Array, x: &Array, axis: usize, centre: bool, eps: f64, gain: Option<&Array>, bias: Option<&Array>,
        ) -> Result<()>;
        fn arg_reduce(out: &mut Array, x: &Array, axis: usize, max: bool) -> Result<()>;
        fn cumsum(out: &mut Array, x: &Array, axis: usize, reverse: bool) -> Result<()>;
        fn argsort(out: &mut Array, x: &Array, axis: usize, descending: bool) -> Result<()>;
        fn along_axis(out: &mut Array, kernel: &RowKernel<'_>, inputs: &[Array], axis: usize) -> Result<()>;

        fn resize(out: &mut Array, x: &Array, task: crate::Resize) -> Result<()>;

        fn matmul(out: &mut Array, a: &Array, b: &Array) -> Result<()>;
        fn solve(out: &mut Array, a: &Array, b: &Array) -> Result<()>;
        fn cholesky(out: &mut Array, a: &Array) -> Result<()>;
        fn solve_triangular(out: &mut Array, a: &Array, b: &Array, half: crate::MatrixHalf) -> Result<()>;
        fn determinant(out: &mut Array, a: &Array, wanted: crate::Determinant) -> Result<()>;
        fn matrix_exp(out: &mut Array, a: &Array) -> Result<()>;
        /// The values have the sizes `[.., 1, k]`.
        fn decompose(out: &mut crate::Parts, a: &Array, method: crate::Decomposition) -> Result<()>;

        /// `x` is row-major, and has columns.
        fn packed_product(out: &mut Array, x: &Array, weights: crate::PackedMatrix<'_>) -> Result<()>;
        /// `out` is the transpose of some rows, from `first` on.
        fn expand_packed(out: &mut Array, weights: crate::PackedMatrix<'_>, first: usize) -> Result<()>;
        /// The indices have been checked, though a GPU may not have reported yet.
        fn take_packed(out: &mut Array, weights: crate::PackedMatrix<'_>, ids: &Array) -> Result<()>;

        fn attention(out: &mut Array, task: &Attention<'_>) -> Result<()>;
        fn kept_weights(out: &mut Array, dropout: crate::WeightDropout, corner: [usize; 2]) -> Result<()>;
        fn rotate(out: &mut Array, task: &crate::Rotation<'_>) -> Result<()>;
    }

    // A back end writes these in its `impl`, and may leave out those that have a default.
    methods {
        /// Whether arrays can live here, and if not, why not.
        fn check() -> Result<()>;
        /// A buffer with arbitrary contents.
        fn allocate(bytes: usize) -> Result<Storage>;
        /// The bytes that live arrays hold here.
        fn live_bytes() -> usize;

        /// Writes the whole of `out`, to which only the caller's own array refers otherwise.
        fn fourier(out: &crate::ops::Signal, x: &crate::ops::Signal, task: &crate::Fourier) -> Result<()>
            = lacks("Fourier transform without the feature `fft`");

        // For a device with memory of its own.

        /// A row-major copy of `x` at `to`. The two places differ, and this device is one of them.
        fn transfer(x: &Array, to: Place) -> Result<Array> = lacks("transfer");
        /// Host memory that this device can read while the host goes on.
        fn allocate_page_locked(bytes: usize) -> Result<Storage> = lacks("page-locked memory");

        // For a device that queues its work.

        /// Waits for all queued work, and reports a deferred check that failed.
        fn synchronize() -> Result<()> = Ok(());
        /// Waits for the work of every library in this process. Deferred checks stay pending.
        fn wait_for_every_stream() -> Result<()> = Ok(());
        /// Runs `step`, and launches work that an earlier step also did in a cheaper way.
        fn replay<R>(step: impl FnOnce() -> R) -> R = step();
        /// How many launches `replay` has made in that way.
        fn replayed_launches() -> usize = 0;
        /// Calls `run` without waiting for its checks of indices. If `explain` gives `None`, failures are ignored.
        fn defer_checks<R>(explain: impl FnOnce() -> Option<Explain>, run: impl FnOnce() -> R) -> R = run();
        /// Screens each batch that `batches` hands over, without waiting. A failure clears `passed`, and `listener`
        /// hears of it later.
        fn queue_screen(
            passed: &mut Array, listener: Listener, batches: impl FnOnce(ReadBatch<'_>) -> Result<()>,
        ) -> Result<()> = lacks("queued screening");

        // For a device that has no `untraced_attention_gradients`.

        /// Turns `out`, which holds the plain product, into the [`VisibleProduct`].
        fn repair_product(out: &mut Array, product: &VisibleProduct<'_>) -> Result<()> = lacks("visible product");

        // Faster ways, without which the caller composes the same result from the kernels above.

        /// Says whether `f32` products may round their operands to TF32.
        fn set_tf32(allowed: bool) -> () = ();
        /// Runs attention, whose result has sizes `dims`, if `attention_gradients` covers this case.
        fn trace_attention(task: &Attention<'_>, dims: &[usize]) -> Result<Option<Trace>> = Ok(None);
        /// The gradients of the operands, for a trace that `trace_attention` gave.
        fn attention_gradients(task: &Attention<'_>, trace: &Trace, upstream: &Array, shared: Option<AxisSet>)
            -> Result<Option<crate::AttentionGradients>> = lacks("fused gradient of attention");
        /// The factors of matrices that are not empty, if `solve_factored` covers this case.
        fn factorize(a: &Array) -> Result<Option<Factors>> = Ok(None);
        fn solve_factored(out: &mut Array, factors: &Factors, b: &Array, transposed: bool) -> Result<()>
            = lacks("factors");
        /// Whether it has the next four.
        fn slides() -> bool = false;
        fn convolve(out: &mut Array, x: &Array, weight: &Array, task: &Convolution, pass: Pass<'_>) -> Result<()>
            = lacks("kernel for convolution");
        fn weight_gradient(out: &mut Array, x: &Array, upstream: &Array, task: &Convolution) -> Result<()>
            = lacks("kernel for convolution");
        fn pool(out: &mut Array, x: &Array, window: &Window, pooling: Pooling<'_>) -> Result<()>
            = lacks("kernel for pooling");
        fn pool_bins(out: &mut Array, x: &Array, bins: &Bins, binning: Binning) -> Result<()>
            = lacks("kernel for pooling");

        // These give the kernel itself, so that a caller learns that there is none before it prepares the arguments.

        fn normalize_gradient() -> Option<NormalizeGradient> = None;
        fn untraced_attention_gradients() -> Option<AttentionBackward> = None;
        fn group_norm() -> Option<GroupNorm> = None;
        fn group_norm_gradients() -> Option<GroupNormGradients> = None;
        fn sample() -> Option<Sample> = None;
        fn mend_product() -> Option<MendProduct> = None;
        fn multiply() -> Option<Multiply> = None;
        fn multiply_scattered() -> Option<MultiplyScattered> = None;
        fn recurrence() -> Option<(Recur, RecurBack)> = None;
        fn cross() -> Option<Cross> = None;

        fn extend() -> Option<Extend> = None;
        fn flip() -> Option<AlongOne> = None;
        fn roll() -> Option<Roll> = None;
        fn sort_bytes() -> Option<SortBytes> = None;
        fn top_positions() -> Option<AlongOne> = None;
        fn rank_positions() -> Option<RankPositions> = None;
        fn running_extremes() -> Option<RunningExtremes> = None;
        fn triangle() -> Option<Triangle> = None;
        fn cumprod() -> Option<AlongOne> = None;
        fn cumprod_gradient() -> Option<AlongTwo> = None;
        fn choose() -> Option<AlongTwo> = None;
        fn draw() -> Option<FillDrawn> = None;
        fn pattern() -> Option<FillPattern> = None;
    }
}

/// Takes one batch of the arrays that are being screened.
pub(crate) type ReadBatch<'a> = &'a mut dyn FnMut(&Batch<'_>) -> Result<()>;

/// A kernel along an axis of one operand. It is described at the function of its name in `ops/`.
pub(crate) type AlongOne = fn(out: &mut Array, x: &Array, axis: usize) -> Result<()>;

/// As [`AlongOne`], with two operands.
pub(crate) type AlongTwo = fn(out: &mut Array, a: &Array, b: &Array, axis: usize) -> Result<()>;

/// The kernel of [`crate::extend`].
pub(crate) type Extend =
    fn(out: &mut Array, x: &Array, axis: usize, margins: [crate::Margin; 2]) -> Result<()>;

/// The kernel of [`crate::roll`], for a contiguous operand.
pub(crate) type Roll = fn(out: &mut Array, x: &Array, axis: usize, shift: usize) -> Result<()>;

/// The kernel of [`crate::sort_bytes`].
pub(crate) type SortBytes = fn(out: &mut Array, x: &Array, axis: usize, descending: bool) -> Result<()>;

/// The kernel of [`crate::rank_positions`].
pub(crate) type RankPositions = fn(out: &mut Array, x: &Array, axis: usize, ranks: &[usize]) -> Result<()>;

/// The kernel of [`crate::triangle`], whose columns are the last axis, along which the elements are adjacent.
pub(crate) type Triangle =
    fn(out: &mut Array, x: &Array, row: usize, offset: isize, lower: bool) -> Result<()>;

/// The kernel of [`crate::running_extremes`].
pub(crate) type RunningExtremes = fn(out: &mut Array, x: &Array, axis: usize, max: bool) -> Result<()>;

/// The kernel of [`crate::draw`].
pub(crate) type FillDrawn = fn(out: &mut Array, draw: crate::Draw, key: u64, counter: u64) -> Result<()>;

/// The kernel of [`crate::pattern`].
pub(crate) type FillPattern = fn(out: &mut Array, pattern: crate::Pattern) -> Result<()>;

/// The kernel of [`crate::normalize_gradient`]. It may still decline a case.
pub(crate) type NormalizeGradient = fn(
    x: &Array,
    upstream: &Array,
    axis: usize,
    centre: bool,
    eps: f64,
    gain: Option<&Array>,
) -> Result<Option<NormGradient>>;

/// The kernel of [`crate::Groups::normalize`]. It may still decline a case.
pub(crate) type GroupNorm =
    fn(groups: crate::Groups, x: &Array, gain: &Array, bias: Option<&Array>) -> Result<Option<[Array; 2]>>;

/// The kernel of [`crate::Groups::gradients`], for a contiguous `upstream`.
pub(crate) type GroupNormGradients = fn(
    groups: crate::Groups,
    x: &Array,
    gain: &Array,
    statistics: &Array,
    upstream: &Array,
) -> Result<[Array; 3]>;

/// The kernels of [`crate::Sampling`]. `out` may be stored with its channels last.
pub(crate) type Sample =
    fn(out: &mut Array, task: crate::Sampling, grid: &Array, which: crate::ops::Sampled<'_>) -> Result<()>;

/// The kernel of [`Attention::untraced_gradients`]. The result of the attention is not empty, and has keys.
pub(crate) type AttentionBackward =
    fn(out: &mut crate::AttentionGradients, task: &Attention<'_>, upstream: &Array) -> Result<()>;

/// The kernel of [`crate::Recurrence::run`], for row-major arrays. It writes the `gates` only if it is given `before`.
pub(crate) type Recur = fn(
    out: &mut Array,
    task: &crate::Recurrence<'_>,
    gates: &mut Array,
    biases: [&Array; 2],
    start: &Array,
    before: Option<&mut Array>,
) -> Result<()>;

/// The kernel of [`crate::Recurrence::gradients`], for row-major arrays.
pub(crate) type RecurBack = fn(
    out: &mut crate::GateGradients,
    task: &crate::Recurrence<'_>,
    steps: &crate::Steps,
    upstream: &Array,
) -> Result<()>;

/// Turns `out`, which holds the plain product, into the [`crate::gradient_product`].
pub(crate) type MendProduct = fn(out: &mut Array, operands: [&Array; 2], gradient: usize) -> Result<()>;

/// The kernel of [`crate::cross`].
pub(crate) type Cross =
    fn(out: &mut Array, operands: [&Array; 2], axis: usize, gradient: Option<usize>) -> Result<()>;

/// The kernel of [`crate::plain_product`], which runs a plan that describes the operands.
pub(crate) type Multiply = fn(out: &mut Array, a: &Array, b: &Array, plan: &plan::Product) -> Result<()>;

/// The kernel of [`crate::product_with_axes`]. The plan gives `b` no strides.
pub(crate) type MultiplyScattered =
    fn(out: &mut Array, a: &Array, b: &Array, split: usize, plan: &plan::Product) -> Result<()>;

#[cold]
fn lacks<T>(what: &str) -> Result<T> {
    Err(invalid(format_args!("this device has no {what}")))
}

// The part of the interface that other crates may call.
impl Place {
    /// Whether arrays can live here, and if not, why not.
    pub fn check(self) -> Result<()> {
        Backend::check(self)
    }

    /// The number of usable CUDA devices.
    pub fn cuda_count() -> usize {
        cuda::count()
    }

    /// Whether the machine seems to have a GPU, usable or not. It is false without the `cuda` feature.
    pub fn cuda_is_present() -> bool {
        cuda::is_present()
    }

    /// Waits for all work queued here. Like a read, it reports a [deferred](crate::deferring_checks) check that failed.
    pub fn synchronize(self) -> Result<()> {
        Backend::synchronize(self)
    }

    /// Whether `f32` products here may round their operands to TF32. The CPU never does.
    pub fn set_tf32(self, allowed: bool) {
        Backend::set_tf32(self, allowed);
    }

    /// Runs `step`. On a GPU, work that an earlier step also did is launched as CUDA graphs.
    pub fn replay<R>(self, step: impl FnOnce() -> R) -> R {
        Backend::replay(self, step)
    }

    /// How many kernels and products have been launched here as parts of graphs.
    pub fn replayed_launches(self) -> usize {
        Backend::replayed_launches(self)
    }

    /// Bytes held here by live arrays. Pooled and borrowed memory does not count.
    pub fn live_bytes(self) -> usize {
        Backend::live_bytes(self)
    }
}
