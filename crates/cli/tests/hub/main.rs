//! Models on the hub as sources.

#[path = "../common/mod.rs"]
mod common;
mod server;
mod setup;

mod adapters;
mod cache;
mod connections;
mod damage;
mod names;
mod onnx;
mod patience;
mod proxies;
mod tokens;
