//! Gets into a JVM as an agent, with no option or variable that the program could see, and has the
//! recorder rewrite its classes. The rest is done in Java: `recorder/java`.

mod install;
mod jni;
mod natives;
mod stacks;

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::ffi::{CStr, c_char, c_void};
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicPtr, AtomicU64, AtomicUsize};

use self::jni::{Handle, Jni, NULL, Tools, Vm};
pub use self::stacks::with_larger_stack;
use crate::sys::{self, READ_EXECUTE, READ_WRITE};
use crate::wire::control::Question;
use crate::wire::jvm::Topic;
use crate::wire::message::{Message, Write};
use crate::{link, next};

struct Agent {
    vm: Vm,
    tools: Tools,
    /// The classes that are rewritten whether or not they are recorded.
    hooked: Vec<Vec<u8>>,
}

type Create = extern "C" fn(*mut Vm, *mut Jni, *mut c_void) -> i32;

static CREATE: AtomicUsize = AtomicUsize::new(0);
static AGENT: AtomicPtr<Agent> = AtomicPtr::new(core::ptr::null_mut());
/// Hashes of the names of build tools' class loaders, whose thousands of classes need no question.
static FOREIGN_LOADERS: [AtomicU64; 64] = [const { AtomicU64::new(0) }; 64];

fn agent() -> Option<&'static Agent> {
    // SAFETY: it is null, or was leaked and never changes.
    unsafe { AGENT.load(Acquire).as_ref() }
}

/// A launcher opens `libjvm.so` and looks `JNI_CreateJavaVM` up in it, so that symbol is made to lead here.
pub fn attach(library: *mut c_void) {
    const VALUE_OFFSET: usize = 8;
    let real = next::symbol(library, c"JNI_CreateJavaVM");
    if library.is_null() || real == 0 || CREATE.swap(real, Relaxed) != 0 {
        return;
    }
    let symbol = next::symbol_entry(real);
    // SAFETY: the symbol's value is relative to the library, its page may hold code too, and the library
    // is still being loaded, so nobody else is reading it.
    unsafe {
        let value = symbol + VALUE_OFFSET;
        if symbol != 0 && sys::protect(value, value + 8, READ_WRITE | READ_EXECUTE) {
            *(value as *mut usize) =
                (*(value as *const usize)).wrapping_add((create as Create as usize).wrapping_sub(real));
            sys::protect(value, value + 8, READ_EXECUTE);
        }
    }
}

pub fn was_found() -> bool {
    CREATE.load(Relaxed) != 0
}

/// Agents on the command line come first. JaCoCo so sees the class files that its report will read.
extern "C" fn create(vm: *mut Vm, jni: *mut Jni, arguments: *mut c_void) -> i32 {
    // SAFETY: `attach` stored the function that this one stands for.
    let status = unsafe { core::mem::transmute::<usize, Create>(CREATE.load(Relaxed)) }(vm, jni, arguments);
    if status == 0 {
        // SAFETY: the JVM has just written it.
        next::keeping_errno(|| start(unsafe { *vm }));
    }
    status
}

fn start(vm: Vm) -> Option<()> {
    let hooked = Message(&ask(Topic::Started, |_| {})?.1?).list(|names| Some(names.bytes()?.to_vec()))?;
    let tools = vm.tools()?;
    AGENT.store(Box::leak(Box::new(Agent { vm, tools, hooked })), Release);
    tools.hook_classes(on_class)
}

/// Gives the answer's second word, and its message if it has one.
fn ask(topic: Topic, write: impl FnOnce(&mut Vec<u8>)) -> Option<(u64, Option<Vec<u8>>)> {
    link::ask_about(Question::Jvm, topic as u32, write).map(|([_, word], answer)| (word, answer))
}

/// Read from the fields, since a URL's handler may be the program's own code.
fn code_source(jni: Jni, domain: Handle) -> Option<Vec<u8>> {
    let source = jni.field(domain, c"codesource", c"Ljava/security/CodeSource;")?;
    let url = jni.field(source, c"location", c"Ljava/net/URL;")?;
    let part = |name| jni.text(jni.field(url, name, c"Ljava/lang/String;")?);
    Some([part(c"protocol")?, part(c"file")?].join(&b':'))
}

struct Class<'a> {
    name: &'a [u8],
    /// Both are empty for the JDK's.
    loader: Vec<u8>,
    url: Vec<u8>,
    bytes: &'a [u8],
}

impl Class<'_> {
    /// # Safety
    /// The pointers must be those of the event, and the result must not outlive it.
    unsafe fn new(name: *const c_char, bytes: *const u8, length: i32) -> Self {
        // SAFETY: a class that is defined without a name has null for it.
        let (name, bytes) = unsafe {
            let name = name.as_ref().map_or(c"", |name| CStr::from_ptr(name));
            (name.to_bytes(), core::slice::from_raw_parts(bytes, length as usize))
        };
        Self { name, loader: Vec::new(), url: Vec::new(), bytes }
    }

    fn is_hooked(&self, agent: &Agent) -> bool {
        agent.hooked.iter().any(|name| name == self.name)
    }

    /// Gives whether its loader is a build tool's, and the answer.
    fn ask(&self, tools: Tools) -> Option<(u64, Option<Vec<u8>>)> {
        ask(Topic::Class, |message| {
            message.number(tools.major_version());
            [self.name, &self.loader, &self.url, self.bytes].into_iter().for_each(|part| message.bytes(part));
        })
    }
}

fn replace(tools: Tools, bytes: &[u8], new_length: &mut i32, new_bytes: &mut *mut u8) -> Option<()> {
    (*new_bytes, *new_length) = (tools.copy(bytes)?, bytes.len() as i32);
    Some(())
}

extern "C" fn on_class(
    tools: Tools,
    jni: Jni,
    _: Handle,
    loader: Handle,
    name: *const c_char,
    domain: Handle,
    length: i32,
    bytes: *const u8,
    new_length: &mut i32,
    new_bytes: &mut *mut u8,
) {
    let Some(agent) = agent().filter(|_| loader != NULL) else { return };
    // SAFETY: they are the event's.
    let mut class = unsafe { Class::new(name, bytes, length) };
    jni.in_frame(|| {
        class.loader = tools.class_name(jni.class_of(loader))?;
        let key = class.loader.iter().fold(1_u64, |key, byte| key.wrapping_mul(1_000_003) ^ u64::from(*byte));
        let foreign = &FOREIGN_LOADERS[key as usize % FOREIGN_LOADERS.len()];
        (foreign.load(Relaxed) != key || class.is_hooked(agent)).then_some(())?;
        class.url = code_source(jni, domain).unwrap_or_default();
        (!class.url.starts_with(b"jrt:")).then_some(())?;
        let (is_foreign, answer) = class.ask(tools)?;
        if is_foreign != 0 {
            foreign.store(key, Relaxed);
        }
        let answer = answer?;
        let mut message = Message(&answer);
        let (rewritten, plan, plans) = (message.bytes()?, message.bytes()?, install::plans(agent, jni)?);
        if !plan.is_empty() {
            jni.send(plans, c"add", plan)?;
        }
        replace(tools, rewritten, new_length, new_bytes)
    });
}

extern "C" fn on_jdk_class(
    tools: Tools,
    _: Jni,
    _: Handle,
    loader: Handle,
    name: *const c_char,
    _: Handle,
    length: i32,
    bytes: *const u8,
    new_length: &mut i32,
    new_bytes: &mut *mut u8,
) {
    // SAFETY: they are the event's.
    let class = unsafe { Class::new(name, bytes, length) };
    if loader == NULL
        && agent().is_some_and(|agent| class.is_hooked(agent))
        && let Some((_, Some(answer))) = class.ask(tools)
        && let Some(rewritten) = Message(&answer).bytes()
    {
        replace(tools, rewritten, new_length, new_bytes);
    }
}
