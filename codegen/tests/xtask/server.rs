//! Stands in for upstream, on the loopback interface.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::mpsc::{Receiver, channel};
use std::thread;

pub struct Server {
    pub url: String,
    requests: Receiver<String>,
}

impl Server {
    /// Serves one file, and answers 404 for any other.
    pub fn start(path: &'static str, body: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let ((log, requests), body) = (channel(), body.to_owned());
        thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
                let asked = head[0].split(' ').nth(1).unwrap();
                let (status, body) = if asked == path { (200, &*body) } else { (404, "") };
                log.send(asked.to_owned()).unwrap();
                let length = body.len();
                write!(stream, "HTTP/1.1 {status} \r\nContent-Length: {length}\r\n\r\n{body}")
                    .unwrap();
            }
        });
        Self { url, requests }
    }

    /// The paths that were asked for since the last call.
    pub fn requests(&self) -> Vec<String> {
        self.requests.try_iter().collect()
    }
}
