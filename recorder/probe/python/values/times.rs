//! Writes the `datetime` module's values as `repr` does.

use alloc::string::String;
use core::fmt::Write;

use super::guards::Guards;
use super::strings::push_text;
use super::types::{Kind, Type};
use crate::python::raw::{At, type_flag};

/// After the hash comes whether there is a time zone, and then the packed fields.
const HAS_ZONE: usize = 24;

pub fn write(out: &mut String, object: At, class: &Type, guards: &mut Guards) -> Option<()> {
    let name = if class.full_name.starts_with("datetime.") { &class.full_name } else { &class.name };
    let (date_bytes, time_bytes) = match class.kind {
        Kind::TimeDelta => return write_delta(out, name, object, guards),
        Kind::TimeZone => return write_zone(out, object, guards),
        Kind::Date => (4, 0),
        Kind::Time => (0, 7),
        _ => (4, 7),
    };
    let packed = guards.bytes(object.plus(HAS_ZONE), 1 + date_bytes + time_bytes);
    let (date, time) = packed[1..].split_at(date_bytes);
    write!(out, "{name}(").ok()?;
    if let &[high, low, month, day] = date {
        let more = if time.is_empty() { "" } else { ", " };
        write!(out, "{}, {month}, {day}{more}", u16::from_be_bytes([high, low])).ok()?;
    }
    if let &[hour, minute, second, high, middle, low, fold] = time {
        write!(out, "{hour}, {minute}").ok()?;
        match (second, u32::from_be_bytes([0, high, middle, low])) {
            (0, 0) => {}
            (_, 0) => write!(out, ", {second}").ok()?,
            (_, microsecond) => write!(out, ", {second}, {microsecond}").ok()?,
        }
        let fold = if fold == 0 { "" } else { ", fold=1" };
        let (before, after) = if date.is_empty() { ("", fold) } else { (fold, "") };
        out.push_str(before);
        if packed[0] != 0 {
            out.push_str(", tzinfo=");
            write_zone(out, guards.at(object, if date.is_empty() { 32 } else { 40 }), guards)?;
        }
        out.push_str(after);
    }
    out.write_char(')').ok()
}

fn delta_parts(delta: At, guards: &mut Guards) -> [i32; 3] {
    guards.bytes(delta.plus(24), 12);
    delta.read(24)
}

fn write_delta(out: &mut String, name: &str, delta: At, guards: &mut Guards) -> Option<()> {
    let parts = delta_parts(delta, guards);
    write!(out, "{name}({}", if parts == [0; 3] { "0" } else { "" }).ok()?;
    let named = ["days", "seconds", "microseconds"].into_iter().zip(parts).filter(|(_, count)| *count != 0);
    for (position, (unit, count)) in named.enumerate() {
        write!(out, "{}{unit}={count}", if position == 0 { "" } else { ", " }).ok()?;
    }
    out.write_char(')').ok()
}

fn write_zone(out: &mut String, zone: At, guards: &mut Guards) -> Option<()> {
    let quoted = |out: &mut String, before: &str, text: At, guards: &mut Guards| {
        out.extend([before, "'"]);
        push_text(out, text, guards).map(|()| out.push('\''))
    };
    match guards.at(zone, 8).type_name() {
        b"datetime.timezone" => {
            let (offset, name) = (guards.at(zone, 16), guards.at(zone, 24).non_null());
            if name.is_none() && delta_parts(offset, guards) == [0; 3] {
                return out.write_str("datetime.timezone.utc").ok();
            }
            write_delta(out, "datetime.timezone(datetime.timedelta", offset, guards)?;
            name.map_or(Some(()), |name| quoted(out, ", ", name, guards))?;
            out.write_char(')').ok()
        }
        b"zoneinfo.ZoneInfo" if guards.at(zone, 16).is_a(type_flag::STR) => {
            quoted(out, "zoneinfo.ZoneInfo(key=", zone.at(16), guards).map(|()| out.push(')'))
        }
        other => write!(out, "<{} object>", core::str::from_utf8(other).ok()?).ok(),
    }
}
