//! How a command ends when it does not succeed.

use std::fmt::Display;
use std::io;
use std::process::ExitCode;

use crate::diagnostic::Severity;
use crate::output;

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// The input was read, and is wrong.
    #[error("{0}")]
    Invalid(String),
    /// The arguments cannot work together.
    #[error("{0}")]
    Usage(String),
    #[error("cannot read {name}: {cause}")]
    Read { name: String, cause: io::Error },
    #[error("cannot write the output: {0}")]
    Write(io::Error),
    /// The causes have been printed, and this is the exit status.
    #[error("failed with status {0}")]
    Reported(u8),
}

impl Failure {
    /// The input is wrong, and diagnostics have said how.
    pub const DIAGNOSED: Self = Self::Reported(1);

    pub fn usage(cause: impl Display) -> Self {
        Self::Usage(cause.to_string())
    }

    /// Exit status 1 after output that explains it. A closed pipe must not turn it into a success.
    pub fn after_output(written: Result<(), Self>) -> Self {
        Self::Reported(written.map_or_else(Self::print, |()| 0).max(1))
    }

    pub fn report(self) -> ExitCode {
        self.print().into()
    }

    /// Prints the cause, and returns the exit status.
    pub fn print(self) -> u8 {
        match &self {
            Self::Reported(status) => return *status,
            Self::Write(cause) if cause.kind() == io::ErrorKind::BrokenPipe => return 0,
            _ => output::remark(Severity::Error, &self.to_string()),
        }
        if matches!(self, Self::Invalid(_)) { 1 } else { 2 }
    }
}
