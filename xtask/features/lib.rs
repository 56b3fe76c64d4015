//! No code: only its manifest counts.
//!
//! Cargo gives a dependency the features that the packages of one call ask for. Without the command, some dependencies of
//! the other crates get fewer, and those crates would be compiled again. So a call for a part of the
//! workspace names this package too, which asks for the missing features.
