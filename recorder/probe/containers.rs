//! Finds the items behind each kind of pointer and container. The offsets come from the plan.

use crate::walk::{Holder, Walk};
use crate::wire::plan::{Blocks, Op, OpKind, bit_count, op_flag};
use crate::wire::snapshot::Content;
use crate::{classes, memory};

const MAX_TREE_HEIGHT: usize = 24;
/// How many buckets are searched for each item wanted, in a hash table that is nearly empty.
const MAX_BUCKETS_PER_ITEM: u64 = 4096;

impl Walk<'_> {
    /// `start` is where the copy of the value that holds the pointer begins.
    pub fn follow_pointer(&mut self, op: &Op, start: usize, holder: Holder) -> Option<()> {
        let pointer = self.word(start, op.at);
        let [first, second, third] = [0, 1, 2].map(|index| self.word(start, op.args[index]));
        let size = u64::from(self.plan.layout(op.layout).size);
        if pointer == 0 {
            return None;
        }
        if op.flags & op_flag::WEAK != 0 && op.args[4] != 0 {
            // libstdc++ keeps the strong count apart from the object, after a vtable pointer.
            let count = self.add_guard(holder, self.word(start, op.at + op.args[4]).wrapping_add(8), 4)?;
            if self.word(count, 0) == 0 {
                return None;
            }
        } else if op.flags & op_flag::WEAK != 0 {
            // `Weak::new` points at the last address.
            let count = (pointer != u64::MAX).then(|| self.add_guard(holder, pointer, 8))??;
            if self.word(count, 0) == 0 {
                return None;
            }
        }
        match op.kind {
            OpKind::Pointer => {
                let address = pointer.wrapping_add_signed((op.args[0] as i32).into());
                let derived = (op.flags & op_flag::VIRTUAL != 0).then(|| self.whole_object(op, address));
                let (address, layout) = derived.flatten().unwrap_or((address, op.layout));
                self.add_target(op, holder, address, layout);
                Some(())
            }
            OpKind::Slice => self.add_run(op, holder, pointer.wrapping_add(op.args[1].into()), first),
            OpKind::Span => self.add_run(op, holder, pointer, first.checked_sub(pointer)?.checked_div(size)?),
            OpKind::CString => self.add_c_string(holder, pointer, op.layout),
            OpKind::Dyn => self.add_trait_object(op, holder, pointer, first),
            OpKind::Deque => {
                let (head, count, capacity) = (first, self.allow(second, op.layout), third);
                let before_wrap = count.min(capacity.checked_sub(head)?);
                self.add_items(
                    holder,
                    pointer.wrapping_add(head.wrapping_mul(size)),
                    op.layout,
                    before_wrap,
                )?;
                (before_wrap < count)
                    .then(|| self.add_items(holder, pointer, op.layout, count - before_wrap))?
            }
            OpKind::HashTable => self.add_hash_table(op, holder, pointer, first.checked_add(1)?, second),
            OpKind::BTree => self.add_b_tree(op, holder, pointer, first, second),
            OpKind::BinaryTree => self.add_binary_tree(op, holder, pointer, first),
            OpKind::Blocks => self.add_blocks(op, holder, Blocks(self.words_at(start, op.at))),
            OpKind::Bits => {
                let count = self.allow(bit_count(self.words_at(start, op.at))?, op.layout);
                self.add_items(holder, pointer, op.layout, count.div_ceil(8))
            }
            OpKind::Chain => {
                let mut node = pointer;
                (0..self.allow(first, op.layout)).try_for_each(|_| {
                    self.add_items(holder, node.wrapping_add(op.args[1].into()), op.layout, 1)?;
                    node = self.guarded_word(holder, node, op.args[2])?;
                    Some(())
                })
            }
            OpKind::Part | OpKind::Nested | OpKind::Arm | OpKind::Skip => None,
        }
    }

    fn add_run(&mut self, op: &Op, holder: Holder, address: u64, length: u64) -> Option<()> {
        let count = if op.flags & op_flag::TEXT != 0 {
            self.allow_text(length)
        } else {
            self.allow(length, op.layout)
        };
        (count != 0).then(|| self.add_items(holder, address, op.layout, count))?
    }

    fn words_at<const N: usize>(&self, start: usize, offset: u32) -> [u64; N] {
        core::array::from_fn(|index| self.word(start, offset + 8 * index as u32))
    }

    /// The C++ object that the one at this address is a base of, and its layout.
    fn whole_object(&self, op: &Op, address: u64) -> Option<(u64, u32)> {
        if op.args[5] != 0 {
            return Some((address, self.plan.layout_named_by(memory::word(address)?)?));
        }
        let (whole, description) = classes::whole_object(address)?;
        let own = self.plan.layout_named_by(memory::word(whole)?).map(|layout| (whole, layout));
        own.or_else(|| {
            let layout = op.args[3].checked_sub(1)?;
            Some((classes::base_with_message(whole, description)?, layout))
        })
    }

    fn add_blocks(&mut self, op: &Op, holder: Holder, blocks: Blocks) -> Option<()> {
        let size = u64::from(self.plan.layout(op.layout).size);
        let [mut item, start, end, mut entry, ..] = blocks.0;
        let mut wanted = self.allow(blocks.length(size)?, op.layout);
        let mut in_block = end.checked_sub(item)? / size;
        while wanted > 0 && in_block > 0 {
            self.add_items(holder, item, op.layout, wanted.min(in_block))?;
            wanted = wanted.checked_sub(in_block).filter(|left| *left > 0)?;
            entry = entry.wrapping_add(8);
            (item, in_block) = (self.guarded_word(holder, entry, 0)?, (end - start) / size);
        }
        Some(())
    }

    fn guarded_word(&mut self, holder: Holder, node: u64, offset: u32) -> Option<u64> {
        let copy = self.add_guard(holder, node.wrapping_add(offset.into()), 8)?;
        Some(self.word(copy, 0))
    }

    fn add_trait_object(&mut self, op: &Op, holder: Holder, pointer: u64, vtable: u64) -> Option<()> {
        let Some(layout) = self.plan.layout_named_by(vtable) else {
            self.add_mark(holder, pointer, Content::UnknownType);
            return None;
        };
        // A vtable begins with the destructor, the size and the alignment.
        let align = memory::word(vtable + 16)?;
        let skip = |header: u32| u64::from(header).checked_next_multiple_of(align);
        self.add_target(op, holder, pointer.wrapping_add(skip(op.args[1])? + skip(op.args[2])?), layout);
        Some(())
    }

    /// hashbrown: a control byte per bucket, with its top bit clear if full; buckets lie below them.
    fn add_hash_table(
        &mut self,
        op: &Op,
        holder: Holder,
        control: u64,
        buckets: u64,
        length: u64,
    ) -> Option<()> {
        const GROUP: u64 = 64;
        let size = u64::from(self.plan.layout(op.layout).size);
        let mut wanted = self.allow(length, op.layout);
        let searched = buckets.min(wanted * MAX_BUCKETS_PER_ITEM);
        for first in (0..searched).step_by(GROUP as usize) {
            let count = GROUP.min(buckets - first);
            let copy = self.add_guard(holder, control.wrapping_add(first), count as usize)?;
            for index in 0..count {
                if self.word(copy, index as u32) & 0x80 == 0 {
                    self.add_items(holder, control.wrapping_sub((first + index + 1) * size), op.layout, 1)?;
                    wanted -= 1;
                    if wanted == 0 {
                        return Some(());
                    }
                }
            }
        }
        Some(())
    }

    /// Rust's B-tree, in order. Keys and values become regions in turn.
    #[inline(never)]
    fn add_b_tree(&mut self, op: &Op, holder: Holder, root: u64, height: u64, length: u64) -> Option<()> {
        let [_, _, value_layout, length_at, keys_at, values_at, edges_at] = op.args;
        let size_of = |layout: u32| u64::from(self.plan.layout(layout).size);
        let (key_size, value_size) = (size_of(op.layout), size_of(value_layout));
        let mut wanted = self.allow(length, op.layout);
        if value_size != 0 {
            wanted = self.allow(wanted, value_layout);
        }
        // For each level above the current one: the node, its length and the next key.
        let mut way = [(0_u64, 0_u16, 0_u16); MAX_TREE_HEIGHT];
        let (mut level, mut entering) = (0, Some(root));
        while wanted > 0 {
            if let Some(node) = entering.take() {
                let copy = self.add_guard(holder, node.wrapping_add(length_at.into()), 2)?;
                *way.get_mut(level)? = (node, self.word(copy, 0) as u16, 0);
            } else {
                let (node, keys, next) = way[level];
                if next >= keys {
                    level = level.checked_sub(1)?;
                    continue;
                }
                let item = |at: u32, size: u64| node.wrapping_add(u64::from(at) + u64::from(next) * size);
                self.add_items(holder, item(keys_at, key_size), op.layout, 1)?;
                self.add_items(holder, item(values_at, value_size), value_layout, 1)?;
                way[level].2 += 1;
                wanted -= 1;
            }
            if (level as u64) < height {
                let (node, _, next) = way[level];
                entering = Some(self.guarded_word(holder, node, edges_at + 8 * u32::from(next))?);
                level += 1;
            }
        }
        Some(())
    }

    /// libstdc++'s red-black tree, in order from its leftmost node.
    fn add_binary_tree(&mut self, op: &Op, holder: Holder, first: u64, length: u64) -> Option<()> {
        const MAX_HOPS: usize = 128;
        let [_, item_at, parent_at, left_at, right_at, ..] = op.args;
        let mut node = first;
        for left in (0..self.allow(length, op.layout)).rev() {
            self.add_items(holder, node.wrapping_add(item_at.into()), op.layout, 1)?;
            if left == 0 {
                break;
            }
            let mut below = self.guarded_word(holder, node, right_at)?;
            let goes_down = below != 0;
            for _ in 0..MAX_HOPS {
                if goes_down {
                    node = below;
                    below = self.guarded_word(holder, node, left_at)?;
                    if below == 0 {
                        break;
                    }
                } else {
                    let child = core::mem::replace(&mut node, 0);
                    node = self.guarded_word(holder, child, parent_at)?;
                    if self.guarded_word(holder, node, right_at)? != child {
                        break;
                    }
                }
            }
        }
        Some(())
    }
}
