//! What names mean: that of an output, a model's id or link, and a scheme's short name. The command and the npm
//! package both ask here, so that they agree.

mod alias;
mod id;
mod link;
mod output;

pub use id::ModelId;
pub use link::ModelLink;
pub use output::OutputName;
