//! Records, as people name and read them.

use sumac_client::Fr;
use sumac_client::dictionary::{Record, Request};
use sumac_dictionary::Ask;

use crate::program::key_of;
use crate::site::{Site, assert_fails, caller, url};

#[tokio::test]
async fn each_form_of_a_key_names_the_record_that_the_program_wrote() {
    let site = Site::new();
    let sequencer = site.sequencer().await;
    let (mut sender, args) = (site.sender(&[url(&sequencer)]), [4, 70, 9].map(Fr::from));
    let request = Request::new(site.runner.schema(), caller(), "note", &args).unwrap();
    sender.call(request, |_| {}).await.unwrap();
    site.run(&sequencer, &[("put", 7, 9)]).await;

    let forms: [(&str, &[&str], &str); 9] = [
        ("cells", &["7"], "cells"),
        ("1", &["7"], "cells"),
        ("pairs", &["4", "70"], "pairs"),
        ("pairs", &["4,70"], "pairs"),
        ("pairs", &["4, 70"], "pairs"),
        ("pairs", &["[4, 70]"], "pairs"),
        ("2", &[r#"{"0": 4, "1": 70}"#], "pairs"),
        ("total", &[], "total"),
        ("total", &["{}"], "total"),
    ];
    for (table, texts, name) in forms {
        let record = Record::parse(site.genesis.program(), table, texts, None);
        let record = record.unwrap_or_else(|error| panic!("{texts:?}: {error}"));
        let proven = sender.dictionary().prove([Ask::covering(record.key)], 2);
        let value = record.value_json(proven.await.unwrap()[0].value().unwrap());
        assert_eq!(value.unwrap().to_string().trim_matches('"'), "9");
        let found = Record::at(site.genesis.program(), record.key).unwrap();
        assert_eq!((record.table(), found.table()), (name, name));
    }
}

#[test]
fn a_table_a_key_or_a_value_that_does_not_fit_is_refused() {
    let site = Site::new();
    let program = site.genesis.program();
    let wrong: [(&str, &[&str], &str); 8] = [
        ("rows", &["1"], "only cells, pairs, total"),
        ("4", &["1"], "no table `4`"),
        ("cells", &[], "0 parts are given"),
        ("cells", &["1", "2"], "2 parts are given"),
        ("cells", &["one"], "one"),
        ("pairs", &["4,70,1"], "3 parts are given"),
        ("pairs", &["256", "70"], "255"),
        ("pairs", &["[4"], "key"),
    ];
    for (table, texts, words) in wrong {
        assert_fails(Record::parse(program, table, texts, None), words);
    }
    assert!(Record::at(program, [u8::MAX; 32]).is_none());
    let record = Record::at(program, key_of(&site.genesis, 7)).unwrap();
    let key = record.key_json().unwrap().to_string();
    assert_eq!(key.trim_matches('"'), "7");
    assert_fails(record.value_json(&[1; 200]), "a value that is no");
}
