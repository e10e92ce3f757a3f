//! Copies a value and what it points at into a snapshot, nearest first, within the limits.
//! Every pointer and length comes from the program and may be nonsense.

use crate::plan::Plan;
use crate::sys::Growable;
use crate::watches::Subject;
use crate::wire::plan::{Layout, Limits, Op, OpKind, op_flag};
use crate::wire::snapshot::{Content, HEADER_WORDS, Region, SPREAD_TAG_BYTES};
use crate::{heap, memory};

const MAX_SNAPSHOT_WORDS: usize = 1 << 20;
/// Once the nodes are spent, a container still gets this many items, so that one large container
/// does not hide its small neighbours.
const LEAST_ITEMS: u64 = 8;
/// Bounds the probe's use of the stack.
const MAX_NESTING: u32 = 8;

pub struct Walk<'a> {
    pub plan: Plan,
    limits: Limits,
    out: &'a mut [u64],
    words: usize,
    nodes_left: u64,
    /// Like `nodes_left`, but an item counts as one whatever its size.
    items_left: u64,
    has_holes: bool,
}

/// The pointer that new regions hang from.
#[derive(Clone, Copy)]
pub struct Holder {
    offset: u32,
    parent: u32,
    depth: u16,
}

impl<'a> Walk<'a> {
    /// Gives the snapshot's length in words, and whether it has holes.
    pub fn run(subject: &Subject, scratch: &'a mut Growable<u64>) -> Option<(usize, bool)> {
        let limits = subject.plan.limits[usize::from(subject.focused)];
        let nodes = u64::from(limits.nodes);
        let room = (limits.nodes as usize * (limits.string_bytes as usize + 512) / 8)
            .clamp(1024, MAX_SNAPSHOT_WORDS);
        scratch.reserve(room)?;
        let out = &mut scratch[..room];
        let mut walk = Self {
            plan: subject.plan,
            limits,
            out,
            words: 0,
            nodes_left: nodes,
            items_left: nodes,
            has_holes: false,
        };

        let root = Holder { offset: 0, parent: 0, depth: 0 };
        let layout = walk.plan.layout(subject.layout);
        walk.spend(1, layout);
        if subject.is_small && layout.spread_words == 0 {
            let words = (layout.size as usize).div_ceil(8);
            walk.out[HEADER_WORDS..][..words].copy_from_slice(&subject.key[..words]);
            walk.close(root, 0, subject.layout, layout.size as usize, words, Content::Key);
        } else {
            walk.add_items(root, subject.key[0], subject.layout, 1);
        }

        let mut next = 0;
        while next < walk.words {
            let region = walk.region(next);
            if matches!(region.content, Content::Items | Content::Key) {
                walk.follow_region(&region, next);
            }
            next += HEADER_WORDS + region.words as usize;
        }
        Some((walk.words, walk.has_holes))
    }

    #[inline]
    fn region(&self, at: usize) -> Region {
        Region::from_words(self.out[at..].first_chunk().unwrap_or(&[0; HEADER_WORDS]))
    }

    #[inline]
    fn follow_region(&mut self, region: &Region, at: usize) {
        let layout = self.plan.layout(region.layout);
        if layout.ops == 0 {
            return;
        }
        let (start, size) = ((at + HEADER_WORDS) * 8, layout.size as usize);
        let count = if layout.spread_words != 0 { 1 } else { region.bytes as usize / size };
        for item in 0..count {
            self.follow_ops(layout, start + item * size, region, at as u32, 0);
        }
    }

    /// Runs a layout's ops on the copy that begins at byte `start` of the snapshot.
    fn follow_ops(&mut self, layout: &Layout, start: usize, region: &Region, parent: u32, nesting: u32) {
        let ops = self.plan.ops_of(layout);
        let mut index = 0;
        while let Some(op) = ops.get(index) {
            index += 1;
            let at = start + op.at as usize;
            match op.kind {
                OpKind::Skip => index += op.args[0] as usize,
                OpKind::Arm if self.tag_matches(op, at) => {}
                OpKind::Arm => index += op.args[0] as usize,
                OpKind::Nested if nesting < MAX_NESTING => {
                    let inner = self.plan.layout(op.layout);
                    for item in 0..op.args[0] as usize {
                        self.follow_ops(inner, at + item * inner.size as usize, region, parent, nesting + 1);
                    }
                }
                OpKind::Nested => {}
                OpKind::Part => {
                    let holder = Holder { offset: at as u32, parent, depth: region.depth };
                    let address = region.address - u64::from(layout.tag_offset) + u64::from(op.args[0]);
                    let count = if op.args[1] == 1 { 1 } else { self.allow(op.args[1].into(), op.layout) };
                    self.add_items(holder, address, op.layout, count);
                }
                _ => {
                    let is_free = op.flags & op_flag::WHOLE != 0 && nesting == 0;
                    let depth = region.depth + u16::from(!is_free);
                    if u32::from(depth) <= self.limits.depth || op.flags & op_flag::TEXT != 0 {
                        self.follow_pointer(op, start, Holder { offset: at as u32, parent, depth });
                    }
                }
            }
        }
    }

    #[inline]
    fn tag_matches(&self, op: &Op, at: usize) -> bool {
        let wanted = |low: usize| u64::from(op.args[low]) | u64::from(op.args[low + 1]) << 32;
        match op.args[1] {
            16 => self.word(at, 0) == wanted(2) && self.word(at, 8) == wanted(4),
            size => self.word(at, 0) & u64::MAX >> (64 - 8 * size) == wanted(2),
        }
    }

    /// A word of what was already copied.
    #[inline]
    pub fn word(&self, start: usize, offset: u32) -> u64 {
        let bytes = memory::bytes_of(self.out).get(start + offset as usize..).and_then(<[u8]>::first_chunk);
        bytes.map_or(0, |bytes| u64::from_le_bytes(*bytes))
    }

    fn spend(&mut self, count: u64, layout: &Layout) {
        self.nodes_left = self.nodes_left.saturating_sub(count * u64::from(layout.nodes));
        self.items_left = self.items_left.saturating_sub(count);
    }

    /// How many of a container's items the limits allow. They are then spent.
    pub fn allow(&mut self, length: u64, layout: u32) -> u64 {
        let layout = self.plan.layout(layout);
        let least = if layout.nodes == 1 { self.items_left } else { self.items_left.min(LEAST_ITEMS) };
        let affordable = self.nodes_left.div_ceil(layout.nodes.into()).max(least);
        let count = length.min(self.limits.items.into()).min(affordable);
        self.spend(count, layout);
        count
    }

    pub fn allow_text(&self, length: u64) -> u64 {
        length.min(self.limits.string_bytes.into())
    }

    /// Adds the one object that a pointer leads to.
    pub fn add_target(&mut self, op: &Op, holder: Holder, address: u64, layout: u32) {
        if op.flags & op_flag::MAY_CYCLE != 0 && self.is_on_the_way(holder, address, layout) {
            self.add_mark(holder, address, Content::Cycle);
        } else if self.allow(1, layout) == 1 {
            self.add_items(holder, address, layout, 1);
        }
    }

    fn is_on_the_way(&self, holder: Holder, address: u64, layout: u32) -> bool {
        let mut at = holder.parent;
        loop {
            let region = self.region(at as usize);
            if region.address == address && region.layout == layout {
                return true;
            }
            if at == 0 {
                return false;
            }
            at = region.parent;
        }
    }

    /// Adds items that lie side by side. `None` if they cannot be read or do not fit.
    pub fn add_items(&mut self, holder: Holder, address: u64, layout: u32, count: u64) -> Option<()> {
        let shape = self.plan.layout(layout);
        let size = u64::from(shape.size);
        if shape.spread_words == 0 {
            let bytes = (count * size) as usize;
            return self.copy(holder, address, layout, bytes, bytes.div_ceil(8), Content::Items);
        }
        (0..count).try_for_each(|item| {
            let tag = address.wrapping_add(item * size + u64::from(shape.tag_offset));
            let words = shape.spread_words as usize;
            self.out.get_mut(self.words + HEADER_WORDS..)?.get_mut(..words)?.fill(0);
            self.copy(
                holder,
                tag,
                layout,
                (shape.tag_size as usize).min(SPREAD_TAG_BYTES),
                words,
                Content::Items,
            )
        })
    }

    /// Copies a container's bookkeeping, and gives the copy's place in the snapshot.
    pub fn add_guard(&mut self, holder: Holder, address: u64, bytes: usize) -> Option<usize> {
        let start = (self.words + HEADER_WORDS) * 8;
        self.copy(holder, address, 0, bytes, bytes.div_ceil(8), Content::Guard).map(|()| start)
    }

    pub fn add_c_string(&mut self, holder: Holder, address: u64, layout: u32) -> Option<()> {
        if heap::is_free(address) {
            self.add_mark(holder, address, Content::Freed);
            return None;
        }
        let most = self.limits.string_bytes as usize + 1;
        let room = self.out.get_mut(self.words + HEADER_WORDS..)?.get_mut(..most.div_ceil(8))?;
        match memory::read_c_string(address, &mut memory::bytes_of_mut(room)[..most]) {
            Some(bytes) => self.close(holder, address, layout, bytes, bytes.div_ceil(8), Content::Items),
            None => self.add_mark(holder, address, Content::Unreadable),
        }
        Some(())
    }

    #[inline]
    fn copy(
        &mut self,
        holder: Holder,
        address: u64,
        layout: u32,
        bytes: usize,
        words: usize,
        content: Content,
    ) -> Option<()> {
        let room = self.out.get_mut(self.words + HEADER_WORDS..)?.get_mut(..words)?;
        if let Some(last) = room.last_mut() {
            *last = 0;
        }
        let failure = if bytes != 0 && heap::is_free(address) {
            Content::Freed
        } else if memory::read(address, &mut memory::bytes_of_mut(room)[..bytes]).is_none() {
            Content::Unreadable
        } else {
            self.close(holder, address, layout, bytes, words, content);
            return Some(());
        };
        self.add_mark(holder, address, failure);
        None
    }

    pub fn add_mark(&mut self, holder: Holder, address: u64, content: Content) {
        self.has_holes |= matches!(content, Content::Freed | Content::Unreadable);
        if self.words + HEADER_WORDS <= self.out.len() {
            self.close(holder, address, 0, 0, 0, content);
        }
    }

    #[inline]
    fn close(
        &mut self,
        holder: Holder,
        address: u64,
        layout: u32,
        bytes: usize,
        words: usize,
        content: Content,
    ) {
        let Holder { offset, parent, depth } = holder;
        let region = Region {
            address,
            holder: offset,
            bytes: bytes as u32,
            layout,
            parent,
            words: words as u32,
            depth,
            content,
            unused: 0,
        };
        self.out[self.words..][..HEADER_WORDS].copy_from_slice(&region.to_words());
        self.words += HEADER_WORDS + words;
    }
}
