//! Writes the copies of functions, with a stub at each site.

use std::mem::offset_of;

use iced_x86::OpKind;

use super::code::{Code, Flow};
use super::unwind::Unwinding;
use crate::session::wire::plan::{Header, Pair, Patch, RED_ZONE, SITE_OPERAND, Site};

/// The plan's header has the first page.
pub const CODE_START: usize = 4096;
pub const STUB_BYTES: u32 = 26;
/// The stack pointer is lowered from this far into a stub to its end.
pub const STUB_LOWERED_FROM: u32 = 5;

pub struct Probe {
    /// The instruction that it comes before.
    pub before: usize,
    pub is_before_label: bool,
    pub site: Site,
}

/// Where the parts of one function went.
pub struct Copied {
    pub unwinding: Unwinding,
    /// Each instruction's address, where the stubs before its label begin, and where its label is.
    pub places: Vec<(u64, u32, u32)>,
    /// Each stub, and the address of the instruction that it comes before.
    pub stubs: Vec<(u32, u64)>,
    pub end: u32,
}

pub struct Emitter {
    /// The plan so far.
    pub bytes: Vec<u8>,
    pub fixups: Vec<u32>,
    pub patches: Vec<Patch>,
    pub anchors: Vec<Pair>,
    pub labels: Vec<Pair>,
    pub sites: Vec<Site>,
    /// Where each stub's call returns to, and its first site.
    pub stubs: Vec<(u32, u32)>,
    pub copies: Vec<Copied>,
}

impl Copied {
    /// The copy of the instruction at or after this address: where its stubs begin, and its label.
    pub fn place_of(&self, address: u64) -> (u32, u32) {
        let found = self.places.get(self.places.partition_point(|(original, ..)| *original < address));
        found.map_or((self.end, self.end), |(_, first, label)| (*first, *label))
    }
}

impl Default for Emitter {
    fn default() -> Self {
        let (fixups, patches, anchors, labels, sites, stubs, copies) = Default::default();
        Self { bytes: vec![0; CODE_START], fixups, patches, anchors, labels, sites, stubs, copies }
    }
}

impl Emitter {
    pub fn here(&self) -> u32 {
        self.bytes.len() as u32
    }

    pub fn align(&mut self, to: usize) {
        self.bytes.resize(self.bytes.len().next_multiple_of(to), 0xcc);
    }

    pub fn set(&mut self, at: u32, value: u32) {
        self.bytes[at as usize..][..4].copy_from_slice(&value.to_le_bytes());
    }

    /// Appends an instruction that ends in the distance to another place in the plan.
    pub fn relative(&mut self, opcode: &[u8], target: u32) {
        self.bytes.extend(opcode);
        self.bytes.extend(target.wrapping_sub(self.here() + 4).to_le_bytes());
    }

    /// Makes the four bytes at `at` the distance from `origin` to an address in the module.
    pub fn point_at_module(&mut self, at: u32, origin: u32, address: u64) {
        self.set(at, (address as u32).wrapping_sub(origin));
        self.fixups.push(at);
    }

    /// `probes` are in the order of the code. Jumps from before `entry` to it pass the sites before
    /// its label too.
    pub fn copy(
        &mut self,
        code: &Code<'_>,
        unwinding: Unwinding,
        probes: Vec<Probe>,
        entry: usize,
        expected: [u8; 8],
    ) {
        self.align(16);
        self.patches.push(Patch { original: code.start as u32, copy: self.here(), expected });
        let mut copied =
            Copied { unwinding, places: Vec::with_capacity(code.len()), stubs: Vec::new(), end: 0 };
        let (mut probes, mut jumps) = (probes.into_iter().peekable(), Vec::new());
        for (index, instruction) in code.instructions.iter().enumerate() {
            let (first, mut label) = (self.here(), self.here());
            let mut shares_stub = false;
            while let Some(probe) = probes.next_if(|probe| probe.before == index) {
                let is_parted = code.is_target[index] && !probe.is_before_label && label == self.here();
                if let (true, Some(previous)) = (shares_stub && !is_parted, self.sites.last_mut()) {
                    previous.chained = 1;
                } else {
                    copied.stubs.push((self.here(), instruction.ip()));
                    self.stub(instruction.ip());
                }
                self.sites.push(probe.site);
                shares_stub = true;
                if probe.is_before_label {
                    label = self.here();
                }
            }
            copied.places.push((instruction.ip(), first, label));
            self.anchor(instruction.ip());

            let original = &code.bytes[(instruction.ip() - code.start) as usize..][..instruction.len()];
            if instruction.op0_kind() != OpKind::NearBranch64 {
                let start = self.here();
                self.bytes.extend(original);
                if let Some(offset) = code.displacements[index] {
                    self.point_at_module(
                        start + u32::from(offset),
                        self.here(),
                        instruction.ip_rel_memory_address(),
                    );
                }
            } else if instruction.is_call_near() {
                // It keeps its prefixes and its length, so that its return address maps back exactly.
                self.bytes.extend(original);
                self.point_at_module(self.here() - 4, self.here(), instruction.near_branch_target());
            } else if instruction.is_jcc_short_or_near() {
                self.relative(&[0x0f, 0x80 + instruction.condition_code() as u8 - 1], 0);
                jumps.push((self.here(), index));
            } else {
                self.relative(&[0xe9], 0);
                jumps.push((self.here(), index));
            }
        }
        // A call that never returns may be last, and its return address must still be in the function.
        self.bytes.push(0xcc);
        copied.end = self.here();

        for (end, index) in jumps {
            match code.flows[index] {
                Flow::Jump(target) | Flow::Branch(target) => {
                    let (_, first, label) = copied.places[target];
                    self.set(
                        end - 4,
                        if target == entry && index < entry { first } else { label }.wrapping_sub(end),
                    );
                }
                _ => self.point_at_module(end - 4, end, code.instructions[index].near_branch_target()),
            }
        }
        if code.flows.iter().any(|flow| matches!(flow, Flow::Table(_))) {
            let reachable =
                copied.places.iter().enumerate().skip(entry.max(1)).filter(|(index, (_, _, label))| {
                    code.is_target[*index]
                        || copied.stubs.binary_search_by_key(label, |(stub, _)| *stub).is_ok()
                });
            self.labels.extend(
                reachable.map(|(_, (original, _, label))| Pair { original: *original as u32, copy: *label }),
            );
        }
        self.copies.push(copied);
    }

    fn anchor(&mut self, original: u64) {
        let anchor = Pair { original: original as u32, copy: self.here() };
        let is_implied =
            |last: &Pair| last.copy.wrapping_sub(last.original) == anchor.copy.wrapping_sub(anchor.original);
        if !self.anchors.last().is_some_and(is_implied) {
            self.anchors.push(anchor);
        }
    }

    /// It steps over the red zone, where a leaf function keeps its variables, and changes no flag.
    fn stub(&mut self, original: u64) {
        self.anchor(original);
        self.bytes.extend([0x48, 0x8d, 0x64, 0x24, (-RED_ZONE) as u8]);
        self.relative(&[0xff, 0x15], offset_of!(Header, probe_entry) as u32);
        self.stubs.push((self.here(), self.sites.len() as u32));
        let nop: [u8; SITE_OPERAND + 4] = [0x0f, 0x1f, 0x80, 0, 0, 0, 0];
        self.bytes.extend(nop);
        self.bytes.extend([0x48, 0x8d, 0xa4, 0x24]);
        self.bytes.extend(RED_ZONE.to_le_bytes());
    }
}
