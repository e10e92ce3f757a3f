//! Plans all the recorded functions of one module, and puts the plan together.

use backstory_store::model::{Language, Unrecorded, ValueLimits};
use foldhash::{HashMap, HashSet};
use iced_x86::InstructionInfoFactory;

use super::code::{Callee, Callees, Code};
use super::emit::{CODE_START, Emitter, Probe};
use super::function::{add_jump_probes, bare_probe};
use super::globals::Globals;
use super::survey::Unit;
use super::unwind::{Tables, Unwinding};
use super::wrappers::Wrappers;
use super::{Mode, Refusal, vtables};
use crate::Scope;
use crate::native::debug::dwarf::{Die, Dwarf};
use crate::native::debug::functions::{Function, Reader};
use crate::native::debug::image::Image;
use crate::native::debug::sources::Sources;
use crate::native::types::{Content, Hold, Kind, Loader, TypeId, crate_of, programs};
use crate::session::answer::EXCLUDED;
use crate::session::legend::Legend;
use crate::session::wire::Record;
use crate::session::wire::plan::{Header, Limits, Read, SITE_OPERAND, SiteKind, Table, Typed};

pub struct Planner<'a> {
    pub image: &'a Image<'a>,
    pub linkage_table: std::ops::Range<u64>,
    pub scope: &'a Scope,
    pub sources: &'a Sources<'a>,
    pub loader: Loader<'a>,
    /// Rust's results, for working out where they are left.
    pub bare_loader: Loader<'a>,
    pub globals: Globals<'a>,
    pub legend: Legend,
    pub reads: Vec<Read>,
    pub factory: InstructionInfoFactory,
    pub refused: Vec<(String, Refusal)>,
    pub excluded: Vec<Unrecorded>,
    /// The addresses of the functions that were copied, refused or left out on purpose.
    pub handled: HashSet<u64>,
    pub mode: Mode,
    string_type: Option<Die<'a>>,
    limits: ValueLimits,
    tables: Tables<'a>,
    callees: Callees<'a>,
    emitter: Emitter,
    wrappers: Wrappers,
    references: HashMap<(TypeId, u32, u8), TypeId>,
}

impl<'a> Planner<'a> {
    pub fn new(
        image: &'a Image<'a>,
        scope: &'a Scope,
        sources: &'a Sources<'a>,
        limits: ValueLimits,
        mode: Mode,
    ) -> Self {
        let (loader, globals, legend, reads, refused, excluded, handled, callees, emitter, references) =
            Default::default();
        let (factory, tables) = (InstructionInfoFactory::new(), Tables::new(image));
        Self {
            image,
            scope,
            sources,
            loader,
            bare_loader: Loader::bare(),
            globals,
            legend,
            reads,
            factory,
            refused,
            excluded,
            handled,
            string_type: None,
            limits,
            mode,
            tables,
            callees,
            emitter,
            linkage_table: image.section(".got").unwrap_or_default(),
            wrappers: Wrappers::default(),
            references,
        }
    }

    /// The layout to capture a variable by. `&T` and `&mut T` share one, and so share their watches.
    pub fn shared_layout(&mut self, type_id: TypeId) -> TypeId {
        self.loader.types.extend_traits(&mut self.legend.traits, self.limits);
        match &self.loader.types[type_id].kind {
            Kind::Pointer(pointer)
                if matches!(pointer.hold, Hold::Shared | Hold::Mutable)
                    && pointer.content != Content::Text
                    && pointer.args[1..] == [0; 6] =>
            {
                *self.references.entry((pointer.item, pointer.args[0], pointer.walk as u8)).or_insert(type_id)
            }
            _ => type_id,
        }
    }

    pub fn add_units(&mut self, units: &'a [Unit<'a>], reader: &Reader<'a, 'a>) {
        for unit in units.iter().filter(|unit| unit.refusal.is_none()) {
            let recorded = unit
                .functions
                .iter()
                .filter(|die| unit.language == Language::Rust && reader.declared(**die).is_some());
            self.loader.recorded_crates.extend(recorded.filter_map(|die| crate_of(*die)));
            self.string_type = self.string_type.or_else(|| vtables::string_type(unit.root));
            for die in unit.root.descendants() {
                match die.tag() {
                    gimli::DW_TAG_variable
                        if die.own(gimli::DW_AT_location).is_some() && reader.declared(die).is_some() =>
                    {
                        self.globals.add(die, self.image);
                    }
                    gimli::DW_TAG_structure_type
                    | gimli::DW_TAG_class_type
                    | gimli::DW_TAG_enumeration_type
                        if unit.language != Language::Rust && die.own(gimli::DW_AT_byte_size).is_some() =>
                    {
                        self.loader.note_definition(die);
                    }
                    _ => {}
                }
            }
        }
        self.wrappers = Wrappers::find(units, reader);
        let of_cpp = units.iter().filter(|unit| unit.language == Language::Cpp && unit.refusal.is_none());
        self.loader.note_classes(self.image, of_cpp.flat_map(|unit| unit.functions.iter().copied()));
        if self.mode == Mode::Record {
            self.add_catch2_hook();
        }
        for unit in units {
            unit.functions.iter().for_each(|die| self.add_function(*die, unit, reader).unwrap_or(()));
        }
        if !self.legend.tests.is_empty() && self.mode == Mode::Record {
            self.add_output_hooks();
        }
    }

    pub fn decode(&mut self, start: u64) -> Result<(Code<'a>, Unwinding), Refusal> {
        let unwinding = self.tables.of_function(start)?;
        let code = Code::decode(self.image, &unwinding, &mut self.callees)?;
        // The jump to the copy may run into the padding after a very short function.
        let room = self.image.next_function_after(start).unwrap_or(0).max(unwinding.code.end) - start;
        if room < 5 { Err("it is too short to hold a jump") } else { Ok((code, unwinding)) }
    }

    pub fn emit(&mut self, code: &Code<'a>, unwinding: Unwinding, mut probes: Vec<Probe>, entry: usize) {
        add_jump_probes(&mut probes, code);
        self.emitter.copy(code, unwinding, probes, entry, self.image.array(code.start).unwrap_or_default());
    }

    fn add_function(&mut self, die: Die<'a>, unit: &'a Unit<'a>, reader: &Reader<'a, 'a>) -> Option<()> {
        let code = die
            .ranges()
            .into_iter()
            .next()
            .filter(|code| code.start != 0 && !self.handled.contains(&code.start))?;
        if unit.language == Language::Rust && self.add_test(die, &code).is_some() {
            return Some(());
        }
        if die.find(gimli::DW_AT_decl_file).is_some() {
            reader.declared(die)?;
        }
        let rows = &unit.rows[unit.rows.partition_point(|row| row.address < code.start)
            ..unit.rows.partition_point(|row| row.address < code.end)];
        let mut function =
            reader.function(die, unit.language, code.clone(), rows, &reader.files[die.unit as usize])?;
        self.handled.insert(code.start);
        // gcc and clang move a coroutine's body to a function of their own making.
        let is_coroutine = |symbol: &str| symbol.ends_with(".actor") || symbol.ends_with(".resume");
        if self.image.function_at(code.start).is_some_and(is_coroutine) {
            self.refused.push((function.bodies[0].name.clone(), "it is the body of a C++ coroutine"));
            return None;
        } else if !self.wrappers.see_through(&mut function) {
            return None;
        }
        let name = function.bodies[0].name.clone();
        if reader.is_excluded(&function.bodies[0]) {
            self.excluded.push(Unrecorded { name, package: None, reason: EXCLUDED.into() });
            return None;
        }
        let decoded = self.decode(code.start);
        if decoded.as_ref().is_ok_and(|(code, _)| code.calls(&Callee::TestMain)) {
            return None;
        }
        let planned = unit.refusal.map_or(decoded, Err).and_then(|(code, mut unwinding)| {
            unwinding.aligned_by = super::slots::aligned_by(&function, &code);
            let (probes, entry) = match self.mode {
                Mode::Record => self.probes(function, &code, &unwinding)?,
                Mode::CountStatements => (statement_probes(&function, &code), 0),
            };
            self.emit(&code, unwinding, probes, entry);
            Ok(())
        });
        self.refused.extend(planned.err().map(|refusal| (name, refusal)));
        Some(())
    }

    /// The plan, unless no function was copied. Its id is left to fill in.
    pub fn finish(&mut self, dwarf: &'a Dwarf<'a>) -> Option<Vec<u8>> {
        if self.emitter.patches.is_empty() {
            return None;
        }
        let has_language = |wanted: Language| self.legend.bodies.iter().any(|body| body.language == wanted);
        let (has_rust, has_c, has_cpp) =
            (has_language(Language::Rust), has_language(Language::C), has_language(Language::Cpp));
        let mut typed = if has_rust {
            vtables::concrete_types(&mut self.loader, self.image, dwarf, self.string_type)
        } else {
            Vec::new()
        };
        if has_cpp {
            typed.extend(self.loader.typed_classes());
            self.loader.mark_unknown_classes();
        }
        typed.sort_by_key(|entry| entry.address);
        // Identical vtables of different types may be merged, and then none of them can be trusted.
        let typed: Vec<Typed> = typed
            .chunk_by(|a, b| a.address == b.address)
            .filter(|same| same.iter().all(|entry| *entry == same[0]))
            .map(|same| same[0])
            .collect();
        // Ops that need no layout name the first.
        self.loader.byte(Language::Rust);
        self.loader.types.extend_traits(&mut self.legend.traits, self.limits);
        self.legend.types = std::mem::take(&mut self.loader.types);
        let (layouts, ops) = programs::compile(&self.legend.types, &self.legend.traits);

        let mut out = std::mem::take(&mut self.emitter);
        let extent = self.image.extent();
        let mut header = Header {
            image_start: extent.start,
            image_end: extent.end,
            uses_stdio: (has_c || has_cpp).into(),
            has_futures: self.legend.sites.iter().any(|site| site.kind == SiteKind::Poll).into(),
            ..Header::default()
        };
        header.code = Table { offset: CODE_START as u32, count: out.here() - CODE_START as u32 };
        header.eh_frame = out.unwind_tables();
        header.register_frame = self
            .image
            .functions
            .iter()
            .find(|(_, name)| *name == "__register_frame")
            .map_or(0, |(address, _)| *address);
        header.limits = [self.limits, focused(self.limits)].map(|limits| Limits {
            depth: limits.depth,
            items: limits.items,
            string_bytes: limits.string_bytes,
            nodes: limits.nodes,
        });
        out.patches.sort_by_key(|patch| patch.original);
        out.labels.sort_by_key(|label| label.original);
        header.fixups = table(&mut out.bytes, &out.fixups);
        header.patches = table(&mut out.bytes, &out.patches);
        header.anchors = table(&mut out.bytes, &out.anchors);
        header.labels = table(&mut out.bytes, &out.labels);
        header.layouts = table(&mut out.bytes, &layouts);
        header.ops = table(&mut out.bytes, &ops);
        header.typed = table(&mut out.bytes, &typed);
        let reads = table(&mut out.bytes, &self.reads);
        out.align(8);
        for (mut site, index) in std::mem::take(&mut out.sites).into_iter().zip(0..) {
            site.own_offset = out.here();
            site.reads = reads.offset + site.reads * size_of::<Read>() as u32;
            if let Ok(stub) = out.stubs.binary_search_by_key(&index, |(_, first_site)| *first_site) {
                let returns_to = out.stubs[stub].0;
                out.set(returns_to + SITE_OPERAND as u32, out.here() - returns_to);
            }
            site.write(&mut out.bytes);
        }
        let mut start = Vec::new();
        header.write(&mut start);
        out.bytes[..start.len()].copy_from_slice(&start);
        Some(out.bytes)
    }
}

fn focused(limits: ValueLimits) -> ValueLimits {
    let far = ValueLimits::FOCUSED;
    ValueLimits {
        depth: far.depth.max(limits.depth),
        items: far.items.max(limits.items),
        string_bytes: far.string_bytes.max(limits.string_bytes),
        nodes: far.nodes.max(limits.nodes),
    }
}

fn table<T: Record>(bytes: &mut Vec<u8>, records: &[T]) -> Table {
    bytes.resize(bytes.len().next_multiple_of(8), 0);
    let offset = bytes.len() as u32;
    records.iter().for_each(|record| record.write(bytes));
    Table { offset, count: records.len() as u32 }
}

fn statement_probes(function: &Function<'_>, code: &Code<'_>) -> Vec<Probe> {
    let is_own = |file: u32| function.files.get(file as usize).is_some_and(Option::is_some);
    let statements = function.rows.iter().filter(|row| row.is_statement && row.line != 0 && is_own(row.file));
    let mut starts: Vec<usize> = statements.filter_map(|row| code.index_at(row.address)).collect();
    starts.dedup();
    starts.into_iter().map(|start| bare_probe(SiteKind::Count, start)).collect()
}
