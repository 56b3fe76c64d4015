//! A stand-in for the hub on the loopback address. Like the real one, it sends large files from another origin.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use sha1::Sha1;
use sha2::{Digest, Sha256};

pub const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";
pub const NEXT_COMMIT: &str = "fedcba9876543210fedcba9876543210fedcba98";

pub const WEB_PAGE: &str = "\n<!DOCTYPE html><html><body>Please sign in</body></html>";

#[derive(Clone, Debug, Default)]
pub struct Request {
    pub path: String,
    pub range: Option<(usize, usize)>,
    pub authorization: Option<String>,
}

#[derive(Default)]
pub struct State {
    pub commit: &'static str,
    pub files: Vec<(String, Vec<u8>)>,
    pub requests: Vec<Request>,
    /// The model's files need this token.
    pub gate: Option<&'static str>,
    /// No byte of a large file past this one arrives. The connection goes silent, and is kept in `stalled`.
    pub cut: Option<usize>,
    pub stalled: Vec<TcpStream>,
    pub ignores_ranges: bool,
    /// The address that a large file is redirected to is good for one request.
    pub expires_addresses: bool,
    pub hides_hashes: bool,
    pub corrupts: bool,
    /// The middle of a large file arrives as NaN.
    pub poisons: bool,
    /// A request for a large file's header gets other names than the file has.
    pub is_changing: bool,
    pub outage: Outage,
    pub substitute: Option<Substitute>,
}

/// From the next request on, and for so long, each gets this status and this header.
#[derive(Default)]
pub struct Outage {
    duration: Duration,
    status: u16,
    header: &'static str,
    since: Option<Instant>,
    pub refused: usize,
}

impl Outage {
    /// In place of a status: the connection is closed.
    pub const NO_ANSWER: u16 = 0;

    pub fn of_seconds(seconds: u64, status: u16, header: &'static str) -> Self {
        Self { duration: Duration::from_secs(seconds), status, header, ..Self::default() }
    }

    pub fn lasting(status: u16) -> Self {
        Self::of_seconds(u64::MAX, status, "")
    }

    fn answer(&mut self) -> Option<Response> {
        if self.since.get_or_insert_with(Instant::now).elapsed() >= self.duration {
            return None;
        }
        self.refused += 1;
        let (name, value) = self.header.split_once(": ").unwrap_or(("server", "busy"));
        Some(Response::empty(self.status).with(name, value))
    }
}

/// What a proxy sends for each path that has `part` in it.
#[derive(Clone)]
pub struct Substitute {
    pub part: &'static str,
    pub status: u16,
    pub body: Vec<u8>,
    pub tells_length: bool,
}

impl Substitute {
    pub fn of(part: &'static str, body: impl Into<Vec<u8>>) -> Self {
        Self { part, status: 200, body: body.into(), tells_length: true }
    }

    fn answer(&self) -> Response {
        let Self { status, tells_length, .. } = *self;
        Response { status, tells_length, ..Response::ok(&*self.body) }.with("content-type", "text/html")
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
    tells_length: bool,
}

impl Response {
    fn ok(body: impl Into<Vec<u8>>) -> Self {
        Self { status: 200, headers: String::new(), body: body.into(), tells_length: true }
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
    /// With the model `owner/tiny`, once called `tiny`, whose commit is also `main` and `refs/pr/1`.
    pub fn new(files: Vec<(String, Vec<u8>)>) -> Self {
        let state = Arc::new(Mutex::new(State { commit: COMMIT, files, ..State::default() }));
        let listeners = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let origins =
            listeners.each_ref().map(|listener| format!("http://{}", listener.local_addr().unwrap()));
        for listener in listeners {
            let state = Arc::clone(&state);
            let origins = origins.clone();
            thread::spawn(move || {
                thread::scope(|threads| {
                    for stream in listener.incoming() {
                        threads.spawn(|| serve(stream.unwrap(), &state, &origins));
                    }
                })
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
    let Response { status, mut headers, body, tells_length } = state.answer(&request, origins);
    if status == Outage::NO_ANSWER {
        return;
    }
    let start = request.range.map_or(0, |(start, _)| start);
    let cut = state.cut.filter(|_| request.path.starts_with("/large/"));
    if cut.is_some_and(|cut| cut < start + body.len()) {
        state.stalled.push(stream.try_clone().unwrap());
    }
    drop(state);
    let sent = cut.map_or(body.len(), |cut| cut.saturating_sub(start).min(body.len()));
    if tells_length {
        headers += &format!("content-length: {}\r\n", body.len());
    }
    let head = format!("HTTP/1.1 {status} -\r\n{headers}connection: close\r\n\r\n");
    let _ = stream.write_all(&[head.as_bytes(), &body[..sent]].concat());
}

fn is_large(name: &str) -> bool {
    name.ends_with(".safetensors") || name.ends_with(".gguf")
}

fn git_hash(bytes: &[u8]) -> String {
    format!("{:x}", Sha1::digest([format!("blob {}\0", bytes.len()).as_bytes(), bytes].concat()))
}

impl State {
    fn answer(&mut self, request: &Request, origins: &[String; 2]) -> Response {
        let substitute = self.substitute.as_ref().filter(|substitute| request.path.contains(substitute.part));
        let intercepted = self.outage.answer().or_else(|| substitute.map(Substitute::answer));
        intercepted.unwrap_or_else(|| self.route(request, origins))
    }

    fn route(&self, request: &Request, [hub, storage]: &[String; 2]) -> Response {
        let refusal = |status, code: &str| Response::empty(status).with("x-error-code", code);
        let redirect = |status, place: String| Response::empty(status).with("location", &place);
        let is_barred =
            self.gate.is_some_and(|token| request.authorization != Some(format!("Bearer {token}")));
        match &request.path[1..].split('/').collect::<Vec<_>>()[..] {
            ["api", "models", "tiny", ..] | ["tiny", ..] => {
                redirect(307, request.path.replacen("tiny", "owner/tiny", 1))
            }
            ["api", "models", "owner", "tiny", "revision", revision] => {
                if ["main", "refs%2Fpr%2F1", self.commit].contains(revision) {
                    return Response::ok(json!({"sha": self.commit}).to_string());
                }
                refusal(404, "RevisionNotFound")
            }
            ["api", "models", "owner", "tiny", "tree", _] => {
                self.listing(&self.files[..1]).with("link", &format!("<{hub}/more>; rel=\"next\""))
            }
            ["more"] => self.listing(&self.files[1..]),
            ["owner", "tiny", "resolve", ..] if is_barred => refusal(403, "GatedRepo"),
            ["owner", "tiny", "resolve", commit, path @ ..] if *commit == self.commit => match path.join("/")
            {
                name if is_large(&name) => redirect(302, format!("{storage}/large/{name}")),
                name => redirect(307, format!("/small/{name}")),
            },
            ["large", ..] if self.expires_addresses && !self.is_redirected(request) => Response::empty(403),
            ["large" | "small", path @ ..] => self.file(&path.join("/").replace("%20", " "), request.range),
            _ => refusal(401, "RepoNotFound"),
        }
    }

    /// Whether the hub has sent this very request to the storage.
    fn is_redirected(&self, request: &Request) -> bool {
        self.requests.iter().any(|asked| asked.path.contains("/resolve/") && asked.range == request.range)
    }

    fn listing(&self, files: &[(String, Vec<u8>)]) -> Response {
        let entry = |(name, bytes): &(String, Vec<u8>)| {
            let mut entry = json!({"type": "file", "path": name, "size": bytes.len()});
            if !self.hides_hashes {
                entry["oid"] = git_hash(if is_large(name) { b"a pointer" } else { bytes }).into();
                entry["lfs"] =
                    is_large(name).then(|| json!({"oid": format!("{:x}", Sha256::digest(bytes))})).into();
            }
            entry
        };
        Response::ok(files.iter().map(entry).collect::<Value>().to_string())
    }

    fn file(&self, name: &str, range: Option<(usize, usize)>) -> Response {
        let mut bytes = self.files.iter().find(|file| file.0 == name).unwrap().1.clone();
        if self.corrupts && is_large(name) {
            *bytes.last_mut().unwrap() ^= 1;
        }
        if self.poisons && is_large(name) {
            let middle = bytes.len() / 2;
            bytes[middle..][..8].fill(0xff);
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
