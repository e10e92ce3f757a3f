//! Reads an executable or library: its ELF structure and its DWARF.

mod bindings;
pub mod copies;
mod cycles;
pub mod doubts;
pub mod dwarf;
pub mod functions;
pub mod image;
pub mod lines;
pub mod location;
pub mod names;
pub mod sources;
