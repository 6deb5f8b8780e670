//! The names from which a wallet derives keys.
//!
//! A name's key hangs on its spelling here, so nothing that is once taken may ever be respelled.

use sumac_primitives::Address;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use crate::error::quoted;

/// Room for any email address, and for the 140 characters of a name in ISO 20022.
const MAX_CHARS: usize = 256;
/// The punctuation beyond ASCII that names of people and firms have.
const PUNCTUATION: &str = "¡¿·°®™№・、。「」،׳״־";
/// What handles, telephone numbers and firms start with, before a letter or digit.
const OPENERS: [char; 9] = ['@', '+', '$', '_', '(', '"', '¡', '¿', '「'];

const ADDRESS_PREFIX: &str = "sumac1";
/// The characters of an address after its prefix.
const ADDRESS_BODY: usize = 38;
/// A name that is no longer than this is not what a slip of the hand leaves of an address.
pub const SHORT_NAME_CHARS: usize = 32;

/// A name in the one spelling from which its key is derived: Unicode's NFC, with single spaces,
/// plain quotes and hyphens, and no invisible marks.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Name(Box<str>);

impl Name {
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let seen = text.chars().filter(|c| !is_invisible(*c));
        let seen: String = seen.map(plain).collect();
        let words: Vec<_> = seen.split(' ').filter(|word| !word.is_empty()).collect();
        let name: String = words.join(" ").nfc().collect();
        let problem = if name.chars().count() > MAX_CHARS {
            format!("it has more than {MAX_CHARS} characters")
        } else if looks_like_address(&name) || holds_address(&name) {
            "it looks like an address, with a slip or with other text".to_owned()
        } else if let Some(c) = name.chars().find(|c| !is_allowed(*c)) {
            format!("it holds {}", character(c))
        } else if !starts_well(&name) {
            let first = name.chars().next();
            first.map_or("it is empty".to_owned(), |c| {
                format!("it starts with {}, not a letter or digit", character(c))
            })
        } else if has_stray_quote(&name) {
            "it has a `\"` that is not closed, or is all in quotes".to_owned()
        } else {
            return Ok(Self(name.into()));
        };
        Err(format!(
            "{} is not a name for a wallet's key: {problem}; spell it otherwise",
            quoted(text)
        ))
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }

    /// The spelling without what a reader overlooks, and a key does not.
    pub(crate) fn appearance(&self) -> String {
        let seen = self.0.nfkc().filter(|c| !is_blank_letter(*c));
        // Unicode counts these apostrophes as letters.
        seen.map(|c| {
            if matches!(c, 'ʹ' | 'ʻ' | 'ʼ') {
                '\''
            } else {
                c
            }
        })
        .collect()
    }
}

/// The one spelling of a name, for other things that are named as a wallet's keys are.
pub fn spelled(text: &str) -> Result<String, crate::Error> {
    let name = Name::parse(text).map_err(|why| why.replace(" for a wallet's key", ""));
    Ok(name.map_err(crate::Error::Input)?.0.into())
}

/// A character as a message names it.
pub fn character(c: char) -> String {
    format!("{} (U+{:04X})", quoted(&c.to_string()), u32::from(c))
}

/// Whether `c` is a mark for joining, breaking or direction, which a paste brings along. The two
/// that force a direction are not: they make one name look like another.
pub(crate) fn is_invisible(c: char) -> bool {
    matches!(c, '\u{ad}' | '\u{61c}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202c}'
        | '\u{2060}' | '\u{2066}'..='\u{2069}' | '\u{feff}')
}

/// Whether `c` shows as nothing, though it is a letter or an accent and so is part of a name.
pub fn is_blank_letter(c: char) -> bool {
    matches!(
        c,
        '\u{34f}' | '\u{115f}' | '\u{1160}' | '\u{17b4}' | '\u{17b5}' | '\u{3164}' | '\u{fe00}'
            ..='\u{fe0f}' | '\u{ffa0}'
    )
}

/// The ASCII character of which `c` is only another shape.
fn plain(c: char) -> char {
    match c {
        '\u{2018}'..='\u{201b}' => '\'',
        '\u{201c}'..='\u{201f}' | '«' | '»' => '"',
        '\u{2010}'..='\u{2015}' | '\u{2212}' => '-',
        '\u{ff01}'..='\u{ff5e}' if !c.is_alphanumeric() => c.nfkc().next().unwrap_or(c),
        _ if c.is_whitespace() && !c.is_control() => ' ',
        _ => c,
    }
}

fn is_allowed(c: char) -> bool {
    // A backtick is typed for an apostrophe.
    (matches!(c, ' '..='~') && c != '`')
        || c.is_alphanumeric()
        || is_combining_mark(c)
        || PUNCTUATION.contains(c)
}

/// Formulas, `#N/A`, `[object Object]` and a spreadsheet's `'007` start otherwise.
fn starts_well(name: &str) -> bool {
    match name.chars().take(3).collect::<Vec<_>>()[..] {
        [first, ..] if first.is_alphanumeric() => true,
        ['#', second, ..] => second.is_ascii_digit(),
        // As in 't Hooft.
        ['\'', 's' | 't', ' ' | '-'] => true,
        [first, second, ..] => OPENERS.contains(&first) && second.is_alphanumeric(),
        _ => false,
    }
}

/// Such quotes are left over from a file's own.
fn has_stray_quote(name: &str) -> bool {
    match name.matches('"').count() {
        2 => name.starts_with('"') && name.ends_with('"'),
        quotes => quotes == 1,
    }
}

/// Whether `text` was meant as an address, whole or cut short.
pub(crate) fn looks_like_address(text: &str) -> bool {
    text.get(..ADDRESS_PREFIX.len())
        .is_some_and(|start| start.eq_ignore_ascii_case(ADDRESS_PREFIX))
}

/// Whether an address stands in other text, or with a slip in its prefix.
fn holds_address(name: &str) -> bool {
    if name.chars().count() <= SHORT_NAME_CHARS {
        return false;
    }
    let name = name.to_ascii_lowercase();
    let is_address = |word: &str| {
        let body = &word[word.len().saturating_sub(ADDRESS_BODY)..];
        word.contains("sumac") || format!("{ADDRESS_PREFIX}{body}").parse::<Address>().is_ok()
    };
    let mut words = name.split(|c: char| !c.is_ascii_alphanumeric());
    name.contains(ADDRESS_PREFIX)
        || words.any(|word| word.len() > SHORT_NAME_CHARS && is_address(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spelling(text: &str) -> String {
        Name::parse(text).unwrap().0.into()
    }

    #[test]
    fn real_names_are_taken_as_they_are() {
        let long = "é".repeat(MAX_CHARS);
        for name in [
            "Doe, Jane",
            "Nord A/S",
            "users:001",
            "123e4567-e89b-12d3-a456-426614174000",
            "bc1qw508d6qejxtdg4y5r3zarvary0c5xw7kv8f3t4",
            "Smith & Sons (Holdings) Ltd. [closed]; 50%!",
            "ООО \"ТД \"Ромашка\"",
            "\"Acme\" Ltd",
            "Sumac Spice and Herb Trading Company of Leeds",
            "+420 601 123 456",
            "@ann",
            "#1042",
            "'t Hooft",
            "Gal·la",
            "ジョン・スミス",
            &long,
        ] {
            assert_eq!(spelling(name), name);
        }
    }

    #[test]
    fn what_only_looks_different_is_the_same_name() {
        for (text, name) in [
            (" Jose\u{301}\u{a0} Li ", "José Li"),
            ("O\u{2019}Brien", "O'Brien"),
            ("Jan „Honza“ Novák", "Jan \"Honza\" Novák"),
            ("Smith\u{2013}Jones", "Smith-Jones"),
            ("\u{202a}+1 555\u{2011}0100\u{202c}", "+1 555-0100"),
            ("Mu\u{ad}\u{308}l\u{200b}ler \u{200e}", "Müller"),
            ("中信（香港）", "中信(香港)"),
        ] {
            assert_eq!(spelling(text), name);
        }
    }

    #[test]
    fn no_character_that_the_first_release_took_is_respelled() {
        let taken =
            |c: &char| c.is_alphanumeric() || is_combining_mark(*c) || " ._-+@'&".contains(*c);
        for c in ('\0'..=char::MAX).filter(taken) {
            assert!(plain(c) == c && !is_invisible(c) && is_allowed(c), "{c:?}");
        }
        for name in ["4.00123E+11", "NULL", "x sumac1", "O\u{2bc}Brien"] {
            assert_eq!(spelling(name), name);
        }
    }

    #[test]
    fn a_refusal_names_the_character_or_the_limit() {
        let address = Address::from_bytes([7; 20]).to_string();
        for (text, cause) in [
            ("\u{200b}", "empty"),
            ("=cmd", "starts with `=`"),
            ("#N/A", "starts with `#`"),
            ("'007", "starts with `'`"),
            ("${payee}", "starts with `$`"),
            ("a\nb", "U+000A"),
            ("\u{202e}nna", "U+202E"),
            ("O\u{b4}Brien", "U+00B4"),
            ("Ren\u{fffd}e", "U+FFFD"),
            ("\"Doe", "not closed"),
            ("“ann”", "all in quotes"),
            (&"a".repeat(MAX_CHARS + 1), "more than 256"),
            ("SUMAC1qq", "an address"),
            (&format!("Ann <{address}>"), "an address"),
            (&address[ADDRESS_PREFIX.len()..], "an address"),
            (&address.replacen('a', "\u{430}", 1), "an address"),
        ] {
            let refusal = Name::parse(text).err().unwrap();
            assert!(refusal.contains(cause), "{refusal}");
        }
    }
}
