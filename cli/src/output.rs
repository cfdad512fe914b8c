//! Standard output and standard error.

use std::io::{self, IsTerminal, Write};

use crate::diagnostic::Severity;
use crate::failure::Failure;

/// Writes data to standard output.
pub fn write(data: &[u8]) -> Result<(), Failure> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(data).and_then(|()| stdout.flush()).map_err(Failure::Write)
}

/// Writes one line of JSON. For a terminal, what it would obey is escaped, which JSON allows.
pub fn write_json(mut json: Vec<u8>) -> Result<(), Failure> {
    if io::stdout().is_terminal() {
        json = printable(&String::from_utf8_lossy(&json)).into_bytes();
    }
    json.push(b'\n');
    write(&json)
}

/// Writes a remark to standard error. If that is closed, there is nobody left to tell.
pub fn remark(severity: Severity, text: &str) {
    let lines: Vec<_> = text.lines().map(printable).collect();
    let _ = writeln!(anstream::stderr(), "{severity}: {}", lines.join("\n"));
}

/// Escapes the characters that would steer a terminal or reorder a line.
pub fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        let reorders = matches!(
            c,
            '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}'
        );
        if c.is_control() || reorders {
            safe.push_str(&format!("\\u{:04x}", u32::from(c)));
        } else {
            safe.push(c);
        }
    }
    safe
}
