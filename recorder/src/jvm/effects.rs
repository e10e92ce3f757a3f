//! What an instruction may write to. After a line, the probe looks only at what the line may have changed.

use super::class::code::Instruction;
use super::class::op;
use super::class::pool::{Pool, Reference};

/// The bits of a mask are those of `recorder/java/Writes.java`.
const FIELD_BITS: u32 = 60;
const BUILDERS: u64 = 1 << 60;
const STATICS: u64 = 1 << 61;
pub const ARRAYS: u64 = 1 << 62;
pub const ANYTHING: u64 = u64::MAX;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    Writes(u64),
    /// A call that may lead straight to recorded code, of a method whose name has this hash. If it does
    /// not, it may write to anything.
    Calls(i32),
}

pub const NONE: Effect = Effect::Writes(0);

/// Java's `String.hashCode`.
fn hash(name: &str) -> u32 {
    name.encode_utf16().fold(0_u32, |hash, unit| hash.wrapping_mul(31).wrapping_add(unit.into()))
}

/// Never 0.
pub fn name_hash(name: &str) -> i32 {
    hash(name).max(1) as i32
}

pub fn is_jdk(class: &str) -> bool {
    ["java/", "jdk/", "sun/"].iter().any(|prefix| class.starts_with(prefix))
}

const VALUE_CLASSES: [&str; 15] = [
    "java/lang/String",
    "java/lang/Boolean",
    "java/lang/Byte",
    "java/lang/Character",
    "java/lang/Short",
    "java/lang/Integer",
    "java/lang/Long",
    "java/lang/Float",
    "java/lang/Double",
    "java/lang/Number",
    "java/lang/Math",
    "java/lang/StrictMath",
    "java/lang/Enum",
    "java/math/BigDecimal",
    "java/math/BigInteger",
];

/// Methods of those that fill an array, or run what they are given.
const FILLING: [&str; 4] = ["getChars", "getBytes", "toChars", "transform"];

/// Whatever class of the JDK has a method of this name, it only reads.
const READING: [&str; 27] = [
    "size",
    "isEmpty",
    "length",
    "charAt",
    "contains",
    "containsKey",
    "indexOf",
    "lastIndexOf",
    "substring",
    "equals",
    "hashCode",
    "toString",
    "compareTo",
    "getClass",
    "getKey",
    "getValue",
    "getSimpleName",
    "isInstance",
    "isPresent",
    "requireNonNull",
    "binarySearch",
    "copyOf",
    "copyOfRange",
    "asList",
    "emptyList",
    "unmodifiableList",
    "desiredAssertionStatus",
];

/// A `LinkedHashMap` may reorder itself, and a buffer moves on.
const READING_GET: [&str; 6] = [
    "java/util/List",
    "java/util/ArrayList",
    "java/util/HashMap",
    "java/util/TreeMap",
    "java/util/Optional",
    "java/lang/ref/WeakReference",
];

/// No code can come of such arguments, as it could of an object's `toString`.
fn takes_only_values(method: Reference<'_>) -> bool {
    let parameters = super::class::descriptor::split(method.descriptor).unwrap_or_default().0;
    parameters.iter().all(|it| it.len() == 1 || *it == "Ljava/lang/String;")
}

fn only_reads(method: Reference<'_>) -> bool {
    let Reference { class, name, .. } = method;
    match name {
        "<init>" => class == "java/lang/String" || takes_only_values(method),
        "get" => READING_GET.contains(&class),
        _ => READING.contains(&name) || VALUE_CLASSES.contains(&class) && !FILLING.contains(&name),
    }
}

fn of_call(method: Reference<'_>) -> Effect {
    match method {
        Reference { name: "$jacocoInit", .. } | Reference { class: "kotlin/jvm/internal/Intrinsics", .. } => {
            NONE
        }
        Reference { class, .. } if class.starts_with('[') => NONE,
        Reference { class: "java/lang/System", name: "arraycopy", .. } => Effect::Writes(ARRAYS),
        Reference { class: "java/util/Arrays", name: "fill", .. } => Effect::Writes(ARRAYS),
        Reference { class, .. } if is_jdk(class) && only_reads(method) => NONE,
        // The class is final, and takes no lock.
        Reference { class: "java/lang/StringBuilder", .. } if takes_only_values(method) => {
            Effect::Writes(BUILDERS)
        }
        Reference { class, .. } if is_jdk(class) => Effect::Writes(ANYTHING),
        // An enum's own, which it inherits.
        Reference { name: "ordinal", descriptor: "()I", .. } => NONE,
        Reference { name, .. } => Effect::Calls(name_hash(name)),
    }
}

pub fn of(instruction: &Instruction<'_>, pool: &Pool<'_>) -> Effect {
    let named = || pool.reference(instruction.constant());
    let known = match instruction.opcode() {
        op::IASTORE..=op::SASTORE => Some(Effect::Writes(ARRAYS)),
        op::PUTSTATIC => Some(Effect::Writes(STATICS)),
        op::PUTFIELD => named().map(|field| Effect::Writes(1 << (hash(field.name) % FIELD_BITS))),
        op::INVOKEVIRTUAL..=op::INVOKEINTERFACE => named().map(of_call),
        // What other threads wrote under the lock is now to be seen.
        op::MONITORENTER => None,
        _ => Some(NONE),
    };
    known.unwrap_or(Effect::Writes(ANYTHING))
}
