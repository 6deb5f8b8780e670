//! From a file's bytes to text whose lines end in `\n`.

use encoding_rs::{DecoderResult, Encoding, UTF_8, UTF_16BE, UTF_16LE};

use super::limits::MAX_FILE_BYTES;

const ZIP: &[u8] = b"PK\x03\x04";
const OLD_EXCEL: &[u8] = b"\xd0\xcf\x11\xe0";
const GZIP: &[u8] = b"\x1f\x8b";
/// A decoder wants room for a whole character before it reads one.
const DECODER_SLACK: usize = 16;

/// Decodes by the byte order mark, or else as `given`, or else as UTF-8. It guesses at no other
/// encoding: a wrong guess at a name is another account.
pub(super) fn decode(bytes: Vec<u8>, given: Option<&'static Encoding>) -> Result<String, String> {
    if [ZIP, OLD_EXCEL, GZIP]
        .iter()
        .any(|magic| bytes.starts_with(magic))
    {
        return Err("this is a workbook or an archive; save its rows as CSV".into());
    }
    let assumed = given.unwrap_or(match bytes[..] {
        [1..=0x7f, 0, ..] => UTF_16LE,
        [0, 1..=0x7f, ..] => UTF_16BE,
        _ => UTF_8,
    });
    // The decoder stops at the first fault, and takes no more room than it is given.
    let mut decoder = assumed.new_decoder();
    let mut text = String::with_capacity((3 * bytes.len()).min(MAX_FILE_BYTES) + DECODER_SLACK);
    let (result, _) = decoder.decode_to_string_without_replacement(&bytes, &mut text, true);
    drop(bytes);
    if result == DecoderResult::OutputFull {
        return Err(format!(
            "as UTF-8 this has more than {MAX_FILE_BYTES} bytes; split it"
        ));
    }
    for ending in ["\r\n", "\r"] {
        text = text.replace(ending, "\n");
        text.shrink_to_fit();
    }
    let fault = (result != DecoderResult::InputEmpty).then_some(text.len());
    if let Some(at) = text.find('\0').or(fault) {
        let row = text[..at].matches('\n').count() + 1;
        let zero = match text[at..].starts_with('\0') {
            true => "has a zero byte, so it ",
            false => "",
        };
        return Err(format!(
            "row {row} {zero}is not {} text; name the file's encoding, as in --encoding \
             windows-1252, or save it as \"CSV UTF-8\"",
            decoder.encoding().name()
        ));
    }
    // Old Windows programs end a file with Ctrl-Z.
    text.truncate(text.trim_end_matches('\u{1a}').len());
    Ok(text)
}
