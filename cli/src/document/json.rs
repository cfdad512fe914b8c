//! One level of a JSON value, for looking at a document before its type is known.

use jiter::{Jiter, JiterError, Peek};

/// A JSON value whose syntax has been checked.
#[derive(Clone)]
pub struct Value<'a> {
    pub text: &'a [u8],
    /// Where it begins in the file.
    pub start: usize,
    /// The members of an object, or the elements of an array with empty keys.
    children: Vec<(String, Child<'a>)>,
}

/// A value that has not been looked into.
#[derive(Clone, Copy)]
pub struct Child<'a> {
    pub text: &'a [u8],
    pub start: usize,
}

impl<'a> Child<'a> {
    pub fn open(self) -> Value<'a> {
        let children = self.split().unwrap_or_default();
        Value { text: self.text, start: self.start, children }
    }

    pub fn as_string(self) -> Option<String> {
        Jiter::new(self.text).next_str().ok().map(String::from)
    }

    fn split(self) -> Result<Vec<(String, Self)>, JiterError> {
        let mut jiter = Jiter::new(self.text);
        let mut children = Vec::new();
        match jiter.peek()? {
            Peek::Object => {
                let mut next = jiter.known_object()?.map(String::from);
                while let Some(key) = next {
                    children.push((key, self.next(&mut jiter)?));
                    next = jiter.next_key()?.map(String::from);
                }
            }
            Peek::Array => {
                let mut next = jiter.known_array()?;
                while next.is_some() {
                    children.push((String::new(), self.next(&mut jiter)?));
                    next = jiter.array_step()?;
                }
            }
            peek => jiter.known_skip(peek)?,
        }
        jiter.finish()?;
        Ok(children)
    }

    fn next(self, jiter: &mut Jiter<'_>) -> Result<Self, JiterError> {
        let peek = jiter.peek()?;
        let start = jiter.current_index();
        jiter.known_skip(peek)?;
        Ok(Self { text: &self.text[start..jiter.current_index()], start: self.start + start })
    }
}

impl<'a> Value<'a> {
    /// A whole file, if it is JSON.
    pub fn new(file: &'a [u8]) -> Option<Self> {
        let children = Child { text: file, start: 0 }.split().ok()?;
        let start = file.len() - file.trim_ascii_start().len();
        Some(Self { text: file.trim_ascii(), start, children })
    }

    pub fn is_object(&self) -> bool {
        self.text.starts_with(b"{")
    }

    pub fn is_array(&self) -> bool {
        self.text.starts_with(b"[")
    }

    pub fn children(&self) -> impl ExactSizeIterator<Item = (&str, Child<'a>)> {
        self.children.iter().map(|(key, child)| (key.as_str(), *child))
    }

    pub fn get(&self, key: &str) -> Option<Child<'a>> {
        self.children().find(|(candidate, _)| *candidate == key).map(|(_, child)| child)
    }

    pub fn has(&self, key: &str) -> bool {
        self.get(key).is_some()
    }

    pub fn string(&self, key: &str) -> Option<String> {
        self.get(key)?.as_string()
    }
}
