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
    /// A look into a collection or at its iterator. If the object is not of a plain class, it may write to anything.
    Looks(u64),
    /// A call that may lead straight to recorded code, of a method with this [`signature`]. If it does not, it
    /// may write to anything.
    Calls(i32),
}

pub const NONE: Effect = Effect::Writes(0);

/// Java's `String.hashCode`.
fn hash(name: &str) -> u32 {
    name.encode_utf16().fold(0_u32, |hash, unit| hash.wrapping_mul(31).wrapping_add(unit.into()))
}

fn of_field(name: &str) -> u64 {
    1 << (hash(name) % FIELD_BITS)
}

/// What a `for` loop does to its iterator. `recorder/java/values/Field.java` files all their fields under this name.
pub fn of_iteration() -> Effect {
    Effect::Looks(of_field("cursor"))
}

/// Never 0. Where there is a receiver, the probe compares its class instead of the one that is named.
pub fn signature(method: Reference<'_>, has_receiver: bool) -> i32 {
    let class = if has_receiver { "" } else { method.class };
    hash(&[class, method.name, method.descriptor].concat()).max(1) as i32
}

/// A constructor's object cannot be looked at yet.
pub fn has_receiver(name: &str, is_static: bool) -> bool {
    !is_static && name != "<init>"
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
const FILLING: [&str; 5] = ["getChars", "getBytes", "toChars", "transform", "join"];

/// No subclass can change what the methods of these do.
const FINAL_CLASSES: [&str; 3] = ["java/lang/StringBuilder", "java/lang/Class", "java/util/Optional"];

/// Of a plain collection, these only read. A library's may load its items first.
const LOOKING: [&str; 10] = [
    "size",
    "isEmpty",
    "length",
    "charAt",
    "contains",
    "containsKey",
    "indexOf",
    "lastIndexOf",
    "getKey",
    "getValue",
];

/// These and those only read, where they are static or in a final class.
const READING: [&str; 16] = [
    "substring",
    "equals",
    "hashCode",
    "toString",
    "compareTo",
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

/// A buffer's `get` moves on, and a supplier's may do anything.
const LOOKING_GET: [&str; 4] =
    ["java/util/List", "java/util/ArrayList", "java/util/HashMap", "java/util/TreeMap"];

/// No code can come of such arguments, as it could of an object's `toString`.
fn takes_only_values(method: Reference<'_>) -> bool {
    let parameters = super::class::descriptor::split(method.descriptor).unwrap_or_default().0;
    parameters.iter().all(|it| it.len() == 1 || *it == "Ljava/lang/String;")
}

fn only_reads(method: Reference<'_>, is_static: bool) -> bool {
    let Reference { class, name, .. } = method;
    let is_fixed = is_static || FINAL_CLASSES.contains(&class);
    match name {
        "<init>" => class == "java/lang/String" || takes_only_values(method),
        "getClass" => true,
        "get" => matches!(class, "java/util/Optional" | "java/lang/ref/WeakReference"),
        _ if VALUE_CLASSES.contains(&class) => !FILLING.contains(&name),
        _ => is_fixed && (READING.contains(&name) || LOOKING.contains(&name)),
    }
}

fn looks(Reference { class, name, .. }: Reference<'_>) -> bool {
    LOOKING.contains(&name) || name == "get" && LOOKING_GET.contains(&class)
}

fn of_call(method: Reference<'_>, is_static: bool) -> Effect {
    match method {
        Reference { name: "$jacocoInit", .. } | Reference { class: "kotlin/jvm/internal/Intrinsics", .. } => {
            NONE
        }
        Reference { class, .. } if class.starts_with('[') => NONE,
        Reference { class: "java/lang/System", name: "arraycopy", .. } => Effect::Writes(ARRAYS),
        Reference { class: "java/util/Arrays", name: "fill", .. } => Effect::Writes(ARRAYS),
        Reference { class, .. } if is_jdk(class) && only_reads(method, is_static) => NONE,
        Reference { class, .. } if is_jdk(class) && !is_static && looks(method) => Effect::Looks(0),
        // The class is final, and takes no lock.
        Reference { class: "java/lang/StringBuilder", .. } if takes_only_values(method) => {
            Effect::Writes(BUILDERS)
        }
        Reference { class, .. } if is_jdk(class) => Effect::Writes(ANYTHING),
        // An enum's own, which it inherits.
        Reference { name: "ordinal", descriptor: "()I", .. } => NONE,
        Reference { name, .. } => Effect::Calls(signature(method, has_receiver(name, is_static))),
    }
}

pub fn of(instruction: &Instruction<'_>, pool: &Pool<'_>) -> Effect {
    let named = || pool.reference(instruction.constant());
    let known = match instruction.opcode() {
        op::IASTORE..=op::SASTORE => Some(Effect::Writes(ARRAYS)),
        op::PUTSTATIC => Some(Effect::Writes(STATICS)),
        op::PUTFIELD => named().map(|field| Effect::Writes(of_field(field.name))),
        opcode @ op::INVOKEVIRTUAL..=op::INVOKEINTERFACE => {
            named().map(|method| of_call(method, opcode == op::INVOKESTATIC))
        }
        // What other threads wrote under the lock is now to be seen.
        op::MONITORENTER => None,
        _ => Some(NONE),
    };
    known.unwrap_or(Effect::Writes(ANYTHING))
}
