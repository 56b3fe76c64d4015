//! What a crate exports, read from its source. Rustdoc's JSON would be exact, but changes with each toolchain.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::Result;
use syn::spanned::Spanned;
use syn::{Attribute, Fields, ImplItem, Item, UseTree, Visibility};

use super::Lines;

pub fn of_crate(root: &Path) -> Result<Lines> {
    let mut lines = Lines::new();
    of_module(root, "crate", &mut lines)?;
    Ok(lines)
}

/// A public module: what it declares, and what it takes from the private modules below it.
fn of_module(file: &Path, path: &str, lines: &mut Lines) -> Result<()> {
    let mut exported = BTreeSet::new();
    for item in parse(file)? {
        match &item {
            Item::Use(item) if is_public(&item.vis) => names(&item.tree, &mut exported),
            Item::Mod(item) if is_public(&item.vis) && !has(&item.attrs, "#[doc(hidden)]") => {
                of_module(&child(file, &item.ident.to_string()), &format!("{path}::{}", item.ident), lines)?
            }
            _ => exported
                .extend(describe(&item).filter(|_| !matches!(item, Item::Impl(_))).map(|(name, _)| name)),
        }
    }
    lines.extend(exported.iter().map(|name| format!("{path}::{name}")));
    for (name, parts) in
        with_private_modules(file)?.iter().filter_map(describe).filter(|(name, _)| exported.contains(name))
    {
        lines.extend(parts.iter().map(|part| format!("{path}::{name}: {part}")));
    }
    Ok(())
}

fn with_private_modules(file: &Path) -> Result<Vec<Item>> {
    let mut items = Vec::new();
    for item in parse(file)? {
        match item {
            Item::Mod(module) if !is_public(&module.vis) && module.content.is_none() => {
                items.extend(with_private_modules(&child(file, &module.ident.to_string()))?)
            }
            item => items.push(item),
        }
    }
    Ok(items)
}

fn parse(file: &Path) -> Result<Vec<Item>> {
    Ok(syn::parse_file(&fs::read_to_string(file)?)?.items)
}

fn child(parent: &Path, name: &str) -> std::path::PathBuf {
    let flat = parent.with_file_name(format!("{name}.rs"));
    if flat.exists() { flat } else { parent.with_file_name(name).join("mod.rs") }
}

fn names(tree: &UseTree, found: &mut BTreeSet<String>) {
    match tree {
        UseTree::Path(path) => names(&path.tree, found),
        UseTree::Group(group) => group.items.iter().for_each(|tree| names(tree, found)),
        leaf => _ = found.insert(text(leaf)),
    }
}

/// The name of a public item, or of the type of an `impl`, and the parts that a program can depend on.
fn describe(item: &Item) -> Option<(String, Vec<String>)> {
    let (visibility, name, parts) = match item {
        Item::Fn(item) => (&item.vis, &item.sig.ident, vec![text(&item.sig)]),
        Item::Type(item) => (&item.vis, &item.ident, vec![text(&item.ty)]),
        Item::Const(item) => (&item.vis, &item.ident, vec![text(&item.ty)]),
        Item::Trait(item) => (&item.vis, &item.ident, item.supertraits.iter().map(text).collect()),
        Item::Struct(item) => {
            let parts = [
                vec![format!("struct{}", text(&item.generics))],
                marks(&item.attrs),
                fields(&item.fields, false),
            ];
            (&item.vis, &item.ident, parts.concat())
        }
        Item::Enum(item) => {
            let variants = item.variants.iter().flat_map(|variant| {
                let parts =
                    [vec!["variant".to_owned()], marks(&variant.attrs), fields(&variant.fields, true)]
                        .concat();
                parts.into_iter().map(|part| format!("{}: {part}", variant.ident))
            });
            (&item.vis, &item.ident, variants.chain(marks(&item.attrs)).collect())
        }
        Item::Impl(item) => {
            let (own, generics) = (text(&item.self_ty), text(&item.generics));
            let members = item.items.iter().filter_map(|member| match member {
                ImplItem::Fn(member) if is_public(&member.vis) => {
                    Some(text(&member.sig).replace("(mut ", "("))
                }
                ImplItem::Const(member) if is_public(&member.vis) => {
                    Some(format!("const {}: {}", member.ident, text(&member.ty)))
                }
                _ => None,
            });
            let parts = members.chain(item.trait_.iter().map(|(_, name, _)| text(name)));
            return Some((
                own.split('<').next()?.to_owned(),
                parts.map(|part| format!("impl{generics} {part}")).collect(),
            ));
        }
        _ => return None,
    };
    is_public(visibility).then(|| (name.to_string(), parts))
}

fn fields(fields: &Fields, all: bool) -> Vec<String> {
    let public = fields.iter().filter(|field| all || is_public(&field.vis));
    public
        .map(|field| {
            format!("{}: {}", field.ident.as_ref().map_or("field".to_owned(), text), text(&field.ty))
        })
        .collect()
}

/// Each derived trait, and `non_exhaustive`.
fn marks(attributes: &[Attribute]) -> Vec<String> {
    let derives = attributes
        .iter()
        .filter_map(|attribute| Some(text(attribute).strip_prefix("#[derive(")?.replace(")]", "")));
    let derives =
        derives.flat_map(|names| Vec::from_iter(names.split(", ").map(|name| format!("impl {name}"))));
    derives.chain(has(attributes, "#[non_exhaustive]").then(|| "non_exhaustive".to_owned())).collect()
}

fn has(attributes: &[Attribute], wanted: &str) -> bool {
    attributes.iter().any(|attribute| text(attribute) == wanted)
}

fn is_public(visibility: &Visibility) -> bool {
    matches!(visibility, Visibility::Public(_))
}

/// On one line, however rustfmt has broken it.
fn text(node: &impl Spanned) -> String {
    let source = node.span().source_text().unwrap_or_default();
    source.split_whitespace().collect::<Vec<_>>().join(" ").replace("( ", "(").replace(", )", ")")
}
