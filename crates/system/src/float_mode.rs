//! Keeps the host's rounding, flushing and traps away from our own floating-point code: the folder, the interpreter
//! and the simulator. Compiled kernels do the same for themselves.

use std::arch::asm;

/// Runs `job` with rounding to nearest, denormals and no traps. Then puts back the thread's mode and its flags.
pub fn in_default_float_mode<T>(job: impl FnOnce() -> T) -> T {
    /// The optimiser takes floating-point operations to be pure, and could move them out of an inlined job.
    #[inline(never)]
    fn apart<T>(job: impl FnOnce() -> T) -> T {
        std::hint::black_box(std::hint::black_box(job)())
    }

    let _host = Restore(Mode::current());
    Mode::DEFAULT.set();
    apart(job)
}

struct Restore(Mode);

impl Drop for Restore {
    fn drop(&mut self) {
        self.0.set();
    }
}

/// MXCSR.
#[cfg(target_arch = "x86_64")]
struct Mode(u32);

#[cfg(target_arch = "x86_64")]
impl Mode {
    const DEFAULT: Mode = Mode(0x1f80);

    fn current() -> Mode {
        let mut bits = 0;
        // SAFETY: it writes the four bytes of `bits`.
        unsafe { asm!("stmxcsr [{}]", in(reg) &mut bits, options(nostack, preserves_flags)) };
        Mode(bits)
    }

    fn set(&self) {
        // SAFETY: the bits are the default, or were read from the register.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &self.0, options(nostack)) };
    }
}

#[cfg(target_arch = "aarch64")]
struct Mode {
    control: u64,
    status: u64,
}

#[cfg(target_arch = "aarch64")]
impl Mode {
    const DEFAULT: Mode = Mode { control: 0, status: 0 };

    fn current() -> Mode {
        let mut mode = Mode::DEFAULT;
        // SAFETY: it only reads two registers.
        unsafe { asm!("mrs {}, fpcr", "mrs {}, fpsr", out(reg) mode.control, out(reg) mode.status, options(nostack)) };
        mode
    }

    fn set(&self) {
        // SAFETY: the bits are the default, or were read from the registers.
        unsafe { asm!("msr fpcr, {}", "msr fpsr, {}", in(reg) self.control, in(reg) self.status, options(nostack)) };
    }
}
