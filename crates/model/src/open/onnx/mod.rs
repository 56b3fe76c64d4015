//! Opens the graphs of an ONNX model.

mod choice;
mod reading;
mod twins;

pub(super) use choice::{find_graphs, folder_of, is_onnx};
pub(super) use reading::GraphReader;
