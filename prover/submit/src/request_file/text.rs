//! From a file's bytes to text whose lines end in `\n`.

const ZIP: &[u8] = b"PK\x03\x04";
const OLD_EXCEL: &[u8] = b"\xd0\xcf\x11\xe0";
const GZIP: &[u8] = b"\x1f\x8b";

/// Decodes UTF-8 or UTF-16. Other encodings cannot be told apart, and a wrong guess at a name is
/// another account.
pub(super) fn decode(bytes: &[u8]) -> Result<String, String> {
    if [ZIP, OLD_EXCEL, GZIP]
        .iter()
        .any(|magic| bytes.starts_with(magic))
    {
        return Err("this is a workbook or an archive; save its rows as CSV".into());
    }
    let (text, whole) = match bytes {
        [0xff, 0xfe, ..] | [1..=0x7f, 0, ..] => utf16(bytes, u16::from_le_bytes),
        [0xfe, 0xff, ..] | [0, 1..=0x7f, ..] => utf16(bytes, u16::from_be_bytes),
        _ => utf8(bytes),
    };
    let text = text
        .trim_start_matches('\u{feff}')
        .replace("\r\n", "\n")
        .replace('\r', "\n");
    if let Some(at) = text.find('\0').or((!whole).then_some(text.len())) {
        let row = text[..at].matches('\n').count() + 1;
        return Err(format!(
            "row {row} is not UTF-8 or UTF-16 text; save the file as \"CSV UTF-8\""
        ));
    }
    // Old Windows programs end a file with Ctrl-Z.
    Ok(text.trim_end_matches('\u{1a}').to_owned())
}

/// The text up to the first fault, and whether that is all.
fn utf8(bytes: &[u8]) -> (String, bool) {
    let valid = bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid());
    (valid.to_owned(), valid.len() == bytes.len())
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> (String, bool) {
    let (pairs, _) = bytes.as_chunks();
    let units = pairs.iter().copied().map(unit);
    let text: String = char::decode_utf16(units).map_while(Result::ok).collect();
    let whole = 2 * text.encode_utf16().count() == bytes.len();
    (text, whole)
}
