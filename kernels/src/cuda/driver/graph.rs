//! A list of commands as a CUDA graph, which one call of the driver launches.

use std::ffi::c_void;
use std::ptr::{from_ref, null_mut};
use std::sync::OnceLock;

use cudarc::driver::sys::{self, CUfunction, CUgraph, CUgraphExec, CUgraphNode, CUresult, CUstream};

use super::api::{Handle, checked, driver};
use super::command::{Command, Launch};
use super::context::Context;
use super::cublas::{Blas, Product};
use super::library::function_table;
use crate::{Error, Result};

/// The workspace that cuBLAS recommends, and by default gives itself, on its newest GPUs.
const WORKSPACE_BYTES: usize = 32 << 20;

/// `CUDA_KERNEL_NODE_PARAMS_v1`.
#[repr(C)]
struct KernelNode {
    function: CUfunction,
    grid: [u32; 3],
    block: [u32; 3],
    shared_bytes: u32,
    pointers: *mut *mut c_void,
    extra: *mut *mut c_void,
}

function_table! {
    /// cudarc has one version of these or another, according to the CUDA that it is built for. Drivers have both.
    struct Versioned {
        fn cuGraphAddKernelNode(*mut CUgraphNode, CUgraph, *const CUgraphNode, usize, *const KernelNode) -> CUresult;
        fn cuGraphExecKernelNodeSetParams(CUgraphExec, CUgraphNode, *const KernelNode) -> CUresult;
    }
}

fn versioned() -> Result<&'static Versioned> {
    static TABLE: OnceLock<Result<Versioned>> = OnceLock::new();
    let load = || Versioned::load(driver()?).map_err(Error::Cuda);
    TABLE.get_or_init(load).as_ref().map_err(Error::clone)
}

fn as_node(launch: &Launch, call: impl FnOnce(&KernelNode) -> CUresult) -> Result<()> {
    let &Launch { function, sizes: [x, y, threads], shared_bytes, .. } = launch;
    let (function, grid, block, pointers) = (function.0, [x, y, 1], [threads, 1, 1], null_mut());
    let status =
        launch.with_extra(|extra| call(&KernelNode { function, grid, block, shared_bytes, pointers, extra }));
    checked("putting a kernel in a graph", status)
}

/// A graph as a description, which cannot be launched.
struct Draft(Handle<sys::CUgraph_st>);

impl Drop for Draft {
    fn drop(&mut self) {
        // SAFETY: nothing else holds the handle.
        unsafe { sys::cuGraphDestroy(self.0.0) };
    }
}

/// Finds out which kernels cuBLAS launches for a product, on a stream of its own that never runs anything.
pub(super) struct Recorder {
    stream: Handle<sys::CUstream_st>,
    blas: Blas,
}

impl Recorder {
    /// Its stream, handle and workspace are never freed. Graphs can share the workspace, since they run in turn.
    pub fn new(context: &Context) -> Result<Self> {
        let mut workspace = 0;
        // SAFETY: the driver writes one local. The memory is allocated on the stream that will use it.
        checked("allocating", unsafe {
            sys::cuMemAllocAsync(&mut workspace, WORKSPACE_BYTES, context.stream.0)
        })?;
        Self::with_workspace(context, workspace).inspect_err(|_| {
            // SAFETY: nothing has been given the memory to work in.
            unsafe { sys::cuMemFreeAsync(workspace, context.stream.0) };
        })
    }

    fn with_workspace(context: &Context, workspace: u64) -> Result<Self> {
        let mut stream: CUstream = null_mut();
        let flags = sys::CUstream_flags::CU_STREAM_NON_BLOCKING as u32;
        // SAFETY: the driver writes one local.
        checked("creating a stream", unsafe { sys::cuStreamCreate(&mut stream, flags) })?;
        // Without a workspace, cuBLAS would record allocations, which a graph within another may not hold.
        let blas = Blas::new(context.cublas, stream, Some((workspace, WORKSPACE_BYTES)))?;
        Ok(Self { stream: Handle(stream), blas })
    }

    fn record(&mut self, product: &Product) -> Result<Draft> {
        // The other modes forbid some calls to every thread, or to this one, in the meantime.
        let (mode, mut graph) = (sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED, null_mut());
        // SAFETY: the stream is alive, and only this borrow uses it.
        checked("recording", unsafe { sys::cuStreamBeginCapture_v2(self.stream.0, mode) })?;
        let multiplied = self.blas.multiply(product);
        // SAFETY: as above, and the driver writes one local.
        checked("recording", unsafe { sys::cuStreamEndCapture(self.stream.0, &mut graph) })?;
        multiplied.and(Ok(Draft(Handle(graph))))
    }
}

/// Commands that run one after another. Each method needs the device to be bound to this thread.
pub(super) struct Graph {
    executable: Handle<sys::CUgraphExec_st>,
    /// The nodes belong to it.
    _draft: Draft,
    nodes: Vec<Handle<sys::CUgraphNode_st>>,
    /// What the nodes hold now.
    commands: Vec<Command>,
}

impl Graph {
    /// `recorder` is asked for only if there is a product.
    pub fn new(context: &Context, commands: &[Command], recorder: &mut Option<Recorder>) -> Result<Self> {
        let (mut graph, mut executable) = (null_mut(), null_mut());
        // SAFETY: the driver writes one local.
        checked("creating a graph", unsafe { sys::cuGraphCreate(&mut graph, 0) })?;
        let (draft, add_kernel) = (Draft(Handle(graph)), versioned()?.cuGraphAddKernelNode);
        let mut nodes: Vec<Handle<_>> = Vec::with_capacity(commands.len());
        for command in commands {
            let mut node = null_mut();
            let (after, count) = nodes.last().map_or((std::ptr::null(), 0), |last| (from_ref(&last.0), 1));
            match command {
                Command::Kernel(launch) => {
                    // SAFETY: the graph and its last node are alive, and the driver copies the arguments.
                    as_node(launch, |it| unsafe { add_kernel(&mut node, graph, after, count, it) })?
                }
                Command::Product(product) => {
                    let recorder = match recorder {
                        Some(recorder) => recorder,
                        None => recorder.insert(Recorder::new(context)?),
                    };
                    let child = recorder.record(product)?;
                    // SAFETY: as above, and the driver copies the child.
                    let status =
                        unsafe { sys::cuGraphAddChildGraphNode(&mut node, graph, after, count, child.0.0) };
                    checked("putting a product in a graph", status)?;
                }
            }
            nodes.push(Handle(node));
        }
        // SAFETY: the graph is alive, and the driver writes one local.
        checked("building a graph", unsafe { sys::cuGraphInstantiateWithFlags(&mut executable, graph, 0) })?;
        Ok(Self { executable: Handle(executable), _draft: draft, nodes, commands: commands.to_vec() })
    }

    /// Makes it hold these commands, if they are like its own. Launches that are under way are not affected.
    pub fn update(&mut self, commands: &[Command]) -> Result<bool> {
        if self.commands.len() != commands.len()
            || !self.commands.iter().zip(commands).all(|(a, b)| a.is_like(b))
        {
            return Ok(false);
        }
        let (executable, set) = (self.executable.0, versioned()?.cuGraphExecKernelNodeSetParams);
        for ((old, new), node) in self.commands.iter_mut().zip(commands).zip(&self.nodes) {
            if let (Command::Kernel(old), Command::Kernel(new)) = (old, new)
                && old != new
            {
                // SAFETY: the node is one of this graph's, for the same kernel, and the driver copies the arguments.
                as_node(new, |it| unsafe { set(executable, node.0, it) })?;
                *old = new.clone();
            }
        }
        Ok(true)
    }

    pub fn start(&self, context: &Context) -> Result<()> {
        // SAFETY: the makers of the commands vouch for them.
        checked("launching a graph", unsafe { sys::cuGraphLaunch(self.executable.0, context.stream.0) })
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        // SAFETY: nothing else holds the handle, and the driver lets a launch that is under way finish.
        unsafe { sys::cuGraphExecDestroy(self.executable.0) };
    }
}
