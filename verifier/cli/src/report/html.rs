//! Markup into which text can enter only escaped.

use std::fmt::Display;

/// A piece of a page. Only [`html!`] makes one.
#[derive(Default)]
pub(super) struct Html(String);

/// What can stand in a template.
pub(super) trait Piece {
    fn markup(&self) -> String;
}

impl Piece for Html {
    fn markup(&self) -> String {
        self.0.clone()
    }
}

impl<T: Display> Piece for T {
    fn markup(&self) -> String {
        let escape = |c: char| match c {
            '&' | '<' | '>' | '"' | '\'' => format!("&#{};", c as u32),
            _ => c.into(),
        };
        self.to_string().chars().map(escape).collect()
    }
}

impl Html {
    /// Puts one piece at each `{}` of `template`.
    pub(super) fn fill(template: &'static str, pieces: &[&dyn Piece]) -> Self {
        debug_assert_eq!(template.matches("{}").count(), pieces.len(), "{template}");
        let pieces = pieces
            .iter()
            .map(|piece| piece.markup())
            .chain([String::new()]);
        Self(
            template
                .split("{}")
                .zip(pieces)
                .map(|(fixed, piece)| fixed.to_owned() + &piece)
                .collect(),
        )
    }
}

impl FromIterator<Self> for Html {
    fn from_iter<I: IntoIterator<Item = Self>>(pieces: I) -> Self {
        Self(pieces.into_iter().map(|piece| piece.0).collect())
    }
}

/// A fixed template, and a piece for each `{}` in it. Pieces other than [`Html`] are escaped.
macro_rules! html {
    ($template:expr $(, $piece:expr)* $(,)?) => {
        $crate::report::html::Html::fill($template, &[$(&$piece),*])
    };
}
pub(super) use html;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_escaped_once_and_markup_is_not() {
        let page = html!(
            "<p title=\"{}\">{}</p>",
            "\"{}'",
            html!("<b>{}</b>", "<script>&")
        );
        assert_eq!(
            page.markup(),
            "<p title=\"&#34;{}&#39;\"><b>&#60;script&#62;&#38;</b></p>"
        );
    }
}
