//! A model's files, whether they are on the disk or on the hub. An adapter has those of its base too.

use std::collections::BTreeSet;
use std::path::Path;

use fewbits_model::{Adapter, Format, Model};

use crate::disk;
use crate::error::Result;
use crate::hub::{self, Repository};
use crate::input::Input;
use crate::listing::{Listing, Sought};
use crate::observer::Observer;
use crate::origin::Origin;
use crate::shelf::{Folder, Shelf};

type Prepared<T> = std::result::Result<T, fewbits_model::Error>;

/// In the order in which the model numbers their files.
pub struct Source(Vec<Folder>);

/// What the source itself has turned out to be.
enum Opened<T> {
    Whole(T),
    ToMerge(Box<Model>),
}

impl Source {
    /// Reads the headers, and the configs that `formats` need, and gives what `prepare` makes of the model. That
    /// also tells whether the cache has enough to stand in for the hub.
    pub fn open<T>(
        origin: &Origin,
        formats: &[Format],
        observer: &mut Observer,
        prepare: impl Fn(&Model) -> Prepared<T>,
    ) -> Result<(Self, T)> {
        let (folder, prepared) = Folder::open(origin, Some(formats), observer, prepare)?;
        Ok((Self(vec![folder]), prepared))
    }

    /// The same, where an adapter is merged into `base`, or else into the base that it names.
    pub fn open_merged<T>(
        origin: &Origin,
        base: Option<&Path>,
        formats: &[Format],
        observer: &mut Observer,
        prepare: impl Fn(&Model) -> Prepared<T>,
    ) -> Result<(Self, T)> {
        let named_base = |adapter: &Adapter| Origin::of_base(adapter, origin).is_some();
        let (own, opened) = Folder::open(origin, Some(formats), observer, |model| {
            if base.is_some() || model.adapter().as_ref().is_some_and(named_base) {
                model.check_adapter()?;
                return Ok(Opened::ToMerge(Box::new(model.clone())));
            }
            prepare(model).map(Opened::Whole)
        })?;
        let model = match opened {
            Opened::Whole(prepared) => return Ok((Self(vec![own]), prepared)),
            Opened::ToMerge(model) => model,
        };
        let adapter = model.adapter().expect("it has been checked");
        let base_origin = match base {
            Some(base) => Origin::of(base, None)?,
            None => Origin::of_base(&adapter, origin).expect("it has been found"),
        };
        let merged =
            Folder::open(&base_origin, Some(formats), observer, |base| prepare(&model.merged_into(base)?));
        let (base, prepared) = merged.map_err(|error| error.about_base(base.is_some()))?;
        Ok((Self(vec![base, own]), prepared))
    }

    /// Reads a tokenizer and its templates, whether or not there are weights beside them.
    pub fn open_tokenizer(origin: &Origin, observer: &mut Observer) -> Result<(Self, Model)> {
        let opened = Folder::open(origin, None, observer, |donor| Ok(donor.clone()));
        let (folder, donor) = opened.map_err(|error| error.prefixed("the option \"tokenizer\": "))?;
        Ok((Self(vec![folder]), donor))
    }

    /// The model's files.
    pub fn inputs(&self) -> impl Iterator<Item = &Input> {
        self.0.iter().flat_map(|folder| folder.used.iter().map(|&number| folder.files.input(number)))
    }

    pub fn shelf(&mut self) -> Shelf<'_> {
        Shelf(self.0.iter_mut().collect())
    }

    /// Notes that a job has gone well with it.
    pub fn approve(&self, observer: &mut Observer) {
        for repository in self.0.iter().filter_map(|folder| folder.repository.as_ref()) {
            repository.approve(observer);
        }
    }
}

impl Folder {
    /// Without `formats`, it opens only a tokenizer.
    fn open<T>(
        origin: &Origin,
        formats: Option<&[Format]>,
        observer: &mut Observer,
        prepare: impl Fn(&Model) -> Prepared<T>,
    ) -> Result<(Self, T)> {
        let open = |Listing { files, opener }, repository, observer: &mut Observer| {
            let mut folder = Self { files, used: BTreeSet::new(), repository };
            let mut opener = opener.only_for(formats.unwrap_or_default());
            while let Some(extent) = opener.wants() {
                observer.cancel.check()?;
                let bytes = match &mut folder.repository {
                    Some(repository) => repository.read(extent, &mut folder.files, observer)?,
                    None => folder.files.read(extent)?,
                };
                // Once the weights are in the cache, it may read as much of them as it likes.
                if folder.repository.as_ref().is_some_and(Repository::has_glimpsed) {
                    opener = opener.remote();
                }
                folder.used.insert(extent.file);
                opener.feed(&bytes)?;
            }
            // The model holds its tokenizer, which is large, so it does not outlive this.
            let model = opener.finish()?;
            for (graph, data) in model.external_data() {
                if folder.repository.is_none() {
                    folder.files.input(data).check_beside(folder.files.input(graph))?;
                }
                folder.used.insert(data);
            }
            Ok((folder, prepare(&model)?))
        };
        let sought = if formats.is_some() { Sought::Model } else { Sought::Tokenizer };
        match origin {
            Origin::Disk(path) => open(disk::list(path, sought)?, None, observer),
            Origin::Hub { link, revision } => hub::open(link, revision, sought, observer, open),
        }
    }
}
