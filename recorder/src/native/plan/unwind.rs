//! Reads how a function is unwound: its call frame information and its table of landing pads.

use std::ops::Range;

use gimli::{
    BaseAddresses, CfaRule, EhFrame, EhFrameHdr, LittleEndian, ParsedEhFrameHdr, Pointer, Reader as _,
    RegisterRule, UnwindContext, UnwindSection,
};

use super::Refusal;
use super::effects::RSP;
use crate::native::debug::dwarf::Reader;
use crate::native::debug::image::Image;

pub const NO_TABLES: Refusal = "it has no unwind information";
pub const OMITTED: u8 = 0xff;
pub const RETURN_ADDRESS: u16 = 16;

pub struct Unwinding {
    pub code: Range<u64>,
    pub rows: Vec<Row>,
    /// Its address, and whether that is of a word that holds the routine's.
    pub personality: Option<(u64, bool)>,
    pub handlers: Option<Handlers>,
    /// The register by which the locals are addressed, if the frame is aligned.
    pub aligned_by: u16,
}

/// From `address` on, the caller's frame begins at `register + offset`.
#[derive(Clone)]
pub struct Row {
    pub address: u64,
    pub register: u16,
    pub offset: i64,
    /// Registers, and where they are kept from the caller's frame.
    pub saved: Vec<(u16, i64)>,
    pub argument_bytes: u64,
}

/// The language-specific data area, in the format that Rust and C++ share.
pub struct Handlers {
    pub call_sites: Vec<CallSite>,
    pub actions: Vec<u8>,
    pub type_encoding: u8,
    /// From index 1. An address if the encoding is relative, and otherwise as stored.
    pub types: Vec<u64>,
    pub specifications: Vec<u8>,
}

pub struct CallSite {
    pub code: Range<u64>,
    pub landing_pad: Option<u64>,
    pub action: u64,
}

pub struct Tables<'a> {
    image: &'a Image<'a>,
    frames: EhFrame<Reader<'a>>,
    index: Option<ParsedEhFrameHdr<Reader<'a>>>,
    bases: BaseAddresses,
    context: UnwindContext<usize>,
}

impl Unwinding {
    pub fn row_at(&self, address: u64) -> &Row {
        &self.rows[self.rows.partition_point(|row| row.address <= address).saturating_sub(1)]
    }
}

impl<'a> Tables<'a> {
    pub fn new(image: &'a Image<'a>) -> Self {
        let section = |name: &str| {
            let range = image.section(name).unwrap_or(0..0);
            (range.start, image.bytes(&range).unwrap_or_default())
        };
        let ((frames_at, frames), (index_at, index)) = (section(".eh_frame"), section(".eh_frame_hdr"));
        let bases = BaseAddresses::default().set_eh_frame(frames_at).set_eh_frame_hdr(index_at);
        let index = EhFrameHdr::new(index, LittleEndian).parse(&bases, 8).ok();
        Self {
            image,
            frames: EhFrame::new(frames, LittleEndian),
            index,
            bases,
            context: UnwindContext::new(),
        }
    }

    pub fn of_function(&mut self, start: u64) -> Result<Unwinding, Refusal> {
        const UNUSUAL: Refusal = "its unwind information is of an unusual kind";
        let entry = match self.index.as_ref().and_then(ParsedEhFrameHdr::table) {
            Some(table) => table.fde_for_address(&self.frames, &self.bases, start, EhFrame::cie_from_offset),
            None => self.frames.fde_for_address(&self.bases, start, EhFrame::cie_from_offset),
        };
        let entry = entry.ok().filter(|entry| entry.initial_address() == start).ok_or(NO_TABLES)?;
        let mut table = entry.rows(&self.frames, &self.bases, &mut self.context).map_err(|_| UNUSUAL)?;
        let mut rows = Vec::new();
        while let Some(row) = table.next_row().map_err(|_| UNUSUAL)? {
            let CfaRule::RegisterAndOffset { register, offset } = *row.cfa() else { return Err(UNUSUAL) };
            let saved = row.registers().map(|(register, rule)| match rule {
                RegisterRule::Offset(offset) if register.0 < 64 && *offset < 0 && offset % 8 == 0 => {
                    Ok((register.0, *offset))
                }
                _ => Err(UNUSUAL),
            });
            let saved = saved.collect::<Result<_, _>>()?;
            rows.push(Row {
                address: row.start_address(),
                register: register.0,
                offset,
                saved,
                argument_bytes: row.saved_args_size(),
            });
        }
        if rows.is_empty() {
            return Err(UNUSUAL);
        }
        let handlers = match entry.lsda() {
            Some(Pointer::Direct(0)) | None => None,
            Some(Pointer::Direct(address)) => Some(read_handlers(self.image, address, start).ok_or(UNUSUAL)?),
            Some(Pointer::Indirect(_)) => return Err(UNUSUAL),
        };
        let personality =
            entry.personality().map(|pointer| (pointer.pointer(), matches!(pointer, Pointer::Indirect(_))));
        Ok(Unwinding { code: start..entry.end_address(), rows, personality, handlers, aligned_by: RSP })
    }
}

pub fn type_bytes(encoding: u8) -> Option<usize> {
    match encoding & 0x7f {
        0x00 => Some(8),
        0x03 | 0x1b => Some(4),
        _ => None,
    }
}

pub fn is_relative(encoding: u8) -> bool {
    encoding & 0x70 == 0x10
}

fn read_handlers(image: &Image<'_>, address: u64, function: u64) -> Option<Handlers> {
    let bytes = image.bytes_from(address)?;
    let from = |offset: usize| Some(Reader::new(bytes.get(offset..)?, LittleEndian));
    let offset_of = |reader: &Reader<'_>| bytes.len() - reader.len();
    let mut reader = from(0)?;
    (reader.read_u8().ok()? == OMITTED).then_some(())?;
    let type_encoding = reader.read_u8().ok()?;
    let types_end = if type_encoding == OMITTED {
        None
    } else {
        Some(reader.read_uleb128().ok()? as usize + offset_of(&reader))
    };
    let site_encoding = reader.read_u8().ok()?;
    let length = reader.read_uleb128().ok()?;
    let mut table = reader.split(length as usize).ok()?;
    let actions_start = offset_of(&reader);

    let mut call_sites = Vec::new();
    while !table.is_empty() {
        let mut number = || match site_encoding {
            0x01 => table.read_uleb128().ok(),
            0x03 | 0x0b => table.read_u32().ok().map(u64::from),
            _ => None,
        };
        let (start, length, pad) = (function + number()?, number()?, number()?);
        let landing_pad = (pad != 0).then_some(function + pad);
        call_sites.push(CallSite {
            code: start..start + length,
            landing_pad,
            action: table.read_uleb128().ok()?,
        });
    }

    // The tables have no stated length, so what the call sites use gives it.
    let (mut actions_end, mut type_count, mut specification_bytes) = (actions_start, 0, 0);
    for site in call_sites.iter().filter(|site| site.action != 0) {
        let mut at = actions_start + site.action as usize - 1;
        for _ in 0..1024 {
            let mut action = from(at)?;
            let filter = action.read_sleb128().ok()?;
            let (link_at, link) = (offset_of(&action), action.read_sleb128().ok()?);
            actions_end = actions_end.max(offset_of(&action));
            type_count = type_count.max(filter);
            if let (..0, Some(types_end)) = (filter, types_end) {
                let mut list = from(types_end + (-filter - 1) as usize)?;
                while let index @ 1.. = list.read_uleb128().ok()? {
                    type_count = type_count.max(index as i64);
                }
                specification_bytes = specification_bytes.max(offset_of(&list) - types_end);
            }
            if link == 0 {
                break;
            }
            at = link_at.checked_add_signed(link as isize)?;
        }
    }
    let read_type = |index: usize| {
        let size = type_bytes(type_encoding)?;
        let at = types_end?.checked_sub(index * size)?;
        let stored = from(at)?.read_uint(size).ok()?;
        let is_address = is_relative(type_encoding) && stored != 0;
        Some(if is_address {
            (address + at as u64).wrapping_add_signed(i64::from(stored as i32))
        } else {
            stored
        })
    };
    Some(Handlers {
        call_sites,
        actions: bytes[actions_start..actions_end].to_vec(),
        type_encoding,
        types: (1..=type_count as usize).map(read_type).collect::<Option<_>>()?,
        specifications: types_end
            .map_or(Some(&[][..]), |end| bytes.get(end..end + specification_bytes))?
            .to_vec(),
    })
}
