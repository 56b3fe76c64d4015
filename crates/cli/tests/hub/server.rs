//! A stand-in for the hub on the loopback address. Like the real one, it sends large files from another origin.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

pub const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";

#[derive(Clone, Debug, Default)]
pub struct Request {
    pub path: String,
    pub range: Option<(usize, usize)>,
    pub authorization: Option<String>,
}

#[derive(Default)]
pub struct State {
    pub files: Vec<(String, Vec<u8>)>,
    pub requests: Vec<Request>,
    /// The model's files need this token.
    pub gate: Option<&'static str>,
    /// No byte of a large file past this one arrives.
    pub cut: Option<usize>,
    /// At the cut, a connection is not closed but goes silent, and is kept in `stalled`.
    pub stalls: bool,
    pub stalled: Vec<TcpStream>,
    pub ignores_ranges: bool,
    pub corrupts: bool,
    /// A request for a large file's header gets other names than the file has.
    pub is_changing: bool,
    pub outage: Outage,
}

/// So many requests get this status.
#[derive(Default)]
pub struct Outage {
    pub requests: usize,
    pub status: u16,
}

impl Outage {
    pub fn lasting(status: u16) -> Self {
        Self { requests: usize::MAX, status }
    }
}

pub struct Hub {
    pub endpoint: String,
    state: Arc<Mutex<State>>,
}

struct Response {
    status: u16,
    /// Each with its line break.
    headers: String,
    body: Vec<u8>,
}

impl Response {
    fn ok(body: impl Into<Vec<u8>>) -> Self {
        Self { status: 200, headers: String::new(), body: body.into() }
    }

    fn empty(status: u16) -> Self {
        Self { status, ..Self::ok("") }
    }

    fn with(mut self, header: &str, value: &str) -> Self {
        self.headers += &format!("{header}: {value}\r\n");
        self
    }
}

impl Hub {
    /// With the model `owner/tiny`, whose one commit is also `main` and `refs/pr/1`.
    pub fn new(files: Vec<(String, Vec<u8>)>) -> Self {
        let state = Arc::new(Mutex::new(State { files, ..State::default() }));
        let listeners = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let origins =
            listeners.each_ref().map(|listener| format!("http://{}", listener.local_addr().unwrap()));
        for listener in listeners {
            let state = Arc::clone(&state);
            let origins = origins.clone();
            thread::spawn(move || {
                listener.incoming().for_each(|stream| serve(stream.unwrap(), &state, &origins))
            });
        }
        Self { endpoint: origins[0].clone(), state }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// Those since the last call.
    pub fn requests(&self) -> Vec<Request> {
        std::mem::take(&mut self.state().requests)
    }
}

fn serve(mut stream: TcpStream, state: &Mutex<State>, origins: &[String; 2]) {
    let mut request = Request::default();
    for line in BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()) {
        match line.split_once(' ').unwrap() {
            ("GET", rest) => request.path = rest.split(' ').next().unwrap().to_owned(),
            ("authorization:", token) => request.authorization = Some(token.to_owned()),
            ("range:", range) => {
                let (first, last) = range["bytes=".len()..].split_once('-').unwrap();
                request.range = Some((first.parse().unwrap(), last.parse::<usize>().unwrap() + 1));
            }
            _ => {}
        }
    }
    let mut state = state.lock().unwrap();
    state.requests.push(request.clone());
    let Response { status, headers, body } = state.answer(&request, origins);
    let start = request.range.map_or(0, |(start, _)| start);
    let cut = state.cut.filter(|_| request.path.starts_with("/large/"));
    if cut.is_some_and(|cut| cut < start + body.len()) && state.stalls {
        state.stalled.push(stream.try_clone().unwrap());
    }
    drop(state);
    let sent = cut.map_or(body.len(), |cut| cut.saturating_sub(start).min(body.len()));
    let head = format!(
        "HTTP/1.1 {status} -\r\n{headers}content-length: {}\r\nconnection: close\r\n\r\n",
        body.len()
    );
    let _ = stream.write_all(&[head.as_bytes(), &body[..sent]].concat());
}

fn is_large(name: &str) -> bool {
    name.ends_with(".safetensors")
}

fn listing((name, bytes): &(String, Vec<u8>)) -> Value {
    let hash = format!("{:x}", Sha256::digest(bytes));
    let large = is_large(name).then(|| json!({"oid": hash}));
    json!({"type": "file", "path": name, "size": bytes.len(), "oid": hash[..40], "lfs": large})
}

impl State {
    fn answer(&mut self, request: &Request, [hub, storage]: &[String; 2]) -> Response {
        let refusal = |status, code: &str| Response::empty(status).with("x-error-code", code);
        let page = |json: Value| Response::ok(json.to_string());
        if self.outage.requests > 0 {
            self.outage.requests -= 1;
            return refusal(self.outage.status, "");
        }
        let is_barred =
            self.gate.is_some_and(|token| request.authorization != Some(format!("Bearer {token}")));
        match request.path[1..].splitn(6, '/').collect::<Vec<_>>()[..] {
            ["api", "models", "owner", "tiny", "revision", "main" | "refs%2Fpr%2F1" | COMMIT] => {
                page(json!({"sha": COMMIT}))
            }
            ["api", "models", "owner", "tiny", "revision", _] => refusal(404, "RevisionNotFound"),
            ["api", "models", "owner", "tiny", "tree", _] => {
                page(self.files[..1].iter().map(listing).collect())
                    .with("link", &format!("<{hub}/more>; rel=\"next\""))
            }
            ["more"] => page(self.files[1..].iter().map(listing).collect()),
            ["owner", "tiny", "resolve", COMMIT, ..] if is_barred => refusal(403, "GatedRepo"),
            ["owner", "tiny", "resolve", COMMIT, name] if is_large(name) => {
                Response::empty(302).with("location", &format!("{storage}/large/{name}"))
            }
            ["owner", "tiny", "resolve", COMMIT, name] => {
                Response::empty(307).with("location", &format!("/small/{name}"))
            }
            ["large" | "small", name] => self.file(name, request.range),
            _ => refusal(401, "RepoNotFound"),
        }
    }

    fn file(&self, name: &str, range: Option<(usize, usize)>) -> Response {
        let mut bytes = self.files.iter().find(|file| file.0 == name).unwrap().1.clone();
        if self.corrupts && is_large(name) {
            *bytes.last_mut().unwrap() ^= 1;
        }
        if self.is_changing && range.is_some_and(|(start, _)| start == 8) {
            let header =
                String::from_utf8_lossy(&bytes[8..range.unwrap().1]).replace("gate_proj", "gate_porj");
            bytes[8..][..header.len()].copy_from_slice(header.as_bytes());
        }
        match range.filter(|_| !self.ignores_ranges) {
            Some((start, end)) => {
                let sent = format!("bytes {start}-{}/{}", end - 1, bytes.len());
                Response { status: 206, ..Response::ok(&bytes[start..end]) }.with("content-range", &sent)
            }
            None => Response::ok(bytes),
        }
    }
}
