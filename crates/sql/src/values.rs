//! What goes into a query, and what comes out.

/// A null has a type too, which PostgreSQL needs to know.
#[derive(Clone, Copy)]
pub enum Param<'a> {
    Integer(Option<i64>),
    Text(Option<&'a str>),
}

#[macro_export]
macro_rules! params {
    ($($value:expr),* $(,)?) => { &[$($crate::Param::from($value)),*] };
}

impl From<i64> for Param<'_> {
    fn from(value: i64) -> Self {
        Param::Integer(Some(value))
    }
}

impl From<Option<i64>> for Param<'_> {
    fn from(value: Option<i64>) -> Self {
        Param::Integer(value)
    }
}

impl<'a, T: AsRef<str> + ?Sized> From<&'a T> for Param<'a> {
    fn from(value: &'a T) -> Self {
        Param::Text(Some(value.as_ref()))
    }
}

impl<'a> From<Option<&'a str>> for Param<'a> {
    fn from(value: Option<&'a str>) -> Self {
        Param::Text(value)
    }
}

pub(crate) enum Cell {
    Null,
    Integer(i64),
    Text(String),
}

/// A column that is null reads as 0 or as empty, except through the `maybe_` methods.
pub struct Row(pub(crate) Vec<Cell>);

impl Row {
    pub fn maybe_integer(&self, column: usize) -> Option<i64> {
        if let Cell::Integer(value) = self.0[column] { Some(value) } else { None }
    }

    pub fn maybe_text(&self, column: usize) -> Option<&str> {
        if let Cell::Text(value) = &self.0[column] { Some(value) } else { None }
    }

    pub fn integer(&self, column: usize) -> i64 {
        self.maybe_integer(column).unwrap_or_default()
    }

    pub fn text(&self, column: usize) -> &str {
        self.maybe_text(column).unwrap_or_default()
    }

    pub(crate) fn params(&self) -> impl Iterator<Item = Param<'_>> {
        (0..self.0.len())
            .map(|at| self.maybe_integer(at).map_or(Param::Text(self.maybe_text(at)), Param::from))
    }
}
