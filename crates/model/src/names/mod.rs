//! What names mean: that of an output, a model's id or link, a size, and a scheme's short name. The command and the npm
//! package both ask here, so that they agree.

mod alias;
mod id;
mod link;
mod output;
mod size;

pub use id::ModelId;
pub use link::ModelLink;
pub use output::OutputName;
pub use size::parse_size;
