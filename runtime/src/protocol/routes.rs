//! HTTP+JSON: from a request to its method, path, query and body, and back, by the generated routes.

use std::cmp::Reverse;
use std::convert::Infallible;

use a2a_forge::v1::{ErrorKind, Operation};
use a2a_forge::wire::{Field, FieldSink, Key, Read, Scalar, Shape, Source, Value};
use a2a_forge::{Document, Json, Map, Route};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::A2aError;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// A request as HTTP.
pub(crate) struct Expanded {
    pub method: &'static str,
    /// The path and the query, to go after the interface's URL.
    pub target: String,
    pub body: Option<Vec<u8>>,
}

/// Takes the first of the routes that carry most of the request's fields in their path.
pub(crate) fn expand<'r, R: Document>(
    routes: impl IntoIterator<Item = &'r Route>,
    request: &R,
) -> Result<Expanded, A2aError> {
    let mut best: Result<(&Route, String, Vec<usize>), A2aError> =
        Err(ErrorKind::MethodNotFound.into());
    for route in routes {
        match (fill(route.path, request), &best) {
            (Ok((_, used)), Ok((.., most))) if used.len() <= most.len() => {}
            (Ok((path, used)), _) => best = Ok((route, path, used)),
            (Err(error), Err(_)) => best = Err(error),
            (Err(_), Ok(_)) => {}
        }
    }
    let (route, mut target, used) = best?;
    let body = route.body.map(|_| request.to_json());
    if body.is_none() {
        let in_query = |name: &str| !used.iter().any(|&index| R::FIELDS[index].name == name);
        for (position, (name, text)) in texts(request, in_query).into_iter().enumerate() {
            let separator = if position == 0 { '?' } else { '&' };
            target += &format!("{separator}{name}={}", utf8_percent_encode(&text, RESERVED));
        }
    }
    Ok(Expanded { method: route.method, target, body })
}

/// The path, and the fields that are in it.
fn fill<R: Document>(template: &str, request: &R) -> Result<(String, Vec<usize>), A2aError> {
    let (mut path, mut used) = (String::new(), Vec::new());
    for segment in template.split('/').skip(1) {
        path.push('/');
        let Some((name, verb)) = variable(segment) else {
            path += segment;
            continue;
        };
        let index = R::field_index(name).ok_or(ErrorKind::MethodNotFound)?;
        let name = R::FIELDS[index].name;
        let text = texts(request, |field| field == name).pop().unwrap_or_default().1;
        // A URL parser would resolve the dots, escaped or not, and so reach another route.
        if matches!(text.as_str(), "" | "." | "..") {
            return Err(A2aError::invalid(name, "required, and cannot be only dots"));
        }
        path.extend(utf8_percent_encode(&text, RESERVED).chain([verb]));
        used.push(index);
    }
    Ok((path, used))
}

/// The name and what follows it, in a segment such as `{id}:cancel`.
fn variable(segment: &str) -> Option<(&str, &str)> {
    segment.strip_prefix('{')?.split_once('}')
}

/// The wanted fields that are set, each as the text that a URL holds.
fn texts<R: Document>(request: &R, wanted: impl Fn(&str) -> bool) -> Vec<(&'static str, String)> {
    struct Texts<F>(F, Vec<(&'static str, String)>);

    impl<F: Fn(&str) -> bool> FieldSink for Texts<F> {
        type Error = Infallible;

        fn present<V: Value>(
            &mut self,
            field: &'static Field,
            value: &V,
        ) -> Result<(), Infallible> {
            if self.0(field.name) {
                let mut json = Vec::new();
                let Ok(()) = value.write(&mut json);
                let text = serde_json::from_slice(&json);
                let text = text.unwrap_or_else(|_| String::from_utf8_lossy(&json).into_owned());
                self.1.push((field.name, text));
            }
            Ok(())
        }
    }

    let mut texts = Texts(wanted, Vec::new());
    let Ok(()) = request.write_fields(&mut texts);
    texts.1
}

/// The routes that a path fits, whatever their method.
pub(crate) fn candidates(path: &str) -> impl Iterator<Item = (Operation, &'static Route)> {
    let all =
        Operation::ALL.iter().flat_map(|&it| it.routes().iter().map(move |route| (it, route)));
    all.filter(move |(_, route)| fits(route.path, path))
}

/// The route of a request. Of `/tasks/{id}` and `/tasks/{id}:subscribe`, the more literal one wins.
pub(crate) fn find(method: &str, path: &str) -> Option<(Operation, &'static Route)> {
    let mut found = candidates(path).filter(|(_, route)| route.method == method);
    let first = found.next()?;
    if first.1.path == path {
        return Some(first);
    }
    let literal = |route: &Route| -> usize {
        route.path.split('/').map(|it| variable(it).map_or(it, |(_, verb)| verb).len()).sum()
    };
    [first].into_iter().chain(found).min_by_key(|(_, route)| Reverse(literal(route)))
}

fn fits(template: &str, path: &str) -> bool {
    let mut segments = path.split('/');
    let each = template.split('/').all(|wanted| match (segments.next(), variable(wanted)) {
        (Some(segment), Some((_, verb))) => segment.len() > verb.len() && segment.ends_with(verb),
        (segment, _) => segment == Some(wanted),
    });
    each && segments.next().is_none()
}

/// Puts a request together from its body or query, and the path, which has the last word.
pub(crate) fn bind<R: Document>(
    route: &Route,
    path: &str,
    query: &str,
    body: &[u8],
) -> Result<R, A2aError> {
    let has_body = route.body.is_some() && !body.is_empty();
    let mut request = if has_body { R::from_json(body)? } else { R::default() };
    if route.body.is_none() {
        for (name, text) in form_urlencoded::parse(query.as_bytes()) {
            if !text.is_empty() {
                set(&mut request, &name, &text)?;
            }
        }
    }
    for (wanted, segment) in route.path.split('/').zip(path.split('/')) {
        if let Some((name, verb)) = variable(wanted) {
            let text = percent_decode_str(segment.strip_suffix(verb).unwrap_or(segment));
            let text = text.decode_utf8().map_err(|_| A2aError::invalid(name, "not UTF-8"))?;
            set(&mut request, name, &text)?;
        }
    }
    Ok(request)
}

pub(crate) fn set<R: Document>(request: &mut R, name: &str, text: &str) -> Result<(), A2aError> {
    let Some(index) = R::field_index(name) else { return Ok(()) };
    match request.read_field(index, Parameter(text)) {
        Ok(_) => Ok(()),
        Err(form) => Err(A2aError::invalid(R::FIELDS[index].name, format!("expected {form}"))),
    }
}

/// A value in a path or query. Its error says what was expected.
struct Parameter<'a>(&'a str);

const NESTED: &str = "a value that a URL cannot hold";

impl Source for Parameter<'_> {
    type Error = &'static str;

    fn scalar<T: Scalar>(self, value: &mut T) -> Read<Self> {
        let number = self.0.parse::<i64>().ok().and_then(|_| T::from_number(self.0));
        let read = number.or_else(|| T::from_text(self.0));
        *value = read.or_else(|| T::from_bool(self.0.parse().ok()?)).ok_or(T::FORM)?;
        Ok(true)
    }

    fn list<T: Value>(self, list: &mut Vec<T>) -> Read<Self> {
        for text in self.0.split(',') {
            list.push_mut(T::default()).read(Parameter(text))?;
        }
        Ok(true)
    }

    fn json(self, _: &mut Json) -> Read<Self> {
        Err(NESTED)
    }

    fn map<K: Key, V: Value>(self, _: &mut Map<K, V>) -> Read<Self> {
        Err(NESTED)
    }

    fn message<M: Shape>(self, _: &mut M) -> Read<Self> {
        Err(NESTED)
    }
}
