//! The ways to name a model on Hugging Face: by its id, or by a link to one of its pages or files.

use super::id::ModelId;

const HUB_HOSTS: [&str; 3] = ["huggingface.co", "www.huggingface.co", "hf.co"];

/// The parts of the hub's site whose addresses could be taken for a model's.
const OTHER_SECTIONS: [&str; 8] =
    ["api", "blog", "collections", "datasets", "docs", "models", "papers", "spaces"];

/// What stands between the id and the revision in a link.
const VIEWS: [&str; 6] = ["blob", "commit", "commits", "raw", "resolve", "tree"];

/// An id that ends like this is far more likely a file's path.
const SOURCE_ENDINGS: [&str; 3] = [".safetensors", ".gguf", ".json"];

/// The endings of the files that only accompany a model's weights.
const COMPANION_ENDINGS: [&str; 5] = [".jinja", ".json", ".md", ".model", ".txt"];

/// A model on Hugging Face, as a user names it: `owner/name`, `gpt2`, or a link to its page or to one of its files,
/// with or without `https://`.
///
/// A relative path can have the same form. A caller that has files looks for one first.
///
/// ```
/// use fewbits_model::ModelLink;
///
/// let link = ModelLink::parse("https://huggingface.co/owner/name/blob/v2/f16.gguf?download=true").unwrap();
/// assert_eq!(link.id().as_str(), "owner/name");
/// assert_eq!((link.revision(), link.path()), (Some("v2"), Some("f16.gguf")));
/// assert!(ModelLink::parse("models/gpt2.safetensors").is_none());
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ModelLink {
    id: ModelId,
    revision: Option<String>,
    path: Option<String>,
}

impl ModelLink {
    /// The model that `text` names, if it has one of these forms.
    pub fn parse(text: &str) -> Option<Self> {
        match HUB_HOSTS.iter().find_map(|host| route_under(host, text)) {
            Some(route) => Self::of_link(route),
            None => Self::of_route(text).filter(Self::cannot_be_a_file),
        }
    }

    /// As [`parse`](Self::parse), and also takes the links under `endpoint`, which is the address of a mirror.
    pub fn parse_at(text: &str, endpoint: &str) -> Option<Self> {
        let site = without_scheme(endpoint).trim_end_matches('/');
        match route_under(site, text) {
            // A mirror's host may serve plain files too.
            Some(route) if !HUB_HOSTS.contains(&site) => Self::of_link(route).filter(Self::cannot_be_a_file),
            _ => Self::parse(text),
        }
    }

    /// The model's id.
    pub fn id(&self) -> &ModelId {
        &self.id
    }

    /// The branch, tag or commit that the link names, without escapes.
    pub fn revision(&self) -> Option<&str> {
        self.revision.as_deref()
    }

    /// The file or the subfolder that the link names, without escapes or a slash at either end. A link to a config or
    /// to a model card stands for the folder that holds it.
    pub fn path(&self) -> Option<&str> {
        self.path.as_deref()
    }

    /// `route` is what follows the host.
    fn of_link(route: &str) -> Option<Self> {
        let route = route.split(['?', '#']).next()?;
        if OTHER_SECTIONS.contains(&route.split('/').next()?) {
            return None;
        }
        // As `git clone` is given it.
        Self::of_route(route.strip_suffix(".git").unwrap_or(route))
    }

    fn of_route(route: &str) -> Option<Self> {
        let parts: Vec<&str> = route.trim_end_matches('/').split('/').collect();
        let (id, rest) = match parts[..] {
            [_] | [_, _] => (&parts[..], &[][..]),
            [_, _, view, _, ..] if VIEWS.contains(&view) => (&parts[..2], &parts[3..]),
            [_, view, _, ..] if VIEWS.contains(&view) => (&parts[..1], &parts[2..]),
            _ => return None,
        };
        // The hub takes `refs/pr/1` with its slashes, and any other revision only with them escaped.
        let revision_parts = match rest {
            ["refs", _, _, ..] => 3,
            _ => rest.len().min(1),
        };
        let (revision, mut path) = rest.split_at(revision_parts);
        if let [folder @ .., file] = path
            && is_companion(file)
        {
            path = folder;
        }
        Some(Self { id: ModelId::parse(&id.join("/"))?, revision: joined(revision)?, path: joined(path)? })
    }

    fn cannot_be_a_file(&self) -> bool {
        self.revision.is_some() || !ends_in(self.id.as_str(), &SOURCE_ENDINGS)
    }
}

/// What follows `site` in `text`, if that is a link to it.
fn route_under<'a>(site: &str, text: &'a str) -> Option<&'a str> {
    let route = strip_ignoring_case(without_scheme(text), site)?.strip_prefix('/')?;
    (!site.is_empty()).then_some(route)
}

fn without_scheme(link: &str) -> &str {
    ["https://", "http://"].iter().find_map(|scheme| strip_ignoring_case(link, scheme)).unwrap_or(link)
}

fn strip_ignoring_case<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    let (start, rest) = text.split_at_checked(prefix.len())?;
    start.eq_ignore_ascii_case(prefix).then_some(rest)
}

fn ends_in(name: &str, endings: &[&str]) -> bool {
    let lower = name.to_ascii_lowercase();
    endings.iter().any(|ending| lower.ends_with(ending))
}

fn is_companion(file: &str) -> bool {
    ends_in(file, &COMPANION_ENDINGS) && !ends_in(file, &[".index.json"])
}

/// The path that `parts` make, if there are any. The outer `None` is for one that is malformed or leads outside.
fn joined(parts: &[&str]) -> Option<Option<String>> {
    if parts.is_empty() {
        return Some(None);
    }
    let path = unescaped(&parts.join("/"))?;
    let stays_inside = path.split('/').all(|part| !matches!(part, "" | "." | ".."));
    stays_inside.then_some(Some(path))
}

/// Undoes escapes such as `%2F`.
fn unescaped(text: &str) -> Option<String> {
    let mut pieces = text.split('%');
    let mut bytes = pieces.next()?.as_bytes().to_vec();
    for piece in pieces {
        let (digits, rest) = piece.split_at_checked(2)?;
        bytes.push(u8::from_str_radix(digits, 16).ok()?);
        bytes.extend(rest.as_bytes());
    }
    String::from_utf8(bytes).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    const MIRROR: &str = "http://mirror:8080/hf/";

    /// The id, the revision and the path, with `-` for what is absent.
    fn parts(text: &str) -> Option<String> {
        let link = ModelLink::parse_at(text, MIRROR)?;
        Some(format!("{} {} {}", link.id(), link.revision().unwrap_or("-"), link.path().unwrap_or("-")))
    }

    #[test]
    fn every_site_takes_the_same_routes() {
        let sites =
            ["huggingface.co/", "hf.co/", "HTTPS://www.HuggingFace.co/", "https://huggingface.co/", MIRROR];
        for (route, expected) in [
            ("gpt2", "gpt2 - -"),
            ("a/b/", "a/b - -"),
            ("a/b.git", "a/b - -"),
            ("a/b?library=transformers#usage", "a/b - -"),
            ("a/tree", "a/tree - -"),
            ("a/tree/tree/v1", "a/tree v1 -"),
            ("gpt2/tree/main", "gpt2 main -"),
            ("gpt2/blob/main/model.safetensors", "gpt2 main model.safetensors"),
            ("a/b/tree/v1/text_encoder/", "a/b v1 text_encoder"),
            ("a/b/tree/refs%2Fpr%2F1", "a/b refs/pr/1 -"),
            ("a/b/resolve/refs/pr/1/f16/m%20%C3%A9.gguf?download=true", "a/b refs/pr/1 f16/m é.gguf"),
            ("a/b/blob/main/model.safetensors.index.json", "a/b main model.safetensors.index.json"),
            ("a/b/blob/main/README.md", "a/b main -"),
            ("a/b/raw/main/unet/config.json", "a/b main unet"),
            ("a/b.gguf/commit/5af571c", "a/b.gguf 5af571c -"),
        ] {
            for site in sites {
                assert_eq!(parts(&format!("{site}{route}")).as_deref(), Some(expected), "{site}{route}");
            }
        }
    }

    #[test]
    fn an_id_needs_no_site() {
        for (text, expected) in [("gpt2", "gpt2 - -"), ("a/b/", "a/b - -"), ("models/b", "models/b - -")] {
            assert_eq!(parts(text).as_deref(), Some(expected));
        }
    }

    #[test]
    fn only_on_the_hub_itself_may_an_id_end_like_a_file() {
        assert!(ModelLink::parse_at("https://huggingface.co/a/b.gguf", "https://huggingface.co").is_some());
        for text in ["a/b.safetensors", "a/b.GGUF", "a/b.index.json", "http://mirror:8080/hf/a/b.gguf"] {
            assert_eq!(parts(text), None, "{text}");
        }
    }

    #[test]
    fn paths_and_other_links_name_no_model() {
        let paths = ["", "/", "/a/b", "./a", "../a", "a/b/c", "model.bin", "a/b?c", "C:\\a", "é"];
        let links = [
            "https://example.com/a/b",
            "https://huggingface.co.example.com/a/b",
            "https://huggingface.co/",
            "https://huggingface.co/datasets/a",
            "https://huggingface.co/spaces/a/b/blob/main/c.gguf",
            "https://huggingface.co/a/b/discussions/1",
            "https://huggingface.co/a/b/blob/main/../c.gguf",
            "https://huggingface.co/a/b/tree/%2E%2E",
            "https://huggingface.co/a/b/tree/100%",
        ];
        for text in paths.into_iter().chain(links) {
            assert_eq!(parts(text), None, "{text}");
        }
    }
}
