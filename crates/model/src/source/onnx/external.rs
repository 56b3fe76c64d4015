//! Finds the data that tensors have in other files.

use std::collections::{BTreeMap, BTreeSet};

use crate::base::{Error, ErrorKind, Place, Result};
use crate::container::onnx::{Data, Kind, Message, TensorHead, dtype_of, tag};
use crate::source::tensor::SourceFile;

/// The files in a model's folder and below it. A location is only ever matched against these, so none can lead elsewhere.
pub(super) struct Neighbours<'a> {
    /// By their paths from that folder, each with its number and its size.
    files: BTreeMap<&'a str, (usize, u64)>,
    pub used: BTreeSet<usize>,
}

impl<'a> Neighbours<'a> {
    pub fn of(files: &'a [SourceFile], model: usize) -> Self {
        let name = &files[model].name;
        let folder = &name[..name.rfind('/').map_or(0, |slash| slash + 1)];
        let within = |(number, file): (usize, &'a SourceFile)| {
            Some((file.name.strip_prefix(folder)?, (number, file.size)))
        };
        Self { files: files.iter().enumerate().filter_map(within).collect(), used: BTreeSet::new() }
    }

    /// Gives each external tensor of a tree its data, as if that lay in the message.
    pub fn resolve(&mut self, message: &mut Message) -> Result<()> {
        message.children.iter_mut().try_for_each(|child| self.resolve(child))?;
        if message.kind != Kind::Tensor {
            return Ok(());
        }
        let head: TensorHead = message.decode()?;
        if head.is_external() {
            message.data = Some(self.find(&head).map_err(|error| error.in_tensor(&head.name))?);
            message.remove_plain(&[tag::TENSOR_RAW, tag::TENSOR_EXTERNAL, tag::TENSOR_LOCATION])?;
        }
        Ok(())
    }

    fn find(&mut self, head: &TensorHead) -> Result<Data> {
        let location = head.external("location").unwrap_or_default();
        let parts: Vec<&str> = location.split(['/', '\\']).filter(|part| *part != ".").collect();
        if parts.iter().any(|part| matches!(*part, "" | "..") || part.ends_with(':')) {
            return Err(invalid(format_args!("\"{location:.200}\" is no file within the model's folder")));
        }
        let Some(&(file, file_size)) = self.files.get(parts.join("/").as_str()) else {
            return Err(ErrorKind::IncompleteModel.because(format!(
                "its data is in \"{location:.200}\", which is not beside the model; add that file, or choose the whole folder"
            )));
        };
        let number = |key| {
            let parse = |text: &str| {
                text.parse::<u64>().map_err(|_| invalid(format_args!("its {key} is \"{text:.40}\"")))
            };
            head.external(key).map(parse).transpose()
        };
        let offset = number("offset")?.unwrap_or(0);
        let shape: Vec<u64> = head.dims.iter().map(|extent| extent.cast_unsigned()).collect();
        let by_shape = dtype_of(head.data_type).and_then(|dtype| dtype.size(&shape));
        let size = number("length")?
            .filter(|&length| length > 0)
            .or(by_shape)
            .unwrap_or(file_size.saturating_sub(offset));
        let end = offset.saturating_add(size);
        if end > file_size {
            return Err(ErrorKind::Truncated.because(format!(
                "\"{location:.200}\" is truncated: it has {file_size} bytes, but should have at least {end}; download it again"
            )));
        }
        self.used.insert(file);
        Ok(Data { tag: tag::TENSOR_RAW, place: Place { file, offset }, size, is_held: false })
    }
}

fn invalid(cause: std::fmt::Arguments<'_>) -> Error {
    ErrorKind::InvalidHeader.because(format!("invalid external data: {cause}; export the model again"))
}
