//! The group in a real toolrack, with a scratch workspace and servers on loopback.

mod sealed_files;
mod sealed_handles;
mod tools;

use std::io::{BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpListener};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use release_tools::ReleaseGroup;
use toolrack::{Builder, Effect, Toolrack};

struct Project(tempfile::TempDir);

impl Project {
    fn with_settings(settings: &str) -> Self {
        let project = Self(tempfile::tempdir().unwrap());
        std::fs::create_dir(project.path("")).unwrap();
        std::fs::write(project.0.path().join("settings.toml"), settings).unwrap();
        project
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join("work").join(name)
    }

    fn put(&self, name: &str, text: &str) {
        std::fs::write(self.path(name), text).unwrap();
    }

    /// No effect is open but reading.
    fn closed(&self) -> Builder {
        let scratch = self.0.path();
        let builder = Toolrack::builder().workspace(self.path("")).home(scratch.join("home"));
        builder.settings_file(scratch.join("settings.toml")).with_files().group(ReleaseGroup)
    }

    fn open(&self) -> Builder {
        self.closed().allow(Effect::Write).allow(Effect::Process).allow(Effect::External)
    }
}

/// Answers every request with a version.
struct Site {
    address: SocketAddr,
    connections: Arc<AtomicUsize>,
}

impl Site {
    fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let site = Self { address: listener.local_addr().unwrap(), connections: Arc::default() };
        let connections = site.connections.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming() {
                let mut stream = stream.unwrap();
                connections.fetch_add(1, Ordering::SeqCst);
                for line in BufReader::new(&stream).lines() {
                    if line.unwrap().is_empty() {
                        break;
                    }
                }
                stream.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 6\r\nConnection: close\r\n\r\n1.2.0\n").unwrap();
            }
        });
        site
    }

    fn url(&self) -> String {
        format!("http://{}/version", self.address)
    }

    fn connections(&self) -> usize {
        self.connections.load(Ordering::SeqCst)
    }
}
