//! Plans one function: runs the analyses, and turns the chosen sites into probes and their legend.

use backstory_store::model::{Language, PointKind, Role};
use foldhash::HashMap;

use super::code::{Code, Flow};
use super::effects::{Base, Effects, RDI, Spot, Tracer, dwarf_number};
use super::emit::Probe;
use super::graph::{Builder, Place};
use super::lifetimes::Subject;
use super::module::Planner;
use super::points::Points;
use super::reads::Reads;
use super::result::{self, Evidence};
use super::sites::{self, Purpose};
use super::slots::{self, Slot};
use super::unfilled::Unfilled;
use super::unwind::Unwinding;
use super::{Refusal, signature, system_v};
use crate::native::debug::dwarf::Die;
use crate::native::debug::functions::{Function, Variable, future_pointer};
use crate::native::debug::location::{self, Address};
use crate::native::types::{Kind, Type, TypeId, size_of, type_name};
use crate::session::legend;
use crate::session::wire::plan::{Site, SiteKind};

/// Inlined frames are entered and left between two sites, and each needs step numbers of its own.
const TICKS_PER_INLINED_LEVEL: usize = 3;

/// Where a future keeps its state: the address, the offset in the future and the size.
pub type State = (Address, u32, u32);

fn future_state(function: &Function<'_>) -> Option<State> {
    let tag =
        function.future?.children_tagged(gimli::DW_TAG_variant_part).next()?.reference(gimli::DW_AT_discr)?;
    let mut address = future_pointer(function.die)?;
    let offset = tag.number(gimli::DW_AT_data_member_location)?;
    address.hops += 1;
    *address.offsets.get_mut(address.hops)? = offset as i64;
    Some((address, offset as u32, size_of(tag.type_die()?)? as u32))
}

/// A site that needs no frame.
pub fn bare_probe(kind: SiteKind, before: usize) -> Probe {
    Probe { before, is_before_label: false, site: Site { kind, ..Site::default() } }
}

/// Every indirect jump has to be led back into the copy.
pub fn add_jump_probes(probes: &mut Vec<Probe>, code: &Code<'_>) {
    for index in (0..code.len()).filter(|index| matches!(code.flows[*index], Flow::Table(_))) {
        let mut probe = bare_probe(SiteKind::Jump, index);
        probe.site.register = dwarf_number(code.instructions[index].op0_register()).unwrap_or(0) as u8;
        probes.push(probe);
    }
    probes.sort_by_key(|probe| (probe.before, !probe.is_before_label));
}

impl<'a> Planner<'a> {
    /// Gives the probes, and the instruction at which the frame begins.
    pub fn probes(
        &mut self,
        mut function: Function<'a>,
        code: &Code<'a>,
        unwinding: &Unwinding,
    ) -> Result<(Vec<Probe>, usize), Refusal> {
        if code.flows.contains(&Flow::Leave) {
            return Err("it jumps into another function");
        }
        let state = future_state(&function);
        if function.future.is_some() && state.is_none() {
            return Err("its future's state is not described");
        }
        let first_body = self.legend.bodies.len() as u32;
        let prologue_end = slots::prologue_end(&function, code);
        let at = code.address(prologue_end);
        let variables = std::mem::take(&mut function.variables);
        let mut slots: Vec<Slot> = variables
            .into_iter()
            .map(|variable| self.slot(variable, first_body, &function, unwinding))
            .collect();

        let direct = slots.iter().filter_map(|slot| {
            Some((slot.stable_location().filter(|address| address.hops == 0)?, slot.size))
        });
        let in_frame: Vec<(Spot, u32)> = direct
            .filter_map(|(address, size)| Some((slots::stack_spot(address, unwinding, at)?, size)))
            .collect();
        let effects = Tracer {
            image: self.image,
            linkage_table: self.linkage_table.clone(),
            code,
            unwinding,
            prologue_end,
            variables: &in_frame,
        }
        .trace(&mut self.factory);
        for global in self.globals.written_by(&effects, code, self.image) {
            slots.push(self.slot(global, first_body, &function, unwinding));
        }
        slots.truncate(u16::MAX.into());
        for (index, slot) in slots.iter_mut().enumerate() {
            slot.place(unwinding, &effects, at);
            self.legend.variables[slot.variable as usize].slot = index as u16;
        }

        tell_twins_apart(
            &mut self.legend.variables[slots.first().map_or(0, |first| first.variable as usize)..]
                [..slots.len()],
        );
        let entry = slots::entry(&slots, code, unwinding, &effects, prologue_end);
        let state_spot = state.and_then(|(address, ..)| slots::spot_of(&address, unwinding, &effects, at));
        let graph = Builder {
            function: &function,
            sources: self.sources,
            code,
            effects: &effects,
            slots: &slots,
            entry,
            state: state_spot,
        }
        .build();
        let results: Vec<Option<(u32, TypeId)>> =
            (0..function.bodies.len()).map(|body| self.result(&function, body, first_body)).collect();
        let receiver = unlisted_receiver(&function, unwinding, at);
        let rust_result = function.bodies[0].result.filter(|_| function.language == Language::Rust);
        let bare_result = rust_result.map(|die| self.bare_loader.load(die, Language::Rust));
        let types = &self.loader.types;
        let lifetimes =
            Subject { function: &function, code, effects: &effects, graph: &graph, slots: &slots, types }
                .analyse();
        let chosen = sites::choose(&graph, &lifetimes, &slots, code, function.language);
        let unfilled = Unfilled::find(&function, code, &effects, &slots, &chosen, &mut self.loader.types);
        let types = &self.loader.types;

        let mut points =
            Points { legend: &mut self.legend, slots: &slots, first_body, known: HashMap::default() };
        points.add_bodies(&function, &chosen, &results);
        let depth = |body: usize| function.outward_from(body).count() - 1;
        let ticks = 1 + TICKS_PER_INLINED_LEVEL * (0..function.bodies.len()).map(depth).max().unwrap_or(0);
        let focused = function.bodies.iter().fold(false, |any, body| self.scope.focuses(&body.name) | any);
        let convention = signature::convention(&function.bodies[0], self.sources);

        let mut probes = Vec::new();
        for site in &chosen {
            let (address, first_read) = (code.address(site.before), self.reads.len());
            let mut reads = Reads {
                out: &mut self.reads,
                legend: points.legend,
                slots: &slots,
                unwinding,
                effects: &effects,
                drop_flags: &lifetimes.drop_flags,
                types,
                language: function.language,
                address,
                entry,
            };
            let kind = match (site.purpose, state) {
                (Purpose::Enter, None) => SiteKind::Enter,
                (Purpose::Enter, Some(_)) => SiteKind::Poll,
                (Purpose::Exit, None) => SiteKind::Exit,
                (Purpose::Exit, Some(_)) => SiteKind::PollExit,
                (Purpose::Line { .. }, _) => SiteKind::Line,
                (Purpose::Look, _) => SiteKind::Look,
            };
            if let (Some(state), SiteKind::Poll | SiteKind::PollExit) = (state, kind) {
                reads.state(state);
            }
            reads.changed(site);
            if let (Purpose::Exit, Some((variable, type_id))) = (site.purpose, results[0]) {
                let ret = (site.before..code.len())
                    .find(|index| code.flows[*index] == Flow::Return)
                    .unwrap_or(site.before);
                let is_hidden = returns_hidden_pointer(&slots, receiver, &effects, ret);
                let returned = match (bare_result, function.bodies[0].result) {
                    (None, Some(declared)) => system_v::locate(&self.loader, declared, is_hidden),
                    _ => {
                        let evidence = Evidence::gather(code, ret, is_hidden, &mut self.factory);
                        let (types, type_id) =
                            bare_result.map_or((types, type_id), |bare| (&self.bare_loader.types, bare));
                        result::locate(types, type_id, convention, &evidence)
                    }
                };
                reads.result(variable, &returned, types[type_id].size);
            }
            let changed_reads = (reads.out.len() - first_read) as u16;
            reads.unchanged(site);
            let all_reads = (reads.out.len() - first_read) as u16;
            if kind == SiteKind::Enter {
                reads.when_unwound();
            }
            unfilled.narrow(site, &mut self.reads[first_read..][..all_reads.into()]);

            let mut described = legend::Site {
                kind,
                body: first_body,
                ticks: ticks.min(255) as u8,
                ..legend::Site::default()
            };
            described.forgets = site.forgets.iter().map(|slot| slot as u16).collect();
            if let Purpose::Line { place, is_loop, is_quiet } = site.purpose {
                described.point =
                    points.point(place, if is_loop { PointKind::Loop } else { PointKind::Line }, &site.scope);
                (described.body, described.is_quiet) = (first_body + place.body as u32, is_quiet);
            }
            let row = unwinding.row_at(address);
            let wire = Site {
                kind,
                index: points.legend.sites.len() as u32,
                function: first_body,
                cfa_register: row.register as u8,
                cfa_offset: row.offset as i32,
                reads: first_read as u32,
                changed_reads,
                all_reads,
                slots: slots.len() as u16,
                ticks: described.ticks,
                focused: focused.into(),
                forgets: described.forgets.len() as u16,
                last_reads: (self.reads.len() - first_read) as u16 - all_reads,
                ..Site::default()
            };
            points.legend.sites.push(described);
            probes.push(Probe { before: site.before, is_before_label: site.is_before_label, site: wire });
        }
        Ok((probes, entry))
    }

    fn slot(
        &mut self,
        variable: Variable<'a>,
        first_body: u32,
        function: &Function<'a>,
        unwinding: &Unwinding,
    ) -> Slot {
        let language = function.language;
        let Variable { name, role, line, type_die, locations, block, body } = variable;
        let (index, type_id) =
            self.variable(first_body + body as u32, name.clone(), role, line, type_die, language);
        let types = &self.loader.types;
        let file = function.bodies[body].declared.0;
        let text = self
            .sources
            .line(file, line)
            .filter(|text| language == Language::Rust && role == Role::Local && text.starts_with("let "));
        Slot {
            line,
            let_at: text.map(|_| Place { body, line: (file, line) }),
            is_declared_bare: text
                .and_then(|text| text.split("//").next())
                .is_some_and(|code| code.trim_end().ends_with(';') && !code.contains('=')),
            variable: index,
            name,
            role,
            block,
            locations,
            aligned_by: unwinding.aligned_by,
            type_id,
            size: types[type_id].size,
            traits: self.legend.traits[type_id.0 as usize],
            is_array: matches!(types[type_id].kind, Kind::Array { .. }),
            owned: if role == Role::Global { Vec::new() } else { types.owned_parts(type_id) },
            spot: None,
            is_given: false,
        }
    }

    fn variable(
        &mut self,
        body: u32,
        name: String,
        role: Role,
        line: u32,
        type_die: Die<'a>,
        language: Language,
    ) -> (u32, TypeId) {
        let type_id = self.loader.load(type_die, language);
        // C's typedefs and qualifiers are not part of the loaded type.
        let type_name = if language == Language::Rust {
            self.loader.types[type_id].name.clone()
        } else {
            type_name(Some(type_die), language)
        };
        (self.add_to_legend(body, name, type_name, role, line, type_id), type_id)
    }

    fn add_to_legend(
        &mut self,
        body: u32,
        name: String,
        type_name: String,
        role: Role,
        line: u32,
        type_id: TypeId,
    ) -> u32 {
        let layout = self.shared_layout(type_id);
        self.legend.variables.push(legend::Variable {
            body,
            name,
            type_name,
            role,
            line,
            slot: 0,
            twin: 0,
            layout,
        });
        self.legend.variables.len() as u32 - 1
    }

    /// The variable that stands for a body's result, and the type that its code returns.
    fn result(&mut self, function: &Function<'a>, body: usize, first_body: u32) -> Option<(u32, TypeId)> {
        let line = function.bodies[body].declared.1;
        let Some(declared) = function.bodies[body].result else {
            let is_rust = function.language == Language::Rust;
            let name = is_rust.then(|| signature::written_result(&function.bodies[body], self.sources))??;
            let kind = Kind::Missing("zero-sized");
            let type_id =
                self.loader.types.add(Type { name: name.clone(), size: 0, language: Language::Rust, kind });
            let body = first_body + body as u32;
            return Some((
                self.add_to_legend(body, "return".into(), name, Role::Return, line, type_id),
                type_id,
            ));
        };
        let (index, type_id) = self.variable(
            first_body + body as u32,
            "return".into(),
            Role::Return,
            line,
            declared,
            function.language,
        );
        if body == 0 && function.die.name().is_some_and(|name| name.starts_with("{async_")) {
            let ready = self.loader.ready_value(type_id)?;
            let type_name = self.loader.types[ready].name.clone();
            let layout = self.shared_layout(ready);
            let variable = &mut self.legend.variables[index as usize];
            (variable.layout, variable.type_name) = (layout, type_name);
        }
        Some((index, type_id))
    }
}

/// Two locals of one name on one line are two variables, unless one is how a match guard sees the other.
fn tell_twins_apart(variables: &mut [legend::Variable]) {
    for index in 0..variables.len() {
        let (earlier, [own, ..]) = variables.split_at_mut(index) else { continue };
        let is_twin = |other: &&mut legend::Variable| {
            (other.role, other.body, other.line, &other.name) == (Role::Local, own.body, own.line, &own.name)
        };
        let Some(twin) = earlier.iter_mut().rfind(is_twin) else { continue };
        let is_view_of = |view: &legend::Variable, other: &legend::Variable| {
            view.type_name.strip_prefix('&') == Some(&other.type_name)
        };
        if is_view_of(own, twin) {
            own.type_name.clone_from(&twin.type_name);
        } else if is_view_of(twin, own) {
            twin.type_name.clone_from(&own.type_name);
        } else {
            own.twin = 1;
        }
        own.twin += twin.twin;
    }
}

/// Where a Rust closure or future keeps the pointer to itself, which is no variable of its own.
fn unlisted_receiver(function: &Function<'_>, unwinding: &Unwinding, at: u64) -> Option<Spot> {
    let first = function.die.children_tagged(gimli::DW_TAG_formal_parameter).next();
    let of_closure = || {
        let first = first.filter(|first| first.type_die().and_then(size_of) == Some(8))?;
        Some(location::of_variable(first, location::frame_base(function.die)).entries.pop()?.1)
    };
    let is_unlisted = function.language == Language::Rust && function.die.name()?.starts_with('{');
    let address = if function.future.is_some() { future_pointer(function.die) } else { of_closure() };
    slots::stack_spot(&address.filter(|address| is_unlisted && address.hops == 0)?, unwinding, at)
}

/// Whether rdi came in as no argument and goes out in rax.
fn returns_hidden_pointer(slots: &[Slot], receiver: Option<Spot>, effects: &Effects, ret: usize) -> bool {
    let first = Spot { base: Base::Entry(RDI), offset: 0 };
    let arguments = || {
        slots.iter().filter(|slot| slot.block == 0 && matches!(slot.role, Role::Argument | Role::Captured))
    };
    let mut homes =
        effects.of.iter().filter_map(|effect| effect.store).filter(|store| store.address == Some(first));
    effects.of[ret].arguments[0] == Some(first)
        && !arguments().any(|slot| slot.spot.is_some_and(|spot| spot.base == first.base))
        && !homes.any(|store| {
            Some(store.to) == receiver || arguments().any(|slot| slot.overlap(store.to, 8).is_some())
        })
}
