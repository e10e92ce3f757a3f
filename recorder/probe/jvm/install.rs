//! Defines the Java probe's classes, when the first class that calls them is about to be.

use alloc::vec::Vec;
use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicU32, AtomicUsize};

use super::jni::{Handle, Jni, NULL};
use super::{Agent, ask, natives, on_jdk_class};
use crate::sys;
use crate::wire::jvm::Topic;
use crate::wire::message::{Message, Write};

const ABSENT: u32 = 0;
const INSTALLING: u32 = 1;
const READY: u32 = 2;
const REFUSED: u32 = 3;

static STATE: AtomicU32 = AtomicU32::new(ABSENT);
static PLANS: AtomicUsize = AtomicUsize::new(0);

/// Gives the class that takes plans. Installing loads only the JDK's classes, so other threads can wait for it.
pub fn plans(agent: &Agent, jni: Jni) -> Option<Handle> {
    if STATE.compare_exchange(ABSENT, INSTALLING, AcqRel, Acquire).is_ok() {
        let installed = jni.in_frame(|| install(agent, jni));
        STATE.store(if installed.is_some() { READY } else { REFUSED }, Release);
        sys::wake(&STATE);
    }
    while STATE.load(Acquire) == INSTALLING {
        sys::wait_on(&STATE);
    }
    (STATE.load(Acquire) == READY).then(|| Handle(PLANS.load(Relaxed)))
}

fn install(agent: &Agent, jni: Jni) -> Option<()> {
    let home = agent.tools.property(c"java.home")?;
    let answer = ask(Topic::Probe, |message| message.bytes(&home))?.1?;
    let mut message = Message(&answer);
    let limits = message.bytes()?;
    let classes: Vec<(&[u8], &[u8])> = message.list(|it| it.bytes().zip(it.bytes()))?;
    let failed = set_up(agent, jni, limits, &classes).err();
    failed.map_or(Some(()), |step| ask(Topic::Failure, |message| message.bytes(step.as_bytes())).and(None))
}

fn set_up(agent: &Agent, jni: Jni, limits: &[u8], classes: &[(&[u8], &[u8])]) -> Result<(), &'static str> {
    define(jni, classes).ok_or("define its classes")?;
    let native = load(jni, b"java/backstory/Native", false).ok_or("find its classes")?;
    natives::register(jni, native)
        .and_then(|()| link_modules(agent, jni, native))
        .ok_or("reach the JDK's internals")?;
    // Later the stack may be full, and a class whose initialiser fails is lost for good.
    classes.iter().try_for_each(|(name, _)| load(jni, name, true).map(|it| jni.forget(it))).ok_or("start")?;
    let plans = load(jni, b"java/backstory/Plans", true).ok_or("start")?;
    jni.send(plans, c"setLimits", limits).ok_or("start")?;
    PLANS.store(jni.keep(plans).0, Relaxed);
    hook_jdk(agent, jni).ok_or("follow its threads")
}

/// A class can be defined only after its superclass.
fn define(jni: Jni, classes: &[(&[u8], &[u8])]) -> Option<()> {
    let mut waiting = classes.to_vec();
    while let before @ 1.. = waiting.len() {
        waiting.retain(|(name, bytes)| {
            jni.define_in_boot_loader(name, bytes).map(|it| jni.forget(it)).is_none()
        });
        (waiting.len() < before).then_some(())?;
    }
    Some(())
}

/// From the boot loader.
fn load(jni: Jni, name: &[u8], initialises: bool) -> Option<Handle> {
    let class = jni.class(c"java/lang/Class")?;
    let for_name = jni.static_method(
        class,
        c"forName",
        c"(Ljava/lang/String;ZLjava/lang/ClassLoader;)Ljava/lang/Class;",
    )?;
    let dotted: Vec<u8> = name.iter().map(|byte| if *byte == b'/' { b'.' } else { *byte }).collect();
    let name = jni.string(&dotted)?;
    let loaded = jni.call_static(class, for_name, &[name, Handle(initialises.into()), NULL]);
    [class, name].into_iter().for_each(|it| jni.forget(it));
    loaded
}

fn link_modules(agent: &Agent, jni: Jni, own: Handle) -> Option<()> {
    let (base, own) = (jni.module_of(jni.class(c"java/lang/Object")?)?, jni.module_of(own)?);
    let packages = [c"jdk.internal.misc", c"jdk.internal.vm.annotation", c"jdk.internal.access"];
    packages.into_iter().try_for_each(|package| agent.tools.export(base, package, own))?;
    (agent.tools.add_reads(base, own) == 0).then_some(())
}

/// This takes an environment of its own. The other must not be asked again when Mockito retransforms a class.
fn hook_jdk(agent: &Agent, jni: Jni) -> Option<()> {
    let names = agent.hooked.iter().filter(|name| name.starts_with(b"java/"));
    let classes: Vec<Handle> = names.filter_map(|name| load(jni, name, false)).collect();
    let tools = agent.vm.tools()?;
    tools.allow_retransforming()?;
    tools.hook_classes(on_jdk_class)?;
    tools.retransform(&classes)
}
