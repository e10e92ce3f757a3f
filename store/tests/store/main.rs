//! The store through its public interface.

mod damage;
mod folder;
mod oracle;
mod recovery;
mod round_trip;
mod spelling;
