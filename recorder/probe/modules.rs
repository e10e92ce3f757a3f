//! Finds the process's executable and libraries, and installs the recorder's plan for each.

use core::ffi::{CStr, c_char, c_int};
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

use crate::plan::Plan;
use crate::sys::{self, Fd, PAGE, READ_EXECUTE, READ_WRITE};
use crate::wire::control::{Question, role};
use crate::wire::plan::{Header, Patch};
use crate::{entry, heap, jvm, link, memory, next, output, python, signals, spawns, thread, unwind};

/// The start of glibc's `dl_phdr_info`.
#[repr(C)]
struct Module {
    bias: u64,
    name: *const c_char,
    segments: *const Segment,
    segment_count: u16,
}

#[repr(C)]
struct Segment {
    kind: u32,
    flags: u32,
    offset: u64,
    address: u64,
    physical: u64,
    file_bytes: u64,
    bytes: u64,
    align: u64,
}

unsafe extern "C" {
    fn dl_iterate_phdr(visit: extern "C" fn(&Module, usize, usize) -> c_int, data: usize) -> c_int;
}

const MAX_MODULES: usize = 4096;
const SYSTEM_FOLDERS: [&[u8]; 5] = [b"/lib/", b"/lib64/", b"/usr/lib/", b"/usr/lib64/", b"linux-vdso"];

struct Seen {
    /// A hash of its name and address.
    key: AtomicU64,
    plan: AtomicUsize,
}

static SEEN: [Seen; MAX_MODULES] =
    [const { Seen { key: AtomicU64::new(0), plan: AtomicUsize::new(0) } }; MAX_MODULES];
static SEEN_COUNT: AtomicUsize = AtomicUsize::new(0);
static INTRODUCED: AtomicBool = AtomicBool::new(false);
static LOOKING: AtomicBool = AtomicBool::new(false);
static RECORDING: AtomicBool = AtomicBool::new(false);

/// Whether any code of this process is recorded. Until then the probe keeps out of the way.
#[inline]
pub fn is_recording() -> bool {
    RECORDING.load(Relaxed)
}

fn seen() -> &'static [Seen] {
    &SEEN[..SEEN_COUNT.load(Acquire)]
}

impl Seen {
    fn plan(&self) -> Option<Plan> {
        let start = self.plan.load(Relaxed);
        // SAFETY: only installed plans are stored here.
        (start != 0).then(|| unsafe { Plan::at(start) })
    }
}

pub fn plans() -> impl Iterator<Item = Plan> {
    seen().iter().rev().filter_map(Seen::plan)
}

pub fn look_for_new() {
    // Loading the unwinder comes back here. Other threads are held by the dynamic linker's lock.
    if LOOKING.swap(true, Acquire) {
        return;
    }
    let is_first = !INTRODUCED.swap(true, Relaxed);
    if is_first && link::introduce().is_some() && link::has_role(role::REPORTS) {
        thread::prepare();
        output::watch_stdio();
    }
    if link::has_role(role::RECORDED) {
        let (before, mut runtimes) = (seen().len(), Runtimes::default());
        // SAFETY: `visit` has the callback's signature.
        unsafe { dl_iterate_phdr(visit, &raw mut runtimes as usize) };
        runtimes.attach(is_first);
        seen()[before..].iter().filter_map(Seen::plan).for_each(switch_on);
    }
    LOOKING.store(false, Release);
}

/// The names of the libraries that run other languages, or null.
#[derive(Default)]
struct Runtimes {
    python: *const c_char,
    jvm: *const c_char,
}

impl Runtimes {
    /// An interpreter is in the program, in a library that it is linked to, or in one that it opens.
    fn attach(&self, is_at_start: bool) {
        const LAZY_IF_LOADED: c_int = 5;
        // SAFETY: the names are the dynamic linker's own.
        let open = |library| unsafe { next::dlopen(library, LAZY_IF_LOADED) };
        if is_at_start {
            python::attach(core::ptr::null_mut());
        }
        if !self.python.is_null() && !python::was_found() {
            python::attach(open(self.python));
        }
        if !self.jvm.is_null() && !jvm::was_found() {
            jvm::attach(open(self.jvm));
        }
    }
}

extern "C" fn visit(module: &Module, _: usize, runtimes: usize) -> c_int {
    // SAFETY: the dynamic linker gives every module a name, and the executable an empty one.
    let name = unsafe { CStr::from_ptr(module.name) };
    // SAFETY: `look_for_new` passed the address of such a variable.
    let runtimes = unsafe { &mut *(runtimes as *mut Runtimes) };
    let file = name.to_bytes().rsplit(|byte| *byte == b'/').next().unwrap_or_default();
    if file.starts_with(b"libpython") || file == b"libjvm.so" {
        *(if file == b"libjvm.so" { &mut runtimes.jvm } else { &mut runtimes.python }) = module.name;
        return 0;
    }
    let is_system = SYSTEM_FOLDERS.iter().any(|folder| name.to_bytes().starts_with(folder));
    if is_system || module.contains(visit as *const () as u64) || seen().len() == MAX_MODULES {
        return 0;
    }
    let key =
        name.to_bytes().iter().fold(module.bias, |key, byte| key.wrapping_mul(1_000_003) ^ u64::from(*byte));
    // A library that was closed and opened again has its old name and address, but no patches.
    let latest = seen().iter().rfind(|seen| seen.key.load(Relaxed) == key);
    if !latest.is_some_and(|seen| seen.plan().is_none_or(is_switched_on)) {
        let plan = load(module, if name.is_empty() { c"/proc/self/exe" } else { name });
        let entry = &SEEN[seen().len()];
        entry.key.store(key, Relaxed);
        entry.plan.store(plan.unwrap_or(0), Relaxed);
        SEEN_COUNT.fetch_add(1, Release);
    }
    0
}

impl Module {
    fn contains(&self, address: u64) -> bool {
        // SAFETY: the dynamic linker describes the module's segments so.
        let segments = unsafe { core::slice::from_raw_parts(self.segments, self.segment_count.into()) };
        let offset = address.wrapping_sub(self.bias);
        segments
            .iter()
            .any(|segment| segment.kind == 1 && offset.wrapping_sub(segment.address) < segment.bytes)
    }
}

/// Maps the module's plan within a 32-bit jump of it.
fn load(module: &Module, path: &CStr) -> Option<usize> {
    let ([bytes, _], file) = link::ask(Question::Module, 0, Some(&Fd::open(path)?))?;
    let (file, bytes) = (file?, bytes as usize);
    let mut header = [0; size_of::<Header>()];
    file.read_start(&mut header)?;
    // SAFETY: the header is plain numbers.
    let mut header: Header = unsafe { core::mem::transmute(header) };
    let start = reserve_near(module.bias + header.image_start, module.bias + header.image_end, bytes)?;
    // SAFETY: the mapping is new, and ours.
    let memory = unsafe { core::slice::from_raw_parts_mut(start as *mut u8, bytes) };
    file.read_start(memory)?;

    header.bias = module.bias;
    header.probe_entry = entry::from_stub as *const () as u64;
    header.probe_personality = unwind::personality as *const () as u64;
    let number_at = |memory: &[u8], at: usize| Some(u32::from_le_bytes(*memory.get(at..)?.first_chunk()?));
    let distance = module.bias.wrapping_sub(start as u64) as u32;
    for index in 0..header.fixups.count as usize {
        let at = number_at(memory, header.fixups.offset as usize + index * 4)? as usize;
        let fixed = number_at(memory, at)?.wrapping_add(distance);
        memory[at..at + 4].copy_from_slice(&fixed.to_le_bytes());
    }
    // SAFETY: the mapping begins with the header, is aligned, and nothing writes to the code again.
    unsafe {
        (start as *mut Header).write(header);
        sys::protect(start + header.code.offset as usize, start + bytes, READ_EXECUTE).then_some(start)
    }
}

fn reserve_near(image_start: u64, image_end: u64, bytes: usize) -> Option<usize> {
    const REACH: usize = (1 << 31) - PAGE;
    const STRIDE: usize = 1 << 20;
    let (low, high) = (image_start as usize & !(PAGE - 1), (image_end as usize).next_multiple_of(PAGE));
    let bytes = bytes.next_multiple_of(PAGE);
    let slack = REACH.checked_sub(high - low + bytes)?;
    let below = (0..slack).step_by(STRIDE).map_while(|gap| low.checked_sub(gap + bytes + PAGE));
    // The heap grows from just above the executable, so there the far end comes first.
    let above = (0..slack).step_by(STRIDE).rev().map(|gap| high + gap);
    below.filter(|start| *start >= STRIDE).chain(above).find(|start| sys::map_if_free(*start, bytes))
}

fn jump(plan: Plan, patch: &Patch) -> [u8; 5] {
    let from = plan.bias + u64::from(patch.original) + 5;
    let [a, b, c, d] = ((plan.start() + u64::from(patch.copy)).wrapping_sub(from) as u32).to_le_bytes();
    [0xe9, a, b, c, d]
}

fn is_switched_on(plan: Plan) -> bool {
    let mut patches = plan.table::<Patch>(plan.patches).iter();
    patches.any(|patch| memory::still_holds(plan.bias + u64::from(patch.original), &jump(plan, patch)))
}

fn switch_on(plan: Plan) {
    if !is_recording() {
        thread::prepare();
        signals::take_over();
        heap::start_tracking();
        RECORDING.store(true, Relaxed);
    }
    if plan.uses_stdio != 0 {
        output::watch_stdio();
    }
    if plan.has_futures != 0 {
        spawns::start_logging();
    }
    register_unwind_tables(plan);

    let patches: &[Patch] = plan.table(plan.patches);
    let (Some(first), Some(last)) = (patches.first(), patches.last()) else { return };
    let live = |patch: &Patch| plan.bias as usize + patch.original as usize;
    // SAFETY: the range is the module's code, and it stays executable. None of it is running, as the
    // module's constructors come later. Each jump replaces five bytes that the recorder chose.
    unsafe {
        if !sys::protect(live(first), live(last) + 5, READ_WRITE | READ_EXECUTE) {
            return;
        }
        for patch in
            patches.iter().filter(|patch| memory::still_holds(live(patch) as u64, &patch.expected[..5]))
        {
            (live(patch) as *mut [u8; 5]).write(jump(plan, patch));
        }
        sys::protect(live(first), live(last) + 5, READ_EXECUTE);
    }
}

/// Tells the shared unwinder, which even a C program loads for `pthread_exit`, and the module's own.
fn register_unwind_tables(plan: Plan) {
    const NOW: c_int = 2;
    // SAFETY: the name ends in a NUL.
    let library = unsafe { next::dlopen(c"libgcc_s.so.1".as_ptr(), NOW) };
    let shared = if library.is_null() { 0 } else { next::symbol(library, c"__register_frame") };
    let own = if plan.register_frame == 0 { 0 } else { (plan.bias + plan.register_frame) as usize };
    for address in [shared, own].into_iter().filter(|address| *address != 0) {
        // SAFETY: both are `__register_frame`, which takes the start of an `.eh_frame` section.
        let register: extern "C" fn(u64) = unsafe { core::mem::transmute(address) };
        register(plan.start() + u64::from(plan.eh_frame.offset));
    }
}
