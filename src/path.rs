use std::fmt::{self, Write};

/// A place in a JSON document, shown as `$.message.parts[1].raw`.
///
/// Keys come from the document, so they are shown escaped and cut short.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Path(Vec<Step>);

/// One step of a [`Path`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    /// A member of an object.
    Key(String),
    /// An element of an array.
    Index(usize),
}

impl Path {
    /// The steps from the root of the document.
    pub fn steps(&self) -> &[Step] {
        &self.0
    }

    pub(crate) fn prepend(&mut self, step: Step) {
        self.0.insert(0, step);
    }
}

impl FromIterator<Step> for Path {
    fn from_iter<I: IntoIterator<Item = Step>>(steps: I) -> Self {
        Self(steps.into_iter().collect())
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_char('$')?;
        self.0.iter().try_for_each(|step| step.fmt(f))
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const LONGEST_KEY: usize = 64;
        let is_plain = |c: char| c.is_alphanumeric() || "_-$@:/".contains(c);
        match self {
            Self::Index(index) => write!(f, "[{index}]"),
            Self::Key(key) => match key.char_indices().nth(LONGEST_KEY) {
                Some((cut, _)) => write!(f, "[{:?}…]", &key[..cut]),
                None if !key.is_empty() && key.chars().all(is_plain) => write!(f, ".{key}"),
                None => write!(f, "[{key:?}]"),
            },
        }
    }
}

/// A path that lives on the call stack, so that it costs nothing until a problem needs it.
#[derive(Clone, Copy)]
pub(crate) enum Trail<'a> {
    Root,
    Key(&'a Trail<'a>, &'a str),
    Index(&'a Trail<'a>, usize),
}

impl Trail<'_> {
    #[cold]
    pub(crate) fn to_path(self) -> Path {
        let (parent, step) = match self {
            Self::Root => return Path::default(),
            Self::Key(parent, key) => (parent, Step::Key(key.to_owned())),
            Self::Index(parent, index) => (parent, Step::Index(index)),
        };
        let mut path = parent.to_path();
        path.0.push(step);
        path
    }
}
