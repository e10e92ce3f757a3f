//! Stands in front of each of the C library's ways to start a program. They call one another
//! privately, so none can be left out.

use core::arch::naked_asm;
use core::ffi::{CStr, c_char, c_int};

use crate::environment::{self, Addition, Environment};
use crate::link;
use crate::next::{self, interpose};
use crate::programs::Program;
use crate::scratch::{self, Text};
use crate::wire::control::{Question, role};

const TOO_BIG: c_int = 7;
/// The kernel's limit on one argument.
const ARGUMENT_BYTES: usize = 128 << 10;
const SHELL: &CStr = c"/bin/sh";

type Arguments = *const *const c_char;

fn text<'a>(start: *const c_char) -> Option<&'a CStr> {
    // SAFETY: the caller is about to pass it to the C library as a string.
    unsafe { start.as_ref().map(|_| CStr::from_ptr(start)) }
}

/// Whether the user may expect it to be recorded, and so should hear if it cannot be.
fn may_be_own(program: Program<'_>) -> bool {
    let (Program::Path(path) | Program::Command(path)) = program else { return false };
    let is_system = [&b"/usr/"[..], b"/bin/"].iter().any(|folder| path.to_bytes().starts_with(folder));
    !is_system && path.to_bytes().contains(&b'/')
}

/// Tells the recorder of a program that cannot load the probe, and gives what one that can still needs.
fn prepare(program: Program<'_>, environment: Environment) -> Option<Addition> {
    if link::has_role(role::REPORTS) {
        link::ask(Question::Launching, 0, None);
    }
    let addition = Addition::to(environment);
    let binary = (addition.is_some() || may_be_own(program)).then(|| program.binary())??;
    if !binary.loads_probe {
        link::ask(Question::Starting, 0, Some(&binary.file));
    }
    addition.filter(|_| binary.loads_probe)
}

/// `real` fails with -1 and `errno`, as `exec` does, or with an error's number, as `posix_spawn` does.
fn start(
    program: Option<Program<'_>>,
    environment: Environment,
    real: impl Fn(Environment) -> c_int,
) -> c_int {
    let addition = program.and_then(|program| prepare(program, environment));
    match addition.and_then(|addition| addition.apply(&real)) {
        // The addition must not be what takes the environment past the kernel's limit.
        Some(result) if result != TOO_BIG && (result, next::errno()) != (-1, TOO_BIG) => result,
        _ => real(environment),
    }
}

/// One word of a shell's line, whatever it holds.
fn quoted(word: impl Iterator<Item = u8> + Clone) -> impl Iterator<Item = u8> + Clone {
    let escaped =
        word.flat_map(|byte| [byte, b'\\', byte, byte].into_iter().take(if byte == b'\'' { 4 } else { 1 }));
    b"'".iter().copied().chain(escaped).chain(*b"'")
}

/// `system` and `popen` take the process's own environment, which other threads may be reading. So
/// their shell is told to make way for one that has the addition.
fn through_shell<T>(command: *const c_char, real: impl Fn(*const c_char) -> T) -> T {
    let rewritten = || {
        // Releases of the C library differ in whether the shell takes these for options.
        let command = text(command).filter(|it| !matches!(it.to_bytes().first(), Some(b'-' | b'+')))?;
        let addition = prepare(Program::Path(SHELL), environment::current())?;
        let bytes = |text: &'static CStr| text.to_bytes().iter().copied();
        let settings = addition
            .entries()
            .into_iter()
            .flat_map(|(name, value)| bytes(name).chain(*b"=").chain(quoted(value)).chain(*b" "));
        let shell = bytes(c"exec ").chain(bytes(SHELL)).chain(*b" -c ");
        let line = bytes(environment::SET_PRELOAD_ASIDE)
            .chain(*b"export ")
            .chain(settings)
            .chain(*b"; ")
            .chain(shell)
            .chain(quoted(command.to_bytes().iter().copied()))
            .chain(*b" sh");
        let length = Some(line.clone().count() + 1).filter(|length| *length <= ARGUMENT_BYTES)?;
        scratch::with_words(length.div_ceil(size_of::<usize>()), |words| {
            Some(real(Text::in_words(words).finish(line)?.as_ptr()))
        })?
    };
    rewritten().unwrap_or_else(|| real(command))
}

interpose! {
    fn execve(path: *const c_char, arguments: Arguments, environment: Environment) -> c_int =
        |real| start(text(path).map(Program::Path), environment, |environment| real(path, arguments, environment));
    fn execvpe(name: *const c_char, arguments: Arguments, environment: Environment) -> c_int =
        |real| start(text(name).map(Program::Command), environment, |environment| real(name, arguments, environment));
    fn fexecve(fd: c_int, arguments: Arguments, environment: Environment) -> c_int =
        |real| start((!environment.is_null()).then_some(Program::Open(fd)), environment, |environment| real(fd, arguments, environment));
    fn posix_spawn(pid: usize, path: *const c_char, actions: usize, options: usize, arguments: Arguments, environment: Environment) -> c_int =
        |real| start(text(path).map(Program::Path), environment, |environment| real(pid, path, actions, options, arguments, environment));
    fn posix_spawnp(pid: usize, name: *const c_char, actions: usize, options: usize, arguments: Arguments, environment: Environment) -> c_int =
        |real| start(text(name).map(Program::Command), environment, |environment| real(pid, name, actions, options, arguments, environment));
    fn system(command: *const c_char) -> c_int = |real| through_shell(command, |command| real(command));
    fn popen(command: *const c_char, mode: *const c_char) -> usize = |real| through_shell(command, |command| real(command, mode));
}

#[unsafe(no_mangle)]
unsafe extern "C" fn execv(path: *const c_char, arguments: Arguments) -> c_int {
    // SAFETY: the arguments are the caller's.
    unsafe { execve(path, arguments, environment::current()) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn execvp(name: *const c_char, arguments: Arguments) -> c_int {
    // SAFETY: the arguments are the caller's.
    unsafe { execvpe(name, arguments, environment::current()) }
}

unsafe extern "C" fn exec_with_environment_last(path: *const c_char, arguments: Arguments) -> c_int {
    // SAFETY: the arguments of `execle` end in a null, which the environment follows.
    unsafe {
        let count = (0..).take_while(|index| !arguments.add(*index).read().is_null()).count();
        execve(path, arguments, arguments.add(count + 1).read().cast())
    }
}

/// Defines a variadic function. It pushes the arguments that came in registers, in the place of the
/// return address, so that they make one list with those on the stack.
macro_rules! listing {
    ($($name:ident => $with_list:ident),*) => {$(
        #[unsafe(no_mangle)]
        #[unsafe(naked)]
        unsafe extern "C" fn $name() -> c_int {
            naked_asm!(
                "pop rax",
                "push r9", "push r8", "push rcx", "push rdx", "push rsi",
                "mov rsi, rsp",
                "push rax",
                "call {with_list}",
                "pop rcx",
                "add rsp, 40",
                "push rcx",
                "ret",
                with_list = sym $with_list,
            )
        }
    )*};
}

listing!(execl => execv, execlp => execvp, execle => exec_with_environment_last);
