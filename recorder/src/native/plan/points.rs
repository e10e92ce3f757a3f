//! Enters a function's bodies, and the points that its steps visit, into the legend.

use backstory_store::model::{PointKind, Role};
use foldhash::HashMap;

use super::bits::Bits;
use super::graph::Place;
use super::sites::{Chosen, Purpose};
use super::slots::Slot;
use crate::native::debug::functions::Function;
use crate::native::types::TypeId;
use crate::session::legend;

pub struct Points<'p> {
    pub legend: &'p mut legend::Legend,
    pub slots: &'p [Slot],
    pub first_body: u32,
    pub known: HashMap<legend::Point, u32>,
}

impl Points<'_> {
    pub fn add_bodies(
        &mut self,
        function: &Function<'_>,
        chosen: &[Chosen],
        results: &[Option<(u32, TypeId)>],
    ) {
        let places = || {
            chosen.iter().filter_map(|site| {
                if let Purpose::Line { place, .. } = site.purpose { Some((place, site)) } else { None }
            })
        };
        let calls = || {
            function
                .bodies
                .iter()
                .filter_map(|body| Some(Place { body: body.caller?.0, line: body.caller?.1? }))
        };
        for (index, body) in function.bodies.iter().enumerate() {
            let own = places()
                .map(|(place, _)| place)
                .chain(calls())
                .filter(|place| place.body == index && place.line.0 == body.declared.0);
            let mut lines: Vec<u32> = own.map(|place| place.line.1).collect();
            lines.sort_unstable();
            lines.dedup();
            let (name, declared, slots) = (body.name.clone(), body.declared, self.slots.len() as u16);
            let has_result = results[index].is_some();
            self.legend.bodies.push(legend::Body {
                is_test_body: name.ends_with("::TestBody") || name == "main",
                name,
                declared,
                language: function.language,
                entry: 0,
                slots,
                lines,
                has_result,
                caller: None,
            });
        }
        for (index, body) in function.bodies.iter().enumerate() {
            let entry =
                self.point(Place { body: index, line: body.declared }, PointKind::Entry, &Bits::default());
            self.legend.points[entry as usize].variables.extend(results[index].map(|(variable, _)| variable));
            let is_within = |inner: usize| function.outward_from(inner).any(|outer| outer == index);
            let scope = places()
                .find(|(place, _)| is_within(place.body))
                .map(|(_, site)| site.scope.clone())
                .unwrap_or_default();
            let caller = body.caller.map(|(caller, line)| {
                (
                    self.first_body + caller as u32,
                    line.map(|line| self.point(Place { body: caller, line }, PointKind::Line, &scope)),
                )
            });
            let described = &mut self.legend.bodies[self.first_body as usize + index];
            (described.entry, described.caller) = (entry, caller);
        }
    }

    pub fn point(&mut self, place: Place, kind: PointKind, scope: &Bits) -> u32 {
        let body = self.first_body + place.body as u32;
        let is_listed = |(index, slot): &(usize, &Slot)| {
            self.legend.variables[slot.variable as usize].body == body
                && (slot.role != Role::Local || scope.has(*index))
        };
        let variables =
            self.slots.iter().enumerate().filter(is_listed).map(|(_, slot)| slot.variable).collect();
        let described = &self.legend.bodies[body as usize];
        let line_index = described
            .lines
            .binary_search(&place.line.1)
            .ok()
            .filter(|_| place.line.0 == described.declared.0);
        let point = legend::Point {
            body,
            kind,
            line: place.line,
            line_index: line_index.map(|index| index as u32),
            variables,
        };
        *self.known.entry(point).or_insert_with_key(|point| {
            self.legend.points.push(point.clone());
            self.legend.points.len() as u32 - 1
        })
    }
}
