//! What a recipe and an output's name ask for together.

use fewbits_model::{Error as ModelError, Model, OutputName, Plan, Recipe};

use crate::error::Result;
use crate::output::OutputKind;

pub struct Request {
    /// Checked, and with its format settled.
    pub recipe: Recipe,
    /// That the name promises another format.
    pub name_warning: Option<String>,
    is_archive: bool,
}

impl Request {
    pub fn new(name: Option<&OutputName>, recipe: &Recipe) -> Result<Self> {
        let request = match name {
            Some(name) => Self {
                recipe: name.require(recipe.clone())?,
                name_warning: name.check(recipe)?,
                is_archive: name.is_archive(),
            },
            None => Self { recipe: recipe.clone(), name_warning: None, is_archive: false },
        };
        request.recipe.check()?;
        Ok(request)
    }

    pub fn kind(&self) -> OutputKind {
        let format = self.recipe.output_format();
        if format.is_folder() && !self.is_archive { OutputKind::Folder(format) } else { OutputKind::File }
    }

    pub fn plan(&self, model: &Model) -> std::result::Result<Plan, ModelError> {
        let plan = Plan::quantize(model, &self.recipe)?;
        Ok(if self.is_archive { plan.zipped() } else { plan })
    }
}
