//! What a recipe, some schemes and an output's name ask for together.

use super::naming;
use super::plans::PlanSet;
use crate::base::{ErrorKind, Format, Result, size_of_at_least};
use crate::format;
use crate::job::Plan;
use crate::names::OutputName;
use crate::recipe::{OnnxOutput, Recipe};
use crate::scheme::Scheme;
use crate::source::Model;

/// One output for each of some schemes, checked as far as it can be without a model.
///
/// ```
/// use fewbits_model::{Format, OutputName, Recipe, Request, Scheme};
///
/// let schemes = ["q4_k_m", "q8_0"].map(|name| Scheme::named(name).unwrap());
/// let request = Request::new(&Recipe::new(), &schemes, &OutputName::new("pirate-{scheme}.gguf"))?;
/// assert_eq!(request.format(), Format::Gguf);
/// assert!(Request::new(&Recipe::new(), &schemes, &OutputName::new("pirate.gguf")).is_err());
/// # Ok::<(), fewbits_model::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Request {
    /// With its format settled.
    recipe: Recipe,
    /// Without any, there is one output, by the recipe alone.
    schemes: Vec<&'static Scheme>,
    name: OutputName,
    is_zipped: bool,
    /// Whether an ONNX model comes with its config and its tokenizer.
    is_packaged: bool,
    /// Whether the format was only guessed, so that a model in ONNX overrules it.
    is_format_open: bool,
    /// That the name promises another format.
    warning: Option<String>,
}

impl Request {
    /// Each of `schemes` takes the place of the recipe's own; with none, there is one output. `{scheme}` in the name
    /// stands for each one's scheme. The empty name stands for `MODEL-{scheme}` with the format's extension.
    ///
    /// # Errors
    /// If the recipe is impossible with one of the schemes, or two outputs would have one name.
    pub fn new(recipe: &Recipe, schemes: &[&'static Scheme], name: &OutputName) -> Result<Self> {
        let invalid = |message: String| Err(ErrorKind::InvalidOption.because(message));
        let is_repeated = |&(index, scheme): &(usize, &&Scheme)| {
            schemes[..index].iter().any(|other| other.name() == scheme.name())
        };
        if let Some((_, scheme)) = schemes.iter().enumerate().find(is_repeated) {
            return invalid(format!("the scheme {} is given twice", scheme.name()));
        }
        if schemes.len() > 1 && !name.tells_schemes_apart() {
            return invalid(format!(
                "several schemes need a name with {{scheme}} in it, such as \"model-{{scheme}}.gguf\", and not \"{name}\""
            ));
        }

        // The scheme with the fewest formats tells one that all may share.
        let narrowest = schemes.iter().min_by_key(|scheme| scheme.formats().len());
        let given = narrowest.map_or_else(|| recipe.clone(), |scheme| recipe.clone().scheme(scheme.name()));
        let warning = name.check(&given)?;
        let is_format_open = given.named_format().is_none() && (name.is_empty() || name.is_archive());
        let recipe = name.complete(given);
        let format = recipe.output_format();
        let request = Self {
            recipe: recipe.format(format),
            schemes: schemes.to_vec(),
            name: name.clone(),
            is_zipped: name.is_archive(),
            is_packaged: !name.is_empty() && name.format() != Some(Format::Onnx),
            is_format_open,
            warning,
        };
        for recipe in request.recipes() {
            format::rules_of(&recipe, schemes)?;
        }
        Ok(request)
    }

    /// Has a folder become a zip archive, whatever its name.
    #[must_use]
    pub fn zipped(self) -> Self {
        Self { is_zipped: true, ..self }
    }

    /// Has ONNX without a name become the folder that transformers.js loads, and not a lone file.
    #[must_use]
    pub fn packaged(self) -> Self {
        Self { is_packaged: self.is_packaged || self.name.is_empty(), ..self }
    }

    /// What it comes to for this model, which can change its format and whether it writes folders.
    #[must_use]
    pub fn suited_to(&self, model: &Model) -> Self {
        let mut suited = self.clone();
        if model.is_onnx() && self.is_format_open {
            suited.recipe = suited.recipe.format(Format::Onnx);
        }
        if model.graphs.len() > 1 { suited.packaged() } else { suited }
    }

    /// The same with more in its recipe, such as a tokenizer that had to be opened first.
    ///
    /// # Errors
    /// If the recipe is then impossible.
    pub fn amended(self, amend: impl FnOnce(Recipe) -> Recipe) -> Result<Self> {
        let format = self.format();
        let recipe = amend(self.recipe).format(format);
        format::rules_of(&recipe, &self.schemes)?;
        Ok(Self { recipe, ..self })
    }

    /// Its recipe, with the format settled.
    pub fn recipe(&self) -> &Recipe {
        &self.recipe
    }

    /// The [size](Recipe::size) that it is to fit.
    pub fn size(&self) -> Option<u64> {
        self.recipe.size_limit()
    }

    /// That of all its outputs.
    pub fn format(&self) -> Format {
        self.recipe.output_format()
    }

    /// Whether each output is a folder.
    pub fn writes_folders(&self) -> bool {
        self.has_folders() && !self.is_zipped
    }

    /// Whether zipped or not.
    fn has_folders(&self) -> bool {
        self.format().is_folder() || self.format() == Format::Onnx && self.is_packaged
    }

    /// The outputs' paths as far as they can be told without the model: before any is split, and none if a name
    /// depends on it.
    pub fn known_paths(&self) -> Vec<String> {
        let path = |recipe: Recipe| {
            self.name.for_scheme(self.size().map(size_label).as_deref().or(recipe.named_scheme()))
        };
        self.recipes().filter_map(path).collect()
    }

    /// Plans all outputs.
    ///
    /// # Errors
    /// As for [`Plan::quantize`].
    pub fn plan(&self, model: &Model) -> Result<PlanSet> {
        self.suited_to(model).plan_as_it_is(model)
    }

    fn plan_as_it_is(&self, model: &Model) -> Result<PlanSet> {
        let format = self.format();
        let model = &*self.recipe.applied_to(model);
        let weights = format::weights_for(format, model, &self.recipe)?;
        let mut set = PlanSet::new(format, self.has_folders(), model, self.warning.clone());
        for recipe in self.recipes() {
            let mut rules = format::rules_of(&format::with_defaults(recipe, model), &self.schemes)?;
            let scheme = self.size().map_or_else(|| rules.default.scheme.name().to_owned(), size_label);
            let path = self.name.for_scheme(Some(&scheme)).unwrap_or_else(|| {
                let extension = match (self.has_folders(), self.is_zipped) {
                    (false, _) => format.extension(),
                    (true, true) => ".zip",
                    (true, false) => "",
                };
                format!("{}-{scheme}{extension}", naming::stem(model, self.recipe.given_name()))
            });
            rules.options.onnx_output = if self.has_folders() {
                OnnxOutput::Folder
            } else {
                OnnxOutput::File(naming::last_part(&path).to_owned())
            };
            let plan = Plan::new(format::quantize(&weights, &rules)?);
            set.push(scheme, path, if self.has_folders() && self.is_zipped { plan.zipped() } else { plan });
        }
        Ok(set)
    }

    fn recipes(&self) -> impl Iterator<Item = Recipe> {
        let own = self.schemes.is_empty().then(|| self.recipe.clone());
        own.into_iter().chain(self.schemes.iter().map(|scheme| self.recipe.clone().scheme(scheme.name())))
    }
}

/// What stands for the scheme in a name, such as `92MB`. It is rounded up, and so stays true as a limit.
fn size_label(bytes: u64) -> String {
    size_of_at_least(bytes)
}
