//! Where each release of CPython keeps what the probe reads. None of this is public, so
//! `self_test` tries it before anything is recorded.

/// Offsets in bytes. One that a release lacks is 0.
pub struct Layout {
    pub minor: u32,
    pub code: Code,
    pub frame: Frame,
    pub thread: Thread,
    /// In a heap type.
    pub qualified_name: usize,
    pub shared_keys: usize,
    pub function_name: usize,
    pub generator_name: usize,
    /// The frame itself from 3.11 on, and a pointer to it before.
    pub generator_frame: usize,
    pub tuple_items: usize,
    /// The context is the word before, and whether that is suppressed the byte after.
    pub exception_cause: usize,
    pub ascii_characters: usize,
    pub other_characters: usize,
}

pub struct Code {
    /// `CodeType.__basicsize__`. From 3.11 on, the bytecode follows.
    pub size: usize,
    pub flags: usize,
    /// The number of keyword-only parameters is 8 bytes further.
    pub parameters: usize,
    pub first_line: usize,
    pub constants: usize,
    pub names: usize,
    /// The name is the next word, and from 3.11 on the qualified name the one after.
    pub file: usize,
    pub line_table: usize,
}

pub struct Frame {
    pub code: usize,
    pub globals: usize,
    pub locals: usize,
    pub instruction: usize,
    pub slots: usize,
    /// In the frame object. `f_trace_opcodes` is the next byte.
    pub traces_lines: usize,
}

pub struct Thread {
    /// The running frame, or the `cframe` that holds it.
    pub frame: usize,
    /// The profile function is the word before, and the two objects follow.
    pub tracer: usize,
}

const PY_39: Layout = Layout {
    minor: 9,
    code: Code {
        size: 176,
        flags: 36,
        parameters: 16,
        first_line: 40,
        constants: 56,
        names: 64,
        file: 104,
        line_table: 120,
    },
    frame: Frame { code: 32, globals: 48, locals: 56, instruction: 104, slots: 360, traces_lines: 88 },
    thread: Thread { frame: 24, tracer: 64 },
    qualified_name: 856,
    shared_keys: 864,
    function_name: 104,
    generator_name: 56,
    generator_frame: 16,
    tuple_items: 24,
    exception_cause: 48,
    ascii_characters: 48,
    other_characters: 72,
};

const PY_310: Layout = Layout {
    minor: 10,
    frame: Frame { instruction: 96, slots: 352, traces_lines: 84, ..PY_39.frame },
    qualified_name: 864,
    shared_keys: 872,
    function_name: 40,
    generator_name: 48,
    ..PY_39
};

const PY_311: Layout = Layout {
    minor: 11,
    code: Code {
        size: 184,
        flags: 48,
        parameters: 56,
        first_line: 72,
        constants: 24,
        names: 32,
        file: 112,
        line_table: 136,
    },
    frame: Frame { code: 32, globals: 8, locals: 24, instruction: 56, slots: 72, traces_lines: 44 },
    thread: Thread { frame: 56, tracer: 72 },
    generator_name: 40,
    generator_frame: 80,
    exception_cause: 56,
    ..PY_310
};

const PY_312: Layout = Layout {
    minor: 12,
    code: Code { size: 192, parameters: 52, first_line: 68, ..PY_311.code },
    frame: Frame { code: 0, globals: 24, locals: 40, ..PY_311.frame },
    qualified_name: 872,
    shared_keys: 880,
    generator_name: 32,
    generator_frame: 72,
    ascii_characters: 40,
    other_characters: 56,
    ..PY_311
};

const PY_313: Layout = Layout {
    minor: 13,
    code: Code { size: 200, ..PY_312.code },
    thread: Thread { frame: 72, tracer: 0 },
    ..PY_312
};

const PY_314: Layout = Layout {
    minor: 14,
    code: Code { size: 208, ..PY_313.code },
    frame: Frame { slots: 80, ..PY_313.frame },
    tuple_items: 32,
    ..PY_313
};

pub fn of_version(minor: u32) -> Option<Layout> {
    [PY_39, PY_310, PY_311, PY_312, PY_313, PY_314].into_iter().find(|layout| layout.minor == minor)
}
