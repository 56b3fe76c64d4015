//! Sorts a module's functions by their names, and then drops those.
//!
//! gzip only looks back over 32 kB. The instances of one generic function are nearly the same, so side by side they
//! cost little, and the module gets a twentieth smaller.

use std::convert::Infallible;

use anyhow::Result;
use wasm_encoder::reencode::{Error, Reencode};
use wasm_encoder::{CodeSection, FunctionSection, Module};
use wasmparser::{CodeSectionReader, CustomSectionReader, FunctionSectionReader, Parser};

pub fn by_name(module: &[u8]) -> Result<Vec<u8>> {
    // walrus numbers functions as the module does.
    let parsed = walrus::Module::from_buffer(module)?;
    let mut local: Vec<_> = parsed.funcs.iter_local().map(|(id, _)| parsed.funcs.get(id)).collect();
    let imported = parsed.funcs.iter().count() - local.len();
    local.sort_by_cached_key(|function| function.name.as_deref().map(without_hashes));

    let mut order =
        Order { new_indices: (0..(imported + local.len()) as u32).collect(), old_places: Vec::new() };
    for (place, function) in local.iter().enumerate() {
        order.new_indices[function.id().index()] = (imported + place) as u32;
        order.old_places.push(function.id().index() - imported);
    }
    let mut sorted = Module::new();
    order.parse_core_module(&mut sorted, Parser::new(0), module)?;
    Ok(sorted.finish())
}

/// Each crate's name has one after it in brackets.
fn without_hashes(name: &str) -> String {
    let is_hash = |part: &str| part.len() >= 14 && part.bytes().all(|byte| byte.is_ascii_hexdigit());
    name.split(['[', ']']).filter(|part| !is_hash(part)).collect()
}

struct Order {
    /// For each function, imported ones too.
    new_indices: Vec<u32>,
    /// For each place among the module's own functions.
    old_places: Vec<usize>,
}

impl Reencode for Order {
    type Error = Infallible;

    fn function_index(&mut self, old: u32) -> Result<u32, Error> {
        Ok(self.new_indices[old as usize])
    }

    fn parse_function_section(
        &mut self,
        sorted: &mut FunctionSection,
        section: FunctionSectionReader<'_>,
    ) -> Result<(), Error> {
        let types = section.into_iter().collect::<Result<Vec<_>, _>>()?;
        for &place in &self.old_places {
            sorted.function(types[place]);
        }
        Ok(())
    }

    fn parse_code_section(
        &mut self,
        sorted: &mut CodeSection,
        section: CodeSectionReader<'_>,
    ) -> Result<(), Error> {
        let bodies = section.into_iter().collect::<Result<Vec<_>, _>>()?;
        for place in self.old_places.clone() {
            self.parse_function_body(sorted, bodies[place].clone())?;
        }
        Ok(())
    }

    fn parse_custom_section(&mut self, _: &mut Module, _: CustomSectionReader<'_>) -> Result<(), Error> {
        Ok(())
    }
}
