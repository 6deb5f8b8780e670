//! Policies and notes, as people and other programs write them.

use super::stand_in::{Fake, LOG, NOW, note_key, policy};
use crate::Policy;
use crate::internal::{NoteKey, open_checkpoint};

/// `L`, `A`, `B` and `C` stand for keys, and `;` ends a line.
fn parse(short: &str) -> Result<Policy, String> {
    let keys = [("L", LOG), ("A", 2), ("B", 3), ("C", 4)];
    let word = |word: &str| match keys.iter().find(|(name, _)| *name == word) {
        Some((_, holder)) => note_key(*holder).to_string(),
        None => word.to_owned(),
    };
    let line = |line: &str| Vec::from_iter(line.split(' ').map(word)).join(" ");
    let text = Vec::from_iter(short.split(';').map(line)).join("\n");
    text.parse()
        .map_err(|error: crate::Invalid| error.to_string())
}

/// The example of C2SP's signed-note.
#[test]
fn a_verifier_key_has_the_id_that_others_give_it() {
    let text = "example.com/foo+530d903a+AekyeRrm56hApGFkyQR4ZCbV54Id2LKaANYcrnKv3U2k";
    assert_eq!(
        NoteKey::parse(text, NoteKey::LOG).unwrap().to_string(),
        text
    );
    assert!(NoteKey::parse(&text.replace("foo", "fop"), NoteKey::LOG).is_err());
}

#[test]
fn a_policy_as_an_editor_saves_it_is_the_same_policy() {
    let saved = "\u{feff}# ours\r;\r;\tlog L https://registry.example\r;witness  a A # the bank's\r;quorum a \r";
    let policy = parse(saved).unwrap();
    assert_eq!(policy.registry(), note_key(LOG).registry());
    assert!(policy.is_met(|_| true) && !policy.is_met(|_| false));
    assert_eq!(policy.witnesses()[0].url, None);
}

#[test]
fn a_mistake_is_named_with_its_line() {
    for (text, cause) in [
        ("quorum none", "no line `log KEY`"),
        ("log L", "no line `quorum NAME`"),
        (
            "log L;log L;quorum none",
            "line 2: a registry's policy has only one log",
        ),
        ("log A", "line 1: the key is of type 4"),
        ("log L;witness a L", "line 2: the key is of type 1"),
        ("log L;quorum a;witness a A", "line 2: no line above"),
        (
            "log L;quorum none;witness a A;quorum a",
            "line 4: a policy has only one quorum",
        ),
        (
            "log L;witness a A;witness b A",
            "another witness has this key",
        ),
        ("log L;witness a A;witness a B", "is taken"),
        ("log L;witness none A", "is taken"),
        ("log L;witness a A;group g 2 a a", "a member twice"),
        ("log L;witness a A;group g 2 a", "from 1 to"),
        ("log L;witness a A;group g 0 a", "from 1 to"),
        ("log L;group g all", "from 1 to"),
        ("Log L", "lower case"),
    ] {
        let error = parse(text).unwrap_err();
        assert!(error.contains(cause), "{text}: {error}");
    }
}

#[test]
fn a_policy_warns_just_if_two_quorums_can_share_no_witness() {
    for (groups, can_split) in [
        ("quorum none", true),
        ("quorum a", false),
        ("group g any a b;quorum g", true),
        ("group g 2 a b c;quorum g", false),
        ("group g any a b;group h all g c;quorum h", false),
        ("group g all a b;group h any g c;quorum h", true),
    ] {
        let policy = parse(&format!(
            "log L;witness a A;witness b B;witness c C;{groups}"
        ))
        .unwrap();
        let quorums = || (0..8).filter(|set| policy.is_met(|place| set >> place & 1 == 1));
        assert_eq!(
            quorums().any(|one| quorums().any(|other| one & other == 0)),
            can_split
        );
        assert_eq!(policy.warning().is_some(), can_split, "{groups}");
    }
}

#[test]
fn only_replaying_witnesses_count_for_a_leap() {
    assert!(parse("log L;quorum none").unwrap().replayed().is_err());
    assert!(
        parse("log L;witness a A;quorum a")
            .unwrap()
            .replayed()
            .is_err()
    );
    let mut fake = Fake::new();
    fake.cosigners.pop();
    assert!(open_checkpoint(&policy(), &fake.note(), NOW).is_ok());
    assert!(open_checkpoint(&policy().replayed().unwrap(), &fake.note(), NOW).is_err());
}

#[test]
fn unknown_signatures_are_ignored_and_extension_lines_are_not() {
    let (note, open) = (Fake::new().note(), |note: &str| {
        open_checkpoint(&policy(), note, NOW)
    });
    let unknown = note.replacen("\n\n", "\n\n— other.example AAAAAAAAAAAAAAAA\n", 1);
    assert_eq!(open(&unknown), open(&note));
    assert!(open(&note).is_ok() && open(&note.replacen("\n\n", "\nmore\n\n", 1)).is_err());
    assert!(open(&note.replacen("\n2\n", "\n02\n", 1)).is_err());
}
