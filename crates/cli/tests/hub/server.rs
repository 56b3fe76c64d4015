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
    pub ignores_ranges: bool,
    pub corrupts: bool,
    /// A request for a large file's header gets other names than the file has.
    pub is_changing: bool,
    /// So many requests get this status.
    pub outage: (usize, u16),
}

pub struct Hub {
    pub endpoint: String,
    state: Arc<Mutex<State>>,
}

struct Response(u16, String, Vec<u8>);

impl Hub {
    /// With the model `owner/tiny`, whose one commit is also `main` and `refs/pr/1`.
    pub fn new(files: Vec<(String, Vec<u8>)>) -> Self {
        let state = Arc::new(Mutex::new(State { files, ..State::default() }));
        let listeners = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let origins =
            listeners.each_ref().map(|listener| format!("http://{}", listener.local_addr().unwrap()));
        for listener in listeners {
            let (state, origins) = (Arc::clone(&state), origins.clone());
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
    let Response(status, header, body) = state.answer(&request, origins);
    let start = request.range.map_or(0, |(start, _)| start);
    let cut = state.cut.filter(|_| request.path.starts_with("/large/"));
    drop(state);
    let sent = cut.map_or(body.len(), |cut| cut.saturating_sub(start).min(body.len()));
    let head =
        format!("HTTP/1.1 {status} -\r\n{header}content-length: {}\r\nconnection: close\r\n\r\n", body.len());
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
        let refusal = |status, code: &str| Response(status, format!("x-error-code: {code}\r\n"), Vec::new());
        let page = |header, json: Value| Response(200, header, json.to_string().into_bytes());
        if self.outage.0 > 0 {
            self.outage.0 -= 1;
            return refusal(self.outage.1, "");
        }
        let is_barred =
            self.gate.is_some_and(|token| request.authorization != Some(format!("Bearer {token}")));
        match request.path[1..].splitn(6, '/').collect::<Vec<_>>()[..] {
            ["api", "models", "owner", "tiny", "revision", "main" | "refs%2Fpr%2F1" | COMMIT] => {
                page(String::new(), json!({"sha": COMMIT}))
            }
            ["api", "models", "owner", "tiny", "revision", _] => refusal(404, "RevisionNotFound"),
            ["api", "models", "owner", "tiny", "tree", _] => page(
                format!("link: <{hub}/more>; rel=\"next\"\r\n"),
                self.files[..1].iter().map(listing).collect(),
            ),
            ["more"] => page(String::new(), self.files[1..].iter().map(listing).collect()),
            ["owner", "tiny", "resolve", COMMIT, ..] if is_barred => refusal(403, "GatedRepo"),
            ["owner", "tiny", "resolve", COMMIT, name] if is_large(name) => {
                Response(302, format!("location: {storage}/large/{name}\r\n"), Vec::new())
            }
            ["owner", "tiny", "resolve", COMMIT, name] => {
                Response(307, format!("location: /small/{name}\r\n"), Vec::new())
            }
            ["large" | "small", name] => self.file(name, request.range),
            _ => refusal(401, "RepoNotFound"),
        }
    }

    fn file(&self, name: &str, range: Option<(usize, usize)>) -> Response {
        let mut bytes = self.files.iter().find(|file| file.0 == name).unwrap().1.clone();
        *bytes.last_mut().unwrap() ^= u8::from(self.corrupts && is_large(name));
        if self.is_changing && range.is_some_and(|(start, _)| start == 8) {
            let header =
                String::from_utf8_lossy(&bytes[8..range.unwrap().1]).replace("gate_proj", "gate_porj");
            bytes[8..][..header.len()].copy_from_slice(header.as_bytes());
        }
        match range.filter(|_| !self.ignores_ranges) {
            Some((start, end)) => {
                let header = format!("content-range: bytes {start}-{}/{}\r\n", end - 1, bytes.len());
                Response(206, header, bytes[start..end].to_vec())
            }
            None => Response(200, String::new(), bytes),
        }
    }
}
