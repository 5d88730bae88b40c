//! A model hub on the loopback interface. A file's name chooses how it misbehaves.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::{ServerConfig, ServerConnection, StreamOwned};

pub const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";
pub const CONTENT: &str = "weights";
pub const TOKEN: &str = "made-up-token";

/// Speaks HTTP and HTTPS on one port. As a proxy, it answers in place of the server that it is asked for.
#[derive(Clone)]
pub struct MockHub {
    pub address: SocketAddr,
    /// The certificate that it signs for itself.
    pub certificate: String,
    tls: Arc<ServerConfig>,
    log: Arc<Mutex<Vec<String>>>,
}

impl MockHub {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let signed = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
        let key = PrivatePkcs8KeyDer::from(signed.signing_key.serialize_der());
        let tls = ServerConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into());
        let tls = tls.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
        let hub = Self {
            address: listener.local_addr().unwrap(),
            certificate: signed.cert.pem(),
            tls: tls.with_single_cert(vec![signed.cert.der().clone()], key.into()).unwrap().into(),
            log: Arc::default(),
        };
        let server = hub.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let server = server.clone();
                thread::spawn(move || server.accept(stream));
            }
        });
        hub
    }

    /// How many requests have begun with these words.
    pub fn count(&self, start: &str) -> usize {
        self.log.lock().unwrap().iter().filter(|line| line.starts_with(start)).count()
    }

    fn accept(&self, mut stream: TcpStream) -> io::Result<()> {
        const TLS_HANDSHAKE: u8 = 22;
        let mut first = [0];
        stream.peek(&mut first)?;
        match first {
            [TLS_HANDSHAKE] => {
                self.serve(&mut StreamOwned::new(ServerConnection::new(self.tls.clone()).unwrap(), stream))
            }
            [b'C'] => {
                self.read_request(&mut stream)?;
                stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
                self.accept(stream)
            }
            _ => self.serve(&mut stream),
        }
    }

    fn read_request(&self, stream: &mut impl Read) -> io::Result<Vec<String>> {
        let lines = BufReader::new(stream).lines().map_while(Result::ok);
        let request: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
        self.log.lock().unwrap().push(request.first().ok_or(io::ErrorKind::UnexpectedEof)?.clone());
        Ok(request)
    }

    fn serve(&self, stream: &mut (impl Read + Write)) -> io::Result<()> {
        let request = self.read_request(stream)?;
        let words: Vec<_> = request[0].split(' ').collect();
        let (get, path) = (words[0] == "GET", words[1]);
        let (file, first) = (path.rsplit('/').next().unwrap(), self.count(&request[0]) == 1);
        let authorised = request.iter().any(|line| line.ends_with(&format!("Bearer {TOKEN}")));

        let about = format!("ETag: \"{file}\"\r\nX-Repo-Commit: {COMMIT}\r\n");
        let length = format!("Content-Length: {}\r\n", CONTENT.len());
        let sized = format!("{about}{length}");
        let (status, headers, body) = match file {
            "silent" => return Ok(()),
            "absent" => (404, String::new(), ""),
            "private" if !authorised => (401, String::new(), ""),
            "astray" => (200, sized.replace(COMMIT, "../../astray"), CONTENT),
            "large" => (302, format!("{about}Location: /store/blob\r\n"), ""),
            "blob" => (200, length, CONTENT),
            "busy-once" if first => (503, String::new(), ""),
            "error-page" if get => (400, length, "go away"),
            "cut" | "stalled" if get => (200, sized, "weig"),
            "cut-once" if get && first => (200, sized, "weig"),
            "cut-unsized" if get => (200, about, "weig"),
            "cut-resized" if get => (200, format!("{about}Content-Length: 4\r\n"), "weig"),
            _ => (200, sized, CONTENT),
        };
        let body = if get { body } else { "" };
        stream.write_all(
            format!("HTTP/1.1 {status} \r\nConnection: close\r\n{headers}\r\n{body}").as_bytes(),
        )?;
        stream.flush()?;
        if get && file == "stalled" {
            // Until the client hangs up.
            stream.read_to_end(&mut Vec::new())?;
        }
        Ok(())
    }
}
