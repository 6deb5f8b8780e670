//! What the compiler says of a type that cannot be used.

use std::{
    env, fs,
    io::Write,
    process::{Command, Stdio},
};

/// The first line of each error in a crate of `source`, which is built against this one.
fn errors(source: &str) -> Vec<String> {
    let tests = env::current_exe().unwrap();
    let built = tests.parent().unwrap();
    let libraries = fs::read_dir(built)
        .unwrap()
        .map(Result::unwrap)
        .filter(|file| {
            let name = file.file_name().into_string().unwrap();
            name.starts_with("libsumac_circuits-") && name.ends_with(".rlib")
        });
    let newest = libraries.max_by_key(|file| file.metadata().unwrap().modified().unwrap());
    let mut rustc = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()))
        .args([
            "-",
            "--edition=2024",
            "--crate-type=lib",
            "--emit=metadata",
            "--error-format=short",
        ])
        .args(["--out-dir", env!("CARGO_TARGET_TMPDIR"), "-L"])
        .arg(built)
        .arg(format!(
            "--extern=sumac_circuits={}",
            newest.unwrap().path().display()
        ))
        .stdin(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let uses = "pub fn program() -> Program { Program::new(\"p\").method::<m>() }";
    write!(
        rustc.stdin.take().unwrap(),
        "use sumac_circuits::prelude::*;\n{source}\n{uses}"
    )
    .unwrap();
    let said = String::from_utf8(rustc.wait_with_output().unwrap().stderr).unwrap();
    let errors = said
        .lines()
        .filter(|line| line.contains("error") && !line.starts_with("error: aborting"));
    errors.map(str::to_owned).collect()
}

#[test]
fn a_type_that_cannot_be_used_gives_one_error_that_names_it() {
    let stored = "const T: Table<u8, A> = Table::new(1);
        #[method] fn m(cx: &Cx, a: Var<A>) -> Var<A> { cx.put(T, 0.into(), a); a }";
    assert_eq!(
        errors(&format!("#[derive(Data)] struct A {{ a: u8 }} {stored}")),
        [""; 0]
    );
    let declarations = [
        ("struct A { a: u8, b: String }", "`String` cannot be used"),
        ("struct A(Option<f64>);", "`f64` cannot be used"),
        ("enum A { B, C(u8) }", "variants have no fields"),
        ("enum A { B = 3 }", "remove the `=`"),
    ];
    let declarations =
        declarations.map(|(item, text)| (format!("#[derive(Data)] {item} {stored}"), text));
    let methods = [
        (
            "fn m(cx: &Cx, a: Var<Vec<u8>>) { cx.publish(\"a\", a) }",
            "`Vec<u8>` cannot be used",
        ),
        (
            "fn m(cx: &Cx, a: Var<usize>) { let _ = a + 1; }",
            "`usize` cannot be used",
        ),
        (
            "fn m(cx: &Cx) -> Var<char> { todo!() }",
            "`char` cannot be used",
        ),
        (
            "fn m(cx: &Cx<P>) { let _ = cx.params().a; } struct P { a: u8 }",
            "`P` cannot be used",
        ),
        ("fn m(cx: &Cx, a: u64) {}", "`u64` is not a variable"),
    ];
    let methods = methods.map(|(item, text)| (format!("#[method] {item}"), text));
    for (source, text) in declarations.into_iter().chain(methods) {
        let errors = errors(&source);
        assert!(
            matches!(&errors[..], [one] if one.contains(text)),
            "{source}\n{errors:#?}"
        );
    }
}
