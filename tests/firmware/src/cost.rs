//! Counts a job's instructions, and paints the stack to see how much of it the job takes.

use core::arch::asm;

const PAINT: u32 = 0xC0DE_FACE;
const PAINTED_WORDS: usize = 16 * 1024;

/// What a job took.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Cost {
    /// Ticks of SysTick, which under `-icount` are in step with instructions. They are 0 on RISC-V.
    pub ticks: u32,
    pub stack_bytes: u32,
}

/// Runs `job` as a function of its own.
#[inline(never)]
pub fn measure(job: &mut dyn FnMut()) -> Cost {
    let top: *mut u32;
    // SAFETY: it only reads the stack pointer.
    unsafe {
        #[cfg(target_arch = "arm")]
        asm!("mov {}, sp", out(reg) top);
        #[cfg(target_arch = "riscv32")]
        asm!("mv {}, sp", out(reg) top);
    }
    for depth in 1..=PAINTED_WORDS {
        // SAFETY: the memory below the stack is RAM that nothing uses.
        unsafe { top.sub(depth).write_volatile(PAINT) };
    }
    let start = clock::start();
    core::hint::black_box(job)();
    let ticks = clock::since(start);
    let mut depth = PAINTED_WORDS;
    // SAFETY: as above.
    while depth > 0 && unsafe { top.sub(depth).read_volatile() } == PAINT {
        depth -= 1;
    }
    Cost { ticks, stack_bytes: 4 * depth as u32 }
}

#[cfg(target_arch = "arm")]
mod clock {
    use core::sync::atomic::{AtomicU32, Ordering::Relaxed};

    use cortex_m::peripheral::{SYST, syst::SystClkSource};

    static WRAPS: AtomicU32 = AtomicU32::new(0);

    #[cortex_m_rt::exception]
    fn SysTick() {
        WRAPS.store(WRAPS.load(Relaxed) + 1, Relaxed);
    }

    #[inline(always)]
    pub fn start() -> u32 {
        // SAFETY: nothing else uses the timer.
        let mut timer = unsafe { cortex_m::Peripherals::steal() }.SYST;
        timer.set_clock_source(SystClkSource::Core);
        timer.set_reload(0xFF_FFFF);
        timer.clear_current();
        timer.enable_interrupt();
        timer.enable_counter();
        while SYST::get_current() == 0 {}
        WRAPS.store(0, Relaxed);
        SYST::get_current()
    }

    #[inline(always)]
    pub fn since(start: u32) -> u32 {
        let now = SYST::get_current();
        (WRAPS.load(Relaxed) << 24).wrapping_add(start).wrapping_sub(now)
    }
}

#[cfg(target_arch = "riscv32")]
mod clock {
    pub fn start() -> u32 {
        0
    }

    pub fn since(start: u32) -> u32 {
        start
    }
}
