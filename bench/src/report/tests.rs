use super::*;

fn save(folder: &Path, backend: Backend) {
    let mut table = Table::new("Speed", &["who"], ["fast", "slow"]).plotting(0..2);
    table.row(&["<b>|"], [Some(1234.0), None]);
    let targets = vec![
        Target::at_least(2.0, 1.5, "enough"),
        Target::at_most(2.0, 1.5, "little"),
    ];
    let settings = Settings {
        quick: false,
        hash: Suite::Mimc,
        backend,
        out: folder.into(),
    };
    Saved::new(
        "prover",
        &settings,
        Findings {
            tables: vec![table],
            targets,
        },
    )
    .write(folder)
    .unwrap();
}

#[test]
fn figures_have_three_digits_or_commas() {
    let shown = [
        0.0, 0.012_345, 1.8, 17.0, 99.44, 123.4, 1000.0, -123_456.0, 1e6,
    ]
    .map(number);
    assert_eq!(
        shown,
        [
            "0",
            "0.0123",
            "1.80",
            "17",
            "99.4",
            "123",
            "1,000",
            "-123,456",
            "1,000,000"
        ]
    );
}

#[test]
fn saved_results_replace_only_their_parts_of_a_page() {
    let folder = tempfile::tempdir().unwrap();
    save(folder.path(), Backend::Groth16);
    save(folder.path(), Backend::Spartan);
    let results = Saved::read_all(folder.path(), false).unwrap();
    let path = folder.path().join("page.md");
    let parts = ["prover", "audit", "prover spartan"]
        .map(|name| format!("<!-- bench {name} -->old {name}<!-- end -->"));
    fs::write(&path, parts.join("\nprose\n")).unwrap();
    let fill = || fill_page(&path, &results).map(|()| fs::read_to_string(&path).unwrap());

    let page = fill().unwrap();
    assert!(page.contains("| &#60;b&#62;&#124; | 1,234 |  |"), "{page}");
    assert!(
        page.contains(
            "<!-- bench prover spartan -->\n\nFrom `sumac-bench prover --backend spartan`"
        )
    );
    let printed = markdown(&results);
    assert!(printed.contains("| enough | ≥ 2 | 1.50 | **no** |") && !page.contains("enough"));
    assert!(printed.contains("| little | ≤ 2 | 1.50 | yes |"));
    assert!(
        page.contains("\nprose\n<!-- bench audit -->old audit<") && !page.contains("old prover")
    );
    assert_eq!(fill().unwrap(), page);
    let plot = fs::read_to_string(folder.path().join("plots/prover-mimc-0.svg")).unwrap();
    assert!(plot.contains(">1,234</text>") && !plot.contains("<b>"));

    let unclosed = "<!-- bench prover --> prose <!-- bench audit --><!-- end -->";
    fs::write(&path, unclosed).unwrap();
    assert!(
        fill()
            .unwrap_err()
            .to_string()
            .contains("no place for `prover`")
    );
    assert_eq!(fs::read_to_string(&path).unwrap(), unclosed);
}

#[test]
fn results_of_another_version_or_mode_are_not_read() {
    let folder = tempfile::tempdir().unwrap();
    save(folder.path(), Backend::Groth16);
    assert!(Saved::read_all(folder.path(), true).is_err());
    fs::write(folder.path().join("next.json"), r#"{"version": 2}"#).unwrap();
    let error = Saved::read_all(folder.path(), false).err().unwrap();
    assert!(format!("{error:#}").contains("its version is 2"));
}
