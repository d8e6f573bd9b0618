//! As much HTTP/1.1 as the page needs: one request on each connection, bounded in size and in time.

use std::borrow::Cow;
use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::time::{Duration, Instant};

/// Browsers send the cookies of every other program that has used `localhost`.
const MOST_HEAD_BYTES: usize = 64 << 10;
const MOST_HEADERS: usize = 100;
const MOST_BODY_BYTES: usize = 4 << 20;
/// For a whole request to arrive, and again for the response to be taken.
const PATIENCE: Duration = Duration::from_secs(10);

/// Only the server's own files may be loaded, no text can become markup or code, and no other site can embed anything.
const POLICY: &str = "\
    Content-Security-Policy: default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'\r\n\
    Cross-Origin-Resource-Policy: same-origin\r\n\
    X-Content-Type-Options: nosniff\r\n\
    Referrer-Policy: same-origin\r\n\
    Cache-Control: no-store\r\n";

pub struct Request {
    pub method: String,
    /// Without the query.
    pub path: String,
    headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

pub struct Response {
    /// The code and its phrase.
    status: &'static str,
    content_type: &'static str,
    body: Cow<'static, str>,
}

/// Reads a request, and sends what `respond` makes of it.
pub fn serve(stream: &TcpStream, respond: impl FnOnce(&Request) -> Response) {
    let (response, wants_body) = match read(&mut Timed::new(stream)) {
        Ok(request) => (respond(&request), request.method != "HEAD"),
        Err(Some(refusal)) => (refusal, true),
        Err(None) => return,
    };
    let Response { status, content_type, body } = response;
    let text = format!(
        "HTTP/1.1 {status}\r\nContent-Type: {content_type}; charset=utf-8\r\nContent-Length: {}\r\n{POLICY}\
         Connection: close\r\n\r\n{}",
        body.len(),
        if wants_body { &body } else { "" },
    );
    // Closing with input unread would reset the connection, and the client might never see why it was refused.
    let mut connection = Timed::new(stream);
    let _ = connection
        .write_all(text.as_bytes())
        .and_then(|()| stream.shutdown(Shutdown::Write))
        .and_then(|()| io::copy(&mut connection, &mut io::sink()));
}

/// Whether the client has closed the connection instead of waiting for its response.
pub fn is_abandoned(stream: &TcpStream) -> bool {
    let peeked = stream.set_nonblocking(true).and_then(|()| stream.peek(&mut [0]));
    let _ = stream.set_nonblocking(false);
    peeked.map_or_else(|error| error.kind() != io::ErrorKind::WouldBlock, |count| count == 0)
}

/// The error is `None` for a connection that was opened and never used, as browsers do to save time.
fn read(connection: &mut Timed<'_>) -> Result<Request, Option<Response>> {
    let cut_short = || Response::refusal("408 Request Timeout", "the request did not arrive in full");
    let mut received = Vec::new();
    let mut request = loop {
        let mut piece = [0; 4096];
        match connection.read(&mut piece) {
            Ok(0) | Err(_) => return Err((!received.is_empty()).then(cut_short)),
            Ok(count) => received.extend(&piece[..count]),
        }
        if let Some(request) = parse(&received)? {
            break request;
        }
    };
    let length = request.body_length()?;
    let missing = length.saturating_sub(request.body.len());
    connection.take(missing as u64).read_to_end(&mut request.body).map_err(|_| cut_short())?;
    request.body.truncate(length);
    if request.body.len() == length { Ok(request) } else { Err(Some(cut_short())) }
}

/// The request, with as much of its body as has come, if its head is complete.
fn parse(received: &[u8]) -> Result<Option<Request>, Response> {
    let mut headers = [httparse::EMPTY_HEADER; MOST_HEADERS];
    let mut head = httparse::Request::new(&mut headers);
    let length = match head.parse(received).map_err(|error| Response::bad_request(error.to_string()))? {
        httparse::Status::Complete(length) => length,
        httparse::Status::Partial if received.len() < MOST_HEAD_BYTES => return Ok(None),
        httparse::Status::Partial => {
            return Err(Response::refusal("431 Request Header Fields Too Large", "the headers are over 64 KiB"));
        }
    };
    let own = |header: &httparse::Header| (header.name.to_owned(), String::from_utf8_lossy(header.value).into_owned());
    Ok(Some(Request {
        method: head.method.unwrap_or_default().to_owned(),
        path: head.path.and_then(|path| path.split('?').next()).unwrap_or_default().to_owned(),
        headers: head.headers.iter().map(own).collect(),
        body: received[length..].to_vec(),
    }))
}

impl Request {
    /// The value of a header that may stand only once.
    pub fn header(&self, name: &str) -> Result<Option<&str>, Response> {
        let mut found = self.headers.iter().filter(|(given, _)| given.eq_ignore_ascii_case(name));
        match (found.next(), found.next()) {
            (first, None) => Ok(first.map(|(_, value)| value.as_str())),
            _ => Err(Response::bad_request(format!("there are two `{name}` headers"))),
        }
    }

    fn body_length(&self) -> Result<usize, Response> {
        if self.header("Transfer-Encoding")?.is_some() {
            return Err(Response::refusal("411 Length Required", "a body needs a `Content-Length`"));
        }
        match self.header("Content-Length")?.map_or(Ok(0), str::parse) {
            Ok(length @ ..=MOST_BODY_BYTES) => Ok(length),
            Ok(_) => Err(Response::refusal("413 Content Too Large", "the explorer takes at most 4 MiB at a time")),
            Err(_) => Err(Response::bad_request("`Content-Length` is not a length")),
        }
    }
}

impl Response {
    pub fn ok(content_type: &'static str, body: impl Into<Cow<'static, str>>) -> Response {
        Response { status: "200 OK", content_type, body: body.into() }
    }

    pub fn refusal(status: &'static str, why: impl Into<Cow<'static, str>>) -> Response {
        Response { status, content_type: "text/plain", body: why.into() }
    }

    pub fn bad_request(why: impl Into<Cow<'static, str>>) -> Response {
        Response::refusal("400 Bad Request", why)
    }
}

/// A connection with one deadline for all its transfers. A timeout on each would let a byte a second hold it for ever.
struct Timed<'s> {
    stream: &'s TcpStream,
    deadline: Instant,
}

impl Timed<'_> {
    fn new(stream: &TcpStream) -> Timed<'_> {
        Timed { stream, deadline: Instant::now() + PATIENCE }
    }

    /// Setting a timeout of zero fails, which ends the transfer.
    fn left(&self) -> Option<Duration> {
        Some(self.deadline.saturating_duration_since(Instant::now()))
    }
}

impl Read for Timed<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.stream.set_read_timeout(self.left())?;
        self.stream.read(buffer)
    }
}

impl Write for Timed<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.stream.set_write_timeout(self.left())?;
        self.stream.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.stream.flush()
    }
}
