//! Keeps the plans of large binaries, since planning one takes far longer than a small test.
//!
//! A plan is used again only if all that it was made from is the same: this program, the binary's bytes, the
//! limits, which files are recorded and under what names, their text, and whether that is in doubt.

use std::fs::{self, DirBuilder, File};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use super::{Module, Planned};
use crate::Settings;
use crate::native::debug::sources::{Consulted, Sources};
use crate::session::cache_folder;
use crate::session::wire::plan::{OpKind, SiteKind};

/// Fewer are planned in a few milliseconds.
const LEAST_SITES: usize = 2000;
/// Past this, the plans that were used longest ago are removed.
const MOST_BYTES: u64 = 256 << 20;

/// The place of one binary's plan. Its file is a checksum, the stamp, and then the rest as postcard writes it.
pub struct Entry<'a> {
    file: PathBuf,
    module: &'a Module<'a>,
    settings: &'a Settings,
}

impl<'a> Entry<'a> {
    pub fn of(module: &'a Module<'a>, settings: &'a Settings) -> Option<Self> {
        // A doctest's binary is seen once, and only planning shows which patterns match nothing.
        if module.line_shift.is_some() || settings.scope.has_function_patterns() {
            return None;
        }
        let name = format!("{:016x}", xxh3_64(module.path.as_os_str().as_bytes()));
        Some(Self { file: cache_folder()?.join("plans").join(name), module, settings })
    }

    fn stamp(&self) -> Option<[u8; 16]> {
        let (own, module) = (fs::metadata("/proc/self/exe").ok()?, self.module);
        let own = (own.dev(), own.ino(), own.len(), own.ctime(), own.ctime_nsec());
        let inputs = (own, xxh3_128(module.bytes), module.name, module.is_own, self.settings.values);
        Some(xxh3_128(&postcard::to_stdvec(&inputs).ok()?).to_le_bytes())
    }

    pub fn load(&self) -> Option<Planned> {
        let bytes = fs::read(&self.file).ok()?;
        let (checksum, checked) = bytes.split_first_chunk()?;
        let rest = checked.strip_prefix(&self.stamp()?)?;
        (xxh3_128(checked).to_le_bytes() == *checksum).then_some(())?;
        let (consulted, rest) = postcard::take_from_bytes::<Consulted>(rest).ok()?;
        let sources = Sources::again(&self.settings.scope, self.module.built, &consulted)?;
        let (mut planned, code) = postcard::take_from_bytes::<Planned>(rest).ok()?;
        let plan = planned.plan.as_mut()?;
        (plan.code, plan.legend.files) = (code.to_vec(), sources.files());
        _ = File::open(&self.file).and_then(|file| file.set_modified(SystemTime::now()));
        Some(planned)
    }

    /// A plan that cannot be kept is made again the next time.
    pub fn save(&self, planned: &Planned, sources: &Sources<'_>) -> Option<()> {
        let plan = planned.plan.as_ref().filter(|plan| plan.legend.sites.len() >= LEAST_SITES)?;
        let mut checked =
            postcard::to_extend(&(sources.consulted(), planned), self.stamp()?.to_vec()).ok()?;
        checked.extend_from_slice(&plan.code);
        let folder = self.file.parent()?;
        DirBuilder::new().recursive(true).mode(0o700).create(folder).ok()?;
        make_room(folder, checked.len() as u64)?;
        let mut partial = tempfile::NamedTempFile::new_in(folder).ok()?;
        partial
            .write_all(&xxh3_128(&checked).to_le_bytes())
            .and_then(|()| partial.write_all(&checked))
            .ok()?;
        partial.persist(&self.file).ok().map(drop)
    }
}

fn make_room(folder: &Path, wanted: u64) -> Option<()> {
    let mut left = MOST_BYTES.checked_sub(wanted)?;
    let described = |entry: fs::DirEntry| {
        let facts = entry.metadata().ok()?;
        Some((facts.modified().ok()?, facts.len(), entry.path()))
    };
    let mut files = Vec::from_iter(fs::read_dir(folder).ok()?.flatten().filter_map(described));
    files.sort_unstable();
    for (_, bytes, file) in files.iter().rev() {
        left = left.saturating_sub(*bytes);
        if left == 0 {
            _ = fs::remove_file(file);
        }
    }
    Some(())
}

/// The probe shares these types' files, and has no serde.
macro_rules! kept_as_codes {
    ($($name:ty),*) => {$(
        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
                to.serialize_u8(*self as u8)
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                Self::from_code(u8::deserialize(from)?).ok_or_else(|| serde::de::Error::custom("no such code"))
            }
        }
    )*};
}

kept_as_codes!(OpKind, SiteKind);
