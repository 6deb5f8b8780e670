//! `trace --html`.

use std::process::Command;

use serde_json::{Value, json};
use sumac_primitives::Code;
use sumac_trace::internal::Entry;
use sumac_trace::{Fr, SignedRequest};

use crate::stand_in::{CALLER, key};
use crate::{Desk, assert_has, audited_operator};

const ATTACK: &str = "</p><script>alert(1)</script><img src=x>";

/// A desk with `valid.html`, and `invalid.html` for a request whose method is markup.
fn reports() -> Desk {
    let mut operator = audited_operator();
    operator.call(
        "issue",
        &["USD".parse::<Code>().unwrap().into(), u128::MAX.into()],
    );
    operator.call("debit", &[-Fr::from(1)]);
    operator.transfers(3);
    operator.audit();
    operator.hand_over();
    operator.transfers(1);
    let desk = Desk::of(&operator);
    desk.run("trace trace --html valid.html", 0);

    let mut executed = operator.draft("transfer", &[]);
    executed.request = SignedRequest::sign(
        &key(CALLER),
        operator.service(),
        ATTACK,
        executed.response,
        99,
    );
    desk.write(
        "trace",
        [operator.trace, Entry::Request(executed).to_bytes()].concat(),
    );
    for _ in 0..2 {
        desk.run("trace trace --html invalid.html", 1);
    }
    desk
}

#[test]
fn text_from_the_trace_stays_text() {
    let page = String::from_utf8(reports().read("invalid.html")).unwrap();
    assert!(page.contains("alert(1)") && page.contains("V11"));
    assert!(!page.contains("<script") && !page.contains("<img") && !page.contains("://"));
}

/// Lays each report out in a frame of each width, and leaves what it sees in the body.
const PROBE: &str = r##"<body><script>
const seen = [];
for (const [html, width] of CASES) {
  const frame = document.body.appendChild(document.createElement("iframe"));
  frame.style = `width:${width}px;height:900px`;
  const page = frame.contentDocument;
  page.write(html);
  page.close();
  const all = (selector) => [...page.querySelectorAll(selector)];
  const box = (element) => element.getBoundingClientRect();
  seen.push({
    headline: all("h1")[0].innerText,
    fault: all("#fault")[0]?.innerText ?? "",
    text: page.body.innerText,
    overflows: page.documentElement.scrollWidth > page.documentElement.clientWidth,
    active: all("script, img, link, iframe, [src], [href]").length,
    columns: all(".columns > div").map((column) => Math.round(box(column).height / 30)),
    bars: all(".bar i").filter((bar) => box(bar).width > 10).length,
    side_by_side: box(all("#methods")[0]).top == box(all("#epochs")[0]).top,
  });
}
document.body.textContent = "SEEN" + JSON.stringify(seen) + "SEEN";
</script>"##;

#[test]
#[ignore = "needs chromium; .ci/release runs it"]
fn chromium_lays_out_both_reports_wide_and_narrow() {
    let desk = reports();
    let page = |name| String::from_utf8(desk.read(name)).unwrap();
    let (valid, invalid) = (page("valid.html"), page("invalid.html"));
    let cases = json!([[valid, 1280], [valid, 340], [invalid, 1280], [invalid, 340]]);
    desk.write(
        "probe.html",
        PROBE.replace("CASES", &cases.to_string().replace('<', "\\u003c")),
    );
    let output = Command::new("chromium")
        .args([
            "--headless",
            "--no-sandbox",
            "--disable-gpu",
            "--disable-background-networking",
        ])
        .args([
            "--no-proxy-server",
            "--host-resolver-rules=MAP * ~NOTFOUND",
            "--dump-dom",
        ])
        .arg(format!(
            "--user-data-dir={}",
            desk.path("profile").display()
        ))
        .arg(desk.path("probe.html"))
        .output()
        .expect("chromium is on PATH");
    let dom = String::from_utf8(output.stdout).unwrap();
    let seen = dom
        .split("SEEN")
        .nth(1)
        .unwrap_or_else(|| panic!("{}", String::from_utf8_lossy(&output.stderr)));
    let seen: [Value; 4] =
        serde_json::from_str(&seen.replace("&lt;", "<").replace("&gt;", ">")).unwrap();

    for (index, page) in seen.iter().enumerate() {
        let (is_valid, is_wide) = (index < 2, index % 2 == 0);
        let expected = json!({
            "headline": if is_valid { "Valid" } else { "Invalid" },
            "overflows": false, "active": 0, "columns": [2, 5], "bars": 3, "side_by_side": is_wide,
        });
        assert_has(page, expected);
        let (text, fault) = (
            page["text"].as_str().unwrap(),
            page["fault"].as_str().unwrap(),
        );
        for phrase in [
            "through seq 7",
            "one party made the keys",
            "USD",
            &desk.service,
        ] {
            assert!(text.contains(phrase), "{phrase} is not in {text}");
        }
        assert_eq!(
            text.contains(ATTACK) && fault.contains("Rule V11"),
            !is_valid
        );
    }
}
