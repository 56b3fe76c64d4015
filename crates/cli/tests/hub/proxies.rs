//! The variables that name proxies.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use crate::setup::{QUANTIZE, Setup};

/// A proxy on the loopback address, which leads nowhere else.
struct Proxy {
    url: String,
    connections: Arc<AtomicUsize>,
}

/// Greets a client, and gives the port that it wants.
type Handshake = fn(&mut TcpStream) -> Option<u16>;

impl Proxy {
    fn new(scheme: &str, handshake: Handshake) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("{scheme}://{}", listener.local_addr().unwrap());
        let connections = Arc::new(AtomicUsize::new(0));
        let count = Arc::clone(&connections);
        thread::spawn(move || {
            for mut client in listener.incoming().flatten() {
                count.fetch_add(1, Ordering::SeqCst);
                if let Some(port) = handshake(&mut client) {
                    let server = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).unwrap();
                    pass_on(&client, &server);
                    pass_on(&server, &client);
                }
            }
        });
        Self { url, connections }
    }

    /// Since the last call.
    fn connections(&self) -> usize {
        self.connections.swap(0, Ordering::SeqCst)
    }
}

fn pass_on(from: &TcpStream, to: &TcpStream) {
    let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
    thread::spawn(move || io::copy(&mut from, &mut to).and_then(|_| to.shutdown(Shutdown::Write)));
}

fn connect(client: &mut TcpStream) -> Option<u16> {
    let lines = BufReader::new(&*client).lines().map_while(Result::ok);
    let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
    client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").ok()?;
    head.first()?.strip_prefix("CONNECT 127.0.0.1:")?.split(' ').next()?.parse().ok()
}

fn socks5(client: &mut TcpStream) -> Option<u16> {
    let mut greeting = [0; 2];
    client.read_exact(&mut greeting).ok()?;
    client.read_exact(&mut vec![0; greeting[1].into()]).ok()?;
    client.write_all(&[5, 0]).ok()?;
    let mut request = [0; 10];
    client.read_exact(&mut request).ok()?;
    client.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]).ok()?;
    Some(u16::from_be_bytes([request[8], request[9]]))
}

#[test]
fn every_request_goes_through_the_proxy_that_is_named_for_it() {
    let setup = Setup::new();
    let (http, socks) = (Proxy::new("http", connect), Proxy::new("socks5", socks5));
    for (variables, used, unused) in [
        ([("ALL_PROXY", &*socks.url), ("HTTPS_PROXY", &*http.url)], &http, &socks),
        ([("HTTP_PROXY", &*socks.url), ("http_proxy", &*http.url)], &http, &socks),
        ([("ALL_PROXY", &*socks.url), ("HTTPS_PROXY", "")], &socks, &http),
    ] {
        setup.succeed(QUANTIZE, &variables);
        assert_eq!(
            (used.connections(), unused.connections()),
            (setup.hub.requests().len(), 0),
            "{variables:?}"
        );
    }
    setup.succeed(QUANTIZE, &[("HTTP_PROXY", &http.url), ("NO_PROXY", "localhost, 127.0.0.1")]);
    assert!(http.connections() == 0 && !setup.hub.requests().is_empty());
}

#[test]
fn a_proxy_that_does_not_work_is_named_and_not_bypassed() {
    let setup = Setup::new();
    let dead = Proxy::new("socks5", |_| None);
    setup.fail(QUANTIZE, &[("ALL_PROXY", &dead.url)], "through the proxy in ALL_PROXY");
    let stderr = setup.run(QUANTIZE, &[("https_proxy", "ftp://me:secret@127.0.0.1")]).stderr;
    assert!(stderr.contains("https_proxy names no proxy") && !stderr.contains("secret"), "{stderr}");
    assert!(setup.hub.requests().is_empty());
}
