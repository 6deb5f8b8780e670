//! The advice on an unusable certificate works when it is followed.

use std::process::Command;

use crate::common::{Service, Suite, failure, json};

const PLAIN: &str = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem \
                     -subj /CN=localhost";

#[test]
#[ignore = "needs openssl; .ci/run runs it"]
fn the_advice_on_a_plain_openssl_certificate_makes_one_that_works() {
    let service = Service::init("kv", Suite::Poseidon, &[]);
    let [cert, key] = ["cert.pem", "key.pem"].map(|name| service.path(name));
    let [cert, key] = [&cert, &key].map(|path| path.to_str().unwrap());
    let serve_with = |openssl: &str, host: &str| {
        let mut shell = Command::new("sh");
        let made = shell.args(["-c", openssl]).current_dir(service.path(""));
        let made = made.output().unwrap();
        assert!(made.status.success(), "{made:?}");
        let server = service.serve(&["--tls-cert", cert, "--tls-key", key]);
        let url = format!("https://{host}:{}", server.address.port());
        let mut describe = server.client();
        describe.args(["describe", "--server", &url, "--ca", cert]);
        (server, describe)
    };
    let nameless = format!("{PLAIN} -addext basicConstraints=CA:FALSE");
    for (openssl, host) in [(PLAIN, "localhost"), (&nameless, "127.0.0.1")] {
        let error = failure(&mut serve_with(openssl, host).1);
        let mut quoted = error.split('`');
        let advised = quoted.rfind(|part| part.starts_with("openssl"));
        let (_server, mut describe) = serve_with(advised.expect(&error), host);
        assert_eq!(json(&mut describe, 0)["service"], service.id.to_string());
    }
}
