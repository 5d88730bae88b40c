//! A square of sums in the tile registers of Intel's AMX.

use super::{Multiplier, SIDE, Square};

/// A register holds this many rows of as many words.
pub(super) const HALF: usize = SIDE / 2;

/// Eight registers, whose words are each an `f32` or two `bf16`. Rows in memory are `stride` bytes apart.
pub(super) trait Registers {
    /// As [`Multiplier::start`].
    unsafe fn start() -> Self;
    fn zero<const TILE: usize>(&mut self);
    unsafe fn load<const TILE: usize>(&mut self, from: *const u8, stride: usize);
    unsafe fn store<const TILE: usize>(&mut self, to: *mut u8, stride: usize);
    /// `SUMS += A B`, where a product of two words is the sum of those of their halves.
    fn add_product<const SUMS: usize, const A: usize, const B: usize>(&mut self);
}

pub(super) struct Tiles<R>(R);

impl<R: Registers> Multiplier for Tiles<R> {
    unsafe fn start() -> Self {
        // SAFETY: the conditions are the same.
        Self(unsafe { R::start() })
    }

    /// The first four registers hold the quarters of the sums, the next two the halves of `a`, and the last those of `b`.
    unsafe fn run(&mut self, Square { sums, a, b, terms, accumulate }: Square) {
        let (tiles, [sums_stride, a_stride, b_stride]) = (&mut self.0, [4 * sums.row, 2 * a.row, 4 * SIDE]);
        let quarter = |tile: usize| sums.at(tile / 2 * HALF, tile % 2 * HALF).start;
        macro_rules! each_quarter {
            ($TILE:ident => $step:expr) => { each_quarter!($TILE => $step, 0 1 2 3) };
            ($TILE:ident => $step:expr, $($tile:literal)*) => {{ $({ const $TILE: usize = $tile; $step })* }};
        }
        // SAFETY: the caller vouches for the square, whose padding completes the last terms.
        unsafe {
            match accumulate {
                true => each_quarter!(TILE => tiles.load::<TILE>(quarter(TILE), sums_stride)),
                false => each_quarter!(TILE => tiles.zero::<TILE>()),
            }
            for term in (0..terms).step_by(SIDE) {
                let b = b.add(term / 2 * SIDE);
                tiles.load::<4>(a.at(0, term).start, a_stride);
                tiles.load::<6>(b.cast(), b_stride);
                tiles.add_product::<0, 4, 6>();
                tiles.load::<7>(b.add(HALF).cast(), b_stride);
                tiles.add_product::<1, 4, 7>();
                tiles.load::<5>(a.at(HALF, term).start, a_stride);
                tiles.add_product::<2, 5, 6>();
                tiles.add_product::<3, 5, 7>();
            }
            each_quarter!(TILE => tiles.store::<TILE>(quarter(TILE), sums_stride));
        }
    }
}

#[cfg(target_os = "linux")]
pub(super) use amx::Amx;

/// Stable Rust has no intrinsics for AMX. The compiler never uses these registers itself, and keeps the blocks in order.
#[cfg(target_os = "linux")]
mod amx {
    use super::{HALF, Registers};
    use std::arch::asm;
    use std::arch::x86_64::__cpuid_count;
    use std::sync::LazyLock;

    /// The registers of this thread, while they are set up.
    pub(in super::super) struct Amx(());

    /// What `ldtilecfg` reads.
    #[repr(C, align(64))]
    struct Configuration {
        palette: u8,
        zeros: [u8; 15],
        row_bytes: [[u16; 8]; 2],
        rows: [[u8; 8]; 2],
    }

    static CONFIGURATION: Configuration = Configuration {
        palette: 1,
        zeros: [0; 15],
        row_bytes: [[4 * HALF as u16; 8], [0; 8]],
        rows: [[HALF as u8; 8], [0; 8]],
    };

    impl Amx {
        /// Whether the processor has the instructions, and Linux lets this process use them.
        pub(in super::super) fn is_usable() -> bool {
            const AMX_BF16_AND_TILE: u32 = 1 << 22 | 1 << 24;
            const ARCH_REQ_XCOMP_PERM: libc::c_long = 0x1023;
            const XFEATURE_XTILEDATA: libc::c_long = 18;
            static IS_USABLE: LazyLock<bool> = LazyLock::new(|| {
                is_x86_feature_detected!("avx512f")
                    && __cpuid_count(7, 0).edx & AMX_BF16_AND_TILE == AMX_BF16_AND_TILE
                    // SAFETY: the request takes no pointer.
                    && unsafe { libc::syscall(libc::SYS_arch_prctl, ARCH_REQ_XCOMP_PERM, XFEATURE_XTILEDATA) } == 0
            });
            *IS_USABLE
        }
    }

    impl Registers for Amx {
        unsafe fn start() -> Self {
            // SAFETY: the caller vouches for the instruction, which reads one valid configuration.
            unsafe { asm!("ldtilecfg [{}]", in(reg) &CONFIGURATION, options(readonly, nostack)) };
            Self(())
        }

        #[inline(always)]
        fn zero<const TILE: usize>(&mut self) {
            // SAFETY: the registers are set up.
            unsafe { asm!("tilezero tmm{}", const TILE, options(nomem, nostack)) }
        }

        #[inline(always)]
        unsafe fn load<const TILE: usize>(&mut self, from: *const u8, stride: usize) {
            // SAFETY: the registers are set up, and the caller vouches for the memory.
            unsafe {
                asm!("tileloadd tmm{}, [{} + {} * 1]", const TILE, in(reg) from, in(reg) stride, options(readonly, nostack));
            }
        }

        #[inline(always)]
        unsafe fn store<const TILE: usize>(&mut self, to: *mut u8, stride: usize) {
            // SAFETY: likewise.
            unsafe {
                asm!("tilestored [{} + {} * 1], tmm{}", in(reg) to, in(reg) stride, const TILE, options(nostack))
            }
        }

        #[inline(always)]
        fn add_product<const SUMS: usize, const A: usize, const B: usize>(&mut self) {
            // SAFETY: the registers are set up, all with one shape.
            unsafe {
                asm!("tdpbf16ps tmm{}, tmm{}, tmm{}", const SUMS, const A, const B, options(nomem, nostack))
            }
        }
    }

    impl Drop for Amx {
        /// Spares the system saving the registers at each switch of threads.
        fn drop(&mut self) {
            // SAFETY: the processor has the instruction.
            unsafe { asm!("tilerelease", options(nomem, nostack)) }
        }
    }
}
