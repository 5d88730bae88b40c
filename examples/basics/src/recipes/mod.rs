//! Small programs to read and to copy. Each has an example of its name, and is tested against NumPy or PyTorch.

pub mod arms;
pub mod graph;
pub mod kalman;
pub mod kinematics;
pub mod kmeans;
pub mod llama;
#[cfg(feature = "fft")]
pub mod log_mel;
pub mod lstm;
pub mod mlp;
pub mod pinn;
pub mod ppo;
pub mod unet;
pub mod wgan;
