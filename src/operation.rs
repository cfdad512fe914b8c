use crate::Document;
use crate::v1::Operation;

/// One HTTP+JSON route of an operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Route {
    /// The HTTP method, in upper case.
    pub method: &'static str,
    /// The path template, such as `/tasks/{id}:cancel`. Each variable is a field of the request.
    pub path: &'static str,
    /// The field of the request that the body holds, `*` for the whole request, or no body.
    pub body: Option<&'static str>,
}

/// An operation as a type, so that generic code knows its request and response.
///
/// [`v1::rpc`](crate::v1::rpc) has one for each operation.
pub trait Rpc {
    /// What the caller sends.
    type Request: Document;
    /// What the caller gets: once, or as a stream.
    type Response: Document;
    /// The operation's names and routes.
    const OPERATION: Operation;
}
