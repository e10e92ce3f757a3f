//! The doors to the questions: HTTP and the command line.
