//! Runs a command and turns what its probes saw into a recording.
