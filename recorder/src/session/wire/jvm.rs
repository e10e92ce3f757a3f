//! What the probe in a JVM and the recorder tell each other, in [messages](super::message).

use super::codes;

codes! {
    pub enum Topic {
        /// A JVM has started. Answer: the names of the classes that have hooks.
        Started,
        /// Then the JVM's major version, a class's name, the name of its loader's class, the URL of its
        /// code source, and its class file. The answer's second word is 1 if no loader of that class has
        /// recorded code.
        ///
        /// Answer, if the class is rewritten: the new class file, and a plan or nothing. A plan is its
        /// number, the class's name if all of it is recorded, and a count of methods. Each has: whether it is
        /// focused, the hash of its signature, whether it has a receiver, its first site and first variable, the
        /// kind of its result, the kinds of its variables, the range of those passed at entry, a list of static
        /// fields (a variable, a class and a name), a list of scopes (a byte for each variable), the code before its
        /// first line, and a list of lines. The last two are a mask of writes in 64 bits, a scope, and whether it
        /// uses one of those static fields.
        Class,
        /// Then the JDK's folder. Answer: the usual and focused value limits as one string, and the Java
        /// probe's classes, each a name and a class file.
        Probe,
        /// Then the step at which the Java probe could not be set up.
        Failure,
    }
}

/// A method's sites are its entry, its exit, a look and then its lines. Its variables are its result, what
/// it raised and then its own.
pub mod first {
    pub const VARIABLES: u32 = 2;
}
