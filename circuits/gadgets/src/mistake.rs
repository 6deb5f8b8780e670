//! What an author hears when a program cannot be proven.

use std::panic::Location;

/// A line of a program's source.
pub(crate) type Line = &'static Location<'static>;

/// A fault in a program, with the line that causes it. The text holds no value of any request.
///
/// A mistake is not a rejection: a rejection is an answer, and is proven like any other.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}:{}: {message}", line.file(), line.line())]
pub struct Mistake {
    line: Line,
    message: String,
}

impl Mistake {
    pub(crate) fn new(line: Line, message: impl ToString) -> Self {
        Self {
            line,
            message: message.to_string(),
        }
    }

    pub(crate) fn varying_shape(line: Line) -> Self {
        Self::new(
            line,
            "the circuit's shape depends on a value here. A method must take the same steps for \
             every request: use `select` or `cx.when`, and read values only inside a hint",
        )
    }

    pub(crate) fn with_context(self, context: &str) -> Self {
        Self {
            message: format!("{context}, {}", self.message),
            ..self
        }
    }

    /// Where the program goes wrong.
    pub fn location(&self) -> &'static Location<'static> {
        self.line
    }
}
