//! The way from a site's stub into the probe and back, with every register as it was.

use core::arch::naked_asm;
use core::sync::atomic::Ordering::Relaxed;

use crate::plan::Plan;
use crate::wire::plan::{RED_ZONE, SITE_OPERAND, Site, SiteKind};
use crate::{link, local, output, thread};

/// More stack than the probe ever uses.
const STACK_NEEDED: usize = 3072;

#[repr(C)]
pub struct Registers {
    pub vector: [[u64; 2]; 16],
    /// By DWARF number.
    pub general: [u64; 16],
    flags: u64,
}

impl Registers {
    pub const NONE: Self = Self { vector: [[0; 2]; 16], general: [0; 16], flags: 0 };
}

/// The vector registers are saved with SSE moves, which leave their upper halves alone.
#[unsafe(naked)]
pub extern "C" fn from_stub() {
    naked_asm!(
        ".cfi_startproc",
        "lea rsp, [rsp - {size}]",
        ".cfi_adjust_cfa_offset {size}",
        "mov [rsp + 256], rax",
        "lahf",
        "seto al",
        "mov [rsp + 384], rax",
        // If the stack is about to overflow, it does so here and not halfway through an event.
        "test [rsp - {needed}], eax",
        "mov [rsp + 264], rdx",
        "mov [rsp + 272], rcx",
        "mov [rsp + 280], rbx",
        "mov [rsp + 288], rsi",
        "mov [rsp + 296], rdi",
        "mov [rsp + 304], rbp",
        "lea rax, [rsp + {size} + 8 + {red_zone}]",
        "mov [rsp + 312], rax",
        ".irp n, 8, 9, 10, 11, 12, 13, 14, 15",
        "mov [rsp + 256 + 8 * \\n], r\\n",
        ".endr",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15",
        "movups [rsp + 16 * \\n], xmm\\n",
        ".endr",
        "mov rsi, [rsp + {size}]",
        "movsxd rax, dword ptr [rsi + {operand}]",
        "add rsi, rax",
        "mov rdi, rsp",
        "mov rbx, rsp",
        ".cfi_def_cfa_register rbx",
        ".cfi_offset rbx, 280 - {size} - 8",
        "and rsp, -16",
        "call {reached}",
        "mov rsp, rbx",
        ".cfi_def_cfa_register rsp",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15",
        "movups xmm\\n, [rsp + 16 * \\n]",
        ".endr",
        ".irp n, 8, 9, 10, 11, 12, 13, 14, 15",
        "mov r\\n, [rsp + 256 + 8 * \\n]",
        ".endr",
        "mov rdx, [rsp + 264]",
        "mov rcx, [rsp + 272]",
        "mov rbx, [rsp + 280]",
        ".cfi_restore rbx",
        "mov rsi, [rsp + 288]",
        "mov rdi, [rsp + 296]",
        "mov rax, [rsp + 384]",
        // This overflows exactly when `seto` gave 1.
        "add al, 127",
        "sahf",
        "mov rax, [rsp + 256]",
        "lea rsp, [rsp + {size}]",
        ".cfi_adjust_cfa_offset -{size}",
        "ret",
        ".cfi_endproc",
        size = const size_of::<Registers>(),
        needed = const STACK_NEEDED,
        red_zone = const RED_ZONE,
        operand = const SITE_OPERAND,
        reached = sym reached,
    )
}

extern "C" fn reached(registers: &mut Registers, mut site: &'static Site) {
    const FIRST_ARGUMENT: usize = 5;
    const THIRD_ARGUMENT: usize = 1;
    let plan = Plan::of_site(site);
    loop {
        match site.kind {
            SiteKind::Jump => {
                // A target that is not known stays in the original, which still works.
                let target = &mut registers.general[usize::from(site.register) % 16];
                *target = plan.copy_of(*target).unwrap_or(*target);
            }
            SiteKind::Count => {
                link::shared().map(|shared| shared.steps.0.fetch_add(1, Relaxed));
            }
            SiteKind::Capture => output::capture_into(registers.general[FIRST_ARGUMENT]),
            SiteKind::NamedTest => thread::with(|thread| {
                thread.announce_test(plan, registers.general[THIRD_ARGUMENT], site.register)
            }),
            SiteKind::Print => thread::with(|thread| {
                thread.printing.may_be_captured = local::get().capture.load(Relaxed) != 0;
                Some(())
            }),
            _ => thread::with(|thread| thread.reach(plan, site, registers)),
        }
        if site.chained == 0 {
            return;
        }
        site = plan.site_after(site);
    }
}
