//! Reads the tables of an installed plan.

use crate::wire::plan::{Header, Layout, Op, Pair, Personality, Read, Site, Table, Typed};

/// A plan comes from the recorder, is trusted, and is never unmapped.
#[derive(Clone, Copy)]
pub struct Plan(&'static Header);

impl core::ops::Deref for Plan {
    type Target = Header;

    #[inline]
    fn deref(&self) -> &Header {
        self.0
    }
}

impl Plan {
    /// # Safety
    /// A whole plan must lie there for good.
    #[inline]
    pub unsafe fn at(start: usize) -> Self {
        // SAFETY: a plan begins with its header.
        Self(unsafe { &*(start as *const Header) })
    }

    #[inline]
    pub fn of_site(site: &'static Site) -> Self {
        // SAFETY: sites exist only in plans, at their own offset.
        unsafe { Self::at(site as *const Site as usize - site.own_offset as usize) }
    }

    pub fn of_personality(personality: &'static Personality) -> Self {
        // SAFETY: these exist only in plans, at their own offset.
        unsafe { Self::at(personality as *const Personality as usize - personality.own_offset as usize) }
    }

    #[inline]
    pub fn start(self) -> u64 {
        self.0 as *const Header as u64
    }

    #[inline]
    pub fn id(self) -> u16 {
        self.plan as u16
    }

    #[inline]
    pub fn table<T: crate::wire::Record>(self, table: Table) -> &'static [T] {
        let start = (self.start() + u64::from(table.offset)) as *const T;
        // SAFETY: the recorder wrote that many aligned records there.
        unsafe { core::slice::from_raw_parts(start, table.count as usize) }
    }

    #[inline]
    pub fn reads(self, site: &Site, count: u16) -> &'static [Read] {
        self.table(Table { offset: site.reads, count: count.into() })
    }

    #[inline]
    pub fn site_after(self, site: &Site) -> &'static Site {
        &self.table(Table { offset: site.own_offset, count: 2 })[1]
    }

    #[inline]
    pub fn layout(self, index: u32) -> &'static Layout {
        &self.table(self.layouts)[index as usize]
    }

    #[inline]
    pub fn ops_of(self, layout: &Layout) -> &'static [Op] {
        &self.table(self.ops)[layout.first_op as usize..][..layout.ops as usize]
    }

    /// The layout that a vtable or type description at this live address stands for.
    pub fn layout_named_by(self, address: u64) -> Option<u32> {
        let address = u32::try_from(address.wrapping_sub(self.bias)).ok()?;
        let typed: &[Typed] = self.table(self.typed);
        Some(typed[typed.binary_search_by_key(&address, |entry| entry.address).ok()?].layout)
    }

    pub fn copy_of(self, original: u64) -> Option<u64> {
        let original = u32::try_from(original.wrapping_sub(self.bias)).ok()?;
        let labels: &[Pair] = self.table(self.labels);
        let found = labels.binary_search_by_key(&original, |label| label.original).ok()?;
        Some(self.start() + u64::from(labels[found].copy))
    }

    /// The original of a return address in the copies.
    pub fn original_of(self, copy: u64) -> Option<u64> {
        let copy = u32::try_from(copy.wrapping_sub(self.start())).ok()?;
        if !(self.code.offset..self.code.offset + self.code.count).contains(&copy) {
            return None;
        }
        let anchors: &[Pair] = self.table(self.anchors);
        let anchor = anchors[..anchors.partition_point(|anchor| anchor.copy < copy)].last()?;
        Some(self.bias + u64::from(anchor.original + (copy - anchor.copy)))
    }
}
